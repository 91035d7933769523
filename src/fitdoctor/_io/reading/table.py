"""Build a data frame from a file: name the columns, drop what is not data, and convert the rest."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitdoctor._core.exceptions import InputError
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.cells import BadValue, Column, TextColumn, as_text_column, as_whole
from fitdoctor._io.reading.conventions import Conventions
from fitdoctor._io.reading.conversion import ColumnConverter, column_kind
from fitdoctor._io.reading.footers import find_data_rows
from fitdoctor._io.reading.formats import read_raw_table
from fitdoctor._io.reading.labels import known_spellings
from fitdoctor._io.reading.names import column_named, column_names, is_blank, is_saved_index
from fitdoctor._io.reading.numbers import in_plain_digits
from fitdoctor._io.reading.source import STDIN, Source, open_source

NO_CONVENTIONS = Conventions()
MIN_NUMBERED_COLUMNS = 3  # a first row of 0,1,2 numbers the columns of an array, but 0,1 may well be data


@dataclass(frozen=True)
class FileTable:
    frame: pd.DataFrame
    name: str  # of the file, for messages
    notes: list[str]  # what the reader decided for the user
    conventions: Conventions
    written: pd.DataFrame | None = None  # the same rows as the file has them, where that was asked for
    headings: tuple[str, ...] = ()  # of `written`, as the file spells them
    comma_columns: tuple[str, ...] = ()  # those of `written` whose numbers have decimal commas

    def column(self, name: str) -> str:
        return column_named(name, self.frame.columns, self.name)

    def with_decimal_points(self) -> pd.DataFrame:
        """`written`, with its decimal commas respelt, since 1.200 would be misread in a CSV file that stands alone."""
        assert self.written is not None
        respell = partial(in_plain_digits, mark=",")
        return self.written.assign(**{k: self.written[k].map(respell, na_action="ignore") for k in self.comma_columns})


def read_file(
    path: str | os.PathLike[str],
    options: FileOptions,
    *,
    like: Conventions = NO_CONVENTIONS,
    needed: Collection[str] | None = None,
    unneeded: Collection[str] = (),
    keep_written: bool = False,
) -> FileTable:
    """Read a table, following the conventions of a training file if `like` gives them.

    A bad value is an error only in a needed column. Other columns that have one are left as text.
    """
    options = replace(options, na=(*options.na, *like.na))
    with open_source(path, options.encoding) as source:
        table = _NamedColumns(source, options, like, keep_written, needed)
        converter = ColumnConverter(table.raw, options, like)
        wanted = set(table.columns) if needed is None else _find_names(needed, table.columns)
        wanted -= _find_names(unneeded, table.columns)
        examined_columns = [
            converter.examine(name, table.columns[name], index in table.raw.label_columns)
            for name, (index, _) in table.headings.items()
            if name not in table.as_written
        ]
        converted: dict[str, Column] = {name: as_text_column(table.columns[name]) for name in table.as_written}
        for examined in examined_columns:
            try:
                converted[examined.name] = converter.finish(examined)
            except BadValue as error:
                if examined.name in wanted:
                    raise table.value_error(examined.name, examined.column, error) from None
                converted[examined.name] = converter.as_labels(examined)
    columns, notes = {}, [*table.notes, *converter.notes(wanted)]
    for name, (index, heading) in table.headings.items():
        if table.raw.has_header and name not in like.kinds and is_saved_index(index, heading, converted[name]):
            notes.append(f"Left out column {index + 1}, a saved index. --text {name!r} keeps it.")
        else:
            columns[name] = converted[name]
    conventions = Conventions(
        kinds={name: column_kind(column) for name, column in columns.items()},
        labels=converter.labels,
        as_written=tuple(sorted(table.as_written)),
        na=options.na,
        decimal=converter.decimal,
        day_first=converter.day_first,
        units=converter.units,
        in_utc=tuple(
            name for name in columns if name in converter.in_utc or table.headings[name][0] in table.raw.utc_columns
        ),
    )
    written = _frame(table.columns).copy() if keep_written else None  # into blocks, or pandas warns of many columns
    headings = tuple(
        heading if table.raw.has_header else f"column{index + 1}" if like.by_position else name
        for name, (index, heading) in table.headings.items()
    )
    return FileTable(
        _frame(columns), _short_name(path), notes, conventions, written, headings, tuple(converter.comma_columns)
    )


def read_written(path: str | os.PathLike[str], options: FileOptions) -> FileTable:
    """Read every cell as text. Only `na` and `decimal` are applied, so "nan" stays apart from an empty cell."""
    columns: dict[str, Column] = {}
    with open_source(path, options.encoding) as source:
        table = _NamedColumns(source, options, NO_CONVENTIONS, as_text=True)
        for name, values in table.columns.items():
            column = as_text_column(values)
            mark = None if column.has_fractions or name in table.as_written else options.decimal
            texts = ["" if text in options.na else in_plain_digits(text, mark) for text in column.values]
            columns[name] = column.with_values(texts)
    return FileTable(_frame(columns), _short_name(path), table.notes, NO_CONVENTIONS)


class _NamedColumns:
    """A file's columns by name, without blank columns, totals or repeated headers."""

    def __init__(
        self,
        source: Source,
        options: FileOptions,
        like: Conventions,
        as_text: bool,
        needed: Collection[str] | None = None,
    ) -> None:
        self.source = source
        expected = set(needed or like.kinds) if like.kinds else set()
        if like.by_position and len(expected) < MIN_NUMBERED_COLUMNS:
            expected = set()
        self.raw = read_raw_table(source, replace(options, decimal=options.decimal or like.decimal), expected)
        names, name_notes = column_names(self.raw, like, source.name)
        # Beside a training file, --text may name a column that only that one has.
        asked = options.text if like.kinds else [column_named(name, names, source.name) for name in options.text]
        self.as_written = _find_names([*asked, *like.as_written], names)
        texts = self.as_written | {name for name, kind in like.kinds.items() if kind == "text"}
        loaded = self.raw.load({index for index, name in enumerate(names) if as_text or name in texts})
        headings = self.raw.names[: len(loaded)]
        data_labels = {label for labels in like.labels.values() for label in labels}
        kept, row_notes = (
            find_data_rows(headings, loaded, self.raw.locate, data_labels) if loaded else (np.ones(0, bool), [])
        )
        if not kept.any():
            raise InputError(f"{source.name} has no rows. It needs a header, then a line for each row.")
        self.rows = None if kept.all() else np.flatnonzero(kept)
        self.columns: dict[str, Column] = {}
        self.headings: dict[str, tuple[int, str]] = {}
        for index, (name, heading, column) in enumerate(zip(names, headings, loaded, strict=False)):
            column = column if self.rows is None else _rows_of(column, kept)
            inner = not self.raw.has_header and index < len(loaded) - 1  # dropping it would shift later columns
            if name in like.kinds or inner or not is_blank(heading, column):
                self.columns[name], self.headings[name] = column, (index, heading)
        self.as_written &= set(self.columns)
        self.notes = [*self.raw.notes, *name_notes, *row_notes]

    def value_error(self, name: str, column: Column, error: BadValue) -> InputError:
        row = int(as_text_column(column).rows_with(error.value).argmax())
        location = self.raw.locate(row if self.rows is None else int(self.rows[row]))
        reason = error.reason.replace("--text COL", f"--text {name!r}")
        return InputError(f"Column {name!r} of {self.source.name} has {error.value[:80]!r} on {location}, {reason}")


def _rows_of(column: Column, kept: NDArray[np.bool_]) -> Column:
    """Select rows. Whole numbers become integers again if only a dropped row, such as a total, had a missing value."""
    if isinstance(column, TextColumn) or column.dtype.kind != "f" or not np.isnan(column[~kept]).any():
        return column[kept]
    return column[kept] if (whole := as_whole(column[kept])) is None else whole


def _find_names(given: Collection[str], names: Collection[str]) -> set[str]:
    changes = known_spellings(given, names) if given else {}
    return {changes.get(name, name) for name in given} & set(names)


def _frame(columns: dict[str, Column]) -> pd.DataFrame:
    arrays = {name: column.array() if isinstance(column, TextColumn) else column for name, column in columns.items()}
    return pd.DataFrame(arrays, copy=False)


def _short_name(path: str | os.PathLike[str]) -> str:
    return "standard input" if os.fspath(path) == STDIN else Path(path).name
