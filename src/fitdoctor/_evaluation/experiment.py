"""From the user's arguments to all that is needed to fit and compare models."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import cast

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import counted
from fitdoctor._core.measurements import Inputs
from fitdoctor._core.metrics import Metric
from fitdoctor._core.types import Label, StrPath, Task, TrainingFunction
from fitdoctor._data.added_rows import with_added_rows
from fitdoctor._data.columns import count_text_columns, numbers_held_as_text
from fitdoctor._data.dataset import Dataset, UserData
from fitdoctor._data.degradation import training_images
from fitdoctor._data.extremes import in_words
from fitdoctor._data.given_rows import plain_target
from fitdoctor._data.several_labels import list_notes, one_hot_notes, subject_of
from fitdoctor._data.splits import Plan, check_enough_rows, split_rows, with_train_dev
from fitdoctor._data.table import Table, check_roles, checked_other, checked_table
from fitdoctor._data.target import check_learnable, check_same_labels, checked_task, for_task, task_of
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.metric_choice import check_scorable, choose_metric, own_metric, task_of_metric
from fitdoctor._evaluation.scorers import Scorer, ScorerMetric
from fitdoctor._learners import (
    FunctionSpec,
    Learner,
    Model,
    ModelSpec,
    NamedModel,
    Problem,
    function_spec,
    model_spec,
)
from fitdoctor._parallel.runner import Runner

SKEWED = 0.9  # a target with more skewness is worth trying as a logarithm
FUNCTION_FITS = 12  # the default of max_fits: enough to look both ways, follow the better one, and confirm it


@dataclass(frozen=True, kw_only=True)
class Options:
    """The first nine are arguments of `diagnose` and `tune`."""

    task: Task | None = None
    metric: str | Scorer | None = None
    positive: Label | None = None
    budget: float | None = None
    n_jobs: int | None = None
    seed: int = 0
    cache: StrPath | None = None
    max_fits: float | None = None
    search: Mapping[str, Sequence[object]] | None = None
    searches: bool = True  # a curve does not, so it needs no limit on fits
    shuffle: bool = True
    score_every_row: bool = False  # for train error, where a sample would do
    train_dev: bool = False  # hold out part of train, where the user brings a dev set

    def __post_init__(self) -> None:
        budget, n_jobs, seed = self.budget, self.n_jobs, self.seed
        if budget is not None and not (isinstance(budget, Real) and 0 < float(budget) < math.inf):
            raise InputError(f"The budget must be a number of seconds above 0, not {budget!r}.")
        if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs != 0):
            raise InputError(f"The number of jobs must be a whole number of cores, or -1 for all, not {n_jobs!r}.")
        if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
            raise InputError(f"The seed must be a whole number from 0 to 2³² − 1, not {seed!r}.")
        if (most := self.max_fits) is not None and not (isinstance(most, Real) and 1 <= float(most) < math.inf):
            raise InputError(f"max_fits must be a number of fits, 1 or more, not {most!r}.")


@dataclass(frozen=True)
class Experiment:
    data: Dataset
    learner: Learner  # the user's model
    evaluator: Evaluator
    runner: Runner
    set_up_notes: list[str]
    search: Mapping[str, Sequence[object]]
    note_on_labels: list[str]  # holds once a training function has turned out to give no probabilities

    @property
    def metric(self) -> Metric:
        """For a training function, it is settled only by the first fit."""
        return self.evaluator.metric

    @property
    def notes(self) -> list[str]:
        return [*self.set_up_notes, *(() if self.metric.needs_probabilities else self.note_on_labels)]

    @contextmanager
    def running(self) -> Iterator[Runner]:
        """A fit that overflows cannot say which cell made it, so a refusal gains that here."""
        try:
            with self.runner:
                yield self.runner
        except InputError as refusal:
            if cells := self.data.extreme_cells():
                raise InputError(f"{in_words(cells)} {refusal}") from refusal
            raise

    def problem(self, inputs: Inputs, unconverged: bool) -> Problem:
        table, y, regression = self.data.split.table, self.evaluator.train_y, self.data.task == "regression"
        return Problem(
            task=self.data.task,
            rows=self.evaluator.full.rows,
            columns=table.width,
            inputs=inputs,
            text_columns=count_text_columns(table.X),
            classes=0 if regression else len(pd.unique(y.ravel())),
            labels=len(table.labels),
            target_scale=float(np.sqrt(np.mean(y**2))) if regression else 1.0,
            mean_weight=1.0 if table.weights is None else float(table.weights[self.evaluator.folds[0].train].mean()),
            skewed=regression and y.min() >= 0 and float(pd.Series(y).skew()) > SKEWED,
            unconverged=unconverged,
            seed=self.data.seed,
            dense_table=len(table.X.shape) == 2 and not sparse.issparse(table.X),
            search=self.search,
            images=training_images(self.data, self.evaluator.folds[0].train, self.evaluator.dev_rows),
        )


def set_up(given: UserData, model: Model | TrainingFunction, options: Options) -> Experiment:
    """Check everything, and split the rows. The budget counts from here."""
    # As in scikit-learn, n_jobs=1 means this process. The command has no debugger to serve, and names its model.
    user_code_here = options.n_jobs == 1 and not isinstance(model, NamedModel)
    runner, seed = Runner(options.n_jobs, options.budget, options.cache, user_code_here), int(options.seed)
    spec = function_spec(model) or model_spec(cast(Model, model))
    is_function = isinstance(spec, FunctionSpec)

    check_roles(given.roles)
    table, left_out = checked_table(given.X, given.y, given.roles, keep_given=is_function)
    check_enough_rows(table, has_dev=given.dev is not None)
    task, notes = _task(options, spec, table)
    table = for_task(table, task)
    check_learnable(table.y, task)
    dev, unlabelled, dev_index = None, left_out.no_target, left_out.index
    if given.dev is not None:
        dev, dev_left_out = checked_other(given.dev, "dev", table, given.roles)
        dev, unlabelled, dev_index = for_task(dev, task), unlabelled + dev_left_out.no_target, dev_left_out.index
        if task == "classification" and not table.labels:
            check_same_labels(table.y, dev.y, "dev")
    test = None if given.test is None else checked_other(given.test, "test", table, given.roles)[0]

    learner = (
        spec.learner(task, seed, given, table.y) if isinstance(spec, FunctionSpec) else spec.learner(task, seed, given)
    )
    if not learner.resources.portable:
        runner.leave_alone()
    if max_fits := options.max_fits or FUNCTION_FITS * (is_function and options.searches):
        runner.limit_rows(max_fits * len(table))
    runner.progress.for_command = isinstance(model, NamedModel)
    named, why = own_metric(learner.traits.objective) if options.metric is None else (options.metric, [])
    metric, metric_notes = choose_metric(named, task, learner.traits.probabilities, table, options.positive)
    if isinstance(metric, ScorerMetric):
        metric = replace(metric, column_target=not table.labels and np.ndim(plain_target(given.y)) == 2)
    plan = Plan(options.shuffle, folds=not (max_fits or is_function))
    split = split_rows(table, task, dev=dev, hold_out_test=test is None, seed=seed, plan=plan)
    if task == "classification" and not table.labels:
        check_scorable(metric, split)
    if options.train_dev:
        split = with_train_dev(split, task, seed)
    if given.add is not None and learner.traits.pairwise:
        raise InputError("Rows cannot be added to a precomputed kernel, which has a column for each training row.")
    split = with_added_rows(split, given, task, seed)

    notes += [*learner.notes, *given.alignment_notes(), *numbers_held_as_text(table.X), *why, *metric_notes]
    notes += [*split.notes, *one_hot_notes(table.y), *list_notes(table.y)]
    if left_out.no_weight:
        notes.append(f"Left out for a weight of 0: {counted(left_out.no_weight, 'row')}.")
    if table.weights is not None and not learner.traits.takes_weights:
        notes.append("The model takes no sample weights, so they count in its errors but not in its training.")
    notes += [
        f"The dev set has no {role}, so its rows are treated alike. Name a column that both sets have."
        for role in ("weights", "groups", "time")
        if dev is not None and getattr(table, role) is not None and getattr(dev, role) is None
    ]
    target = "y" if (name := getattr(given.y, "name", None)) in (None, "") else str(name)
    data = Dataset(
        given=given,
        task=task,
        split=split,
        test=test,
        target=subject_of(table.labels) if table.labels else target,
        unlabelled=unlabelled,
        dev_index=dev_index,
        seed=seed,
    )
    evaluator = Evaluator(split, task, metric, runner, options.score_every_row, few_fits=not plan.folds)
    note_on_labels: list[str] = []
    if is_function and task == "classification" and options.metric is None:
        for_labels, note_on_labels = choose_metric(None, task, False, table, options.positive)
        evaluator.allow_labels(for_labels)
    return Experiment(data, learner, evaluator, runner, notes, _declared(options.search, learner), note_on_labels)


def _declared(search: object, learner: Learner) -> dict[str, list[object]]:
    if search is None:
        return {}
    if not isinstance(search, Mapping) or not all(
        isinstance(name, str)
        and isinstance(values, Sequence | np.ndarray)
        and not isinstance(values, str)
        and len(values)
        for name, values in search.items()
    ):
        raise InputError('search must give a list of values for each setting, simplest first: {"degree": [1, 2, 3]}.')
    return {
        learner.full_name(name): values.tolist() if isinstance(values, np.ndarray) else list(values)
        for name, values in search.items()
    }


def check_reference(reference: object) -> None:
    if reference is not None and not (isinstance(reference, Real) and 0 <= float(reference) < math.inf):
        raise InputError(f"The reference must be an error from 0 upward, on the metric's scale, not {reference!r}.")


def _task(options: Options, spec: ModelSpec | FunctionSpec, table: Table) -> tuple[Task, list[str]]:
    stated = checked_task(options.task)
    if not isinstance(spec, FunctionSpec) and (declared := spec.task):
        if stated not in (None, declared):
            raise InputError(f"The task is {stated}, but {spec.name} is for {declared}. Change one of them.")
        return declared, []
    if stated:
        return stated, []
    task, doubt = task_of(table.y, numbered_classes=isinstance(spec, FunctionSpec))
    if doubt and (implied := task_of_metric(options.metric)):
        return implied, []
    return task, [doubt] if doubt else []
