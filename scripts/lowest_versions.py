"""Print pip constraints that hold each dependency at the lowest version that pyproject.toml declares."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in requirements:
        name, has_floor, version = requirement.partition(">=")
        if has_floor:
            print(f"{name.partition('[')[0]}=={version}")  # a constraint may not name extras
