"""Learns a kernel's metrics, its terms' shares and the noise, by Adam on small batches.

The loss adds the leave-one-out error to the negative log likelihood. The likelihood alone assumes the same noise
everywhere, so it attends to regions that are easy anyway, and most of all with classes.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, get_lapack_funcs

from fitdoctor._core.types import Array
from fitdoctor.models._engine.kernel import Kernel, distance_factors, precision_for, root

BATCH_ROWS = 350  # a step costs the cube of this
STEPS, STEPS_OF_A_SUM = 60, 100
RATE = 0.2  # for the logarithms
MIXING_RATE, MIXING_RATE_OF_A_SUM = 0.02, 0.01  # for the matrices that mix columns
FIRST_NOISE = 0.1  # as a share of the kernel's variance
LEAST_NOISE = 1e-6
FARTHEST = 20.0  # the kernel is as good as 0 there, and smaller numbers slow some processors down
LEAVE_ONE_OUT_WEIGHT = 3.0  # of the log of that error, for each target
LEAST_ERROR = 0.03  # is added to it, as a share of the targets' variance, so that an easy batch counts for little
FIRST_SPREAD = 0.7  # of the terms' log scales. Terms that began alike would stay alike.


class Learnt(NamedTuple):
    kernel: Kernel
    metric: Array  # maps rows to the spaces of the kernel's terms, side by side
    noise: float


class _Batch(NamedTuple):
    points: Array  # for each term
    targets: Array
    weights: Array


def learn_kernel(
    X: Array, targets: Array, weights: Array, *, smooth: Sequence[bool], mixed: bool, rng: np.random.Generator
) -> Learnt:
    """`smooth` has a value for each term. Their metrics are diagonal unless `mixed`."""
    terms, width = len(smooth), X.shape[1]
    log_scales = np.full((terms, width), -0.5 * np.log(max(X.var(axis=0).sum(), 1.0)))
    if terms > 1:
        log_scales += np.linspace(-0.5, 0.5, terms)[:, None] + rng.normal(0, FIRST_SPREAD, log_scales.shape)
    log_noise, log_variances = np.array(np.log(FIRST_NOISE)), np.full(terms, -np.log(terms))
    mixing = np.tile(np.eye(width), (terms, 1, 1))
    steps, mixing_rate = (STEPS, MIXING_RATE) if terms == 1 else (STEPS_OF_A_SUM, MIXING_RATE_OF_A_SUM)
    learnt = [(log_noise, RATE), (log_variances, RATE), (log_scales, RATE), *[(mixing, mixing_rate)] * mixed]
    moments = [np.zeros((2, *each.shape)) for each, _ in learnt]

    for step in range(1, steps + 1):
        rows = _nearby_rows(X, np.exp(log_scales[step % terms]), rng)
        scaled = X[rows] * np.exp(log_scales)[:, None]
        batch = _Batch(scaled @ mixing if mixed else scaled, targets[rows], weights[rows])
        d_noise, d_variances, d_points = _gradients(batch, smooth, np.exp(log_variances), float(np.exp(log_noise)))
        d_scales = (scaled * (d_points @ mixing.mT if mixed else d_points)).sum(axis=1)
        gradients = [d_noise, d_variances, d_scales, *([scaled.mT @ d_points] if mixed else [])]
        for (values, rate), moment, gradient in zip(learnt, moments, gradients, strict=True):
            moment[0], moment[1] = 0.8 * moment[0] + 0.2 * gradient, 0.95 * moment[1] + 0.05 * gradient**2
            direction = moment[0] / (1 - 0.8**step) / (np.sqrt(moment[1] / (1 - 0.95**step)) + 1e-8)
            values -= rate * min(1.0, 2 * (1 - step / (steps + 1))) * direction
        np.maximum(log_noise, np.log(LEAST_NOISE), out=log_noise)
    shares = np.exp(log_variances) / np.exp(log_variances).sum()
    metric = np.hstack(list(np.exp(log_scales)[:, :, None] * mixing))
    return Learnt(Kernel(smooth, shares.tolist()), metric, float(np.exp(log_noise)))


def _nearby_rows(X: Array, scales: Array, rng: np.random.Generator) -> Array:
    """The nearest neighbours of a row, in a sample of random size, so that batches cover long and short distances."""
    if len(X) <= BATCH_ROWS:
        return np.arange(len(X))
    pool = rng.choice(len(X), int(BATCH_ROWS * (len(X) / BATCH_ROWS) ** (rng.random() ** 2)), replace=False)
    return pool[np.argsort(np.square(X[pool] - X[pool[0]]) @ scales**2, kind="stable")[:BATCH_ROWS]]


def _gradients(
    batch: _Batch, smooth: Sequence[bool], variances: Array, usual_noise: float
) -> tuple[Array, Array, Array]:
    """Of the loss, by the log noise, each term's log variance, and each term's points."""
    points, noise = batch.points, usual_noise / batch.weights
    dtype = precision_for(noise)
    terms, slopes = [], []  # a slope is the term's fall over the distance, divided by the distance
    for each, is_smooth, variance in zip(points, smooth, variances, strict=True):
        left, right = distance_factors(each, each)
        distances = np.minimum(root((left @ right.T).astype(dtype, copy=False)), FARTHEST)
        decay = np.exp(math.log(variance) - distances)
        terms.append(decay * (1 + distances) if is_smooth else decay)
        slopes.append(decay if is_smooth else np.divide(decay, np.maximum(distances, 1e-6), out=distances))
    covariance = sum(terms[1:], terms[0].copy())
    np.fill_diagonal(covariance, variances.sum() * (1 + noise))
    d_covariance = _by_covariance(covariance, batch.targets.astype(dtype, copy=False))
    d_noise, d_diagonal = d_covariance.diagonal() @ noise, d_covariance.diagonal() @ (1 + noise)
    np.fill_diagonal(d_covariance, 0)
    d_variances = np.array([np.vdot(d_covariance, term) for term in terms]) + d_diagonal * variances
    d_points = np.empty_like(points)
    for k, slope in enumerate(slopes):
        pair_weights = (slope * d_covariance).astype(float, copy=False)  # the two sums nearly cancel for near rows
        d_points[k] = 2 * (pair_weights @ points[k] - pair_weights.sum(axis=1)[:, None] * points[k])
    return d_noise * variances.sum(), d_variances, d_points


def _by_covariance(covariance: Array, targets: Array) -> Array:
    """The loss's gradient. See Rasmussen and Williams, Gaussian Processes for Machine Learning, section 5.4."""
    factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    half = get_lapack_funcs("potri", (factor,))(factor, lower=True, overwrite_c=True)[0]
    inverse = half + half.T
    np.fill_diagonal(inverse, half.diagonal())
    coefficients, precisions = inverse @ targets, inverse.diagonal()[:, None]
    residuals = coefficients / precisions  # of each row from the others; unweighted, or one heavy row would decide
    pulls = LEAVE_ONE_OUT_WEIGHT * residuals / precisions / (np.mean(residuals**2) + LEAST_ERROR)
    scaled = inverse * np.sqrt(2 * (pulls * residuals).sum(axis=1))
    crossed = (inverse @ pulls + coefficients / 2) @ coefficients.T
    return np.asarray(targets.shape[1] * inverse + scaled @ scaled.T - crossed - crossed.T)
