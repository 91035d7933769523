"""From files and flags to the library's arguments."""

import ast
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from msgspec.structs import replace

from fitdoctor.core.errors import InputError, harmless
from fitdoctor.data.file_options import FileOptions
from fitdoctor.data.reading.table import FileTable, read_file

if TYPE_CHECKING:
    from fitdoctor.remedies.origins import NamedModel

WORDS = {"true": True, "false": False, "none": None}


def read_aloud(path: Path, options: FileOptions, **wishes: Any) -> FileTable:
    """`wishes` are the keywords of `read_file`."""
    return say_notes(read_file(path, options, **wishes))


def say_notes(table: FileTable) -> FileTable:
    say_of(table, table.notes)
    return table


def say_of(table: FileTable, notes: Iterable[str]) -> None:
    for note in notes:
        print(harmless(f"{table.name}: {note}"), file=sys.stderr)


class TrainingFile:
    """The rows to learn from, with each role's column named as the file spells it."""

    def __init__(
        self,
        path: Path,
        options: FileOptions,
        target: str,
        *,
        group: str | None,
        time: str | None,
        weight: str | None,
        drop: Sequence[str],
    ) -> None:
        # Groups are only compared, so a word among their numbers does no harm.
        self._options, self._unneeded = options, [*drop, *filter(None, [group])]
        table = read_aloud(path, options, unneeded=self._unneeded)
        self._target, self._drop = table.column(target), [table.column(name) for name in drop]
        roles = [None if name is None else table.column(name) for name in (group, time, weight)]
        if self._target in (*roles, *self._drop):
            raise InputError(f"Column {self._target!r} is the target, so it can have no other role.")
        if both := [name for name in roles if name in self._drop]:
            raise InputError(f"Column {both[0]!r} is both dropped and given a role. Choose one.")
        self.group, self.time, self.weight = roles
        self.conventions = replace(table.conventions, target=self._target)
        self.X, self.y = self._split(table)

    def other(self, path: Path | None) -> tuple[pd.DataFrame, pd.Series] | None:
        """A dev or test file."""
        if path is None:
            return None
        return self._split(read_aloud(path, self._options, like=self.conventions, unneeded=self._unneeded))

    def _split(self, table: FileTable) -> tuple[pd.DataFrame, pd.Series]:
        y = table.frame[table.column(self._target)]
        return table.frame.drop(columns=[self._target, *self._drop], errors="ignore"), y


def named_model(name: str, settings: Sequence[str]) -> "NamedModel":
    from fitdoctor.remedies.origins import NamedModel  # it loads scikit-learn, which reading does not need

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
