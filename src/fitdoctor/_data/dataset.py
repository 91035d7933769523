"""The user's rows, from the arguments as they were given to a checked split."""

from dataclasses import dataclass

import pandas as pd
from numpy.typing import ArrayLike

from fitdoctor._core.types import TableLike, Task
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
