"""The best blend of the leaderboard's models, and a dev error for it that the choice does not flatter."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from fitdoctor._core.metrics import LEAST_PROBABILITY
from fitdoctor._core.predictions import Predictions
from fitdoctor._core.types import FloatArray, IntArray
from fitdoctor._data.ordering import blocks_of
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import DevPredictions, Evaluator
from fitdoctor._learners import sharpened
from fitdoctor.tuning.blend_weights import Mix, best_mix
from fitdoctor.tuning.leaderboard import Entry, Leaderboard

MOST_OF_A_FAMILY = 6  # more of one family add noise to the weights, and no diversity
FOLDS = 5
POWERS = (1.0, 1.15, 1.3, 1.5, 2.0)
LEAST_POWER_GAIN = 0.003  # of the error; less is noise


@dataclass(frozen=True)
class Choice:
    """One model, or a blend."""

    members: list[Entry]
    weights: list[float]
    power: float = 1.0

    def dev_predictions(self, evaluator: Evaluator) -> DevPredictions | None:
        """None where the fits kept none."""
        if len(self.members) == 1:
            return evaluator.dev_predictions(self.members[0].evaluation)
        outputs = np.average([_outputs_of(member) for member in self.members], axis=0, weights=self.weights)
        return evaluator.predictions_from(sharpened(outputs, self.power))


class Blender:
    def __init__(self, board: Leaderboard, seconds: float) -> None:
        """`seconds` is the time that the members' final fits should keep to."""
        evaluator = board.evaluator
        self._board, self._seconds, self._contexts = board, seconds, evaluator.contexts
        self._dev, self._rows, self._classes = evaluator.split.dev_table, evaluator.dev_rows, evaluator.classes
        self._surrogate = (
            "absolute" if evaluator.metric.objective.estimates_quantile else evaluator.metric.objective.kind
        )
        self._pool = list(_best_of_each_family(board))
        self._outputs = np.stack([_outputs_of(entry) for entry in self._pool])
        self._exclusive = self._classes is not None and self._classes.ndim == 1  # each row has exactly one class
        y = evaluator.dev_y.reshape(len(self._rows), -1)
        self._truth = (y == self._classes if self._exclusive else y).astype(float)
        self._weights = np.ones(len(y)) if self._dev.weights is None else self._dev.weights[self._rows]

    def choice(self) -> Choice:
        mix, power = self._chosen_on(np.arange(len(self._rows)))
        order = np.argsort(-mix.weights, kind="stable")
        return Choice([self._pool[k] for k in mix.members[order]], mix.weights[order].tolist(), power)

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
            single[held_out] = min(self._outputs, key=lambda outputs: self._surrogate_loss(outputs, others))[held_out]
        return self._scored(blended), self._scored(single)

    def _chosen_on(self, rows: IntArray) -> tuple[Mix, float]:
        def overtime(members: IntArray) -> float:
            return self._board.final_seconds([self._pool[k].learner for k in members]) - self._seconds

        residuals = self._outputs[:, rows] - self._truth[rows]
        with threadpool_limits(1):  # so that sums come out the same on any number of cores
            mix = best_mix(residuals, self._weights[rows], self._surrogate == "absolute", overtime)
        if not self._exclusive or len(mix.members) == 1:
            return mix, 1.0
        averaged = self._averaged(mix)
        errors = [self._surrogate_loss(sharpened(averaged, power), rows) for power in POWERS]
        return mix, POWERS[int(np.argmin(errors))] if min(errors) < (1 - LEAST_POWER_GAIN) * errors[0] else 1.0

    def _averaged(self, mix: Mix) -> FloatArray:
        return np.einsum("m,mrc->rc", mix.weights, self._outputs[mix.members])

    def _surrogate_loss(self, outputs: FloatArray, rows: IntArray) -> float:
        outputs, truth = outputs[rows], self._truth[rows]
        if self._surrogate == "log":
            hits = outputs * truth
            p_true = hits.sum(axis=1, keepdims=True) if self._exclusive else hits + (1 - outputs) * (1 - truth)
            losses = -np.log(np.maximum(p_true, LEAST_PROBABILITY)).sum(axis=1)
        else:
            losses = (np.abs if self._surrogate == "absolute" else np.square)(outputs - truth).sum(axis=1)
        return float(np.average(losses, weights=self._weights[rows]))

    def _scored(self, outputs: FloatArray) -> Evaluation:
        """By the run's own metric, on the same blocks as every model, so that differences are paired."""
        ends = np.cumsum([len(context.fold.dev) for context in self._contexts])
        like, dev, fits = self._pool[0].evaluation, self._dev, []
        for context, fit, part in zip(self._contexts, like.fits, np.split(outputs, ends[:-1]), strict=True):
            rows, predictions = context.fold.dev, Predictions.of_outputs(part, self._classes)
            weights = None if dev.weights is None else dev.weights[rows]
            blocks = blocks_of(dev, rows, context.dev_blocks)
            fits.append(replace(fit, dev=context.metric.losses(dev.y[rows], predictions, weights, blocks)))
        return Evaluation(tuple(fits), like.rows)


def _best_of_each_family(board: Leaderboard) -> Iterator[Entry]:
    taken: Counter[str] = Counter()
    for entry in sorted(board.entries.values(), key=lambda each: (each.error, each.learner.code)):
        taken[entry.learner.name] += 1
        if taken[entry.learner.name] <= MOST_OF_A_FAMILY:
            yield entry


def _outputs_of(entry: Entry) -> FloatArray:
    return np.vstack([fit.dev_outputs for fit in entry.evaluation.fits if fit.dev_outputs is not None])
