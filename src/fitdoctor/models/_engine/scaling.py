"""Column means and standard deviations, with a weight counted as that many copies of its row."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import Array, FloatArray, Matrix

ROUNDING = 1e-13  # a deviation under this share of the mean is only the rounding of a constant column
CHUNK_CELLS = 2**18  # a dense chunk of this many numbers stays in the processor's cache


def check_squares(squares: FloatArray) -> None:
    if not np.isfinite(squares).all():  # LAPACK may never return from such a matrix, and Ctrl-C cannot stop it
        raise InputError("X has values so large that their squares overflow. Rescale them, or take logarithms.")


def deviations(squares: FloatArray, mean: FloatArray, total: float, rows: int) -> FloatArray:
    """Standard deviations with ddof = 1, from sums of squared deviations. Infinite for a constant column."""
    check_squares(squares)
    # Weights that sum to less than the number of rows are shares and not counts, so the rows set the correction.
    deviation = np.sqrt(squares / (total * (1 - 1 / max(total, rows, 2))))
    return np.where(deviation > ROUNDING * np.abs(mean), deviation, np.inf)


def mean_and_deviation(X: Matrix, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    total = float(weights.sum())
    if sparse.issparse(X):
        mean, variance = mean_variance_axis(X, axis=0, weights=weights)
        squares = variance * total
    else:
        mean = weights @ X / total
        centred = X - mean
        squares = np.einsum("r,rc,rc->c", weights, centred, centred)
    return mean, deviations(squares, mean, total, int(np.count_nonzero(weights)))


class Scale(NamedTuple):
    """A network's normalisation: (x − mean) / deviation."""

    mean: Array
    deviation: Array

    @classmethod
    def identity(cls, columns: int) -> Self:
        return cls(np.zeros(columns), np.ones(columns))

    @classmethod
    def of(cls, X: Matrix, weights: Array) -> Self:
        """With ddof = 1, where a weight counts as that many copies of its row. Constant columns keep a scale of 1."""
        total = weights.sum()
        mean = sum(_weighted_sum(weights[span], dense(X[span])) for span in spans(*X.shape)) / total
        squares = sum(_weighted_sum(weights[span], np.square(dense(X[span]) - mean)) for span in spans(*X.shape))
        copies = total if total >= 2 else max(len(weights), 2)  # smaller weights are proportions, not counts
        deviation = np.sqrt(squares / total * copies / (copies - 1))
        return cls(mean, np.where(deviation <= ROUNDING * np.abs(mean), 1.0, deviation))

    def apply(self, X: Matrix, dtype: DTypeLike) -> Array:
        """A new dense array. The subtraction is in float64, so that a large offset costs no precision."""
        scaled = np.empty(X.shape, dtype)
        for span in spans(*X.shape):
            np.divide(dense(X[span]) - self.mean, self.deviation, out=scaled[span])
        return scaled


def dense(X: Matrix) -> Array:
    return X if isinstance(X, np.ndarray) else X.toarray()


def _weighted_sum(weights: Array, X: Array) -> Array:
    return np.einsum("r,rc->c", weights, X)  # not BLAS, whose result depends on its number of threads


def spans(rows: int, columns: int) -> Iterator[slice]:
    length = max(1, CHUNK_CELLS // columns)
    return (slice(start, start + length) for start in range(0, rows, length))
