"""More training rows as a remedy."""

import math

from msgspec.structs import astuple, replace

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.formatting import figure, percent, with_interval
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.remedies import MORE_DATA
from fitdoctor._core.results import Remedy, Verdict
from fitdoctor.forecast.result import Forecast


def more_data(forecast: Forecast, dev: Estimate, rows: int, verdict: Verdict, *, label: str) -> Remedy:
    """`label` names the error in sentences, as in "dev MSE"."""
    twice, four_times = (with_interval(forecast.at(times * rows)) for times in (2, 4))
    detail = f"Twice the rows: dev {label} {twice}. Four times: {four_times}."
    return replace(_forecast_remedy(forecast, dev, rows, 2 * rows, verdict), detail=detail)


def added_rows(forecast: Forecast, dev: Estimate, rows: int, count: int, metric: str, verdict: Verdict) -> Remedy:
    remedy = _forecast_remedy(forecast, dev, rows, rows + count, verdict)
    assert remedy.gain is not None
    gain, low, high = (percent(each, dev.value) for each in astuple(remedy.gain))
    detail = (
        f"From {rows:,} to {rows + count:,} training rows, dev {metric_label(metric)} goes from {figure(dev.value)} to "
        f"{with_interval(forecast.at(rows + count))}: a gain of {gain} ({low} to {high})."
    )
    return replace(remedy, detail=detail)


def _forecast_remedy(forecast: Forecast, dev: Estimate, rows: int, more: int, verdict: Verdict) -> Remedy:
    now, then = forecast.at(rows), forecast.at(more)
    gain = dev.value - then.value

    def half_width(later: float, present: float) -> float:
        """Today's error and the forecast share the noise of the dev rows, which cancels in the gain."""
        return math.sqrt(max(later**2 - (present * then.value / now.value if now.value else 0.0) ** 2, 0.0))

    low = gain - half_width(then.high - then.value, now.high - now.value)
    high = gain + half_width(then.value - then.low, now.value - now.low)
    caveats = ["The learning curve does not fall steadily, so trust this less."] * (not forecast.steady)
    caveats += ["That is for rows like the training set's."] * (verdict == Verdict.DATA_MISMATCH)
    caveat = " ".join(filter(None, [*caveats, forecast.caveat_at(more)]))
    return replace(MORE_DATA.untested(), status="forecast", gain=Estimate(gain, low, high), caveat=caveat)
