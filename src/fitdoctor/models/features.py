"""Features that are made from the columns at hand. Each is a formula, and learns only from the rows it is given."""

from dataclasses import MISSING, dataclass, fields
from typing import ClassVar, Literal

import numpy as np

from fitdoctor._core.types import ColumnName, FloatArray, IntArray
from fitdoctor.models.feature_columns import Columns, joint_levels

PRIOR_ROWS = 10  # a level's mean target is pulled toward the overall mean, as if by this many rows
MOST_NAMED = 4  # columns in a feature's name; its code has them all


@dataclass(frozen=True, repr=False)
class Feature:
    """`str` gives its name, in the user's columns."""

    # What it needs of the training rows. A row's own target must never reach its feature.
    reads: ClassVar[Literal["nothing", "columns", "targets", "past"]] = "nothing"

    @property
    def inputs(self) -> tuple[ColumnName, ...]:
        raise NotImplementedError

    def fitted(self, rows: Columns) -> "Feature":
        """Where it has something to learn once, from all the training rows."""
        return self

    def values(self, rows: Columns, known: Columns) -> FloatArray:
        """A value for each row, or for a mean target one for each of the outputs. NaN where it has none."""
        raise NotImplementedError

    def __repr__(self) -> str:
        """As code, without what is at its default."""
        given = [
            (each, value) for each in fields(self) if each.repr and (value := getattr(self, each.name)) != each.default
        ]
        plain = [repr(value) if each.default is MISSING else f"{each.name}={value!r}" for each, value in given]
        return f"{type(self).__name__}({', '.join(plain)})"


@dataclass(frozen=True, repr=False)
class _Pair(Feature):
    first: ColumnName
    second: ColumnName

    @property
    def inputs(self) -> tuple[ColumnName, ...]:
        return self.first, self.second


class Ratio(_Pair):
    """One column divided by another, as a feature of `WithFeatures`.

    Examples
    --------
    >>> print(fitdoctor.steps.Ratio("debt", "income"))
    debt / income
    """

    def values(self, rows: Columns, known: Columns) -> FloatArray:
        return rows[self.first] / np.where(rows[self.second] == 0, np.nan, rows[self.second])

    def __str__(self) -> str:
        return f"{named(self.first)} / {named(self.second)}"


class Difference(_Pair):
    """One column less another, as a feature of `WithFeatures`. Between dates it is in days.

    Examples
    --------
    >>> print(fitdoctor.steps.Difference("sold", "listed"))
    sold − listed
    """

    def values(self, rows: Columns, known: Columns) -> FloatArray:
        return rows[self.first] - rows[self.second]

    def __str__(self) -> str:
        return f"{named(self.first)} − {named(self.second)}"


class Product(_Pair):
    """One column times another, as a feature of `WithFeatures`.

    Examples
    --------
    >>> print(fitdoctor.steps.Product("width", "depth"))
    width × depth
    """

    def values(self, rows: Columns, known: Columns) -> FloatArray:
        return rows[self.first] * rows[self.second]

    def __str__(self) -> str:
        return f"{named(self.first)} × {named(self.second)}"


@dataclass(frozen=True, repr=False)
class Rotation(_Pair):
    """One column plus a multiple of another, as a feature of `WithFeatures`. A tree can split along that slant.

    Examples
    --------
    >>> print(fitdoctor.steps.Rotation("longitude", "latitude", -0.9))
    longitude − 0.9 × latitude
    """

    weight: float

    def values(self, rows: Columns, known: Columns) -> FloatArray:
        return rows[self.first] + self.weight * rows[self.second]

    def __str__(self) -> str:
        factor = f"{abs(self.weight):g} × " * (abs(self.weight) != 1)
        return f"{named(self.first)} {'+' if self.weight > 0 else '−'} {factor}{named(self.second)}"


