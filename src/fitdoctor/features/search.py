"""Scores candidate features by how much of a model's out-of-fold residual they explain.

Three fifths of the dev rows choose, halving the field as more of them are read. The other rows confirm.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from fitdoctor._core.objectives import Objective
from fitdoctor._core.types import Array, BoolArray, ColumnName, FloatArray, IntArray, Task
from fitdoctor._data.ordering import blocks_of
from fitdoctor._data.splits import Fold, Split
from fitdoctor.features.candidates import MOST_PAIRED, MOST_ROWS_FOR_WIDE_NEIGHBOURHOODS, candidates
from fitdoctor.features.residual_sample import ResidualSample, less_line
from fitdoctor.models.feature_columns import Coding, target_columns, telling_classes
from fitdoctor.models.features import Feature
from fitdoctor.models.neighbourhoods import NeighbourMean
from fitdoctor.models.relevance import by_relevance

MOST_FORMULAS, MOST_TARGET_MEANS = 4, 2
MOST_MISSES = 3  # a miss is a chosen feature that the other rows do not confirm
MOST_DEV_ROWS, MOST_KNOWN_ROWS = 6000, 20_000  # so that the time does not grow with the table
PARTS, CHOOSING_PARTS = 5, 3
FIRST_ROUND_ROWS = 700  # each further round reads twice as many
SHORTLIST, SHORTLIST_OF_TARGET_MEANS = 40, 5
CONFIRMED = 1.64  # standard errors: one noise feature in twenty passes, and then has to gain in a refit
LEAST_EXPLAINED = 0.002  # of the residual; less is not worth a column
MOST_DEVIATIONS = 5  # a residual is clipped there, so that no few rows decide
LEAST_CURVATURE = 0.01  # keeps the rows that a classifier is sure of in play
BLOCKS = 1000


@dataclass(frozen=True, kw_only=True)
class Residuals:
    """A model's out-of-fold outputs, with the rows that they are for."""

    split: Split
    folds: Sequence[Fold]
    outputs: FloatArray  # for the folds' dev rows, in their order
    classes: Array | None
    objective: Objective
    columns: Sequence[ColumnName]  # those that hold amounts, dates or categories
    time: ColumnName | None = None


def find_features(given: Residuals, learn_metric: bool = True) -> list[tuple[Feature, ...]]:
    """Groups to try in turn: the best target mean, a few formulas, and another target mean.

    A target mean explains much of any residual, and may still be of no use as a column. So it hides no formula.
    With `learn_metric`, a neighbourhood in a learnt metric is a candidate too.
    """
    with threadpool_limits(1), np.errstate(all="ignore"):  # so that sums come out the same on any number of cores
        search = _Search(given)
        if not search.can_confirm:
            return []
        formulas, means = search.shortlists(learn_metric)
        formulas, means = copy(search).select(formulas, MOST_FORMULAS), search.select(means, MOST_TARGET_MEANS)
    means = [replace(each, metric=None) if isinstance(each, NeighbourMean) else each for each in means]
    return [tuple(group) for group in (means[:1], formulas, means[1:]) if group]


