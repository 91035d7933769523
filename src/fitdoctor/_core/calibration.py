"""Corrects probabilities by one slope on their logarithms, and a shift for each class. That keeps their order."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from fitdoctor._core.types import FloatArray

LEAST_PROBABILITY = 1e-6  # a tree gives 0, which has no logarithm
PRIOR_ROWS = 0.5  # pull toward no correction, which keeps it finite where every row is classified right
MOST_STEPS = 50


class Correction(NamedTuple):
    slope: float  # under 1 where the model is too sure
    shifts: FloatArray

    def __call__(self, proba: FloatArray) -> FloatArray:
        return softmax(self.slope * _logs(proba) + self.shifts, axis=1)


def best_correction(proba: FloatArray, truth: FloatArray, weights: FloatArray | None, slope: bool = True) -> Correction:
    """By log loss. `truth` has 1 in the column of each row's class. Without `slope`, it only shifts."""
    logs, counts = _logs(proba), np.ones(len(proba)) if weights is None else weights / weights.mean()
    start = np.concatenate([[1.0], np.zeros(proba.shape[1])])

    def loss(theta: FloatArray) -> tuple[float, FloatArray]:
        corrected, moved = log_softmax(theta[0] * logs + theta[1:], axis=1), theta - start
        errors = counts[:, None] * (np.exp(corrected) - truth)
        gradient = np.concatenate([[np.sum(errors * logs)], errors.sum(axis=0)]) + PRIOR_ROWS * moved
        value = PRIOR_ROWS * np.sum(moved**2) / 2 - np.sum(counts[:, None] * corrected * truth)
        return value / len(proba), gradient / len(proba)

    bounds = [(0.0, None) if slope else (1.0, 1.0), *[(None, None)] * proba.shape[1]]
    theta = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": MOST_STEPS}).x
    return Correction(float(theta[0]), theta[1:])


def _logs(proba: FloatArray) -> FloatArray:
    return np.log(np.maximum(proba, LEAST_PROBABILITY))
