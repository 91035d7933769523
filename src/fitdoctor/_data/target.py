"""Which task a target sets, and whether it can be learnt at all."""

from dataclasses import replace
from typing import cast, get_args

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError, listed, suggestion
from fitdoctor._core.limits import MOST_CLASSES, check_limit
from fitdoctor._core.types import Array, FloatArray, Task
from fitdoctor._data.table import Table

MOST_CODED_CLASSES = 10  # whole numbers with more values than this are taken for amounts
ROWS_PER_CODED_CLASS = 3  # and so are those that seldom repeat
LARGEST_AMOUNT = 1e75  # its fourth power is still a float


def checked_task(task: object) -> Task | None:
    if task is not None and task not in get_args(Task):
        raise InputError(f"Unknown task {task!r}. {suggestion(task, get_args(Task))}")
    return cast("Task | None", task)


def task_of(y: Array, numbered_classes: bool = False) -> tuple[Task, str | None]:
    """The task, and a note where the target could be read either way.

    With `numbered_classes`, integers from 0 up that each repeat are classes however many, as networks have them.
    """
    if y.dtype.kind not in "iuf" or y.ndim == 2:
        return "classification", None
    values = pd.unique(y)
    if (values != np.round(values)).any():
        return "regression", None
    if len(values) == 2:
        return "classification", None
    numbers = f"The target's {len(values)} whole numbers"
    numbered = numbered_classes and y.dtype.kind in "iu" and values.min() == 0 and values.max() == len(values) - 1
    most = len(values) if numbered and pd.Series(y).value_counts().min() > 1 else MOST_CODED_CLASSES
    if len(values) <= min(most, len(y) // ROWS_PER_CODED_CLASS):
        return "classification", f"{numbers} are taken as classes. For amounts, set the task to regression."
    if len(values) <= min(3 * MOST_CODED_CLASSES, len(y) // ROWS_PER_CODED_CLASS):
        return "regression", f"{numbers} are taken as amounts. For classes, set the task to classification."
    return "regression", None


def for_task(table: Table, task: Task) -> Table:
    """The table with its target as the task needs it."""
    if task == "classification":
        if table.y.dtype.kind == "f" and (table.y != np.round(table.y)).any():
            raise InputError("The target holds fractions, which are not classes. Use a regressor, or name the classes.")
        return table
    if table.labels:
        raise InputError(
            f"The target has {len(table.labels):,} columns of 0 and 1, and regression takes one. "
            "Give one column, or use a classifier for these labels."
        )
    amounts = np.asarray(pd.to_numeric(table.y, errors="coerce"), dtype=float)
    if (bad := ~np.isfinite(amounts)).any():
        raise InputError(
            f"Regression needs finite numbers as its target, but it holds {listed(pd.unique(table.y[bad]))}. "
            "Correct those values, or set the task to classification."
        )
    check_magnitude(amounts)
    return replace(table, y=amounts)


def check_magnitude(amounts: FloatArray) -> None:
    """Past these bounds the variance of a squared error overflows, or rounds to 0 and passes for a perfect fit."""
    largest = float(amounts[np.abs(amounts).argmax()]) if len(amounts) else 0.0
    if abs(largest) > LARGEST_AMOUNT:
        fix = "If that marks a missing value, make it empty. Otherwise rescale the target, or take its logarithm."
        raise InputError(f"The target holds {largest:.3g}, and the limit is {LARGEST_AMOUNT:g}. {fix}")
    if 0 < abs(largest) < 1 / LARGEST_AMOUNT:
        fix = "Rescale it, or take its logarithm."
        raise InputError(f"The target's largest value is {largest:.3g}, so its squared errors would round to 0. {fix}")


def check_learnable(y: Array, task: Task) -> None:
    if y.ndim == 2:
        if (y == y[0]).all():
            raise InputError("The target is constant: every row has the same labels. Choose columns that vary.")
        return
    if task == "regression" and y.min() < y.max():
        return
    values = pd.unique(y)
    if len(values) == 1:
        raise InputError(f"The target is constant: every row has {listed(values)}. Choose a column that varies.")
    if len(values) > max(MOST_CODED_CLASSES, len(y) / 2):
        numbers = pd.to_numeric(values, errors="coerce")
        if y.dtype.kind == "O" and np.isfinite(numbers).mean() > 0.5 and (stray := values[np.isnan(numbers)]).size:
            raise InputError(f"The target holds numbers, but also {listed(stray)}. Correct or empty those values.")
        raise InputError(
            f"The target has {len(values):,} classes in {len(y):,} rows, so most have a single row. "
            "Choose another target, or set the task to regression if these are amounts."
        )
    fix = "Merge rare classes, or set the task to regression if these are amounts."
    check_limit(len(values), MOST_CLASSES, "The target has", "classes", fix)


def check_same_labels(train: Array, other: Array, part: str) -> None:
    known, given = pd.unique(train), pd.unique(other)
    if not set(known) & set(given):
        raise InputError(
            f"The {part} set's classes ({listed(given)}) are not the training set's ({listed(known)}). "
            "Spell them alike in both."
        )
