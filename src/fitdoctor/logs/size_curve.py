"""The verdict and the forecast for a learning curve that was measured elsewhere."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import figure, percent, with_interval
from fitdoctor._core.results import Remedy, Verdict
from fitdoctor.forecast import Forecast, check_curve, forecast_from, more_data
from fitdoctor.logs.ladder import DEV_UNDER_TRAIN, MATTERS, Ladder, read_ladder
from fitdoctor.logs.ladder_checks import check_reference, checked_error, scale_doubts
from fitdoctor.logs.result import Advice, SizeAdvice, SizeError, SizeForecast
from fitdoctor.logs.series import SizeLog
from fitdoctor.logs.untested import MORE_DATA, remedies_against, remedies_for

WIDE_GAP = 0.2  # of dev error: closing a gap gains about half of it, and the gain must clearly matter
NO_REFERENCE = "Give --reference, the best possible, to settle it."


def judge_sizes(log: SizeLog, at: Sequence[int] = ()) -> SizeAdvice:
    train, dev = np.nanmean(log.train, axis=1), np.nanmean(log.dev, axis=1)
    if log.sizes.max() <= 1:
        raise InputError("The sizes are shares of the training set. Give numbers of rows.")
    check_curve(log.sizes, train, dev)
    outlook, rows = forecast_from(log.sizes, log.train, log.dev), round(log.sizes[-1])
    gain = dev[-1] - outlook.at(4 * rows).value
    worth_collecting = bool(gain > MATTERS * dev[-1])
    if log.reference is None:
        found = _by_shape(float(train[-1]), float(dev[-1]), log.metric, worth_collecting)
    else:
        reference = checked_error("reference", log.reference)
        ladder = Ladder(reference=reference, train=float(train[-1]), dev=float(dev[-1]), metric=log.metric)
        check_reference(ladder)
        found = read_ladder(ladder)
        found = replace(found, notes=(*scale_doubts(ladder), *found.notes))
    verdict = found.verdict or Verdict.INCONCLUSIVE
    more_rows = _more_rows(outlook, rows, log.metric, verdict)
    # The forecast, and not the table of remedies, says whether rows are worth collecting.
    remedies, useless = ([r for r in each if r.kind != MORE_DATA.kind] for each in (found.remedies, found.not_worth_it))
    (remedies if worth_collecting and found.verdict != Verdict.GOOD_FIT else useless).append(more_rows)
    sizes = sorted({2 * rows, 4 * rows, *at})
    return SizeAdvice(
        verdict=verdict,
        reason=f"At {rows:,} rows, {found.reason[0].lower()}{found.reason[1:]}",
        remedies=tuple(remedies),
        not_worth_it=tuple(useless),
        notes=(*found.notes, *_limits(log, outlook, sizes[-1]), *log.notes),
        metric=log.metric,
        reference=log.reference,
        curve=tuple(SizeError(round(n), float(a), float(b)) for n, a, b in zip(log.sizes, train, dev, strict=True)),
        forecasts=tuple(SizeForecast(size, outlook.at(size)) for size in sizes),
        more_rows=more_rows,
    )


def _more_rows(outlook: Forecast, rows: int, metric: str, verdict: Verdict) -> Remedy:
    """An error of unknown kind is called just that, and not an error rate."""
    twice, four_times = (with_interval(outlook.at(factor * rows)) for factor in (2, 4))
    detail = f"Twice the rows: dev {metric} {twice}. Four times: {four_times}."
    return replace(more_data(outlook, outlook.at(rows), rows, metric, verdict), detail=detail)


def _by_shape(train: float, dev: float, metric: str, falling: bool) -> Advice:
    """Without a reference, a gap that remains is variance, and curves that have met point to bias."""
    errors = f"Train {metric} is {figure(train)} and dev is {figure(dev)}"
    if dev == 0:
        return Advice(
            verdict=Verdict.GOOD_FIT, reason=f"{errors}. Check that no dev rows leak into train.", remedies=()
        )
    if dev - train >= (WIDE_GAP / 2 if falling else WIDE_GAP) * dev:
        trend = "and dev is still falling" if falling else "though more rows would hardly narrow it"
        return Advice(
            verdict=Verdict.HIGH_VARIANCE,
            reason=f"{errors}: the gap is {percent(dev - train, dev)} of dev {metric}, {trend}.",
            remedies=remedies_for(["variance"]),
            not_worth_it=remedies_against(["bias"] if train < dev - train else []),
            notes=(
                f"A gap alone proves little: a good forest has one too, and bias may hide under it. {NO_REFERENCE}",
            ),
        )
    under = (f"Dev {metric} is under train {metric}. {DEV_UNDER_TRAIN}",) * (dev < (1 - MATTERS) * train)
    if falling:
        reason = f"{errors}: close together, yet still falling. {NO_REFERENCE}"
        return Advice(verdict=Verdict.INCONCLUSIVE, reason=reason, remedies=(), notes=under)
    return Advice(
        verdict=Verdict.HIGH_BIAS,
        reason=f"{errors}: the curves have levelled off close together.",
        remedies=remedies_for(["bias"]),
        not_worth_it=remedies_against(["variance"]),
        notes=(f"This assumes that {figure(dev)} can be beaten. If it cannot, the fit is good. {NO_REFERENCE}", *under),
    )


def _limits(log: SizeLog, outlook: Forecast, farthest: int) -> list[str]:
    notes = []
    if log.dev.shape[1] == 1:
        notes.append("Each size was measured once, so the intervals assume a usual noise. Repeats would measure it.")
    if caveat := outlook.caveat_at(farthest):
        notes.append(caveat)
    if log.reference is not None and outlook.at(farthest).value < log.reference < outlook.errors[-1]:
        notes.append("The forecast passes your reference, which it does not know of. Expect it to stop there.")
    return notes
