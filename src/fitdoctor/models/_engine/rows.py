"""Rows on their way into a network: normalised, in its dtype, and dense one chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from fitdoctor.models._engine.architecture import Array

Matrix = Any  # an array, or a sparse matrix in CSR form

CHUNK_CELLS = 2**18  # a dense chunk of this many numbers stays in the processor's cache
FLAT = 1e-13  # a deviation under this share of the mean is only the rounding of a constant column


class Scale(NamedTuple):
    """Normalisation: (x − mean) / deviation."""

    mean: Array
    deviation: Array

    @classmethod
    def identity(cls, columns: int) -> "Scale":
        return cls(np.zeros(columns), np.ones(columns))

    @classmethod
    def of(cls, X: Matrix, weights: Array) -> "Scale":
        """With ddof = 1, where a weight counts as that many copies of its row. Constant columns keep a scale of 1."""
        total = weights.sum()
        mean = sum(_weighted_sum(weights[span], dense(X[span])) for span in spans(*X.shape)) / total
        squares = sum(_weighted_sum(weights[span], np.square(dense(X[span]) - mean)) for span in spans(*X.shape))
        copies = total if total >= 2 else max(len(weights), 2)  # smaller weights are shares, and count nothing
        deviation = np.sqrt(squares / total * copies / (copies - 1))
        return cls(mean, np.where(deviation <= FLAT * np.abs(mean), 1.0, deviation))

    def apply(self, X: Matrix, dtype: DTypeLike) -> Array:
        """A new dense array. The subtraction is in float64, so that a large offset costs no precision."""
        scaled = np.empty(X.shape, dtype)
        for span in spans(*X.shape):
            np.divide(dense(X[span]) - self.mean, self.deviation, out=scaled[span])
        return scaled


def dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def _weighted_sum(weights: Array, X: Array) -> Array:
    return np.einsum("r,rc->c", weights, X)  # not BLAS, whose result depends on its number of threads


def spans(rows: int, columns: int) -> Iterator[slice]:
    length = max(1, CHUNK_CELLS // columns)
    return (slice(start, start + length) for start in range(0, rows, length))


@dataclass(frozen=True)
class Rows:
    """Dense rows are normalised once. Centring fills a sparse matrix in, so that keeps its scale `pending`."""

    X: Matrix
    y: Array
    weights: Array  # with a mean of 1
    pending: Scale | None

    @classmethod
    def of(cls, X: Matrix, y: Array, weights: Array, scale: Scale, dtype: DTypeLike) -> "Rows":
        y, weights = y.astype(dtype), (weights / weights.mean()).astype(dtype)
        return cls(X, y, weights, scale) if sparse.issparse(X) else cls(scale.apply(X, dtype), y, weights, None)

    def __len__(self) -> int:
        return len(self.y)

    def subset(self, index: Array) -> "Rows":
        weights = self.weights[index]
        return Rows(self.X[index], self.y[index], weights / weights.mean(), self.pending)

    def chunk(self, index: Array | slice) -> tuple[Array, Array, Array]:
        if self.pending is not None:
            X = self.pending.apply(self.X[index], self.y.dtype)
        else:
            X = self.X[index] if isinstance(index, slice) else self.X.take(index, axis=0)  # take is the faster gather
        return X, self.y[index], self.weights[index]
