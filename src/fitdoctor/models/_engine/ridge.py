"""Ridge regression on normalised columns: ‖y − Zw − b‖² + λ‖w‖².

The Gram matrix is updated as rows are added, and one decomposition of it solves every λ.
Solutions are for the raw columns: a row of coefficients and an intercept for each λ.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, lsqr

from fitdoctor._core.threads import map_blocks
from fitdoctor._core.types import FloatArray, Matrix
from fitdoctor.models._engine.scaling import deviations, mean_and_deviation

Solutions = tuple[FloatArray, FloatArray]

BLOCK_CELLS = 500_000  # a block this size stays in the processor's cache
# A Gram matrix squares the condition number. Past this one, under eight digits of the solution would be right.
WORST_CONDITION = 1e8
UNSCALED_TOLERANCE = 1e-7  # n-grams come in single precision, so further digits mean nothing
EPSILON = float(np.finfo(float).eps)


class Gram:
    """The centred products of the columns of [X y], over the rows added so far."""

    def __init__(self, width: int) -> None:
        self.rows = 0
        self.total = 0.0
        self.mean = np.zeros(width + 1)
        self.products = np.zeros((width + 1, width + 1))

    def add(self, X: FloatArray, y: FloatArray, weights: FloatArray) -> None:
        def moments(rows: slice) -> tuple[float, FloatArray, FloatArray]:
            total = float((w := weights[rows]).sum())
            mean = np.append(w @ X[rows], w @ y[rows]) / total
            block = _centred(X[rows], y[rows], w, mean)
            return total, mean, block.T @ block

        for total, mean, products in map_blocks(moments, [rows for rows in _blocks(*X.shape) if weights[rows].any()]):
            # Chan's update: each block is centred on its own mean, so no digits are lost to a large one.
            shift, share = mean - self.mean, total / (self.total + total)
            self.products += products + self.total * share * np.outer(shift, shift)
            self.mean += share * shift
            self.total += total
        self.rows += int(np.count_nonzero(weights))


def ridge_prefixes(
    X: Matrix, y: FloatArray, weights: FloatArray, penalties: Sequence[float], sizes: Sequence[int], scale_sparse: bool
) -> Iterator[Solutions]:
    """The solutions on the first rows of X, for each of the rising sizes."""
    l2 = np.asarray(penalties, dtype=float)
    gram, added = None, 0
    for size in sizes:
        if sparse.issparse(X):
            yield by_lsqr(X[:size], y[:size], weights[:size], l2, scale_sparse)
        elif size <= X.shape[1]:
            yield _by_svd(X[:size], y[:size], weights[:size], l2)
        else:
            gram = gram or Gram(X.shape[1])
            gram.add(X[added:size], y[added:size], weights[added:size])
            added = size
            yield _by_gram(gram, l2) or _by_svd(X[:size], y[:size], weights[:size], l2)


def _by_gram(gram: Gram, l2: FloatArray) -> Solutions | None:
    """None where the terms are too ill-conditioned."""
    deviation = deviations(np.diag(gram.products)[:-1], gram.mean[:-1], gram.total, gram.rows)
    values, vectors = linalg.eigh(gram.products[:-1, :-1] / np.outer(deviation, deviation), check_finite=False)
    if (values[0] + l2.min()) * WORST_CONDITION <= values[-1] or values[-1] == 0:
        return None
    projected = vectors.T @ (gram.products[:-1, -1] / deviation)
    return _for_raw_columns(projected / (values + l2[:, None]) @ vectors.T, gram.mean, deviation)


def _by_svd(X: FloatArray, y: FloatArray, weights: FloatArray, l2: FloatArray) -> Solutions:
    """Slower than the Gram matrix, but accurate on ill-conditioned terms. It gives the minimum-norm solution."""
    mean, deviation = mean_and_deviation(X, weights)
    mean = np.append(mean, np.average(y, weights=weights))
    scale = np.append(deviation, 1.0)
    triangle = np.empty((0, len(mean)))
    for rows in _blocks(*X.shape):
        block = _centred(X[rows], y[rows], weights[rows], mean) / scale
        triangle = linalg.qr(np.vstack([triangle, block]), mode="r", check_finite=False)[0][: len(mean)]
    left, values, right = linalg.svd(triangle[:, :-1], full_matrices=False, check_finite=False)
    # Centring leaves rounding in proportion to each mean, and directions below it are not in the data.
    noise = EPSILON * (values[0] * min(X.shape) + np.sqrt(weights.sum()) * linalg.norm(mean[:-1] / deviation))
    kept = values > 8 * noise
    projected = values[kept] * (left[:, kept].T @ triangle[:, -1])
    return _for_raw_columns(projected / (values[kept] ** 2 + l2[:, None]) @ right[kept], mean, deviation)


def by_lsqr(X: Matrix, y: FloatArray, weights: FloatArray, l2: FloatArray, scale: bool) -> Solutions:
    """Centres and scales inside each product, so that X stays sparse."""
    X = X.astype(float, copy=False)
    mean, deviation = mean_and_deviation(X, weights)
    deviation, tolerance = (deviation, 1e-11) if scale else (np.ones_like(mean), UNSCALED_TOLERANCE)
    root, y_mean = np.sqrt(weights), np.average(y, weights=weights)
    normalised = LinearOperator(
        X.shape,
        matvec=lambda w: root * (X @ (w / deviation) - mean @ (w / deviation)),
        rmatvec=lambda r: (X.T @ (root * r) - mean * (root @ r)) / deviation,
        dtype=float,
    )
    solved = [lsqr(normalised, root * (y - y_mean), np.sqrt(each), tolerance, tolerance)[0] for each in l2]
    return _for_raw_columns(np.array(solved), np.append(mean, y_mean), deviation)


def _blocks(rows: int, width: int) -> Iterator[slice]:
    step = max(BLOCK_CELLS // width, 4 * width)
    return (slice(start, start + step) for start in range(0, rows, step))


def _centred(X: FloatArray, y: FloatArray, weights: FloatArray, mean: FloatArray) -> FloatArray:
    block = np.empty((len(y), len(mean)))
    np.subtract(X, mean[:-1], out=block[:, :-1])
    block[:, -1] = y - mean[-1]
    if (weights != 1).any():
        block *= np.sqrt(weights)[:, None]
    return block


def _for_raw_columns(normalised: FloatArray, mean: FloatArray, deviation: FloatArray) -> Solutions:
    coefficients = normalised / deviation
    return coefficients, mean[-1] - coefficients @ mean[:-1]
