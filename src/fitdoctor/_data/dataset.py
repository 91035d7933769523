"""The user's rows, from the arguments as they were given to a checked split."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from fitdoctor._core.types import TableLike, Task
from fitdoctor._data.alignment import index_order_notes
from fitdoctor._data.descriptions import Contents
from fitdoctor._data.extremes import extreme_cells
from fitdoctor._data.splits import Split
from fitdoctor._data.table import Roles, Table

Pair = tuple[TableLike, ArrayLike]  # X and y


@dataclass(frozen=True, eq=False)
class UserData:
    """Unchecked, and with the columns of groups and weights that a `Table` lacks."""

    X: TableLike
    y: ArrayLike
    roles: Roles
    dev: Pair | None = None
    test: Pair | None = None
    add: Pair | None = None

    def alignment_notes(self) -> Iterator[str]:
        """Call it once the arguments have been checked."""
        roles = {"groups": self.roles.groups, "time": self.roles.time, "sample_weight": self.roles.weights}
        roles["series"] = self.roles.series
        yield from index_order_notes({"X": self.X, "y": self.y, **roles})
        for part, pair in (("dev", self.dev), ("test", self.test), ("add", self.add)):
            yield from index_order_notes({f"The {part} set's X": pair[0], "its y": pair[1]} if pair else {})


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    given: UserData
    task: Task
    split: Split
    test: Table | None  # the user's own test set. No choice may depend on its targets.
    target: str  # its name
    unlabelled: int  # rows that were left out
    dev_index: pd.Index  # the user's names for the rows of `split.dev_table`
    seed: int

    @cached_property
    def contents(self) -> Contents:
        return Contents.of(self.split.table.X)

    def extreme_cells(self) -> dict[str, str]:
        """By column, a sentence on a value that is far out of scale. The targets of test rows are not read."""
        split = self.split
        tables = [split.table, *[split.dev_table] * split.has_user_dev, *filter(None, [self.test])]
        parts = [self.contents.own(table.X) for table in tables if self.contents.plain and not sparse.issparse(table.X)]
        if self.task == "regression":
            y = [np.delete(split.table.y, split.test), *[split.dev_table.y] * split.has_user_dev]
            parts.append(pd.DataFrame({self.target: np.concatenate(y)}))
        return dict(cell for X in parts for cell in extreme_cells(X))
