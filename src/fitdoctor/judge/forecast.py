"""What more training rows would buy, from a measured learning curve."""

import math

from numpy.typing import ArrayLike

from ..core.estimate import Estimate, Z
from ..core.forecast import Forecast
from .forecast_curve import MeasuredCurve, check_curve, usable_points


def extrapolate(sizes: ArrayLike, train: ArrayLike, dev: ArrayLike, *, at: float) -> Estimate:
    """The dev error with `at` training rows, and its 90% interval.

    `train` and `dev` hold losses (lower is better): one per size, or sizes × repeats.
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
    gap = min(max(1 - float(curve.train[-1].mean()) / curve.level, 0.0), 0.6)
    return Forecast(
        sizes=tuple(int(size) for size in curve.sizes),
        errors=tuple(curve.errors.tolist()),
        margins=tuple((Z * curve.noise).tolist()),
        exponents=(0.7,),
        weights=(0.7 * gap,),
        spread_below=0.2,
        spread_above=0.15,
        widening=0.7,
        offset=curve.offset,
        steady=curve.is_steady(),
        calibrated_rows=16 * int(curve.sizes[-1]),
    )


def _known(figure: float | None) -> float | None:
    return float(figure) if figure is not None and 0 <= figure < math.inf else None
