"""From the user's arguments to a study that is ready for fits."""

import math
import os
import time as clock
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor.core.errors import InputError
from fitdoctor.core.figures import counted
from fitdoctor.core.measurements import Inputs
from fitdoctor.core.results import Task
from fitdoctor.data.columns import numbers_held_as_text
from fitdoctor.data.table import Roles, Table, checked_other, checked_table
from fitdoctor.data.target import check_learnable, check_same_labels, checked_task, for_task, task_of
from fitdoctor.measure.metric_choice import check_scorable, choose_metric, task_of_metric
from fitdoctor.measure.runner import Runner
from fitdoctor.measure.splits import check_enough_rows, split_rows, with_train_dev
from fitdoctor.measure.study import Study
from fitdoctor.models.anatomy import declared_task, weights_keyword
from fitdoctor.remedies.directions import Problem
from fitdoctor.remedies.origins import NamedModel, Start, start_from
from fitdoctor.remedies.recipe import Recipe


@dataclass(frozen=True)
class Setup:
    study: Study
    recipe: Recipe  # the user's model
    target: str
    test: Table | None  # the user's own, sealed
    unlabelled: int
    dev_index: pd.Index  # the user's names for the rows of the table that dev comes from
    notes: list[str]
    seed: int

    @property
    def train_y(self) -> Any:
        return self.study.split.table.y[self.study.scenes[0].fold.train]

    @property
    def positive(self) -> Any:
        """The class that the metric is about, if it is about one. Everything else in the run must follow it."""
        return getattr(self.study.metric, "positive", None)

    def problem(self, inputs: Inputs, unconverged: bool) -> Problem:
        study, table, y = self.study, self.study.split.table, self.train_y
        regression = study.task == "regression"
        return Problem(
            task=study.task,
            rows=study.full.rows,
            columns=table.width,
            inputs=inputs,
            classes=0 if regression else len(pd.unique(y)),
            target_scale=float(np.sqrt(np.mean(y**2))) if regression else 1.0,
            unconverged=unconverged,
            seed=self.seed,
            plain_columns=len(table.X.shape) == 2 and not sparse.issparse(table.X),
        )


def set_up(
    X: Any,
    y: Any,
    model: Any,
    task: Task | None,
    metric: Any,
    roles: Roles,
    dev: Any,
    test: Any = None,
    *,
    budget: float | None = None,
    n_jobs: int | None,
    seed: int,
    cache: str | os.PathLike[str] | None = None,
    shuffle: bool = True,
    score_every_row: bool = False,
    train_dev: bool = False,
    positive: Any = None,
) -> Setup:
    started = clock.perf_counter()
    _check_numbers(budget, n_jobs, seed)
    # As in scikit-learn, n_jobs=1 means this process. The command has no debugger to serve, and names its model.
    runner = Runner(n_jobs, budget, started, cache, own_code_here=n_jobs == 1 and not isinstance(model, NamedModel))
    start = start_from(model)
    table, left_out = checked_table(X, y, roles)
    check_enough_rows(table, has_dev=dev is not None)
    task, notes = _task(checked_task(task), start, metric, table)
    table = for_task(table, task)
    check_learnable(table.y, task)
    dev_table, test_table, unlabelled, index = None, None, left_out.no_target, left_out.rest
    if dev is not None:
        dev_table, dev_left_out = checked_other(dev, "dev", table, roles)
        dev_table, unlabelled, index = for_task(dev_table, task), unlabelled + dev_left_out.no_target, dev_left_out.rest
        if task == "classification":
            check_same_labels(table.y, dev_table.y, "dev")
    if test is not None:
        test_table, _ = checked_other(test, "test", table, roles)
    origin = start.origin(task, seed, tuple(roles.hidden))
    chosen, metric_notes = choose_metric(metric, task, origin.estimator, table, positive)
    split = split_rows(table, task, dev=dev_table, seal_test=test is None, seed=seed, shuffle=shuffle)
    if task == "classification":
        check_scorable(chosen, split)
    if train_dev:
        split = with_train_dev(split, task, seed)
    notes += [*numbers_held_as_text(table.X), *metric_notes, *split.notes]
    if left_out.no_weight:
        notes.append(f"Left out for a weight of 0: {counted(left_out.no_weight, 'row')}.")
    if table.weights is not None and not weights_keyword(origin.estimator):
        notes.append("The model takes no sample weights, so they count in its errors but not in its training.")
    for role in ("weights", "groups", "time") if dev_table is not None else ():
        if getattr(table, role) is not None and getattr(dev_table, role) is None:
            notes.append(
                f"The dev set has no {role}, so its rows are treated alike. Name a column that both sets have."
            )
    study = Study(split, task, chosen, runner, score_every_row)
    target = "y" if (name := getattr(y, "name", None)) in (None, "") else str(name)
    return Setup(study, Recipe(origin), target, test_table, unlabelled, index, notes, int(seed))


def check_reference(reference: Any) -> None:
    if reference is not None and not (isinstance(reference, Real) and 0 <= float(reference) < math.inf):
        raise InputError(f"The reference must be an error from 0 upward, on the metric's scale, not {reference!r}.")


def _task(stated: Task | None, start: Start, metric: Any, table: Table) -> tuple[Task, list[str]]:
    declared = None if start.estimator is None else declared_task(start.estimator)
    if stated and declared and stated != declared:
        raise InputError(f"The task is {stated}, but {start.name} is for {declared}. Change one of them.")
    if task := stated or declared:
        return task, []
    task, doubt = task_of(table.y)
    if doubt and (implied := task_of_metric(metric)):
        return implied, []
    return task, [doubt] if doubt else []


def _check_numbers(budget: Any, n_jobs: Any, seed: Any) -> None:
    if budget is not None and not (isinstance(budget, Real) and 0 < float(budget) < math.inf):
        raise InputError(f"The budget must be a number of seconds above 0, not {budget!r}.")
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs != 0):
        raise InputError(f"The number of jobs must be a whole number of cores, or -1 for all, not {n_jobs!r}.")
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
        raise InputError(f"The seed must be a whole number from 0 to 2³² − 1, not {seed!r}.")
