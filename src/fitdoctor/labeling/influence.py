"""Which labels would move a linear classifier toward a forest's opinion, by influence functions.

A line's training loss is not its error rate, so among rows of equal doubt some pull its boundary the wrong way. The
forest's probabilities stand in for the labels to come, and Newton steps of a softmax regression for the refits.
"""

import numpy as np
from scipy.special import softmax

from fitdoctor._core.types import FloatArray, IntArray

# These were chosen with benchmarks/labels.py, on other random starts than it reports.
STEPS = 10  # parts of a batch; after each, the boundary moves, so that they do not all pull one way
SHARPNESS = 5.0  # times the scores, which makes a softmax a smooth stand-in for the likeliest class
LENGTH_POWER = 0.75  # of a row's squared length, by which its influence is divided, or extreme rows would win
FARTHEST = 8.0  # standard deviations
INTERCEPT = 3.0  # the value of its column, which leaves it next to no penalty
MOST_WORK = 1e10  # multiplications, for the Hessian or for its solves: a few seconds
LEAST_TRAIN_ERROR = 0.01
TINY = 1e-30


class Influence:
    """It remembers its earlier picks."""

    def __init__(self, labelled: FloatArray, proba: FloatArray, train_error: float) -> None:
        """The labelled rows' standardised vectors, and the model's probabilities for them."""
        self.overfits = train_error < LEAST_TRAIN_ERROR  # then its fault is variance, which covering the pool cures
        rows = _with_intercept(labelled)
        self._curvature = _curvature(rows, proba) + np.eye(rows.shape[1])
        self._moved = np.zeros((proba.shape[1], rows.shape[1]))

    @staticmethod
    def is_affordable(rows: int, columns: int, classes: int) -> bool:
        return classes * columns**2 * max(rows, STEPS * columns) <= MOST_WORK

    def pick(
        self,
        vectors: FloatArray,
        proba: FloatArray,
        opinion: FloatArray,
        wanted: FloatArray,
        among: IntArray,
        count: int,
    ) -> IntArray:
        """`count` places from `among`, which lower the error on all these rows, each weighted by `wanted`."""
        rows, given, picks = _with_intercept(vectors), np.log(proba + TINY), []
        lengths = np.square(rows).sum(axis=1) ** LENGTH_POWER
        for part in np.array_split(np.arange(count), min(STEPS, count)):
            scores = given + rows @ self._moved.T
            now, decisions = softmax(scores, axis=1), softmax(SHARPNESS * scores, axis=1)
            ascent = decisions * (opinion - (decisions * opinion).sum(axis=1, keepdims=True)) * wanted[:, None]
            pulls = opinion - now
            gains = (pulls * (rows @ self._newton_step(ascent.T @ rows).T)).sum(axis=1) / lengths
            best = among[np.argsort(-gains[among], kind="stable")[: len(part)]]
            picks.append(best)
            among = among[~np.isin(among, best)]
            self._curvature += _curvature(rows[best], now[best])
            self._moved += self._newton_step(pulls[best].T @ rows[best])
        return np.concatenate(picks)

    def _newton_step(self, gradient: FloatArray) -> FloatArray:
        return np.asarray(np.linalg.solve(self._curvature, gradient[:, :, None]), float)[:, :, 0]


def _with_intercept(vectors: FloatArray) -> FloatArray:
    return np.column_stack([vectors.clip(-FARTHEST, FARTHEST), np.full(len(vectors), INTERCEPT)])


def _curvature(rows: FloatArray, proba: FloatArray) -> FloatArray:
    """A block of the Hessian for each class. Twice its size bounds what the blocks between classes would add."""
    return np.stack([(rows.T * (2 * p * (1 - p))) @ rows for p in proba.T])
