"""Evaluates learners on one split with one metric. No fit is made twice."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from fitdoctor._core.measurements import Failure, Fit
from fitdoctor._core.metrics import Metric
from fitdoctor._core.predictions import Predictions, classes_in, likeliest
from fitdoctor._core.types import Array, FloatArray, IntArray, Task
from fitdoctor._data.descriptions import as_rows
from fitdoctor._data.ordering import blocks_of, with_every_level_first
from fitdoctor._data.splits import Fold, Split
from fitdoctor._data.table import Table
from fitdoctor._evaluation.evaluation import Evaluation, Fidelity
from fitdoctor._evaluation.fit_log import FitLog, Sizes
from fitdoctor._evaluation.jobs import EVERY_LEARNER, FitJob, FoldContext
from fitdoctor._learners import Learner, Preparation
from fitdoctor._parallel.ahead import Later
from fitdoctor._parallel.fingerprint import is_library, modules_in
from fitdoctor._parallel.job import Outcome
from fitdoctor._parallel.resources import Resources
from fitdoctor._parallel.runner import Runner

JOB_SECONDS = 0.5  # quick fits travel together and share their preprocessing, up to about this long

Request = tuple[Learner, Fidelity]


@dataclass(frozen=True, eq=False)
class DevPredictions:
    """Out-of-fold predictions."""

    rows: IntArray  # of the dev table
    y_pred: Array
    proba: FloatArray | None = None
    classes: Array | None = None  # the columns of `proba`


@dataclass
class _NotFittedYetError(Exception):
    jobs: list[FitJob]


class Evaluator:
    """With `few_fits`, there is one dev set, and each fit is reported."""

    def __init__(
        self,
        split: Split,
        task: Task,
        metric: Metric,
        runner: Runner,
        score_every_row: bool = False,
        few_fits: bool = False,
    ) -> None:
        self.few_fits = few_fits
        self.split, self.task, self.metric, self.runner = split, task, metric, runner
        self.classes = classes_in(split.table.y) if task == "classification" else None
        user_code = not all(map(is_library, modules_in(metric)))
        resources = Resources(
            portable=not runner.leaves_alone,
            any_threads=not user_code,
            read_only=True,
            user_code=user_code,
            interruptible=not user_code,
        )
        blocks = max(1, metric.max_blocks // len(split.folds))
        self.contexts = [
            FoldContext(split.table, split.dev_table, fold, k, metric, resources, blocks, score_every_row, self.classes)
            for k, fold in enumerate(split.folds)
        ]
        self.full = Fidelity(len(split.folds), round(np.mean([len(fold.train) for fold in split.folds])))
        self.all_rows = self.full.rows
        self.constants: set[Hashable] = set()  # the keys of learners that cost nothing, and are not reported
        self.log = FitLog(runner)
        self._outcomes: dict[Any, Outcome] = {}  # by learner, fold and size
        self._seconds: dict[Hashable, tuple[int, float]] = {}  # each learner's largest fit, and its time
        self._looks_ahead = False
        self._prepared: dict[Preparation | None, tuple[Table, Table]] = {}  # the training table, and the dev table
        self._prepared_contexts: dict[tuple[Preparation | None, FoldContext], FoldContext] = {}

    @property
    def folds(self) -> list[Fold]:
        """Those in use, which a budget may have made fewer than the split's."""
        return [context.fold for context in self.contexts]

    @property
    def dev_rows(self) -> IntArray:
        """Of all the folds in use, in their order."""
        return np.concatenate([fold.dev for fold in self.folds])

    @property
    def dev_y(self) -> Array:
        return self.split.dev_table.y[self.dev_rows]

    @property
    def train_y(self) -> Array:
        return self.split.table.y[self.folds[0].train]

    def on(self, split: Split, purpose: str) -> Self:
        """For other rows, within the same run. `purpose` tells its fits apart where they are reported."""
        other = type(self)(split, self.task, self.metric, self.runner, few_fits=self.few_fits)
        other.log = self.log.aside(purpose)
        return other

    def restrict(self, contexts: Sequence[FoldContext], rows: int | None = None) -> None:
        """Go on with fewer folds or rows."""
        self.contexts = list(contexts)
        self.full = Fidelity(len(contexts), rows or self.full.rows)

    def with_every_level_first(self, whole_numbers: bool) -> Self:
        """A copy whose small training subsets hold every class and level that they can."""
        other = copy(self)
        order = partial(with_every_level_first, self.split.table, task=self.task, whole_numbers=whole_numbers)
        other.contexts = [replace(c, fold=replace(c.fold, train=order(c.fold.train))) for c in self.contexts]
        return other

    def keep_all_outputs(self, reads_train_error: bool = False) -> None:
        """Every fit will keep its dev outputs. Call it before the first fit."""
        self.contexts = [replace(c, keeps_outputs=True, reads_train_error=reads_train_error) for c in self.contexts]

    def keep_predictions_of(self, learner: Learner | None) -> None:
        """This learner's fits, or else all, will keep their dev predictions. Call it before the first fit."""
        self.contexts = [replace(c, watched=learner.key if learner else EVERY_LEARNER) for c in self.contexts]

    def allow_labels(self, metric: Metric) -> None:
        """It takes over if the first fit gives no probabilities. Call it before that fit."""
        blocks = min(metric.max_blocks, self.contexts[0].dev_blocks)
        self.contexts = [replace(context, metric_for_labels=metric, dev_blocks=blocks) for context in self.contexts]

    def expect(self, learner: Learner, rows: int, seconds: float) -> None:
        """How long a learner that has not been fitted yet should take."""
        self._seconds.setdefault(learner.key, (rows, seconds))

    def evaluate(self, requests: Sequence[Request], *, required: bool = False) -> list[Evaluation | Failure | None]:
        """None stands for a model that the budget, the limit on fits or Ctrl-C left out."""
        if self._looks_ahead:
            if jobs := list(self._jobs(requests)):
                raise _NotFittedYetError(jobs)
            return [self._evaluation(*request) for request in requests]
        jobs = list(self._jobs([each for each in requests if self._prepare(each[0].preparation, required)]))
        if self.runner.budget:  # each model's folds together and in the order asked, so that a cut leaves whole ones
            places = {learner.key: place for place, (learner, _) in reversed(list(enumerate(requests)))}
            jobs.sort(key=lambda job: min(places[learner.key] for learner in job.learners))
        by_key = {learner.key: learner for job in jobs for learner in job.learners}

        def record(key: Any, outcome: Outcome) -> None:
            self._outcomes[key] = outcome
            if self.few_fits and key[0] not in self.constants:
                by_labels = isinstance(outcome, Fit) and outcome.by_labels
                metric = key[1].metric_for_labels if by_labels else self.metric
                waiting = sum(planned[2] for job in jobs for planned in job.keys if planned not in self._outcomes)
                self.log.report(by_key[key[0]], outcome, Sizes(key[2], self.full.rows, waiting), metric)

        self.runner.run(jobs, required=required, on_fit=record)
        for job in jobs:
            for learner, size in ((learner, size) for size in job.sizes for learner in job.learners):
                fit = self._outcomes.get((learner.key, job.context, size))
                if isinstance(fit, Fit) and size >= self._seconds.get(learner.key, (0, 0))[0]:
                    self._seconds[learner.key] = size, fit.seconds
        self._settle_metric()
        return [self._evaluation(*request) for request in requests]

    def working_ahead(
        self, work: Callable[[Self], object], after: Later[Any] | None = None
    ) -> AbstractContextManager[None]:
        """Meanwhile, idle workers make the fits that `work` will ask for when its turn comes.

        To find them, it is run again and again, each time as far as the first fit that is missing. So it must be quick
        and change nothing that a result depends on.
        """

        def plan() -> list[FitJob]:
            ahead = copy(self)
            ahead._looks_ahead, ahead._outcomes = True, self._outcomes | self.runner.ahead.outcomes
            try:
                work(ahead)
            except _NotFittedYetError as missing:
                return missing.jobs
            return []

        return self.runner.ahead.following(plan, after)

    def _settle_metric(self) -> None:
        """Once a fit has shown whether the model gives probabilities, all later ones are scored alike."""
        for_labels = self.contexts[0].metric_for_labels
        if for_labels and (fit := next((each for each in self._outcomes.values() if isinstance(each, Fit)), None)):
            self.metric = for_labels if fit.by_labels else self.metric
            settled = {c: replace(c, metric=self.metric, metric_for_labels=None) for c in self.contexts}
            self.contexts = list(settled.values())
            self._outcomes = {(key, settled.get(c, c), size): each for (key, c, size), each in self._outcomes.items()}

    def outcomes(self, learner: Learner, fidelity: Fidelity) -> list[Outcome | None]:
        """By fold."""
        return [self._outcomes.get((learner.key, context, size)) for context, size in self._sizes(learner, fidelity)]

    def dev_predictions(self, evaluation: Evaluation) -> DevPredictions | None:
        """None where the fits kept none."""
        labels = [fit.dev_labels for fit in evaluation.fits if fit.dev_labels is not None]
        proba = evaluation.outputs if len(evaluation.fits) == len(self.contexts) else None
        if self.classes is not None and len(labels) == len(self.contexts):
            codes = np.concatenate(labels)
            return DevPredictions(self.dev_rows, codes if codes.ndim == 2 else self.classes[codes], proba, self.classes)
        return None if proba is None else self.predictions_from(proba)

    def predictions_from(self, outputs: FloatArray) -> DevPredictions:
        if self.classes is None:
            return DevPredictions(self.dev_rows, outputs[:, 0])
        return DevPredictions(self.dev_rows, likeliest(outputs, self.classes), outputs, self.classes)

    def rows_of(self, evaluation: Evaluation) -> IntArray:
        """The dev rows that it was scored on."""
        return np.concatenate([fold.dev for fold in self.folds[: len(evaluation.fits)]])

    def scored(self, outputs: FloatArray, like: Evaluation, metric: Metric | None = None) -> Evaluation:
        """For outputs that no fit made, on the rows and blocks of `like`, so that differences are paired."""
        contexts, dev, metric, fits = self.contexts[: len(like.fits)], self.split.dev_table, metric or self.metric, []
        ends = np.cumsum([len(context.fold.dev) for context in contexts])
        for context, fit, part in zip(contexts, like.fits, np.split(outputs, ends[:-1]), strict=True):
            rows, predictions = context.fold.dev, Predictions.of_outputs(part, self.classes)
            weights = None if dev.weights is None else dev.weights[rows]
            blocks = blocks_of(dev, rows, min(context.dev_blocks, max(1, metric.max_blocks // len(self.split.folds))))
            losses = metric.losses(dev.y[rows], predictions, weights, blocks)
            fits.append(replace(fit, dev=losses, dev_outputs=part, dev_labels=None))
        return Evaluation(tuple(fits), like.rows)

    def _evaluation(self, learner: Learner, fidelity: Fidelity) -> Evaluation | Failure | None:
        outcomes = self.outcomes(learner, fidelity)
        fits = tuple(outcome for outcome in outcomes if isinstance(outcome, Fit))
        if len(fits) == len(outcomes):
            return Evaluation(fits, fidelity.rows)
        return next((outcome for outcome in outcomes if isinstance(outcome, Failure)), None)

    def _prepare(self, preparation: Preparation | None, required: bool) -> bool:
        """False where the budget or Ctrl-C leaves no time for it. A scorer that reads X must get it as it is."""
        if preparation is None or preparation in self._prepared or self.metric.needs_model:
            return True
        split = self.split
        train = replace(split.table, X=as_rows(split.table.X)).take(np.unique(np.hstack([f.train for f in self.folds])))

        def prepare() -> None:
            table = preparation(split.table, train)
            self._prepared[preparation] = table, preparation(split.dev_table) if split.has_user_dev else table

        self.runner.prepare(prepare, 0.0 if required or not self.runner.budget else preparation.seconds_for(train.X))
        return preparation in self._prepared

    def _sizes(self, learner: Learner, fidelity: Fidelity) -> Iterator[tuple[FoldContext, int]]:
        for context in self.contexts[: fidelity.folds]:
            if tables := self._prepared.get(learner.preparation):
                prepared = replace(context, table=tables[0], dev_table=tables[1])
                context = self._prepared_contexts.setdefault((learner.preparation, context), prepared)
            available = len(context.fold.train)
            yield context, available if fidelity.rows >= self.all_rows else min(fidelity.rows, available)

    def _jobs(self, requests: Sequence[Request]) -> Iterator[FitJob]:
        """Packs the fits that are not known yet, so that they share what work they can."""
        wanted: dict[tuple[FoldContext, Hashable], set[int]] = defaultdict(set)
        learners = {learner.key: learner for learner, _ in requests}
        for learner, fidelity in requests:
            for context, size in self._sizes(learner, fidelity):
                if (learner.key, context, size) in self._outcomes:
                    continue
                if refusal := learner.refusal(context.table, size):
                    self._outcomes[learner.key, context, size] = refusal
                elif (
                    size in wanted[context, learner.key]
                    or learner.key in self.constants
                    or self.runner.spend_rows(size)
                ):
                    wanted[context, learner.key].add(size)
        batches: dict[tuple[FoldContext, int, Hashable], dict[Hashable, list[Learner]]] = defaultdict(dict)
        for (context, key), sizes in wanted.items():
            learner, sharing = learners[key], learners[key].sharing
            if sharing.incremental and len(sizes) > 1 and not self.metric.needs_model:
                yield FitJob(context, (learner,), tuple(sorted(sizes)))
                continue
            for size in sorted(sizes):
                batches[context, size, sharing.preprocessing].setdefault(sharing.solver, []).append(learner)
        for (context, size, _), by_solver in batches.items():
            yield from self._in_chunks(FitJob(context, (), (size,)), list(by_solver.values()))

    def _in_chunks(self, empty: FitJob, by_solver: Sequence[Sequence[Learner]]) -> Iterator[FitJob]:
        # Learners that are solved at once stay together, so timing decides only what travels together, and no result.
        job = empty
        apart = self.runner.cache is not None and not self._seconds  # untimed fits may be long, so keep each as it ends
        for learners in by_solver:
            seconds = self._expected_seconds(learners[0], empty.sizes[0]) * len(learners)
            if job.learners and (apart or job.expected_seconds + seconds > JOB_SECONDS):
                yield job
                job = empty
            job = replace(job, learners=(*job.learners, *learners), expected_seconds=job.expected_seconds + seconds)
        yield job

    def _expected_seconds(self, learner: Learner, size: int) -> float:
        """From the learner's own fits, or else from those of the first one evaluated, which is the user's."""
        rows, seconds = self._seconds.get(learner.key) or next(iter(self._seconds.values()), (size, 0.0))
        return seconds * (size / rows) ** 0.5  # small fits are mostly overhead, so time grows slower than rows
