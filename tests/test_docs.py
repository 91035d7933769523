"""The manual's examples run, and it names what the product has."""

import inspect
import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer

import fitdoctor
from fitdoctor.__main__ import app
from fitdoctor._core.results import Code

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return [
        body for marked, body in re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.M | re.S) if marked == language
    ]


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    """Runs a page's Python in order, with only fitdoctor imported, and returns the variables that it made."""
    (tmp_path / "src").symlink_to(ROOT / "src")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales.csv").write_text("Sales\n\npostcode;day;price\n01234;23.04.2024;1.250,5\n")

    def run(page):
        names = {"fitdoctor": fitdoctor}
        for block in blocks(page, "python"):
            if not all(map(find_spec, re.findall(r"^(?:from|import) (\w+)", block, re.M))):  # an optional library
                if len(names) == 1:
                    pytest.skip("the page needs a library that is not installed")
            elif "tcp://HOST" not in block:  # tests/_parallel/test_cluster.py has a real cluster
                exec(re.sub(r"budget=\d+", "budget=3", block), names)
        return names

    return run


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") and p.stem != "tutorial"], ids=lambda p: p.stem
)
def test_the_python_examples_run_and_yield_a_result(run_page, page, capsys):
    assert set(run_page(page)) - {"__builtins__", "fitdoctor"} or capsys.readouterr().out


def test_the_tutorial_goes_as_it_says(run_page, monkeypatch):
    def hurried(function):  # boosting's whole search would take a minute
        return lambda X, y, model, **given: function(X, y, model, budget=None if model == "linear" else 6, **given)

    for name in ("diagnose", "tune"):
        monkeypatch.setattr(fitdoctor, name, hurried(getattr(fitdoctor, name)))
    names = run_page(ROOT / "docs" / "tutorial.md")
    assert (names["first"].verdict, names["first"].dev.value) == ("high_bias", pytest.approx(111, abs=1))
    assert len(names["chosen"]) == 150
    assert names["third"].dev.value < names["second"].dev.value < 40
    assert names["tuned"].test.value < 40


def test_the_commands_in_examples_parse():
    commands = typer.main.get_command(app).commands
    texts = [block for page in PAGES for block in blocks(page, "")] + [each.help for each in commands.values()]
    lines = [line for text in texts for line in re.findall(r"^ *fitdoctor (.*)", text, re.M)]
    assert len(lines) > 30
    for line in lines:
        name, *arguments = shlex.split(line, comments=True)
        commands[name].make_context(name, arguments)


def test_the_scripts_and_speed_cases_that_figures_cite_exist():
    scripts = {name for text in PAGES.values() for name in re.findall(r"python ((?:benchmarks|scripts)/\w+\.py)", text)}
    assert len(scripts) > 5
    assert [name for name in scripts if not (ROOT / name).is_file()] == []
    cases = re.findall(r"^@case\ndef (\w+)", (ROOT / "benchmarks" / "speed.py").read_text(encoding="utf-8"), re.M)
    cited = re.findall(r"(?:case |\| )`(\w+)`", PAGES[ROOT / "docs" / "performance.md"])
    assert set(cited) == set(cases)


@pytest.mark.parametrize("name", ["diagnose", "analyze_errors"])
def test_a_printed_signature_is_the_real_one(name):
    (printed,) = [block for page in PAGES for block in blocks(page, "") if block.startswith(f"{name}(")]
    names = {}
    exec(f"def {printed.strip()}: ...", names)
    real, shown = (inspect.signature(each).parameters.values() for each in (getattr(fitdoctor, name), names[name]))
    assert [(p.name, p.kind, p.default) for p in shown] == [(p.name, p.kind, p.default) for p in real]


def test_every_verdict_finding_and_public_name_is_documented():
    guide, reference = (PAGES[ROOT / "docs" / name] for name in ("diagnosis.md", "reference.md"))
    assert [name for name in (*fitdoctor.Verdict, *Code) if f"`{name}`" not in guide] == []
    assert [name for name in fitdoctor.__all__ if not re.search(rf"\b{name}\b", reference)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        text = (page.parent / (path or page.name)).read_text(encoding="utf-8")
        headings = [
            re.sub(r"[^\w -]", "", line).strip().replace(" ", "-") for line in re.findall(r"^#+(.*)", text, re.M)
        ]
        assert not anchor or anchor in map(str.lower, headings)
