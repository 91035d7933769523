"""A network's training rows: normalised, cast to its dtype, and made dense one chunk at a time."""

from dataclasses import dataclass
from typing import Self

from numpy.typing import DTypeLike
from scipy import sparse

from fitdoctor._core.types import Array, Matrix
from fitdoctor.models._engine.scaling import Scale

Chunk = tuple[Array, Array, Array]  # dense X, y and weights


@dataclass(frozen=True)
class TrainingRows:
    """Dense rows are normalised once. Centring would make sparse rows dense, so `pending` scales them by the chunk."""

    X: Matrix
    y: Array
    weights: Array  # with a mean of 1
    pending: Scale | None

    @classmethod
    def of(cls, X: Matrix, y: Array, weights: Array, scale: Scale, dtype: DTypeLike) -> Self:
        y, weights = y.astype(dtype), (weights / weights.mean()).astype(dtype)
        return cls(X, y, weights, scale) if sparse.issparse(X) else cls(scale.apply(X, dtype), y, weights, None)

    def __len__(self) -> int:
        return len(self.y)

    def subset(self, index: Array) -> "TrainingRows":
        weights = self.weights[index]
        return TrainingRows(self.X[index], self.y[index], weights / weights.mean(), self.pending)

    def chunk(self, index: Array | slice) -> Chunk:
        if self.pending is not None:
            X = self.pending.apply(self.X[index], self.y.dtype)
        else:
            X = self.X[index] if isinstance(index, slice) else self.X.take(index, axis=0)  # take is the faster gather
        return X, self.y[index], self.weights[index]
