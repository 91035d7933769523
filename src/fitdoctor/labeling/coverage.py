"""Distances between rows: which are near copies or outliers, and which few stand best for the rest."""

import heapq

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from fitdoctor._core.types import BoolArray, FloatArray, IntArray

# All distances here are squared. The usual one is from a labelled row to the nearest other.
COPY_OF_COLUMNS, COPY_OF_ITEMS = 0.04, 0.25  # of the usual distance; that of texts and images varies far less
LEAST_COPY = 0.0005  # of the total variance, since with few columns the usual distance is tiny
OUTLIER = 9.0  # times the distance to the third neighbour that nine in ten labelled rows stay under
NEIGHBOURS = 3
MEASURED_ROWS = 1000
ROUNDING = 1e-9


class Neighbourhood:
    """The labelled rows, and the scale of distances that they set."""

    def __init__(self, labelled: FloatArray, plain: bool) -> None:
        """The rows are in a random order."""
        distinct = labelled[np.sort(np.unique(labelled, axis=0, return_index=True)[1])]
        self._labelled, variance = distinct, float(labelled.var(axis=0).sum())
        others = _nearest(distinct[:MEASURED_ROWS], distinct, NEIGHBOURS + 1)[:, 1:]
        self.usual = max(float(np.median(others[:, 0])), ROUNDING) if others.size else 1.0
        self._copy = (COPY_OF_COLUMNS if plain else COPY_OF_ITEMS) * self.usual
        self._copy_in_pool = max(self._copy, LEAST_COPY * variance)
        self._outlying = OUTLIER * float(np.quantile(others[:, -1], 0.9)) if others.size else np.inf

    def to_labelled(self, vectors: FloatArray) -> FloatArray:
        return _nearest(vectors, self._labelled, 1)[:, 0]

    def copies(self, vectors: FloatArray, earlier: FloatArray) -> BoolArray:
        """Those near a labelled row, an `earlier` one, or one before them that is itself no copy."""
        is_copy = self.to_labelled(vectors) <= self._copy
        if len(earlier):
            is_copy |= _nearest(vectors, earlier, 1)[:, 0] <= self._copy_in_pool
        if len(left := np.flatnonzero(~is_copy)):
            near = np.triu(distances(vectors[left]) <= self._copy_in_pool, 1)
            for place in np.flatnonzero(near.any(axis=1)):
                if not is_copy[left[place]]:
                    is_copy[left[near[place]]] = True
        return is_copy

    def outliers(self, vectors: FloatArray, beside: FloatArray) -> BoolArray:
        """Those that are far from all but a few rows. `beside` are rows of the pool, and include them."""
        return _nearest(vectors, np.vstack([self._labelled, beside]), NEIGHBOURS + 1)[:, -1] > self._outlying


def distances(vectors: FloatArray) -> FloatArray:
    return euclidean_distances(vectors, squared=True)


def cover(likeness: FloatArray, covered: FloatArray, weights: FloatArray, count: int) -> IntArray:
    """Greedy facility location: each pick adds the most weighted likeness to the rows that earlier picks leave.

    Gains only fall, so an old gain is a bound, and most are never worked out again.
    """
    bounds = [(-float(gain), row) for row, gain in enumerate(np.maximum(likeness - covered, 0) @ weights)]
    heapq.heapify(bounds)
    picks: list[int] = []
    while len(picks) < count:
        _, row = heapq.heappop(bounds)
        gain = float(np.maximum(likeness[row] - covered, 0) @ weights)
        if bounds and gain < -bounds[0][0]:
            heapq.heappush(bounds, (-gain, row))
        else:
            picks.append(row)
            covered = np.maximum(covered, likeness[row])
    return np.array(picks, np.intp)


def _nearest(vectors: FloatArray, among: FloatArray, count: int) -> FloatArray:
    index = NearestNeighbors(n_neighbors=min(count, len(among)), algorithm="brute", metric="sqeuclidean").fit(among)
    return index.kneighbors(vectors)[0]
