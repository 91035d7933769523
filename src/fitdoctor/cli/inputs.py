"""From files and flags to the library's arguments."""

import ast
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fitdoctor.core.errors import InputError, suggestion
from fitdoctor.data.reading import read_table
from fitdoctor.remedies.origins import NamedModel

WORDS = {"true": True, "false": False, "none": None}


@dataclass(frozen=True)
class Layout:
    """What the columns of the user's files are for."""

    target: str
    roles: Sequence[str | None]
    drop: Sequence[str]
    missing: Sequence[str]

    def training(self, path: Path) -> tuple[pd.DataFrame, pd.Series]:
        roles = [name for name in self.roles if name is not None]
        if self.target in (*roles, *self.drop):
            raise InputError(f"Column {self.target!r} is the target, so it can have no other role.")
        if both := [name for name in roles if name in self.drop]:
            raise InputError(f"Column {both[0]!r} is both dropped and given a role. Choose one.")
        return self._read(path, [*roles, *self.drop])

    def other(self, path: Path | None) -> tuple[pd.DataFrame, pd.Series] | None:
        return None if path is None else self._read(path, [])

    def _read(self, path: Path, required: list[str]) -> tuple[pd.DataFrame, pd.Series]:
        frame = read_table(path, na=self.missing)
        for name in (self.target, *required):
            if name not in frame.columns:
                raise InputError(f"Column {name!r} is not in {path.name}. {suggestion(name, frame.columns)}")
        return frame.drop(columns=[self.target, *self.drop], errors="ignore"), frame[self.target]


def named_model(name: str, settings: Sequence[str]) -> NamedModel:
    if ":" in name:
        sys.path.append(str(Path.cwd()))  # a command, unlike `python`, does not look in the current folder
    return NamedModel(name, dict(map(_setting, settings)))


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not name or not equals:
        raise InputError(f"Cannot read the setting {text!r}. Write NAME=VALUE, as in --set l2=3.")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, WORDS.get(value.lower(), value)
