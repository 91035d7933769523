"""The share of a target's variance that one column explains, with no row predicted from itself."""

import numpy as np
from scipy import sparse

from fitdoctor._core.types import Array, FloatArray, IntArray, Matrix

COMMON_LEVEL_SHARE, COMMON_LEVEL_ROWS = 0.05, 20  # such a level, often 0 or missing, is predicted by its own mean


def by_level(codes: IntArray, target: Array) -> float:
    """Each row is predicted by the other rows of its level, or by the mean where it has none."""
    means, counts, squares = _levels(codes + 1, target)
    within, total = squares - counts * _row_dots(means, means), _constant_errors(means, counts, squares)
    alone = counts == 1
    errors = within[~alone] @ (counts[~alone] / (counts[~alone] - 1)) ** 2 + total[alone].sum()
    return _r2(errors, total.sum())


def by_neighbours(codes: IntArray, target: Array) -> float:
    """Each row is predicted by the next levels below and above its own, so that its copies play no part."""
    means, counts, squares = _levels(codes + 1, target)
    if (levels := len(counts)) < 2:
        return 0.0
    below, above = np.arange(levels) - 1, np.arange(levels) + 1
    below[0], above[-1] = 1, levels - 2
    common = np.flatnonzero(counts >= max(COMMON_LEVEL_SHARE * counts.sum(), COMMON_LEVEL_ROWS))
    below[common] = above[common] = common
    y_pred = (means[below] + means[above]) / 2
    errors = squares - 2 * counts * _row_dots(means, y_pred) + counts * _row_dots(y_pred, y_pred)
    return _r2(errors.sum(), _constant_errors(means, counts, squares).sum())


def _levels(codes: IntArray, target: Array) -> tuple[Matrix, IntArray, Array]:
    """Each level's mean target, rows, and sum of squares. Class codes count as a 0/1 column for each class."""
    counts = np.bincount(codes)
    codes, counts = (np.cumsum(counts > 0) - 1)[codes], counts[counts > 0]
    if target.dtype.kind == "f":
        target = target - target.mean()
        return (np.bincount(codes, target) / counts)[:, None], counts, np.bincount(codes, target**2)
    return sparse.csr_array((1 / counts[codes], (codes, target))), counts, counts


def _row_dots(first: Matrix, second: Matrix) -> FloatArray:
    return (first * second).sum(axis=1)


def _constant_errors(means: Matrix, counts: IntArray, squares: Array) -> FloatArray:
    """Each level's squared error under a constant prediction."""
    mean = counts @ means / counts.sum()
    return squares - 2 * counts * (means @ mean) + counts * (mean @ mean)


def _r2(errors: float, total: float) -> float:
    return float(1 - errors / total) if total > 0 else 0.0
