"""After the search: the rows that the chosen model is trained and tested on, and those last fits."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fitdoctor.core.errors import InputError, cause_of
from fitdoctor.core.estimate import Estimate
from fitdoctor.core.figures import counted
from fitdoctor.core.measurements import Failure
from fitdoctor.core.rows import Rows
from fitdoctor.data.table import Table
from fitdoctor.measure.fitting import Entry, Job
from fitdoctor.measure.kept import Fitted
from fitdoctor.measure.ordering import bundles_of, curve_order
from fitdoctor.measure.splits import Fold, split_rows
from fitdoctor.measure.study import Study

LEAST_DEV_ROWS_TO_SHARE = 25  # a fifth of fewer is no test


@dataclass(frozen=True, eq=False)
class Ending:
    """The first of `trainings` gives the model that is tested, and the last the one that is returned."""

    trainings: tuple[Rows, ...]
    test: Table | None
    notes: tuple[str, ...] = ()


def plan_ending(study: Study, own_test: Table | None, seed: int) -> Ending:
    """Where the user gave a dev set and no test set, this seals part of dev, so call it before the first fit."""
    split, table = study.split, study.split.table
    everything = np.arange(len(table))
    own_dev = split.dev_table is not table
    if own_test is not None:
        return Ending((everything,), own_test, (f"Your {'dev and ' * own_dev}test rows were never trained on.",))
    if not own_dev:
        open_rows = np.union1d(split.folds[0].train, split.folds[0].dev)
        return Ending((open_rows, everything), table.take(split.test))
    # Test rows must come from the distribution that dev comes from.
    if (shared := _dev_and_test(study, seed)) is None:
        return Ending((everything,), None, ("Your dev set is too small to spare test rows. Give a test set too.",))
    dev, test = shared
    study.keep([replace(scene, fold=replace(scene.fold, dev=dev)) for scene in study.scenes])
    note = f"{counted(len(test), 'row')} of your dev set served as the test set. No dev row was trained on."
    return Ending((everything,), split.dev_table.take(test), (note,))


def _dev_and_test(study: Study, seed: int) -> tuple[Rows, Rows] | None:
    dev = study.split.dev_table
    if len(dev) < LEAST_DEV_ROWS_TO_SHARE or (dev.groups is not None and len(np.unique(dev.groups)) < 3):
        return None
    try:
        parts = split_rows(dev, study.task, dev=None, seal_test=True, seed=seed)
    except InputError:
        return None
    return np.union1d(parts.folds[0].train, parts.folds[0].dev), parts.test


@dataclass(frozen=True, eq=False)
class Order:
    entry: Entry
    rows: Rows
    size: int  # how many of the rows there is time for
    seconds: float


def fit_models(study: Study, orders: Sequence[Order], seed: int) -> list[Any | Failure]:
    jobs = []
    for order in orders:
        rows = order.rows
        if order.size < len(rows):
            rows = curve_order(study.split.table, rows, study.task, np.random.default_rng(seed))
        scene = replace(study.scenes[0], fold=Fold(rows, rows[:0]))
        jobs.append(Job(scene, (order.entry,), (order.size,), order.seconds, keeps_model=True))
    outcomes = [outcome for done in study.runner.run(jobs, required=True) for outcome in done or ()]
    return [outcome.model if isinstance(outcome, Fitted) else outcome for outcome in outcomes]


def score_once(study: Study, model: Any, test: Table) -> Estimate | Failure:
    bundles = bundles_of(test, np.arange(len(test)), study.metric.most_bundles)
    try:
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            return study.metric.losses(model, test.X, test.y, test.weights, bundles).estimate
    except Exception as error:  # the model is still worth having
        return Failure(cause_of(error))
