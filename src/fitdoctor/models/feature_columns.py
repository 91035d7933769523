"""Raw columns as plain numbers, which is how new features read them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.types import Array, BoolArray, ColumnName, FloatArray, IntArray, TableLike
from fitdoctor._data.columns import DAY, as_dates, as_numbers, as_words, kind_of, time_zone_of
from fitdoctor._data.frames import as_frame
from fitdoctor._data.schema import EPOCH

MOST_CLASSES = 30  # a mean target has a column for each, so only the commonest get one


@dataclass(frozen=True, eq=False)
class Columns:
    """Amounts as they are, dates in days since 1970, and categories as codes."""

    values: dict[ColumnName, FloatArray]
    targets: FloatArray  # rows × outputs; no outputs where they are unknown
    time: FloatArray | None = None
    as_of: FloatArray | None = None  # only what came before this was known; by default the row's own time

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, name: ColumnName) -> FloatArray:
        return self.values[name]

    def take(self, rows: IntArray | BoolArray) -> Self:
        times = (None if each is None else each[rows] for each in (self.time, self.as_of))
        return type(self)({name: column[rows] for name, column in self.values.items()}, self.targets[rows], *times)


@dataclass(frozen=True, eq=False)
class Coding:
    """How each column was read in training, so that later rows are read alike."""

    names: list[ColumnName]
    levels: dict[ColumnName, Array]  # of the categories
    zones: dict[ColumnName, str | None]  # of the dates
    time: ColumnName | None

    @classmethod
    def of(cls, X: TableLike, names: Iterable[ColumnName], time: ColumnName | None = None) -> Self:
        frame = _columns(X, list(dict.fromkeys([*names, *([] if time is None else [time])])))
        kinds = {name: "date" if isinstance(c.dtype, pd.PeriodDtype) else kind_of(c) for name, c in frame.items()}
        if time is not None and kinds[time] != "number":
            kinds[time] = "date"
        worded = (name for name, kind in kinds.items() if kind in ("category", "text"))
        levels = {name: np.unique(as_words(frame[name]).unique().astype(str)) for name in worded}
        zones = {name: time_zone_of(frame[name]) for name, kind in kinds.items() if kind == "date"}
        return cls(list(frame.columns), levels, zones, time)

    def read(self, X: TableLike, targets: FloatArray | None = None) -> Columns:
        frame = _columns(X, self.names)
        values = {name: self._numbers(name, frame[name]) for name in self.names}
        targets = np.empty((len(frame), 0)) if targets is None else targets
        return Columns(values, targets, None if self.time is None else values[self.time])

    def _numbers(self, name: ColumnName, column: pd.Series) -> FloatArray:
        if name in self.levels:  # a level that training never saw is -1
            return pd.Index(self.levels[name]).get_indexer(as_words(column)).astype(float)
        values = as_numbers((as_dates(column, self.zones[name]) - EPOCH) / DAY if name in self.zones else column)
        return np.where(np.isfinite(values), values, np.nan)


def target_columns(y: Array, classes: Array | None) -> FloatArray:
    """The amounts, or 0 and 1 for each of the classes."""
    return np.asarray(y, dtype=float).reshape(-1, 1) if classes is None else (y.reshape(-1, 1) == classes).astype(float)


def telling_classes(y: Array) -> Array:
    """Of two classes, one tells all."""
    classes, counts = np.unique(y, return_counts=True)
    return classes[1:] if len(classes) == 2 else np.sort(classes[np.argsort(-counts, kind="stable")[:MOST_CLASSES]])


def joint_levels(own: Sequence[FloatArray], known: Sequence[FloatArray]) -> tuple[IntArray, IntArray, int]:
    """One code for each combination of the columns' values, in two sets of rows, and the number of codes."""
    codes = np.zeros(len(own[0]) + len(known[0]), np.intp)
    for pair in zip(own, known, strict=True):
        more, levels = pd.factorize(np.concatenate(pair), use_na_sentinel=False)
        codes = pd.factorize(codes * len(levels) + more)[0]
    return codes[: len(own[0])], codes[len(own[0]) :], int(codes.max(initial=0)) + 1


def _columns(X: TableLike, names: list[ColumnName]) -> pd.DataFrame:
    frame = as_frame(X)
    if absent := [name for name in names if name not in frame.columns]:
        raise InputError(f"The new features are made from the columns {listed(absent)}, which are missing here.")
    return frame[names]
