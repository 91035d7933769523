"""What a worker does: fit learners on one fold, and score their predictions."""

import time
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import groupby
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from fitdoctor._core.limits import term_count
from fitdoctor._core.measurements import Failure, Fit
from fitdoctor._core.memo import Memo, RowsMemo
from fitdoctor._core.metrics import Metric, RowMetric
from fitdoctor._core.predictions import Predictions
from fitdoctor._core.types import Array, FloatArray, IntArray
from fitdoctor._data.ordering import blocks_of, in_time_order
from fitdoctor._data.splits import Fold
from fitdoctor._data.table import Table
from fitdoctor._learners import Learner, Trained, attempt, recorded_warnings, warning_texts
from fitdoctor._parallel.job import Outcome
from fitdoctor._parallel.resources import Resources

# Predicting can cost more than fitting. Train error needs no more rows than dev error, and on a subsample fewer.
LEAST_SCORED_ROWS = 2000
SCORED_ROWS_IN_TUNING = 200  # where train error is never read
TRAIN_COARSENESS = 4  # train error is never paired, so a quarter of the blocks will do
EVERY_LEARNER = "every learner"  # as `FoldContext.watched`
SMALL_CELLS = 200_000
LEAST_THREADED_ROWS = 40_000  # on fewer, threads mostly wait for each other
FAST_SOLVER_CELLS, FAST_SOLVER_TERMS = 30_000_000, 1000  # how far `Traits.fast_solver` holds
ONLY_LABELS = "it predicts classes and not probabilities, which the metric needs. Return those, or use 'error'"
MEMO_BYTES = 16_000_000  # for each fold

_MEMOS: WeakKeyDictionary[Fold, Memo] = WeakKeyDictionary()  # in this process, and gone with the run's folds


@dataclass(frozen=True, eq=False)
class FoldContext:
    """One fold, and how its fits are scored."""

    table: Table
    dev_table: Table
    fold: Fold
    number: int  # of the fold
    metric: Metric
    metric_resources: Resources
    dev_blocks: int
    score_every_row: bool
    classes: Array | None  # the columns of kept probabilities
    keeps_outputs: bool = False  # every fit keeps its dev outputs, for blending
    reads_train_error: bool = True
    watched: Hashable = None  # the key of a learner whose dev predictions are kept, for error analysis
    metric_for_labels: Metric | None = None  # until a fit has shown whether the model gives probabilities


@dataclass(frozen=True, eq=False)
class _ScoredRows:
    tables: list[Table]  # train, dev, and train-dev where there is one
    blocks: list[IntArray]


