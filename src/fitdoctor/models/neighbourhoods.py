"""The mean target of a row's neighbourhood as a feature."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import numpy as np
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

from fitdoctor._core.threads import map_blocks
from fitdoctor._core.types import ColumnName, FloatArray, IntArray
from fitdoctor.models._engine.kernel_learning import learn_kernel
from fitdoctor.models.feature_columns import Columns
from fitdoctor.models.features import Feature, all_named

NEIGHBOURS = {False: 12, True: 30}  # by whether the metric is learnt; kriging is not blurred by the farther ones
SOFT_LIMIT = 3.0  # standard deviations; past it a value grows as its logarithm, so that no outlier sets the distances
MOST_TREE_COLUMNS = 5  # with more, comparing all pairs is quicker than a k-d tree
LEAST_NOISE = 1e-3  # keeps the weights finite where neighbours are copies of one row
METRIC_ROWS = 8000  # enough to learn it from
CHUNK_ROWS = 2000  # at a time, which bounds the memory


@dataclass(frozen=True, repr=False)
class NeighbourMean(Feature):
    """A weighted mean of the targets of the nearest other training rows, as a feature of `WithFeatures`.

    Parameters
    ----------
    columns : tuple
        Distances are between these, standardised.
    learnt : bool
        A Gaussian process learns from the training rows which directions matter, and weighs the neighbours.

    Examples
    --------
    >>> print(fitdoctor.steps.NeighbourMean(("latitude", "longitude")))
    the mean target of the nearest rows by latitude and longitude
    """

    reads = "targets"
    columns: tuple[ColumnName, ...]
    learnt: bool = False
    metric: FloatArray | None = field(default=None, repr=False, compare=False, kw_only=True)
    noise: float = field(default=0.0, repr=False, compare=False, kw_only=True)

    @property
    def inputs(self) -> tuple[ColumnName, ...]:
        return tuple(self.columns)

    def fitted(self, rows: Columns) -> Feature:
        if not self.learnt:
            return self
        sample = slice(None, None, 1 + len(rows) // METRIC_ROWS)
        points, targets = self._standardised(rows, rows)[0][sample], rows.targets[sample]
        metric, noise = _learnt_metric(points.tobytes(), targets.tobytes(), len(points))
        return replace(self, metric=metric, noise=max(noise, LEAST_NOISE))

    def values(self, rows: Columns, known: Columns) -> FloatArray:
        own, theirs = self._standardised(rows, known)
        if self.metric is not None:
            own, theirs = own @ self.metric, theirs @ self.metric
        search = _neighbour_search(theirs, min(NEIGHBOURS[self.learnt], len(known)))

        def means_from(start: int) -> FloatArray:
            distances, nearest = search(own[start : start + CHUNK_ROWS])
            weights = self._kriging(distances, theirs[nearest]) if self.learnt else _by_distance(distances)
            return np.einsum("rn,rno->ro", weights, known.targets[nearest])

        return np.vstack(list(map_blocks(means_from, range(0, len(own), CHUNK_ROWS))))

    def _standardised(self, rows: Columns, known: Columns) -> list[FloatArray]:
        """Both, by the known rows. A missing value is the mean."""
        both = [np.column_stack([each[name] for name in self.columns]) for each in (rows, known)]
        counts = np.maximum(np.sum(~np.isnan(both[1]), axis=0), 1)
        centre = np.nansum(both[1], axis=0) / counts
        limit = SOFT_LIMIT * np.sqrt(np.nansum((both[1] - centre) ** 2, axis=0) / counts)
        return [SOFT_LIMIT * np.arcsinh(np.nan_to_num((each - centre) / np.where(limit, limit, 1))) for each in both]

    def _kriging(self, distances: FloatArray, neighbours: FloatArray) -> FloatArray:
        """The weights of a Gaussian process on each row's neighbours alone. What they lack of 1 is shared evenly."""
        count, squares = distances.shape[1], np.einsum("rnc,rnc->rn", neighbours, neighbours)
        between = squares[:, :, None] + squares[:, None] - 2 * neighbours @ neighbours.transpose(0, 2, 1)
        kernel = np.exp(-np.sqrt(np.maximum(between, 0))) + self.noise * np.eye(count)
        weights = np.linalg.solve(kernel, np.exp(-distances)[..., None])[..., 0]
        return weights + (1 - weights.sum(axis=1, keepdims=True)) / count

    def __str__(self) -> str:
        return f"the mean target of the nearest rows by {'a learnt mix of ' * self.learnt}{all_named(self.columns)}"


def _neighbour_search(known: FloatArray, count: int) -> Callable[[FloatArray], tuple[FloatArray, IntArray]]:
    """It gives the distances to that many of the known points, the nearest first, and their places."""
    if known.shape[1] > MOST_TREE_COLUMNS:
        return NearestNeighbors(n_neighbors=count, algorithm="brute").fit(known).kneighbors
    return partial(KDTree(known, balanced_tree=False).query, k=range(1, count + 1))


@lru_cache(maxsize=8)
def _learnt_metric(points: bytes, targets: bytes, rows: int) -> tuple[FloatArray, float]:
    """Remembered, since a search fits several models with the same feature on the same rows."""
    X, y = (np.frombuffer(each).reshape(rows, -1) for each in (points, targets))
    y = y - y.mean(axis=0)
    rng = np.random.default_rng(0)
    return learn_kernel(X, y / (y.std() or 1.0), np.ones(rows), smooth=[False], mixed=True, rng=rng)[1:]


def _by_distance(distances: FloatArray) -> FloatArray:
    """The farthest neighbour sets the scale, so that one copy of a row does not take all the weight."""
    weights = 1 / (0.1 + (distances / np.maximum(distances[:, -1:], 1e-6)) ** 2) ** 2
    return weights / weights.sum(axis=1, keepdims=True)
