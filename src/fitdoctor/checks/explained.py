"""How much of a target one column explains, with no row predicted from itself."""

from typing import Any

import numpy as np
from scipy import sparse

from fitdoctor._core.types import IntArray

CROWD, LEAST_CROWD = 0.05, 20  # a level as full as this, such as 0 or missing, speaks for itself


def by_level(codes: IntArray, target: Any) -> float:
    """Each row is predicted by the other rows of its level, or by the mean where it has none."""
    means, counts, squares = _levels(codes + 1, target)
    within, total = squares - counts * _dots(means, means), _spread(means, counts, squares)
    alone = counts == 1
    errors = within[~alone] @ (counts[~alone] / (counts[~alone] - 1)) ** 2 + total[alone].sum()
    return _share(errors, total.sum())


def by_neighbours(codes: IntArray, target: Any) -> float:
    """Each row is predicted by the next levels below and above its own. Copies of a row cannot vouch for it."""
    means, counts, squares = _levels(codes + 1, target)
    if (levels := len(counts)) < 2:
        return 0.0
    below, above = np.arange(levels) - 1, np.arange(levels) + 1
    below[0], above[-1] = 1, levels - 2
    crowded = np.flatnonzero(counts >= max(CROWD * counts.sum(), LEAST_CROWD))
    below[crowded] = above[crowded] = crowded
    said = (means[below] + means[above]) / 2
    errors = squares - 2 * counts * _dots(means, said) + counts * _dots(said, said)
    return _share(errors.sum(), _spread(means, counts, squares).sum())


def _levels(codes: IntArray, target: Any) -> tuple[Any, IntArray, Any]:
    """Each level's mean target, rows, and sum of squares. Class codes count as a 0/1 column for each class."""
    counts = np.bincount(codes)
    codes, counts = (np.cumsum(counts > 0) - 1)[codes], counts[counts > 0]
    if target.dtype.kind == "f":
        target = target - target.mean()
        return (np.bincount(codes, target) / counts)[:, None], counts, np.bincount(codes, target**2)
    return sparse.csr_array((1 / counts[codes], (codes, target))), counts, counts


def _dots(first: Any, second: Any) -> Any:
    return (first * second).sum(axis=1)


def _spread(means: Any, counts: IntArray, squares: Any) -> Any:
    """Each level's squared error under a constant prediction."""
    mean = counts @ means / counts.sum()
    return squares - 2 * counts * (means @ mean) + counts * (mean @ mean)


def _share(errors: float, total: float) -> float:
    return float(1 - errors / total) if total > 0 else 0.0
