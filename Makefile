PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest

.PHONY: demo test test-lowest lint

demo: .venv/installed
	$(BIN)/fitdoctor demo --report demo.html

# The tests start the command many times, and not every environment keeps bytecode by itself.
test: lint
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -n auto --dist loadfile

test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest -n auto --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

# Not editable, so this also tests that the wheel holds all that it needs.
$(LOWEST)/installed: pyproject.toml $(shell find src -type f -not -path '*/__pycache__/*')
	$(PYTHON) -m venv $(LOWEST)
	$(PYTHON) scripts/lowest_versions.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/constraints.txt '.[test]'
	touch $@
