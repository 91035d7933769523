"""The verdict and the forecast for a learning curve that was measured elsewhere."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import figure, percent
from fitdoctor._core.margins import MATTERS
from fitdoctor._core.results import Verdict
from fitdoctor.forecast import Forecast, check_curve, forecast_from, more_data
from fitdoctor.logs.ladder import DEV_UNDER_TRAIN, Ladder, checked_error, read_ladder, scale_doubts
from fitdoctor.logs.result import Advice, SizeAdvice, SizeError, SizeForecast
from fitdoctor.logs.series import SizeLog
from fitdoctor.logs.untested import remedies_against, remedies_for

VARIANCE_GAP = 0.2  # of dev error: closing a gap gains about half of it, and the gain must clearly matter
GAP_ALONE = "A gap alone proves little: a good forest has one too, and bias may hide under it."
NO_REFERENCE = "Give --reference, the best possible, to settle it."


def judge_sizes(log: SizeLog, at: Sequence[int] = ()) -> SizeAdvice:
    train, dev = np.nanmean(log.train, axis=1), np.nanmean(log.dev, axis=1)
    if log.sizes.max() <= 1:
        raise InputError("The sizes are shares of the training set. Give numbers of rows.")
    check_curve(log.sizes, train, dev)
    forecast, rows = forecast_from(log.sizes, log.train, log.dev), round(log.sizes[-1])
    gain = dev[-1] - forecast.at(4 * rows).value
    worth_collecting = bool(gain > MATTERS * dev[-1])
    if log.reference is None:
        advice = _without_reference(float(train[-1]), float(dev[-1]), log.metric, worth_collecting)
    else:
        reference = checked_error("reference", log.reference)
        ladder = Ladder(reference=reference, train=float(train[-1]), dev=float(dev[-1]), metric=log.metric)
        advice = read_ladder(ladder)
        advice = replace(advice, notes=(*scale_doubts(ladder), *advice.notes))
    verdict = advice.verdict or Verdict.INCONCLUSIVE
    more_rows = more_data(forecast, forecast.at(rows), rows, verdict, label=log.metric)
    # The forecast, and not the table of remedies, says whether rows are worth collecting.
    remedies = [remedy for remedy in advice.remedies if remedy.kind != more_rows.kind]
    useless = [remedy for remedy in advice.not_worth_it if remedy.kind != more_rows.kind]
    (remedies if worth_collecting and advice.verdict != Verdict.GOOD_FIT else useless).append(more_rows)
    sizes = sorted({2 * rows, 4 * rows, *at})
    return SizeAdvice(
        verdict=verdict,
        reason=f"At {rows:,} rows, {advice.reason[0].lower()}{advice.reason[1:]}",
        remedies=tuple(remedies),
        not_worth_it=tuple(useless),
        notes=(*advice.notes, *_forecast_notes(log, forecast, sizes[-1]), *log.notes),
        metric=log.metric,
        reference=log.reference,
        curve=tuple(SizeError(round(n), float(a), float(b)) for n, a, b in zip(log.sizes, train, dev, strict=True)),
        forecasts=tuple(SizeForecast(size, forecast.at(size)) for size in sizes),
        more_rows=more_rows,
    )


def _without_reference(train: float, dev: float, metric: str, falling: bool) -> Advice:
    """Without a reference, a gap that remains is variance, and curves that have met point to bias."""
    errors = f"Train {metric} is {figure(train)} and dev is {figure(dev)}"
    if dev == 0:
        return Advice(verdict=Verdict.GOOD_FIT, reason=f"{errors}. Check that no dev rows leak into train.")
    if dev - train >= (VARIANCE_GAP / 2 if falling else VARIANCE_GAP) * dev:
        trend = "and dev is still falling" if falling else "though more rows would hardly narrow it"
        return Advice(
            verdict=Verdict.HIGH_VARIANCE,
            reason=f"{errors}: the gap is {percent(dev - train, dev)} of dev {metric}, {trend}.",
            remedies=remedies_for(["variance"]),
            not_worth_it=remedies_against(["bias"] if train < dev - train else []),
            notes=(f"{GAP_ALONE} {NO_REFERENCE}",),
        )
    under = (f"Dev {metric} is under train {metric}. {DEV_UNDER_TRAIN}",) * (dev < (1 - MATTERS) * train)
    if falling:
        reason = f"{errors}: close together, yet still falling. {NO_REFERENCE}"
        return Advice(verdict=Verdict.INCONCLUSIVE, reason=reason, notes=under)
    return Advice(
        verdict=Verdict.HIGH_BIAS,
        reason=f"{errors}: the curves have levelled off close together.",
        remedies=remedies_for(["bias"]),
        not_worth_it=remedies_against(["variance"]),
        notes=(f"This assumes that {figure(dev)} can be beaten. If it cannot, the fit is good. {NO_REFERENCE}", *under),
    )


def _forecast_notes(log: SizeLog, forecast: Forecast, farthest: int) -> Iterator[str]:
    if log.dev.shape[1] == 1:
        yield "Each size was measured once, so the intervals assume a usual noise. Repeats would measure it."
    if caveat := forecast.caveat_at(farthest):
        yield caveat
    if log.reference is not None and forecast.at(farthest).value < log.reference < forecast.errors[-1]:
        yield "The forecast passes your reference, which it does not know of. Expect it to stop there."
