"""More training rows as a remedy."""

import math

from msgspec.structs import replace

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.formatting import figure, share_with_interval, with_interval
from fitdoctor._core.margins import MIN_GAIN
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.remedies import MORE_DATA
from fitdoctor._core.results import Remedy, Verdict
from fitdoctor.forecast.result import Forecast

LARGE_GAIN = 0.2  # of dev error: few would pass it up
TOO_WIDE = "That is too wide to decide on, so add a few rows first."


def more_data(forecast: Forecast, dev: Estimate, rows: int, verdict: Verdict, *, label: str) -> Remedy:
    """`rows` are all the training rows that the user has. `label` names the error in sentences, as in "dev MSE"."""
    twice, four_times = (with_interval(forecast.at(times * rows)) for times in (2, 4))
    detail = f"Twice the rows: dev {label} {twice}. Four times: {four_times}."
    if rows > forecast.sizes[-1]:
        dev = forecast.at(rows)
        sample = f"This run trained on {forecast.sizes[-1]:,}, and all {rows:,} training rows should give"
        detail = f"{sample} {with_interval(dev)}. {detail}"
    return replace(_forecast_remedy(forecast, dev, rows, 2 * rows, verdict), detail=detail)


def added_rows(forecast: Forecast, dev: Estimate, rows: int, count: int, metric: str, verdict: Verdict) -> Remedy:
    remedy = _forecast_remedy(forecast, dev, rows, rows + count, verdict)
    assert remedy.gain is not None
    detail = (
        f"From {rows:,} to {rows + count:,} training rows, dev {metric_label(metric)} goes from {figure(dev.value)} to "
        f"{with_interval(forecast.at(rows + count))}: a gain of {share_with_interval(remedy.gain, dev.value)}."
    )
    return replace(remedy, detail=detail)


def gain_between(forecast: Forecast, rows: int, more: int) -> Estimate:
    """The fall in dev error. Both errors share the noise of the dev rows, which cancels."""
    now, then = forecast.at(rows), forecast.at(more)
    gain, ratio = now.value - then.value, then.value / now.value if now.value else 0.0
    below = math.sqrt(max((then.high - then.value) ** 2 - ((now.high - now.value) * ratio) ** 2, 0.0))
    above = math.sqrt(max((then.value - then.low) ** 2 - ((now.value - now.low) * ratio) ** 2, 0.0))
    return Estimate(gain, gain - below, gain + above)


def is_too_wide(gain: Estimate, dev: float) -> bool:
    """Whether the gain may be too slight to be worth any rows, and may also be large."""
    return gain.low < MIN_GAIN * dev and gain.high > LARGE_GAIN * dev


def _forecast_remedy(forecast: Forecast, dev: Estimate, rows: int, more: int, verdict: Verdict) -> Remedy:
    found, shift = gain_between(forecast, rows, more), dev.value - forecast.at(rows).value
    gain = Estimate(found.value + shift, found.low + shift, found.high + shift)
    caveats = [TOO_WIDE] * is_too_wide(gain, dev.value)
    caveats += ["The learning curve does not fall steadily, so trust this less."] * (not forecast.steady)
    caveats += ["That is for rows like the training set's."] * (verdict == Verdict.DATA_MISMATCH)
    caveat = " ".join(filter(None, [*caveats, forecast.caveat_at(more)]))
    return replace(MORE_DATA.untested(), status="forecast", gain=gain, caveat=caveat)
