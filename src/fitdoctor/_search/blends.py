"""The best blend of some models, and a dev error for it that the choice does not flatter."""

from collections.abc import Callable, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from fitdoctor._core.metrics import LEAST_PROBABILITY
from fitdoctor._core.types import FloatArray, IntArray
from fitdoctor._data.ordering import blocks_of
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._learners import sharpened
from fitdoctor._search.blend_weights import Mix, best_mix

FOLDS = 5
POWERS = (1.0, 1.15, 1.3, 1.5, 2.0)
LEAST_POWER_GAIN = 0.003  # of the error; less is noise


class Blender:
    def __init__(
        self, evaluator: Evaluator, pool: Sequence[Evaluation], overtime: Callable[[IntArray], float] = lambda _: 0
    ) -> None:
        """The pool kept its outputs, for the same folds. `overtime` is as in `best_mix`."""
        self._evaluator, self._like, self._overtime = evaluator, pool[0], overtime
        self._dev, self._rows, classes = evaluator.split.dev_table, evaluator.rows_of(pool[0]), evaluator.classes
        self._objective = evaluator.metric.objective
        self._outputs = np.stack([np.asarray(each.outputs) for each in pool])
        self._exclusive = classes is not None and classes.ndim == 1  # each row has exactly one class
        y = self._dev.y[self._rows].reshape(len(self._rows), -1)
        self._truth = (y == classes if self._exclusive else y).astype(float)
        self._weights = np.ones(len(y)) if self._dev.weights is None else self._dev.weights[self._rows]

    def choice(self) -> tuple[Mix, float]:
        """Places in the pool with their weights, the heaviest first, and the power that sharpens their mean."""
        mix, power = self._chosen_on(np.arange(len(self._rows)))
        order = np.argsort(-mix.weights, kind="stable")
        return Mix(mix.members[order], mix.weights[order]), power

    def flattered(self, mix: Mix, power: float) -> Evaluation:
        """A blend on the very rows that chose it. On others it would do no better."""
        return self._evaluator.scored(sharpened(self._averaged(mix), power), self._like)

    def cross_fitted(self) -> tuple[Evaluation, Evaluation]:
        """The errors of choosing a blend and of choosing one model, each on dev rows that had no say in the choice."""
        folds = blocks_of(self._dev, self._rows, FOLDS)
        if not folds.any():
            raise ValueError("there are too few dev rows")
        blended, single = np.empty_like(self._outputs[0]), np.empty_like(self._outputs[0])
        for held_out in folds == np.unique(folds)[:, None]:
            others = np.flatnonzero(~held_out)
            mix, power = self._chosen_on(others)
            blended[held_out] = sharpened(self._averaged(mix)[held_out], power)
            single[held_out] = min(self._outputs, key=lambda outputs: self._loss(outputs, others))[held_out]
        return self._evaluator.scored(blended, self._like), self._evaluator.scored(single, self._like)

    def _chosen_on(self, rows: IntArray) -> tuple[Mix, float]:
        residuals = self._outputs[:, rows] - self._truth[rows]
        quantile = self._objective.quantile if self._objective.estimates_quantile else None
        with threadpool_limits(1):  # so that sums come out the same on any number of cores
            mix = best_mix(residuals, self._weights[rows], quantile, self._overtime)
        if not self._exclusive or len(mix.members) == 1:
            return mix, 1.0
        averaged = self._averaged(mix)
        errors = [self._loss(sharpened(averaged, power), rows) for power in POWERS]
        return mix, POWERS[int(np.argmin(errors))] if min(errors) < (1 - LEAST_POWER_GAIN) * errors[0] else 1.0

    def _averaged(self, mix: Mix) -> FloatArray:
        return np.einsum("m,mrc->rc", mix.weights, self._outputs[mix.members])

    def _loss(self, outputs: FloatArray, rows: IntArray) -> float:
        """By the metric's objective, which is quicker than a scorer."""
        outputs, truth = outputs[rows], self._truth[rows]
        if self._objective.kind == "log":
            hits = outputs * truth
            p_true = hits.sum(axis=1, keepdims=True) if self._exclusive else hits + (1 - outputs) * (1 - truth)
            losses = -np.log(np.maximum(p_true, LEAST_PROBABILITY))
        else:
            losses = self._objective.loss(truth, outputs)
        return float(np.average(losses.sum(axis=1), weights=self._weights[rows]))
