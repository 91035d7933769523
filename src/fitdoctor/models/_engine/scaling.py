"""Column means and standard deviations, with a weight counted as that many copies of its row."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from fitdoctor._core.types import FloatArray

ROUNDING = 1e-13  # a spread this small beside the mean is rounding, and the column is constant


def spread(squares: FloatArray, mean: FloatArray, total: float, rows: int) -> FloatArray:
    """Standard deviations with ddof = 1, from sums of squared deviations. Infinite for a constant column."""
    # Weights that sum to less than the number of rows are shares and not counts, so the rows set the correction.
    deviation = np.sqrt(squares / (total * (1 - 1 / max(total, rows, 2))))
    return np.where(deviation > ROUNDING * np.abs(mean), deviation, np.inf)


def mean_and_spread(X: Any, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    total = float(weights.sum())
    if sparse.issparse(X):
        mean, variance = mean_variance_axis(X, axis=0, weights=weights)
        squares = variance * total
    else:
        mean = weights @ X / total
        centred = X - mean
        squares = np.einsum("r,rc,rc->c", weights, centred, centred)
    return mean, spread(squares, mean, total, int(np.count_nonzero(weights)))
