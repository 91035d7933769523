"""Weights for a blend, from the candidates' dev predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from fitdoctor._core.objectives import pinball
from fitdoctor._core.types import FloatArray, IntArray

MOST_MEMBERS = 8
LEAST_WEIGHT = 0.04  # a lighter member adds only time
SHRINK_ROWS = 8  # pulls weights toward equal, as if by this many rows on which the members' errors were unrelated
MOST_LOST_TO_SAVE_TIME = 0.01  # of the error; for more, it is better to keep the member and train on fewer rows
REWEIGHTINGS = 8


@dataclass(frozen=True)
class Mix:
    members: IntArray
    weights: FloatArray


def best_mix(
    residuals: FloatArray, weights: FloatArray, quantile: float | None, overtime: Callable[[IntArray], float]
) -> Mix:
    """The convex weights with the least squared error, or the least pinball loss at a quantile.

    `residuals` are predictions less targets: models × rows × outputs.
    `overtime` gives the seconds by which some members would overrun.
    """
    gram, members = _gram(residuals, weights), np.arange(len(residuals))
    if quantile is not None:  # |r| = r² / |r|, with the divisor from the best model at first and then the last mix
        last = min(residuals[:, :, 0], key=lambda each: float(pinball(quantile).loss(0 * each, each) @ weights))
        for _ in range(REWEIGHTINGS):
            sides, sizes = np.where(last > 0, 1 - quantile, quantile), np.abs(last)
            gram = _gram(residuals, weights * sides / np.maximum(sizes, 0.1 * sizes.mean() or 1.0))
            last = np.einsum("m,mr->r", _solved(gram, members).weights, residuals[:, :, 0])
    mix = _solved(gram, members)
    while len(mix.members) > MOST_MEMBERS or mix.weights.min() < LEAST_WEIGHT:
        unused = np.flatnonzero(mix.weights == 0)
        mix = _solved(gram, np.delete(mix.members, unused if len(unused) else mix.weights.argmin()))
    allowed = (1 + MOST_LOST_TO_SAVE_TIME) * _error(gram, mix)
    while len(mix.members) > 1 and (late := overtime(mix.members)) > 0:
        fewer = [_solved(gram, np.delete(mix.members, k)) for k in range(len(mix.members))]
        quicker = [each for each in fewer if overtime(each.members) < late and _error(gram, each) <= allowed]
        if not quicker:
            break
        before = _error(gram, mix)
        mix = min(quicker, key=lambda each: (_error(gram, each) - before) / (late - overtime(each.members)))
    return Mix(mix.members[mix.weights > 0], mix.weights[mix.weights > 0])


def _gram(residuals: FloatArray, weights: FloatArray) -> FloatArray:
    scaled = (residuals * np.sqrt(weights / weights.sum())[:, None]).reshape(len(residuals), -1)
    gram = scaled @ scaled.T
    gram[np.diag_indices_from(gram)] *= 1 + SHRINK_ROWS / len(weights)
    return gram


def _solved(gram: FloatArray, members: IntArray) -> Mix:
    """Minimises wᵀGw over w ≥ 0 with Σw = 1, which is vᵀGv − 2Σv over v ≥ 0, rescaled."""
    part = gram[np.ix_(members, members)]
    sizes = np.sqrt(part.diagonal())
    if not sizes.all():
        return Mix(members, np.eye(len(members))[sizes.argmin()])
    # In correlations, so that one wild member cannot spoil the conditioning.
    factor = np.linalg.cholesky(part / np.outer(sizes, sizes))
    weights = nnls(factor.T, np.linalg.solve(factor, sizes.min() / sizes), maxiter=100 * len(members))[0] / sizes
    return Mix(members, weights / weights.sum())


def _error(gram: FloatArray, mix: Mix) -> float:
    return float(mix.weights @ gram[np.ix_(mix.members, mix.members)] @ mix.weights)
