"""The dev error with more training rows, from a measured learning curve."""

import math

from numpy.typing import ArrayLike

from fitdoctor._core.estimate import Estimate, Z
from fitdoctor.forecast.curve import MeasuredCurve, check_curve, usable_points
from fitdoctor.forecast.features import curve_features
from fitdoctor.forecast.prior import EXPONENTS, shipped_prior
from fitdoctor.forecast.result import Forecast

CALIBRATED_REACH = 16  # times the largest size; few real curves run far enough to check an interval past it


def extrapolate(sizes: ArrayLike, train: ArrayLike, dev: ArrayLike, *, at: float) -> Estimate:
    """Forecast the dev error at another number of training rows, from a learning curve that you measured.

    Parameters
    ----------
    sizes : array-like
        The numbers of training rows. At least three must differ.
    train, dev : array-like
        Losses, where lower is better: one for each size, or sizes × repeats.
    at : float
        The number of training rows to forecast for.

    Returns
    -------
    Estimate
        The dev error, with its 90% interval.

    Examples
    --------
    >>> sizes, train, dev = [100, 200, 400, 800], [0.01, 0.02, 0.03, 0.04], [0.30, 0.22, 0.17, 0.14]
    >>> print(f"{fitdoctor.extrapolate(sizes, train, dev, at=3200).value:.2f}")
    0.10
    """
    check_curve(sizes, train, dev)
    return forecast_from(sizes, train, dev).at(at)


def forecast_from(
    sizes: ArrayLike,
    train: ArrayLike,
    dev: ArrayLike,
    *,
    dev_standard_error: float | None = None,
    baseline: float | None = None,
    metric: str | None = None,
) -> Forecast:
    """Continue a learning curve. A short curve gets a wide interval.

    `dev_standard_error` is that of the mean dev error at the largest size, and `baseline` is the
    constant prediction's dev error.
    """
    curve = MeasuredCurve(*usable_points(sizes, train, dev), _known(dev_standard_error), _known(baseline), metric)
    weights, spreads, widening = (part[0] for part in shipped_prior().continuation(curve_features(curve)[None]))
    return Forecast(
        sizes=tuple(int(size) for size in curve.sizes),
        errors=tuple(curve.errors.tolist()),
        margins=tuple((Z * curve.noise).tolist()),
        exponents=tuple(EXPONENTS.tolist()),
        weights=tuple(weights.tolist()),
        spread_below=float(spreads[0]),
        spread_above=float(spreads[1]),
        widening=float(widening[0]),
        offset=curve.offset,
        steady=curve.is_steady(),
        calibrated_rows=CALIBRATED_REACH * int(curve.sizes[-1]),
    )


def _known(figure: float | None) -> float | None:
    return float(figure) if figure is not None and 0 <= figure < math.inf else None
