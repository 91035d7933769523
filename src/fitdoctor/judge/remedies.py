"""From comparisons to the list of remedies, best first."""

import math
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import astuple, replace

from fitdoctor.core.error_analysis import ErrorRecord
from fitdoctor.core.estimate import Estimate
from fitdoctor.core.figures import counted, figure, metric_label, percent, with_interval
from fitdoctor.core.forecast import Forecast
from fitdoctor.core.measurements import Result, Topic
from fitdoctor.core.results import DiagnosisRecord, Remedy, Status, Verdict
from fitdoctor.judge.gains import Comparison

ORDER: tuple[Status, ...] = ("helps", "forecast", "untested", "no_effect", "hurts")


def list_remedies(
    comparisons: Sequence[Comparison], untried: Mapping[Topic, str], proposed: Sequence[Remedy], own: Result
) -> tuple[Remedy, ...]:
    remedies = [*(_tried(comparison, own) for comparison in comparisons), *proposed]
    remedies += _untried(untried, {comparison.trial.topic for comparison in comparisons})
    return tuple(sorted(remedies, key=lambda remedy: ORDER.index(remedy.status)))


def new_features(needed: bool, errors: ErrorRecord | None) -> Remedy:
    detail = "Error is unlikely to fall far below the reference without information that the table lacks."
    if needed:
        detail = "Nothing tried comes near your reference, so the table lacks information that it would take."
    if errors and errors.slices:
        first = errors.slices[0]
        detail = f"{detail} " * needed + (
            f"Look first at the rows where {first.rule}: {percent(first.rows, errors.rows)} of the rows, with "
            f"{percent(first.ceiling, errors.error.value)} of the error."
        )
    return Remedy(kind="new_features", status="untested", title="Find new features", detail=detail, cures="bias")


def more_data(outlook: Forecast, dev: Estimate, rows: int, metric: str, verdict: Verdict) -> Remedy:
    twice, four_times = (with_interval(outlook.at(times * rows)) for times in (2, 4))
    detail = f"Twice the rows: dev {metric_label(metric)} {twice}. Four times: {four_times}."
    return replace(_collecting(outlook, dev, rows, 2 * rows, verdict), detail=detail)


def added_rows(found: DiagnosisRecord, count: int) -> Remedy:
    rows, dev = found.run.train_rows, found.dev.value
    remedy = _collecting(found.outlook, found.dev, rows, rows + count, found.verdict)
    assert remedy.gain is not None
    gain, low, high = (percent(each, dev) for each in astuple(remedy.gain))
    detail = (
        f"From {rows:,} to {rows + count:,} training rows, dev {metric_label(found.metric)} goes from {figure(dev)} to "
        f"{with_interval(found.outlook.at(rows + count))}: a gain of {gain} ({low} to {high})."
    )
    return replace(remedy, detail=detail)


def _collecting(outlook: Forecast, dev: Estimate, rows: int, more: int, verdict: Verdict) -> Remedy:
    now, then = outlook.at(rows), outlook.at(more)
    gain = dev.value - then.value

    def reach(later: float, present: float) -> float:
        """Today's error and the forecast share the noise of the dev rows, which cancels in the gain."""
        return math.sqrt(max(later**2 - (present * then.value / now.value if now.value else 0.0) ** 2, 0.0))

    low = gain - reach(then.high - then.value, now.high - now.value)
    high = gain + reach(then.value - then.low, now.value - now.low)
    caveats = ["The learning curve does not fall steadily, so trust this less."] * (not outlook.steady)
    caveats += ["That is for rows like the training set's."] * (verdict == Verdict.DATA_MISMATCH)
    return Remedy(
        kind="more_data",
        status="forecast",
        title="Collect more rows",
        cures="variance",
        gain=Estimate(gain, low, high),
        caveat=" ".join(filter(None, [*caveats, outlook.caveat_at(more)])),
    )


def caveat_for(measured: Result, whole: Result) -> str:
    limits = [f"{len(measured.fits)} of {len(whole.fits)} folds"] * (len(measured.fits) < len(whole.fits))
    limits += [f"{measured.rows:,} of {counted(whole.rows, 'training row')}"] * (measured.rows < whole.rows)
    return f"Tried on {' and '.join(limits)}." if limits else ""


def _tried(comparison: Comparison, own: Result) -> Remedy:
    trial = comparison.trial
    caveat = caveat_for(trial.result, own)
    return Remedy(
        kind=trial.topic.kind,
        status=comparison.status,
        title=trial.topic.title,
        detail=trial.detail,
        cures=trial.topic.cures,
        gain=None if comparison.unconfirmed else comparison.gain,
        keeps_family=trial.topic.keeps_family,
        caveat=f"{caveat} It helped there, which is no proof for all rows." if comparison.unconfirmed else caveat,
        code=trial.code,
        estimator=trial.estimator,
    )


def _untried(reasons: Mapping[Topic, str], tried: set[Topic]) -> Iterator[Remedy]:
    for topic, reason in reasons.items():
        if topic not in tried:
            yield Remedy(
                kind=topic.kind,
                status="untested",
                title=topic.title,
                cures=topic.cures,
                keeps_family=topic.keeps_family,
                caveat=reason,
            )
