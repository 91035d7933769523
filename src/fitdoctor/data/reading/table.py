"""From a file's cells to a table."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitdoctor.core.errors import InputError
from fitdoctor.data.file_options import FileOptions
from fitdoctor.data.reading.cells import BadValue, Column, Words, as_whole, words_of
from fitdoctor.data.reading.conventions import Conventions
from fitdoctor.data.reading.footers import rows_of_values
from fitdoctor.data.reading.formats import read_cells
from fitdoctor.data.reading.labels import matches
from fitdoctor.data.reading.names import column_named, is_blank, is_saved_index, names_for
from fitdoctor.data.reading.numbers import in_plain_digits
from fitdoctor.data.reading.source import STDIN, Source, opened
from fitdoctor.data.reading.tidying import Draft, Tidier, kind_held

NO_CONVENTIONS = Conventions()


@dataclass(frozen=True)
class FileTable:
    frame: pd.DataFrame
    name: str  # of the file, for messages
    notes: list[str]  # what the reader decided for the user
    conventions: Conventions
    written: pd.DataFrame | None = None  # the same rows as the file has them, where that was asked for

    def column(self, name: str) -> str:
        return column_named(name, self.frame.columns, self.name)


def read_file(
    path: str | os.PathLike[str],
    options: FileOptions,
    *,
    like: Conventions = NO_CONVENTIONS,
    needed: Collection[str] | None = None,
    unneeded: Collection[str] = (),
    keep_written: bool = False,
) -> FileTable:
    """`like` is how the training file was read. A bad value in a column that is not needed leaves it as text."""
    options = replace(options, na=(*options.na, *like.na))
    with _sheet(path, options, like, keep_written) as sheet:
        tidier = Tidier(sheet.cells, options, like)
        wanted = (set(sheet.columns) if needed is None else sheet.among(needed)) - sheet.among(unneeded)
        drafts = [
            tidier.examine(name, sheet.columns[name], index in sheet.cells.labelled)
            for name, (index, _) in sheet.headings.items()
            if name not in sheet.as_is
        ]
        tidied: dict[str, Column] = {name: words_of(sheet.columns[name]) for name in sheet.as_is}
        for draft in drafts:
            try:
                tidied[draft.name] = tidier.finish(draft)
            except BadValue as fault:
                if draft.name in wanted:
                    raise sheet.explained(draft, fault) from None
                tidied[draft.name] = tidier.as_labels(draft)
    columns, notes = {}, [*sheet.notes, *tidier.notes(wanted)]
    for name, (index, heading) in sheet.headings.items():
        if sheet.cells.has_header and name not in like.kinds and is_saved_index(index, heading, tidied[name]):
            notes.append(f"Left out column {index + 1}, a saved index. --text {name!r} keeps it.")
        else:
            columns[name] = tidied[name]
    conventions = Conventions(
        kinds={name: kind_held(column) for name, column in columns.items()},
        labels=tidier.labels,
        as_written=tuple(sorted(sheet.as_is)),
        na=options.na,
        decimal=tidier.decimal,
        day_first=tidier.day_first,
    )
    written = sheet.written(tidier.comma_columns) if keep_written else None
    return FileTable(_frame(columns), _short_name(path), notes, conventions, written)


def read_written(path: str | os.PathLike[str], options: FileOptions) -> FileTable:
    """Every cell as text. Only `na` and `decimal` are applied, so "nan" stays apart from an empty cell."""
    columns: dict[str, Column] = {}
    with _sheet(path, options, NO_CONVENTIONS, True) as sheet:
        for name, column in sheet.columns.items():
            words = words_of(column)
            mark = None if words.has_fractions or name in sheet.as_is else options.decimal
            texts = ["" if text in options.na else in_plain_digits(text, mark) for text in words.values]
            columns[name] = words.renamed(texts)
    return FileTable(_frame(columns), _short_name(path), sheet.notes, NO_CONVENTIONS)


class _Sheet:
    """The named columns of a file's rows of values."""

    def __init__(self, source: Source, options: FileOptions, like: Conventions, as_text: bool) -> None:
        self.source, self.cells = source, read_cells(source, replace(options, decimal=options.decimal or like.decimal))
        names, name_notes = names_for(self.cells, like, source.name)
        # Beside a training file, --text may name a column that only that one has.
        asked = options.text if like.kinds else [column_named(name, names, source.name) for name in options.text]
        self.as_is = _among([*asked, *like.as_written], names)
        texts = {k for k, name in enumerate(names) if as_text or name in self.as_is or like.kinds.get(name) == "text"}
        loaded = self.cells.load(texts)
        headings = self.cells.names[: len(loaded)]
        kept, row_notes = rows_of_values(headings, loaded, self.cells.place) if loaded else (np.ones(0, bool), [])
        if not kept.any():
            raise InputError(f"{source.name} has no rows. It needs a header, then a line for each row.")
        self.rows = None if kept.all() else np.flatnonzero(kept)
        self.columns: dict[str, Column] = {}
        self.headings: dict[str, tuple[int, str]] = {}
        for index, (name, heading, column) in enumerate(zip(names, headings, loaded, strict=False)):
            column = column if self.rows is None else _rows_of(column, kept)
            inner = not self.cells.has_header and index < len(loaded) - 1  # its place is all that names it
            if name in like.kinds or inner or not is_blank(heading, column):
                self.columns[name], self.headings[name] = column, (index, heading)
        self.as_is &= set(self.columns)
        self.notes = [*self.cells.notes, *name_notes, *row_notes]

    def among(self, names: Collection[str]) -> set[str]:
        return _among(names, self.columns)

    def explained(self, draft: Draft, fault: BadValue) -> InputError:
        row = int(words_of(draft.column).rows_with(fault.value).argmax())
        place = self.cells.place(row if self.rows is None else int(self.rows[row]))
        why = fault.why.replace("--text COL", f"--text {draft.name!r}")
        return InputError(f"Column {draft.name!r} of {self.source.name} has {fault.value[:80]!r} on {place}, {why}")

    def written(self, comma_columns: Collection[str]) -> pd.DataFrame:
        """For CSV with commas between cells, where 1.200 would no longer be twelve hundred."""
        columns = dict(self.columns)
        for name in comma_columns:
            words = words_of(columns[name])
            columns[name] = words.renamed([in_plain_digits(text, ",") for text in words.values])
        own = [heading if self.cells.has_header else name for name, (_, heading) in self.headings.items()]
        return _frame(columns).set_axis(own, axis=1).copy()  # into blocks, or pandas warns of many columns


@contextmanager
def _sheet(path: str | os.PathLike[str], options: FileOptions, like: Conventions, as_text: bool) -> Iterator[_Sheet]:
    with opened(path, options.encoding) as source:
        yield _Sheet(source, options, like, as_text)


def _rows_of(column: Column, kept: NDArray[np.bool_]) -> Column:
    """The gap in a row of totals must not leave whole numbers as floats."""
    if isinstance(column, Words) or column.dtype.kind != "f" or not np.isnan(column[~kept]).any():
        return column[kept]
    return column[kept] if (whole := as_whole(column[kept])) is None else whole


def _among(given: Collection[str], names: Collection[str]) -> set[str]:
    changes = matches(given, names) if given else {}
    return {changes.get(name, name) for name in given} & set(names)


def _frame(columns: dict[str, Column]) -> pd.DataFrame:
    arrays = {name: column.array() if isinstance(column, Words) else column for name, column in columns.items()}
    return pd.DataFrame(arrays, copy=False)


def _short_name(path: str | os.PathLike[str]) -> str:
    return "standard input" if os.fspath(path) == STDIN else Path(path).name
