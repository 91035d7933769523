"""The pool as a file or folder, and the sheet that a person fills in."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd

from fitdoctor._cli import media
from fitdoctor._cli.inputs import TrainingFile, matching_columns, say_of, with_notes_said
from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.table import FileTable, read_file, read_written


class PoolFile:
    """`frame` has the rows that can be chosen, under their place in the file."""

    def __init__(self, path: Path, training: TrainingFile, options: FileOptions, proba: list[str]) -> None:
        self._targets, like = training.targets, training.conventions
        if path.is_dir():
            table = with_notes_said(_of_folder(path, training, options))
        else:
            table = read_file(path, options, like=like, needed=[*training.columns, *proba], keep_written=True)
            if absent := [name for name in training.columns if name not in table.frame]:
                raise InputError(f"{table.name} lacks the columns {listed(absent)}. Add them, or --drop them.")
            table, notes = media.with_images_found(with_notes_said(table), path, like.images, "Left out")
            say_of(table, notes)
        self._table = table
        self.frame = table.frame[self._unlabelled()]
        self.proba = self.frame[matching_columns(proba, table)] if proba else None

    def sheet(self, places: list[int], reasons: list[str]) -> pd.DataFrame:
        """The pool's own cells, an empty target, and each row's reason."""
        written = self._table.written
        assert written is not None
        kept = {
            name: heading
            for name, heading in zip(written, self._table.headings, strict=True)
            if name not in self._targets
        }
        names = (f"reason_{k}" if k > 1 else "reason" for k in count(1))
        reason = next(name for name in names if name not in (*written, *self._targets))
        rows = written.loc[places, list(kept)].assign(**dict.fromkeys(self._targets, ""), **{reason: reasons})
        return rows.set_axis([*kept.values(), *self._targets, reason], axis=1)

    def _unlabelled(self) -> pd.Series:
        table = self._table
        filled = table.frame.reindex(columns=self._targets).notna().all(axis=1)
        if filled.all():
            say_of(table, [f"Its {listed(self._targets)} was not read, and is empty on the sheet."])
            return filled
        if filled.any():
            say_of(table, [f"Left out {counted(int(filled.sum()), 'row')} with a target already."])
        return ~filled


def check_unfilled(sheet: Path, targets: list[str]) -> None:
    """Labels cost too much to be overwritten by repeating a command."""
    if not sheet.is_file():
        return
    try:
        cells = read_written(sheet, FileOptions()).frame
    except InputError:
        return
    if cells.reindex(columns=targets).fillna("").ne("").any(axis=None):
        raise InputError(f"'{sheet}' already holds labels. Choose another name, and give that sheet as --add.")


def _of_folder(path: Path, training: TrainingFile, options: FileOptions) -> FileTable:
    """The sheet gets each image's path or each file's text, under the name that the labelled rows have for it."""
    table = media.folder_to_predict(path, options.encoding, training.conventions, training.features)
    assert table.written is not None
    written = table.frame if training.conventions.images else table.written[["path"]].join(table.frame, lsuffix="_")
    notes = [note.replace("No prediction for", "Left out") for note in table.notes]
    return replace(table, written=written, headings=tuple(written), notes=notes)
