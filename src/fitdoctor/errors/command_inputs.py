"""From the files and flags of the errors command to the library's arguments."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from os.path import isfile
from pathlib import Path
from typing import Any

from fitdoctor._cli.inputs import say_of, with_notes_said
from fitdoctor._core.exceptions import InputError
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.labels import respelled
from fitdoctor._io.reading.table import FileTable, read_file

IMAGES_TRIED = 20  # enough to tell which folder the paths start from


class PredictionFile:
    """`roles` has the column, or None, for each of --images, --id, --group and --weight."""

    def __init__(
        self,
        path: Path,
        options: FileOptions,
        target: str,
        prediction: str | None,
        proba: Sequence[str],
        roles: dict[str, str | None],
        drop: Sequence[str],
    ) -> None:
        if prediction is None and not proba:
            raise InputError(
                "Name the predictions with --prediction COL, their probabilities with --proba COL, or both."
            )
        options = replace(options, text=(*options.text, *filter(None, [roles["--images"]])))
        table = with_notes_said(
            read_file(path, options, needed=[target, *proba, *filter(None, [prediction, roles["--weight"]])])
        )
        single = {"--target": target, "--prediction": prediction} | roles
        self._frame, self._folder = table.frame, path.parent
        self._named = {flag: table.column(name) for flag, name in single.items() if name is not None}
        self._proba = [column for name in proba for column in _matching(name, table)]
        if prediction is None and "prediction" in table.frame.columns and "prediction" not in self._proba:
            note = "Each row is taken as its likeliest class. To judge the column 'prediction', add --prediction."
            say_of(table, [note])
        self._drop = [table.column(name) for name in drop]
        self._outcome = [self._named[flag] for flag in ("--target", "--prediction") if flag in self._named]
        claimed = [*self._outcome, *self._proba, *self._drop]
        others = {name for flag, name in self._named.items() if flag in roles}
        if twice := [name for name in claimed if claimed.count(name) > 1 or name in others]:
            raise InputError(f"Column {twice[0]!r} is given more than one role. Choose one.")

    def arguments(self) -> dict[str, Any]:
        """Of `analyze_errors`."""
        frame, named = self._frame, self._named
        if "--id" in named:
            frame = frame.set_index(named["--id"], drop=list(named.values()).count(named["--id"]) == 1)
        y = frame[named["--target"]]
        # What `fitdoctor predict` adds is the model's word on a row, and no trait of it.
        chances = [name for name in frame if name.startswith("p_") and (y.astype(str) == name[2:]).any()]
        outputs = {"prediction", *chances} - {*named.values()}
        return {
            "y": y,
            "predicted": respelled(frame[named["--prediction"]], like=y) if "--prediction" in named else None,
            "proba": frame[self._proba] if self._proba else None,
            "X": frame.drop(columns=[*self._outcome, *self._proba, *self._drop, *outputs], errors="ignore"),
            "groups": named.get("--group"),
            "sample_weight": named.get("--weight"),
            "images": named.get("--images"),
            "image_folder": self._image_folder(),
        }

    def _image_folder(self) -> Path:
        """The table's own, unless the paths lead to files from the current one instead."""
        paths = self._frame[self._named["--images"]].dropna()[:IMAGES_TRIED] if "--images" in self._named else []
        return max((self._folder, Path()), key=lambda folder: sum(isfile(folder / path) for path in paths))  # noqa: PTH113


def _matching(name: str, table: FileTable) -> list[str]:
    """A column, a pattern such as p_*, or a list with commas."""
    if name in table.frame.columns:
        return [name]
    matched = [column for column in table.frame.columns if fnmatchcase(column, name)]
    return matched or [table.column(part.strip()) for part in name.split(",")]