class _Search:
    def __init__(self, given: Residuals) -> None:
        table, dev_table, rng = given.split.table, given.split.dev_table, np.random.default_rng(0)
        dev_rows = np.concatenate([fold.dev for fold in given.folds])
        kept = np.sort(rng.permutation(len(dev_rows))[:MOST_DEV_ROWS])
        self._fold = np.repeat(np.arange(len(given.folds)), [len(fold.dev) for fold in given.folds])[kept]
        known = [fold.train[:MOST_KNOWN_ROWS] for fold in given.folds]
        train, dev = table.take(all_known := np.unique(np.concatenate(known))), dev_table.take(dev_rows[kept])
        classes = None if given.classes is None else telling_classes(train.y)

        self._coding = Coding.of(train.X, given.columns, given.time)
        columns = self._coding.read(train.X, target_columns(train.y, classes))
        self._known = [columns.take(places := all_known.searchsorted(rows)) for rows in known]
        self._rows = self._coding.read(dev.X, target_columns(dev.y, classes))
        self._training_rows = len(given.folds[0].train)
        # A target mean is cross-fitted by row, or by a time that the model can read. Otherwise it would leak.
        self._may_read_targets = table.groups is None and (table.time is None or given.time is not None)
        names = [name for name in given.columns if name != given.time]
        matrix = np.column_stack([np.zeros(len(places)), *(self._known[-1][name] for name in names)])[:, 1:]
        task: Task = "regression" if classes is None else "classification"
        self._ranked = [names[k] for k in by_relevance(matrix, train.y[places], task)] if len(names) > 1 else names

        self._outputs = given.outputs[kept]
        if given.classes is not None and classes is not None:
            self._outputs = self._outputs[:, np.isin(given.classes, classes)]
        residuals = given.objective.negative_gradient(self._rows.targets, self._outputs)
        limit = MOST_DEVIATIONS * residuals.std() if classes is None else 1.0
        self._residuals = np.clip(residuals, -limit, limit)
        self._curvature = np.ones_like(residuals)
        if classes is not None:
            self._curvature = self._outputs * (1 - self._outputs) + LEAST_CURVATURE
        self._chooses = blocks_of(dev, np.arange(len(dev)), PARTS) < CHOOSING_PARTS
        self._blocks = blocks_of(dev, np.arange(len(dev)), BLOCKS)
        self.can_confirm = bool(names) and not self._chooses.all() and bool(self._residuals.any())

    def shortlists(self, learn_metric: bool) -> tuple[list[Feature], list[Feature]]:
        """Of the features that read no targets, and of those that do."""
        self._remove_what_needs_no_feature()
        field = list(candidates(self._known[0], self._coding, self._ranked, self._training_rows))
        formulas = self._halved([each for each in field if each.reads != "targets"], SHORTLIST)
        means = [each for each in field if each.reads == "targets" and self._may_read_targets]
        shortlist, rows = self._halved(means, SHORTLIST_OF_TARGET_MEANS), np.flatnonzero(self._chooses)
        learn_metric &= self._training_rows <= MOST_ROWS_FOR_WIDE_NEIGHBOURHOODS
        near = [each for each in shortlist if isinstance(each, NeighbourMean) and learn_metric]
        if max(self._scores(near, rows[: 2 * FIRST_ROUND_ROWS]), default=0) >= LEAST_EXPLAINED:
            widest = [each for each in means if isinstance(each, NeighbourMean)][-1]
            shortlist.append(replace(widest, learnt=True).fitted(self._rows.take(rows)))
        return formulas, shortlist

    def select(self, shortlist: list[Feature], most: int) -> list[Feature]:
        """The strongest first. Each explains a part of the residual that those before it leave."""
        values_of, misses = self._values_on(np.arange(len(self._rows))), 0
        values = {each: values_of(each) for each in shortlist}
        found: list[Feature] = []
        while values and len(found) < most and misses < MOST_MISSES:
            sample = self._sample()
            corrections = {each: sample.correction(each, values[each]) for each in values}
            best = max(values, key=lambda each: sample.explained(corrections[each]))
            del values[best]
            if sample.explained(corrections[best]) < LEAST_EXPLAINED:
                break
            if self._is_significant(corrections[best], ~self._chooses):
                found.append(best)
                self._subtract(corrections[best])
            else:
                misses += 1
        return found

    def _halved(self, field: list[Feature], final: int) -> list[Feature]:
        choosing, count = np.flatnonzero(self._chooses), FIRST_ROUND_ROWS
        while len(field) > final:
            scores = self._scores(field, choosing[:count])
            kept = final if count >= len(choosing) else max(final, len(field) // 2)
            field, count = [field[k] for k in np.sort(np.argsort(np.negative(scores), kind="stable")[:kept])], 2 * count
        return field

    def _scores(self, field: Sequence[Feature], rows: IntArray) -> list[float]:
        values, sample = self._values_on(rows), self._sample(rows)
        return [sample.explained(sample.correction(each, values(each))) for each in field]

    def _values_on(self, rows: IntArray) -> Callable[[Feature], FloatArray]:
        """These dev rows are in the folds' order, and each looks up the training rows of its own fold."""
        folds = [(self._rows.take(rows[self._fold[rows] == k]), self._known[k]) for k in np.unique(self._fold[rows])]
        at_once = [(self._rows.take(rows), self._known[0])]
        return lambda feature: np.concatenate(
            [feature.values(*pair) for pair in (at_once if feature.reads == "nothing" else folds)]
        )

    def _sample(self, rows: IntArray | slice = slice(None)) -> ResidualSample:
        return ResidualSample(self._residuals[rows], self._curvature[rows], self._outputs[rows], self._chooses[rows])

    def _is_significant(self, correction: FloatArray, rows: BoolArray) -> bool:
        """Rows of one group or one stretch of time count as one."""
        by_block = np.bincount(self._blocks[rows], (correction * self._residuals)[rows].sum(axis=1))
        return bool(by_block.sum() > CONFIRMED * np.linalg.norm(by_block))

    def _subtract(self, correction: FloatArray) -> None:
        step = correction[self._chooses].ravel()
        self._residuals = self._residuals - correction * (step @ self._residuals[self._chooses].ravel()) / (step @ step)

    def _remove_what_needs_no_feature(self) -> None:
        """Predictions that are too bold or too timid, and a bend in one column, call for other remedies."""
        self._residuals = less_line(self._residuals, self._outputs, self._chooses)
        for name in self._ranked[:MOST_PAIRED]:
            if self._is_significant(correction := self._sample().by_bins(self._rows[name]), self._chooses):
                self._subtract(correction)
