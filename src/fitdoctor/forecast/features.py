"""What the forecast prior sees of a curve. No feature depends on the loss's unit.

A change here needs a new prior: see docs/forecasts.md.
"""

import numpy as np

from fitdoctor._core.types import FloatArray
from fitdoctor.forecast.curve import MeasuredCurve

# Where the curve is read, in doublings back from the largest size. A shorter curve repeats its first point.
DOUBLINGS_BACK = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 5])
WHOLE_DOUBLINGS = [0, 2, 4, 5]  # positions of 0, 1, 2 and 3 in DOUBLINGS_BACK
TREND_WINDOWS = (0.7, 2.0)  # in doublings: a trend that follows the last points, and one that smooths their noise
SMALL_CHANGE = 0.05  # in log error; features are linear under it and logarithmic above, which limits outliers

# The shipped prior has one input for each of these metrics, in this order, so the list is fixed with it.
# A new metric needs no entry: all of these inputs are then 0, and it is forecast from the curve alone.
METRIC_KINDS = ("mse", "rmse", "mae", "error", "brier", "log_loss")


def curve_features(curve: MeasuredCurve) -> FloatArray:
    back = np.log2(curve.sizes[-1] / curve.sizes)
    log_train = curve.log_relative(curve.train.mean(axis=1))
    train_share = np.exp(np.minimum(log_train - curve.log_dev, 1))
    gap = curve.log_dev - log_train

    def read(values: FloatArray) -> FloatArray:
        return np.interp(DOUBLINGS_BACK, back[::-1], values[::-1])

    dev, train = read(curve.log_dev), read(log_train)
    each_repeat = np.sort(curve.log_relative(curve.dev), axis=1)
    typical = read(each_repeat[:, (each_repeat.shape[1] - 1) // 2])
    changes: list[FloatArray] = [
        dev[1:],
        np.diff(dev[WHOLE_DOUBLINGS])[1:],
        typical[WHOLE_DOUBLINGS],
        each_repeat[-1, [0, -1]],
        read(gap)[WHOLE_DOUBLINGS],
        np.diff(np.exp(np.minimum(train[WHOLE_DOUBLINGS], 3))),
        np.array([curve.log_dev.min(), curve.log_dev.max()]),
        *(_trend(back, curve.log_dev, window) for window in TREND_WINDOWS),
        _trend(back, np.exp(np.minimum(log_train, 3)), TREND_WINDOWS[-1]),
        _least_squares_misfit(dev, train),
    ]
    return np.concatenate(
        [
            np.arcsinh(np.concatenate(changes) / SMALL_CHANGE),
            read(train_share)[[*WHOLE_DOUBLINGS, -1]],
            np.log(0.003 + read(curve.scatter)[[0, 2, 4]]),
            _context(curve, back),
        ]
    )


def _trend(back: FloatArray, values: FloatArray, window: float) -> FloatArray:
    """A line weighted toward the largest sizes: its slope, its distance from the last point, and its misfit."""
    weights = np.exp(-back / window)
    weights /= weights.sum()
    x, y = back - weights @ back, values - weights @ values
    slope = weights @ (x * y) / (weights @ x**2 + 1e-6)
    misfit = y - slope * x
    return np.array([slope, misfit[-1], np.sqrt(weights @ misfit**2)])


def _least_squares_misfit(log_dev: FloatArray, log_train: FloatArray) -> FloatArray:
    """How far the curve is from least squares, one doubling back.

    With p terms, train = σ²(1 − p/n) and dev ≈ σ² / (1 − p/n). So their product is constant, and
    the p/n implied by their ratio doubles when the rows halve.
    """
    now, before = WHOLE_DOUBLINGS[:2]
    terms_per_row = 1 - np.exp(np.minimum(log_train - log_dev, 1) / 2)
    log_noise = (log_dev + log_train) / 2
    return np.array([log_noise[before] - log_noise[now], terms_per_row[before] - 2 * terms_per_row[now]])


def _context(curve: MeasuredCurve, back: FloatArray) -> list[float]:
    share_of_baseline = min(curve.level / curve.baseline, 1e3) if curve.baseline else None
    return [
        np.log(curve.sizes[-1]),
        min(back[0], DOUBLINGS_BACK[-1]),
        min(back[0], 2),
        min(back[-2], 2) if len(back) > 1 else 2,
        1 / curve.dev.shape[1],
        curve.offset / curve.level,
        np.log(0.003 + curve.noise[-1]),
        curve.dev_standard_error is not None,
        share_of_baseline is not None,
        np.log(1e-3 + share_of_baseline) if share_of_baseline else -1,
        min(share_of_baseline or 0.5, 1.5),
        *(curve.metric == name for name in METRIC_KINDS),
    ]