@dataclass(frozen=True, repr=False)
class Count(Feature):
    """How many training rows have the row's level of a column, as a feature of `WithFeatures`.

    Examples
    --------
    >>> print(fitdoctor.steps.Count(by="shop"))
    the count of rows by shop
    """

    reads = "columns"
    by: ColumnName

    @property
    def inputs(self) -> tuple[ColumnName, ...]:
        return (self.by,)

    def values(self, rows: Columns, known: Columns) -> FloatArray:
        own, theirs, levels = joint_levels([rows[self.by]], [known[self.by]])
        return np.maximum(np.bincount(theirs, minlength=levels), 1.0)[own]  # a training row counts itself

    def __str__(self) -> str:
        return f"the count of rows by {named(self.by)}"


@dataclass(frozen=True, repr=False)
class _WithinLevel(Feature):
    reads = "columns"
    column: ColumnName
    by: ColumnName

    @property
    def inputs(self) -> tuple[ColumnName, ...]:
        return self.column, self.by

    def _levels(self, rows: Columns, known: Columns) -> tuple[IntArray, IntArray, FloatArray, FloatArray]:
        """The rows' levels, the known rows' levels and values, and each level's count, which is NaN for 0."""
        filled = ~np.isnan(known[self.column])
        own, theirs, levels = joint_levels([rows[self.by]], [known[self.by][filled]])
        counts = np.bincount(theirs, minlength=levels)
        return own, theirs, known[self.column][filled], np.where(counts > 0, counts, np.nan)


class GroupMean(_WithinLevel):
    """A column's mean over the training rows of the same level of another, as a feature of `WithFeatures`.

    Examples
    --------
    >>> print(fitdoctor.steps.GroupMean("size", by="town"))
    the mean of size by town
    """

    def values(self, rows: Columns, known: Columns) -> FloatArray:
        own, theirs, values, counts = self._levels(rows, known)
        return (np.bincount(theirs, values, len(counts)) / counts)[own]

    def __str__(self) -> str:
        return f"the mean of {named(self.column)} by {named(self.by)}"


class GroupRank(_WithinLevel):
    """A value's rank among the training rows of the same level of another column, as a feature of `WithFeatures`.

    Examples
    --------
    >>> print(fitdoctor.steps.GroupRank("price", by="brand"))
    the rank of price within brand
    """

    def values(self, rows: Columns, known: Columns) -> FloatArray:
        own, theirs, values, counts = self._levels(rows, known)
        distinct, ranks = np.unique(np.concatenate([rows[self.column], values]), return_inverse=True)
        keys, starts = np.sort(theirs * len(distinct) + ranks[len(own) :]), own * len(distinct)
        asked = starts + ranks[: len(own)]
        middle = (keys.searchsorted(asked) + keys.searchsorted(asked, "right")) / 2
        return np.where(np.isnan(rows[self.column]), np.nan, (middle - keys.searchsorted(starts)) / counts[own])

    def __str__(self) -> str:
        return f"the rank of {named(self.column)} within {named(self.by)}"


@dataclass(frozen=True, repr=False)
class TargetMean(Feature):
    """The mean target of other training rows with the same levels of some columns, as a feature of `WithFeatures`.

    Examples
    --------
    >>> print(fitdoctor.steps.TargetMean(by=("town", "type")))
    the mean target by town and type
    """

    reads = "targets"
    by: tuple[ColumnName, ...]

    @property
    def inputs(self) -> tuple[ColumnName, ...]:
        return tuple(self.by)

    def values(self, rows: Columns, known: Columns) -> FloatArray:
        own, theirs, levels = joint_levels([rows[name] for name in self.by], [known[name] for name in self.by])
        sums = np.column_stack([np.bincount(theirs, target, levels) for target in known.targets.T])
        counts = np.bincount(theirs, minlength=levels)[:, None]
        return ((sums + PRIOR_ROWS * known.targets.mean(axis=0)) / (counts + PRIOR_ROWS))[own]

    def __str__(self) -> str:
        return f"the mean target by {all_named(self.by)}"


def named(column: ColumnName) -> str:
    """An array's columns have only their numbers."""
    return column if isinstance(column, str) else f"column {column}"


def all_named(columns: tuple[ColumnName, ...]) -> str:
    *first, last = map(named, columns)
    if len(columns) > MOST_NAMED:
        first, last = first[: MOST_NAMED - 1], f"{len(columns) - MOST_NAMED + 1} more columns"
    return f"{', '.join(first)} and {last}" if first else last
