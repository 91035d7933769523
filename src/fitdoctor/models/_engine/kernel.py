"""Gaussian process regression with a Matérn kernel, whose metric and noise are learnt from the marginal likelihood."""

import numpy as np
from scipy.linalg import LinAlgError, cholesky, get_lapack_funcs, solve_triangular

from fitdoctor._core.types import Array

BATCH_ROWS = 350  # a step costs the cube of this
STEPS = 60
RATE, MIXING_RATE = 0.2, 0.02  # of Adam, for the logarithms and for the matrix that mixes columns
FIRST_NOISE = 0.1  # as a share of the kernel's variance
LEAST_NOISE = 1e-6
LEAST_NOISE_IN_FLOAT32 = 2e-3  # under it, rounding in the kernel matrix would outweigh the noise
BLOCK_ROWS = 128  # of a kernel matrix, so that each pass over them stays in the cache


def kernel_matrix(left: Array, right: Array, smooth: bool) -> Array:
    """e⁻ʳ at distance r, or (1 + r)·e⁻ʳ where smooth."""
    kernel = np.empty((len(left), len(right)), left.dtype)
    squares = np.einsum("rc,rc->r", right, right)
    for start in range(0, len(left), BLOCK_ROWS):
        distances = _distances(left[start : start + BLOCK_ROWS], right, squares)
        block = np.exp(-distances, out=kernel[start : start + BLOCK_ROWS])
        if smooth:
            distances += 1
            block *= distances
    return kernel


def solve(points: Array, targets: Array, noise: Array, smooth: bool) -> tuple[Array, Array]:
    """The dual coefficients, and each row's prediction from the rows before it. `noise` has a value for each row."""
    points = points.astype(np.float32 if np.median(noise) >= LEAST_NOISE_IN_FLOAT32 else np.float64)
    kernel = kernel_matrix(points, points, smooth)
    np.fill_diagonal(kernel, 1 + noise)
    try:
        factor = cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    except LinAlgError:
        if np.median(noise) > 1:
            raise
        return solve(points, targets, 10 * noise, smooth)
    innovations = solve_triangular(factor, targets.astype(factor.dtype), lower=True, check_finite=False)
    coefficients = solve_triangular(factor, innovations, lower=True, trans="T", check_finite=False)
    # A Cholesky factor takes the rows one at a time, so out-of-sample predictions come free with it.
    return coefficients.astype(float), targets - factor.diagonal()[:, None] * innovations


def learn_metric(
    X: Array, targets: Array, weights: Array, *, smooth: bool, mixed: bool, rng: np.random.Generator
) -> tuple[Array, float]:
    """The matrix that maps rows to the kernel's space, and the noise. It is diagonal unless `mixed`."""
    width = X.shape[1]
    # One vector for Adam: the log of each column's scale, of the noise and of the variance, then the mixing matrix.
    scales = np.full(width, -0.5 * np.log(max(X.var(axis=0).sum(), 1.0)))
    theta = np.concatenate([scales, [np.log(FIRST_NOISE), 0.0], np.eye(width).ravel() if mixed else []])
    rates = np.where(np.arange(len(theta)) < width + 2, RATE, MIXING_RATE)
    first_moment, second_moment = np.zeros_like(theta), np.zeros_like(theta)

    def mixing() -> Array:
        return theta[width + 2 :].reshape(width, width) if mixed else np.eye(width)

    for step in range(1, STEPS + 1):
        rows = _batch(X, np.exp(theta[:width]), rng)
        scaled, (noise, variance) = X[rows] * np.exp(theta[:width]), np.exp(theta[width : width + 2])
        points = scaled @ mixing() if mixed else scaled
        d_points, *others = _gradients(points, targets[rows] / np.sqrt(variance), noise / weights[rows], smooth)
        d_scales = (scaled * (d_points @ mixing().T if mixed else d_points)).sum(axis=0)
        gradient = np.concatenate([d_scales, others, (scaled.T @ d_points).ravel() if mixed else []])
        first_moment = 0.8 * first_moment + 0.2 * gradient
        second_moment = 0.95 * second_moment + 0.05 * gradient**2
        direction = first_moment / (1 - 0.8**step) / (np.sqrt(second_moment / (1 - 0.95**step)) + 1e-8)
        theta -= rates * min(1.0, 2 * (1 - step / (STEPS + 1))) * direction
        theta[width] = max(theta[width], np.log(LEAST_NOISE))
    return np.exp(theta[:width])[:, None] * mixing(), float(np.exp(theta[width]))


def _batch(X: Array, scales: Array, rng: np.random.Generator) -> Array:
    """The nearest neighbours of a row, in a sample of random size, so that batches cover long and short distances."""
    if len(X) <= BATCH_ROWS:
        return np.arange(len(X))
    pool = rng.choice(len(X), int(BATCH_ROWS * (len(X) / BATCH_ROWS) ** (rng.random() ** 2)), replace=False)
    return pool[np.argsort(np.square(X[pool] - X[pool[0]]) @ scales**2, kind="stable")[:BATCH_ROWS]]


def _gradients(points: Array, targets: Array, noise: Array, smooth: bool) -> tuple[Array, float, float]:
    """The gradient of twice the negative log likelihood with respect to the points, log noise and log variance."""
    distances = _distances(points, points, np.einsum("rc,rc->r", points, points))
    decay = np.exp(-distances)
    kernel = decay * (1 + distances) if smooth else decay.copy()
    np.fill_diagonal(kernel, 1 + noise)
    factor = cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    half = get_lapack_funcs("potri", (factor,))(factor, lower=True, overwrite_c=True)[0]
    inverse = half + half.T
    np.fill_diagonal(inverse, half.diagonal())
    coefficients = inverse @ targets
    d_kernel = targets.shape[1] * inverse - coefficients @ coefficients.T
    pair_weights = d_kernel * (decay if smooth else decay / np.maximum(distances, 1e-6))
    np.fill_diagonal(pair_weights, 0)
    d_points = 2 * (pair_weights @ points - pair_weights.sum(axis=1)[:, None] * points)
    return d_points, float(d_kernel.diagonal() @ noise), float(targets.size - (coefficients * targets).sum())


def _distances(left: Array, right: Array, right_squares: Array) -> Array:
    squares = (-2 * left) @ right.T
    squares += right_squares
    squares += np.einsum("rc,rc->r", left, left)[:, None]
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
