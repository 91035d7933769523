"""Gaussian process regression with a weighted sum of Matérn kernels, each in a space of its own.

The points hold their coordinates in all those spaces side by side.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import LinAlgError, cholesky, solve_triangular

from fitdoctor._core.types import Array

LEAST_NOISE_IN_FLOAT32 = 2e-3  # under it, rounding in the kernel matrix would outweigh the noise
MOST_NOISE_IN_FLOAT32 = 1e12  # a row of next to no weight has more, and products with it would leave the range
BLOCK_ROWS = 32  # of a kernel matrix, so that each pass over them stays in the cache


class Kernel(NamedTuple):
    """Each term is e⁻ʳ at distance r, or (1 + r)·e⁻ʳ where smooth. The shares add up to 1."""

    smooth: Sequence[bool]
    shares: Sequence[float] = (1.0,)

    def matrix(self, left: Array, right: Array, dtype: DTypeLike = float, lower: bool = False) -> Array:
        """With `lower`, the part above the diagonal may be left at 0."""
        matrix, count = np.zeros((len(left), len(right)), dtype), len(self.shares)
        for smooth, share, ours, theirs in zip(*self, np.hsplit(left, count), np.hsplit(right, count), strict=True):
            ours, theirs = distance_factors(ours, theirs)
            for start in range(0, len(left), BLOCK_ROWS):
                rows, columns = slice(start, start + BLOCK_ROWS), slice(start + BLOCK_ROWS if lower else None)
                distances = root((ours[rows] @ theirs[columns].T).astype(dtype, copy=False))
                block = np.exp(-distances)
                if smooth:
                    distances += 1
                    block *= distances
                block *= share
                matrix[rows, columns] += block
        return matrix


def precision_for(noise: Array) -> type[np.floating]:
    """Single where every row's noise allows it, which is nearly twice as quick."""
    return np.float32 if noise.min() >= LEAST_NOISE_IN_FLOAT32 and noise.max() < MOST_NOISE_IN_FLOAT32 else np.float64


def solve(kernel: Kernel, points: Array, targets: Array, noise: Array) -> tuple[Array, Array]:
    """The dual coefficients, and each row's prediction from the rows before it. `noise` has a value for each row."""
    dtype = precision_for(noise)
    matrix = kernel.matrix(points, points, dtype, lower=True)
    np.fill_diagonal(matrix, 1 + noise)
    try:
        factor = cholesky(matrix.T, lower=False, overwrite_a=True, check_finite=False)
    except LinAlgError:
        if np.median(noise) > 1:
            raise
        return solve(kernel, points, targets, 10 * noise)
    innovations = solve_triangular(factor, targets.astype(dtype), trans="T", check_finite=False)
    coefficients = solve_triangular(factor, innovations, check_finite=False)
    # A Cholesky factor takes the rows one at a time, so out-of-sample predictions come free with it.
    return coefficients.astype(float), targets - factor.diagonal()[:, None] * innovations


def distance_factors(left: Array, right: Array) -> tuple[Array, Array]:
    """The first times the second's transpose gives the squared distances."""
    ours, theirs = (np.einsum("rc,rc->r", each, each) for each in (left, right))
    return np.column_stack([-2 * left, ours, np.ones(len(left))]), np.column_stack([right, np.ones(len(right)), theirs])


def root(squares: Array) -> Array:
    """In place. Rounding can leave a square under 0."""
    return np.sqrt(np.abs(squares, out=squares), out=squares)
