"""What the reader of each format hands over: names, and columns that are either typed already or still text."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

LARGEST_EXACT = 2**53  # a float holds every whole number below this

# Missing in any column.
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N/a", "NaN", "nan", "NAN", "-nan", "NULL", "null", "Null", "<NA>", "NaT", "\\N"}
    | {"(null)", "#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# Missing among numbers or dates, in any letter case. Among words, these may be labels.
GAPS = frozenset({"-", "--", "---", "–", "—", ".", "..", "...", "none", "nil", "na", "n.a.", "0000-00-00"})


@dataclass(frozen=True)
class Words:
    """A column of text. Each distinct value is held once, so that it is also examined once."""

    codes: NDArray[np.int32]  # each row's place in `values`
    values: list[str]  # without outer spaces, in order of appearance
    has_fractions: bool = False  # some cells were true numbers, so a point in them is a decimal point

    @classmethod
    def of(cls, cells: Sequence[str] | NDArray[Any]) -> Self:
        codes, values = pd.factorize(np.asarray(cells, dtype=object))
        words = cls(codes.astype(np.int32), values.tolist())
        return words.renamed([value.strip() for value in words.values])

    def renamed(self, values: list[str]) -> Self:
        """With a new spelling for each value. Those that now agree become one."""
        if values == self.values:
            return self
        merged, distinct = pd.factorize(np.asarray(values, dtype=object))
        return replace(self, codes=merged.astype(np.int32)[self.codes], values=distinct.tolist())

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        codes, kept = pd.factorize(self.codes[rows])
        return replace(self, codes=codes.astype(np.int32), values=[self.values[code] for code in kept])

    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.values))

    def rows_with(self, value: str) -> NDArray[np.bool_]:
        return self.codes == (self.values.index(value) if value in self.values else -1)

    def array(self) -> Any:
        """As pandas holds text, with NaN where it is empty."""
        values = np.fromiter(self.values, object, len(self.values))
        if not all(self.values):
            values[self.values.index("")] = np.nan
        held = pd.Series(values, dtype=_TEXT, copy=False).array
        return held if len(values) == len(self) else held.take(self.codes)


_TEXT = pd.Series([""]).dtype  # object before pandas 3

Column = Words | NDArray[Any]


@dataclass(frozen=True)
class Cells:
    names: list[str]  # as written; empty where a column has none
    load: Callable[[Collection[int]], list[Column]]  # takes the columns that must stay text
    place: Callable[[int], str]  # where a row is in the file, as in "line 57"
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    marks: frozenset[str] = frozenset()  # the decimal marks that columns of plain numbers were seen to use
    has_header: bool = True
    labelled: frozenset[int] = frozenset()  # the columns that the file declares to hold labels


class BadValue(Exception):
    """A value that stops its column from being read. `why` completes "Column 'x' has 'value' on line 5, ..."."""

    def __init__(self, value: str, why: str) -> None:
        self.value, self.why = value, why


def column_of(values: Sequence[Any]) -> Column:
    """From the Python objects of a format with types. None is a gap."""
    types = set(map(type, values))
    if types <= {int, float, type(None)} and not any(type(v) is int and abs(v) >= LARGEST_EXACT for v in values):
        return np.array(values, dtype=np.int64 if types == {int} else float)
    return replace(Words.of([text_of(value) for value in values]), has_fractions=float in types)


def text_of(value: Any) -> str:
    return "" if value is None else str(whole_if_exact(value))


def whole_if_exact(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < LARGEST_EXACT else value


def as_whole(numbers: NDArray[Any]) -> NDArray[Any] | None:
    """Integers where the numbers allow it. None where some are too long for a float to have kept their digits."""
    if numbers.dtype.kind == "i":
        return numbers
    if np.fmax.reduce(np.abs(numbers), initial=0) >= LARGEST_EXACT:
        return None
    return numbers.astype(np.int64) if (numbers == np.rint(numbers)).all() else numbers


def words_of(column: Column) -> Words:
    if isinstance(column, Words):
        return column
    codes, values = pd.factorize(pd.Series(column), use_na_sentinel=False)
    texts = ["" if pd.isna(value) else text_of(value) for value in values]
    return Words(codes.astype(np.int32), [], has_fractions=column.dtype.kind == "f").renamed(texts)


def is_gap(cell: str) -> bool:
    return cell in MISSING or cell.lower() in GAPS
