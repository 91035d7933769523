"""What the reader of each format returns: column names, and columns that are either typed already or still text."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray

T = TypeVar("T")
Numbers = NDArray[np.int64] | NDArray[np.float64]

LARGEST_EXACT = 2**53  # a float holds every whole number below this

# Missing in any column.
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N/a", "NaN", "nan", "NAN", "-nan", "NULL", "null", "Null", "<NA>", "NaT", "\\N"}
    | {"(null)", "#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# Missing among numbers or dates, in any letter case. Among words, these may be labels.
PLACEHOLDERS = frozenset({"-", "--", "---", "–", "—", ".", "..", "...", "none", "nil", "na", "n.a.", "0000-00-00"})


@dataclass(frozen=True)
class TextColumn:
    """A column of text. Each distinct value is held once, so that it is also examined once."""

    codes: NDArray[np.int32]  # each row's index in `values`
    values: list[str]  # without outer spaces, in order of appearance
    has_fractions: bool = False  # some cells were true numbers, so a point in them is a decimal point

    @classmethod
    def of(cls, cells: Sequence[str] | NDArray[np.generic]) -> Self:
        codes, values = pd.factorize(np.asarray(cells, dtype=object))
        column = cls(codes.astype(np.int32), values.tolist())
        return column.with_values([value.strip() for value in column.values])

    def with_values(self, values: list[str]) -> Self:
        """Give each distinct value a new spelling, and merge those that become equal."""
        if values == self.values:
            return self
        positions: dict[str, int] = {}
        merged = np.array([positions.setdefault(value, len(positions)) for value in values], np.int32)
        return replace(self, codes=merged[self.codes], values=list(positions))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: NDArray[np.bool_]) -> Self:
        codes, kept = pd.factorize(self.codes[rows])
        return replace(self, codes=codes.astype(np.int32), values=[self.values[code] for code in kept])

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.values))

    def rows_with(self, value: str) -> NDArray[np.bool_]:
        return self.codes == (self.values.index(value) if value in self.values else -1)

    def array(self) -> ExtensionArray:
        """Return the column as a pandas array, with NaN for empty cells."""
        values = np.fromiter(self.values, object, len(self.values))
        if not all(self.values):
            values[self.values.index("")] = np.nan
        array = pd.Series(values, dtype=TEXT_DTYPE, copy=False).array
        return array if len(values) == len(self) else array.take(self.codes)


TEXT_DTYPE = pd.Series([""]).dtype  # object before pandas 3

Column = TextColumn | NDArray[Any]  # the dtype depends on the file


@dataclass(frozen=True)
class RawTable:
    """A table as the file holds it, before its text is converted to numbers and dates."""

    names: list[str]  # as written; empty where a column has none
    load: Callable[[Collection[int]], list[Column]]  # takes the columns that must stay text
    locate: Callable[[int], str]  # where a row is in the file, as in "line 57"
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    decimal_marks: frozenset[str] = frozenset()  # the decimal marks that columns of plain numbers were seen to use
    has_header: bool = True
    label_columns: frozenset[int] = frozenset()  # the columns that the file declares to hold labels
    utc_columns: frozenset[int] = frozenset()  # the columns of times that the file declares to be in UTC


class BadValue(Exception):
    """A value that stops its column from being read. `reason` completes "Column 'x' has 'value' on line 5, ..."."""

    def __init__(self, value: str, reason: str) -> None:
        self.value, self.reason = value, reason


def column_from_objects(values: Sequence[object]) -> Column:
    """Build a column from the Python values of a typed format, such as JSON. None is a missing value."""
    types = set(map(type, values))
    if types <= {int, float, type(None)} and not any(type(v) is int and abs(v) >= LARGEST_EXACT for v in values):
        return np.array(values, dtype=np.int64 if types == {int} else float)
    return replace(TextColumn.of([cell_text(value) for value in values]), has_fractions=float in types)


def cell_text(value: object) -> str:
    return "" if value is None else str(whole_if_exact(value))


def whole_if_exact(value: T) -> T | int:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < LARGEST_EXACT else value


def as_whole(numbers: Numbers) -> Numbers | None:
    """Convert to integers if all numbers are whole. Return None if a float may have lost digits of one."""
    if numbers.dtype.kind == "i":
        return numbers
    if np.fmax.reduce(np.abs(numbers), initial=0) >= LARGEST_EXACT:
        return None
    return numbers.astype(np.int64) if (numbers == np.rint(numbers)).all() else numbers


def as_text_column(column: Column) -> TextColumn:
    if isinstance(column, TextColumn):
        return column
    codes, values = pd.factorize(pd.Series(column), use_na_sentinel=False)
    texts = ["" if pd.isna(value) else cell_text(value) for value in values]
    return TextColumn(codes.astype(np.int32), [], has_fractions=column.dtype.kind == "f").with_values(texts)


def is_missing(cell: str) -> bool:
    return cell in MISSING or cell.lower() in PLACEHOLDERS
