"""The conditions that a slice's rule may set on a column, such as age > 60 or city = 'C'."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from fitdoctor._core.types import BoolArray, FloatArray, IntArray
from fitdoctor._data.columns import as_dates, as_numbers, kind_of

# Closer in the tails, where errors tend to gather.
QUANTILES = (1 - np.cos(np.linspace(0, np.pi, 66)[1:-1])) / 2
MOST_CODES = 12  # a number with so few values may be a code, so each is tried alone
MOST_LEVELS = 250
LONGEST_LEVEL = 60  # characters shown
SECONDS_PER_DAY = 86_400


@dataclass(frozen=True, eq=False)
class Binning:
    """A column's values in numbered bins. Bin 0 holds the missing ones."""

    name: str
    read: Callable[[pd.Series], FloatArray | pd.Series]
    cuts: FloatArray | None = None  # the upper ends of bins 1 and onward, and the last bin is open
    levels: pd.Index | None = None  # the values of bins 1 and onward, and the last bin takes all others
    subject: str = "{}"
    show: Callable[[Any], str] = repr  # of a cut, or of a level
    exact: bool = False  # each bin was seen to hold one value
    missing: tuple[str, str] | None = None  # other words for "is missing" and "is not missing"
    phrased: bool = False  # a condition takes one level, and `show` gives all of its words

    @classmethod
    def of_phrases(cls, name: str, levels: Collection[object], phrase: Callable[[Any], str]) -> Self:
        return cls(name, pd.Series.copy, levels=pd.Index(levels), show=phrase, phrased=True)

    @property
    def size(self) -> int:
        return len(self.levels if self.cuts is None else self.cuts) + 2  # type: ignore[arg-type]

    def bins(self, column: pd.Series) -> IntArray:
        values = self.read(column)
        if self.cuts is not None:
            return np.where(np.isnan(values), 0, np.searchsorted(self.cuts, values) + 1)
        indices = pd.Index(self.levels).get_indexer(values)
        return np.where(column.isna(), 0, np.where(indices < 0, self.size - 1, indices + 1))

    def conditions(self) -> list[tuple[int, int, int]]:
        """Each takes the bins from a start up to a stop, except for one bin (-1 for none)."""
        size, inner = self.size, range(1, self.size - 1)
        equal = [(k, k + 1, -1) for k in inner]
        if self.phrased:
            return equal
        if self.cuts is None:
            by_value = equal + [(1, size, k) for k in inner]
        else:
            at_most, above = [(1, k + 1, -1) for k in inner], [(k + 1, size, -1) for k in inner]
            by_value = at_most + above + (equal[1:] if self.exact else [])
        return [(0, 1, -1), *by_value, (1, size, -1)]  # the first is "missing", and the last "not missing"

    def describe(self, taken: BoolArray, column: pd.Series) -> str:
        """The condition in words, from the bins that a rule takes."""
        if self.phrased:
            return self.show(pd.Index(self.levels)[taken[1:-1]][0])
        if taken[0] or taken[1:].all():
            return (self.missing or (f"{self.name} is missing", f"{self.name} is not missing"))[not taken[0]]
        subject, indices = self.subject.format(self.name), np.flatnonzero(taken[1:])
        if self.cuts is None:
            levels = pd.Index(self.levels)
            if not taken[-1]:
                return f"{subject} = {self.show(levels[indices[0]])}"
            return " and ".join(f"{subject} != {self.show(level)}" for level in levels[~taken[1:-1]])
        if len(values := np.unique(self.read(column)[taken[self.bins(column)]])) == 1 and np.isfinite(values[0]):
            return f"{subject} = {self.show(values[0])}"
        low, high = indices[0], indices[-1]
        if high == len(self.cuts):
            return f"{subject} > {self.show(self.cuts[low - 1])}"
        upper = f"{subject} <= {self.show(self.cuts[high])}"
        return f"{self.show(self.cuts[low - 1])} < {upper}" if low else upper


def binning_of(
    name: str, column: pd.Series, least_rows: int, subject: str = "{}", missing: tuple[str, str] | None = None
) -> Binning:
    """Text is binned by its length. A level with fewer than `least_rows` has no bin, so IDs yield no conditions."""
    inferred = pd.api.types.infer_dtype(column)
    kind = "category" if inferred in ("boolean", "bytes") else kind_of(column)
    if kind == "category":
        counts = _as_text(column).value_counts(sort=False).sort_index().sort_values(ascending=False, kind="stable")
        show = str if inferred == "boolean" else _quoted
        return Binning(name, _as_text, levels=counts.index[counts >= least_rows][:MOST_LEVELS], show=show)
    if kind == "date":
        days = _cuts(_days(column))[0]
        step = 1 if len(days) and np.ptp(days) > len(days) / 2 else 1 / SECONDS_PER_DAY
        return Binning(name, _days, np.unique((days / step).round()) * step, show=_date)
    read, subject = (_lengths, "len({})") if kind == "text" else (as_numbers, subject)
    cuts, exact = _cuts(read(column))
    return Binning(name, read, cuts, subject=subject, show="{:.15g}".format, exact=exact, missing=missing)


def _cuts(values: FloatArray) -> tuple[FloatArray, bool]:
    """Quantiles, each as short a number as stays apart from its neighbours."""
    known = np.sort(values[np.isfinite(values)])
    distinct = np.unique(known)
    if len(distinct) > len(QUANTILES):
        distinct = np.unique(np.r_[known[(QUANTILES * len(known)).astype(int)], known[-1]])
    if len(distinct) < 2:
        return np.empty(0), False
    # Rounded upward, so that a value which many rows share stays in its own bin.
    step = 10 ** np.floor(np.log10(np.diff(distinct) / 2).clip(-300))
    cuts = [float(f"{cut:.15g}") for cut in np.ceil(distinct[:-1] / step - 1e-9) * step]
    return np.unique(cuts) + 0.0, len(distinct) <= MOST_CODES


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype == object:  # bytes would be taken for UTF-8
        column = column.map(str, na_action="ignore")
    return column.astype("string")


def _lengths(column: pd.Series) -> FloatArray:
    return as_numbers(_as_text(column).str.len())


def _days(column: pd.Series) -> FloatArray:
    return as_numbers(as_dates(column) - pd.Timestamp(0).as_unit("s"))


def _date(days: float) -> str:
    return str(np.datetime64(round(days * SECONDS_PER_DAY), "s")).replace("T", " ").removesuffix(" 00:00:00")


def _quoted(level: str) -> str:
    return repr(level if len(level) <= LONGEST_LEVEL else level[: LONGEST_LEVEL - 1] + "…")
