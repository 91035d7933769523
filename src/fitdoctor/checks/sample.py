"""The open rows, in the form that the checks read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor._core.types import FloatArray, IntArray, Task
from fitdoctor._data.columns import ColumnKind, as_dates, as_numbers, as_words, kind_of

WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")  # in customerID, user_id and "Order No" alike


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: ColumnKind
    codes: IntArray  # each row's level, in rising order for numbers and dates; -1 where it is missing
    levels: Any

    @classmethod
    def of(cls, name: Any, values: pd.Series) -> "Column":
        kind = kind_of(values)
        if kind == "number":
            return cls(str(name), kind, *pd.factorize(as_numbers(values), sort=True))
        if kind == "date":
            return cls(str(name), kind, *pd.factorize(as_dates(values), sort=True))
        return cls(str(name), kind, *pd.factorize(as_words(values).mask(values.isna())))

    @cached_property
    def counts(self) -> IntArray:
        """Of each level."""
        return np.bincount(self.codes + 1)[1:]

    @cached_property
    def whole_numbers(self) -> bool:
        return self.kind == "number" and bool(np.isfinite(self.levels).all() and (self.levels % 1 == 0).all())

    @cached_property
    def words(self) -> set[str]:
        """Of its name."""
        return {word.lower() for word in WORD.findall(self.name)}


@dataclass(frozen=True, eq=False)
class Sample:
    """Train rows, then dev rows. Where dev rotates, these are the first fold's."""

    frame: pd.DataFrame
    y: Any
    task: Task
    in_dev: Any
    rows: int  # of the whole table, which these were drawn from

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def columns(self) -> list[Column]:
        return [Column.of(name, values) for name, values in self.frame.items()]

    def others(self, column: Column) -> Iterator[Column]:
        return (other for other in self.columns if other is not column)

    @cached_property
    def target(self) -> FloatArray | IntArray:
        """Class codes, or ranks, so that a few wild values decide nothing."""
        return pd.factorize(self.y)[0] if self.task == "classification" else pd.Series(self.y).rank().to_numpy()