@dataclass(frozen=True, eq=False)
class FitJob:
    """Learners that share their preprocessing at one size, or one incremental learner at rising sizes."""

    context: FoldContext
    learners: tuple[Learner, ...]
    sizes: tuple[int, ...]
    expected_seconds: float = 0.0
    threads: int = 1

    @property
    def keys(self) -> list[tuple[Hashable, FoldContext, int]]:
        return [(learner.key, self.context, size) for size in self.sizes for learner in self.learners]

    @property
    def affinity(self) -> int:
        return self.context.number

    @cached_property
    def resources(self) -> Resources:
        return Resources.shared_by([self.context.metric_resources, *(each.resources for each in self.learners)])

    @property
    def small(self) -> bool:
        return self._rows_fitted * self.context.table.width <= SMALL_CELLS

    @property
    def takes_threads(self) -> bool:
        return self.sizes[-1] >= LEAST_THREADED_ROWS

    @property
    def _rows_fitted(self) -> int:
        return self.sizes[-1] * (len(self.context.table.labels) or 1)

    @property
    def light(self) -> bool:
        def is_light(learner: Learner) -> bool:
            if not learner.traits.fast_solver:
                return self.small
            terms = term_count(self.context.table.width, learner.traits.degree)
            return terms <= FAST_SOLVER_TERMS and (self.small or terms * self._rows_fitted <= FAST_SOLVER_CELLS)

        return all(is_light(unit.learners[0]) for unit in self.units())

    @property
    def cache_key(self) -> object:
        return self.context, [learner.identity for learner in self.learners], self.sizes

    def with_cores(self, cores: int) -> Self:
        return replace(self, threads=cores) if self.takes_threads else self

    def units(self) -> list[Self]:
        paths = groupby(self.learners, lambda learner: learner.sharing.solver)
        return [self._part(tuple(learners), self.sizes) for _, learners in paths]

    def only(self, keys: Sequence[Hashable]) -> Self:
        def wanted(learner: Learner, size: int) -> bool:
            return (learner.key, self.context, size) in keys

        learners = tuple(each for each in self.learners if any(wanted(each, size) for size in self.sizes))
        return self._part(learners, tuple(size for size in self.sizes if wanted(learners[0], size)))

    def run(self) -> list[Outcome]:
        with self.resources.applied(self.threads), self.learners[0].environment():
            if len(self.sizes) > 1 and not isinstance(curve := attempt(self._fit_growing), Failure):
                return curve
            outcomes: list[Outcome] = []
            for size in self.sizes:
                fits = attempt(partial(self._fit, size))
                outcomes += [fits] * len(self.learners) if isinstance(fits, Failure) else fits
            return outcomes

    def _part(self, learners: tuple[Learner, ...], sizes: tuple[int, ...]) -> Self:
        share = len(learners) * len(sizes) / (len(self.learners) * len(self.sizes))
        return type(self)(self.context, learners, sizes, share * self.expected_seconds, self.threads)

    def _fit(self, size: int) -> list[Outcome]:
        context = self.context
        rows = in_time_order(context.table, context.fold.train[:size])
        scored = self._rows_to_score(rows)
        train = self._take(context.table, rows)
        if self.small:
            which = context.table, context.dev_table, size, len(scored.tables[0])
            train = replace(train, memo=RowsMemo(_MEMOS.setdefault(context.fold, Memo(MEMO_BYTES)), which))
        whole_model = context.metric.needs_model
        fits = self.learners[0].fit_predict_together(self.learners, train, scored.tables, whole_model=whole_model)
        return [self._outcome(learner, next(fits), scored) for learner in self.learners]

    def _fit_growing(self) -> list[Outcome]:
        (learner,), order = self.learners, self.context.fold.train
        scored = lru_cache(2)(lambda size: self._rows_to_score(order[:size]))
        train = self._take(self.context.table, order[: self.sizes[-1]])
        fits = learner.fit_predict_growing(train, self.sizes, lambda size: scored(size).tables)
        return [self._score(learner, next(fits), scored(size)) for size in self.sizes]

    def _take(self, table: Table, rows: IntArray) -> Table:
        return table.view(rows) if self.resources.read_only else table.take(rows)

    def _rows_to_score(self, train: IntArray) -> _ScoredRows:
        context, fold, blocks = self.context, self.context.fold, self.context.metric.max_blocks
        enough = max(LEAST_SCORED_ROWS, len(fold.dev) * len(train) // len(fold.train))
        if not context.reads_train_error and isinstance(
            context.metric, RowMetric
        ):  # a scorer may be undefined on so few
            enough = SCORED_ROWS_IN_TUNING
        if not context.score_every_row and len(train) > enough:
            train = np.random.default_rng(0).choice(train, enough, replace=False)
        parts = [(context.table, train, blocks // TRAIN_COARSENESS), (context.dev_table, fold.dev, context.dev_blocks)]
        if fold.train_dev is not None:
            parts.append((context.table, fold.train_dev, blocks))
        return _ScoredRows([self._take(table, rows) for table, rows, _ in parts], [blocks_of(*part) for part in parts])

    def _outcome(self, learner: Learner, trained: Trained | Failure, scored: _ScoredRows) -> Outcome:
        if isinstance(trained, Failure):
            return trained
        needs_probabilities = self.context.metric.needs_probabilities and not self.context.metric_for_labels
        if needs_probabilities and not trained.predictions[0].has("predict_proba") and learner.traits.function:
            return Failure(ONLY_LABELS, unreadable=True)
        fit = attempt(partial(self._score, learner, trained, scored))
        return replace(fit, inputs=trained.inputs) if isinstance(fit, Failure) else fit

    def _score(self, learner: Learner, trained: Trained, scored: _ScoredRows) -> Fit:
        started, losses, metric = time.perf_counter(), [], self.context.metric
        if self.context.metric_for_labels and not trained.predictions[0].has("predict_proba"):
            metric = self.context.metric_for_labels
        with recorded_warnings() as caught:  # predictions are made on first use
            for predictions, table, blocks in zip(trained.predictions, scored.tables, scored.blocks, strict=True):
                losses.append(metric.losses(table.y, predictions, table.weights, blocks))
                if not np.isfinite(losses[-1].sums.sum() ** 2):
                    raise FloatingPointError("its predictions are not finite numbers")
            outputs, labels = self._kept(learner, trained.predictions[1])
        scoring_seconds = trained.predicting_seconds + time.perf_counter() - started
        return Fit(
            train=losses[0],
            dev=losses[1],
            train_dev=losses[2] if len(losses) > 2 else None,
            seconds=trained.training_seconds + scoring_seconds,
            inputs=trained.inputs,
            hit_iteration_limit=trained.hit_iteration_limit,
            trace=trained.trace,
            scoring_seconds=scoring_seconds,
            dev_outputs=outputs,
            dev_labels=labels,
            warnings=trained.warnings + warning_texts(caught),
            by_labels=metric is not self.context.metric,
        )

    def _kept(self, learner: Learner, dev: Predictions) -> tuple[FloatArray | None, IntArray | None]:
        classes = self.context.classes
        if self.context.watched in (learner.key, EVERY_LEARNER):
            with suppress(Exception):  # its errors were measured, and a note says that they cannot be read
                if classes is None:
                    return dev.outputs(None), None
                labels = dev.y_pred if classes.ndim == 2 else pd.Index(classes).get_indexer(dev.y_pred)
                if (labels >= 0).all():
                    return dev.outputs(classes) if dev.has("predict_proba") else None, labels
        kept = self.context.keeps_outputs and (classes is None or dev.has("predict_proba"))
        return dev.outputs(classes) if kept else None, None


@dataclass(frozen=True, eq=False)
class FinalFitJob(FitJob):
    """Its one learner is fitted and handed back, and nothing is scored."""

    @property
    def cache_key(self) -> None:
        """A fitted model could be kept only as a pickle."""

    def run(self) -> list[Outcome]:
        (learner,), table = self.learners, self.context.table
        rows = in_time_order(table, self.context.fold.train[: self.sizes[0]])
        with self.resources.applied(), learner.environment():
            return [attempt(lambda: learner.fit(table.take(rows)))]
