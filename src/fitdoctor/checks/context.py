"""What a check of the data may look at."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.results import Code, Finding
from fitdoctor._core.types import Array, BoolArray, FloatArray, IntArray, Task
from fitdoctor._data.columns import ColumnKind, as_dates, as_numbers, as_words, kind_of
from fitdoctor._data.dataset import Dataset
from fitdoctor.models.relevance import most_relevant

# The sample's size, so that the checks cost under a second.
LEAST_SAMPLED_ROWS, MOST_SAMPLED_ROWS, MOST_SAMPLED_CELLS = 500, 20_000, 2_000_000
SAMPLED_SPARSE_COLUMNS = 50
MOST_CHECKED_LABELS = 30  # each takes as long as a target of its own
NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")  # in customerID, user_id and "Order No" alike


@dataclass(frozen=True, eq=False)
class CodedColumn:
    name: str
    kind: ColumnKind
    codes: IntArray  # each row's level, in rising order for numbers and dates; -1 where it is missing
    levels: Array | pd.Index

    @classmethod
    def of(cls, name: Hashable, values: pd.Series) -> Self:
        kind = kind_of(values)
        if kind in ("number", "date"):
            return cls(str(name), kind, *pd.factorize((as_dates if kind == "date" else as_numbers)(values), sort=True))
        return cls(str(name), kind, *pd.factorize(as_words(values).mask(values.isna())))

    @property
    def ordered(self) -> bool:
        return self.kind in ("number", "date")

    @cached_property
    def level_counts(self) -> IntArray:
        return np.bincount(self.codes + 1)[1:]

    @cached_property
    def whole_numbers(self) -> bool:
        return self.kind == "number" and bool(np.isfinite(self.levels).all() and (self.levels % 1 == 0).all())

    @cached_property
    def name_words(self) -> set[str]:
        return {word.lower() for word in NAME_WORD.findall(self.name)}


@dataclass(frozen=True, eq=False)
class RowSample:
    """Some train rows, then some dev rows. Under cross-validation, they come from the first fold."""

    columns: list[CodedColumn]
    y: Array
    task: Task
    in_dev: BoolArray
    total_rows: int  # of the whole table
    subject: str = "the target"  # in messages

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def target(self) -> FloatArray | IntArray:
        """Class codes, or ranks, so that outliers decide nothing."""
        return pd.factorize(self.y)[0] if self.task == "classification" else pd.Series(self.y).rank().to_numpy()


@dataclass(frozen=True, eq=False)
class CheckContext:
    """The one argument of every data check. Costly parts are computed on first use, and shared."""

    data: Dataset
    metric: str
    dev_rows: IntArray  # those that were scored
    dev_error: Estimate
    findings: list[Finding] = field(default_factory=list)  # of the checks that have run so far

    def flagged_columns(self, code: Code) -> set[str]:
        return {name for finding in self.findings if finding.code == code for name in finding.columns}

    @property
    def time_column(self) -> str | None:
        """None where the user gave no time, or gave it as an array."""
        return None if (time := self.data.given.roles.column("time")) is None else str(time)

    @property
    def unread_columns(self) -> int:
        """Those of images and of opaque rows, which the sample lacks."""
        contents = self.data.contents
        return len(contents.opaque) + sum(medium.kind == "image" for medium in contents.media)

    def of_each_label(self) -> Iterator[Self]:
        """Copies whose sample has one of several labels as its target."""
        sample = self.sample
        for label, column in zip(self.data.split.table.labels[:MOST_CHECKED_LABELS], sample.y.T, strict=False):
            if np.ptp(column):
                vars(one := replace(self))["sample"] = replace(sample, y=column, subject=f"the {label!r} label")
                yield one

    @cached_property
    def y_by_side(self) -> tuple[Array, Array]:
        """The whole train and dev targets of the first fold."""
        split = self.data.split
        return split.table.y[split.folds[0].train], split.dev_table.y[split.folds[0].dev]

    @cached_property
    def sample(self) -> RowSample:
        split, task, rng = self.data.split, self.data.task, np.random.default_rng(self.data.seed)

        def draw(rows: IntArray, count: int) -> IntArray:
            return np.sort(rows if len(rows) <= count else rng.choice(rows, count, replace=False))

        is_sparse = sparse.issparse(split.table.X)
        width = SAMPLED_SPARSE_COLUMNS if is_sparse else max(len(self.data.contents.columns), 1)
        size = np.clip(MOST_SAMPLED_CELLS // width, LEAST_SAMPLED_ROWS, MOST_SAMPLED_ROWS)
        train, dev = (
            table if is_sparse else replace(table, X=self.data.contents.own(table.X))
            for table in (split.table, split.dev_table)
        )
        dev = dev.take(draw(split.folds[0].dev, size // 4))
        train = train.take(draw(split.folds[0].train, size - len(dev)))
        frames: list[pd.DataFrame] = [train.X, dev.X]
        if is_sparse:
            kept = most_relevant(train.X, train.y, task, width)
            frames = [pd.DataFrame(sparse.csr_array(X)[:, kept].toarray(), columns=kept) for X in frames]
        frame = pd.concat([frames[0], frames[1].set_axis(frames[0].columns, axis=1)], ignore_index=True)
        columns = [CodedColumn.of(name, values) for name, values in frame.items()]
        rows = len(split.table) + len(split.dev_table) * (split.dev_table is not split.table)
        y = np.concatenate([train.y, dev.y])
        return RowSample(columns, y, task, np.arange(len(y)) >= len(train), rows)
