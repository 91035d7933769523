"""How a run of training went, from its log."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import counted, figure
from fitdoctor._core.results import Code, Finding, Remedy, Verdict
from fitdoctor._core.training import REBOUND
from fitdoctor.logs import untested
from fitdoctor.logs.ladder import DEV_UNDER_TRAIN, MATTERS, Ladder, read_ladder
from fitdoctor.logs.ladder_checks import check_reference, checked_error, scale_doubts
from fitdoctor.logs.result import Course, EpochAdvice, EpochError
from fitdoctor.logs.series import EpochLog, Series, numbered
from fitdoctor.logs.trend import Trend

FEWEST_EPOCHS = 5  # fewer cannot tell a turn from noise
UNDONE = 0.5  # of its whole fall: a train error that climbs back this far has diverged, and not just wobbled
WIDE_GAP = 0.5  # of dev error: worth a word even where no reference can judge it

LOWER_RATE = untested.untested("learning_rate", "Lower the learning rate", "Try a tenth of it.", "bias")
OTHER_RATE = untested.untested("learning_rate", "Change the learning rate", "Try ten times it, and a tenth.", "bias")
STEADYING = (LOWER_RATE, untested.NORMALIZE, untested.INITIALIZATION, untested.OPTIMIZER)
CODES = {Course.DIVERGED: Code.DIVERGED, Course.STILL_FALLING: Code.NOT_CONVERGED}


@dataclass(frozen=True)
class Outcome:
    course: Course
    reason: str
    remedies: tuple[Remedy, ...] = ()
    turning_point: float | None = None


def judge_epochs(log: EpochLog) -> EpochAdvice:
    train, judged = Trend(log.train.finite), Trend((log.dev if len(log.dev) else log.train).finite)
    outcome = _not_finite(log) or _blown_up(log, train) or _by_trend(log, train, judged)
    epochs = np.union1d(log.train.epochs, log.dev.epochs)
    overfits, sound = outcome.course == Course.OVERFITTING, outcome.course != Course.DIVERGED
    best = None
    if len(judged.series):
        best = judged.series.epochs[judged.best if overfits else judged.series.errors.argmin()]
    found = EpochAdvice(
        verdict=Verdict.HIGH_VARIANCE if overfits else None,
        reason=outcome.reason,
        remedies=outcome.remedies,
        not_worth_it=_not_worth_it(outcome.course),
        findings=(Finding(CODES[outcome.course], outcome.reason),) if outcome.course in CODES else (),
        notes=tuple(_remarks(log, train, judged, outcome.course)) if sound else (),
        course=outcome.course,
        turning_point=None if outcome.turning_point is None else numbered(outcome.turning_point),
        unit=log.unit,
        metric=log.metric,
        reference=log.reference,
        first=_errors_at(log, epochs[0]),
        best=None if best is None else _errors_at(log, best),
        last=_errors_at(log, epochs[-1]),
    )
    if log.reference is not None and sound:
        found = _with_reference(found, log, train, judged)
    return replace(found, notes=(*found.notes, *log.notes))


def _not_finite(log: EpochLog) -> Outcome | None:
    """NaN or infinity that lasts to the end."""
    in_train, in_dev = _lost_from(log.train), _lost_from(log.dev)
    if in_train is not None:
        epoch = min(in_train, np.inf if in_dev is None else in_dev)
        reason = f"The log holds NaN or infinity from {_when(log, epoch)} to its end."
        if epoch == log.train.epochs[0]:
            reason += " As that is its start, look first for NaN in the inputs or the labels."
        return Outcome(Course.DIVERGED, reason, STEADYING, epoch)
    if in_dev is None:
        return None
    reason = f"Dev {log.metric} is NaN or infinite from {_when(log, in_dev)} to the end, though train is finite."
    if len(log.dev) > 1 and not len(log.dev.finite):
        raise InputError(f"{reason} Look for NaN in the dev rows, or for an empty dev set.")
    return Outcome(Course.DIVERGED, reason, STEADYING, in_dev)


def _lost_from(series: Series) -> float | None:
    finite = np.flatnonzero(np.isfinite(series.errors))
    first = finite[-1] + 1 if len(finite) else 0
    return float(series.epochs[first]) if first < len(series) else None


def _blown_up(log: EpochLog, train: Trend) -> Outcome | None:
    errors = train.series.errors
    if not len(errors):
        return None
    low, last = float(errors.min()), float(errors[-1])
    exploded = low >= 0 and last > REBOUND * low and last > 2 * train.start > 0
    undone = len(errors) >= FEWEST_EPOCHS and train.rises and train.end - train.low > UNDONE * (train.start - train.low)
    if not (exploded or undone):
        return None
    # It diverged where it left its noise for good.
    calm = np.flatnonzero(errors <= low + max(train.margin(MATTERS), min(6 * train.noise, abs(low))))
    epoch = train.series.epochs[min(calm[-1] + 1, len(errors) - 1)]
    reason = f"Train {log.metric} rose from {figure(low)} to {figure(last)}, and did not come back."
    return Outcome(Course.DIVERGED, reason, STEADYING, epoch)


def _by_trend(log: EpochLog, train: Trend, judged: Trend) -> Outcome:
    errors, side = judged.series.errors, "Dev" if len(log.dev) else "Train"
    if len(errors) < FEWEST_EPOCHS:
        raise InputError(
            f"The curve has too few points: {side.lower()} {log.metric} for {counted(len(errors), log.unit)}. "
            f"Log at least {FEWEST_EPOCHS}, better 10 or more."
        )
    name, best = f"{side} {log.metric}", judged.series.epochs[judged.best]
    if judged.rises or (judged.climbs and train.descends_from(best)):
        low = f"{figure(errors[judged.best])} at {_when(log, best)}"
        turn = f"{name} bottoms out at {low}, then rises, and ends at {figure(errors[-1])}."
        keep = f"Keep the weights of {_when(log, best)}."
        stop = replace(untested.EARLY_STOPPING, detail=keep)
        if len(train.series) >= FEWEST_EPOCHS and train.rises:
            reason = f"{turn} Train {log.metric} rises too, so this is not overfitting." if len(log.dev) else turn
            return Outcome(Course.UNSTABLE, reason, (LOWER_RATE, untested.OPTIMIZER, replace(stop, cures="bias")), best)
        others = (remedy for remedy in untested.TABLE["variance"] if remedy.kind != stop.kind)
        return Outcome(Course.OVERFITTING, f"{turn} Train {log.metric} does not rise with it.", (stop, *others), best)
    if judged.falls:
        since = len(errors) - max(3, len(errors) // 4)
        reason = f"{name} went from {figure(errors[since])} at {_when(log, judged.series.epochs[since])} "
        reason += f"to {figure(errors[-1])} at {_when(log, judged.series.epochs[-1])}, and has not levelled off."
        longer = replace(untested.TRAIN_LONGER, detail="Judge bias and variance once the curve is level.")
        return Outcome(Course.STILL_FALLING, reason, (longer, untested.OPTIMIZER))
    if judged.end and not judged.moved and not (len(train.series) and train.moved):
        reason = (
            f"{name} stays near {figure(judged.end)}. Either nothing is learned, or it all was before the log began."
        )
        return Outcome(Course.FLAT, reason, (OTHER_RATE, *STEADYING[1:]))
    return Outcome(Course.HEALTHY, f"{name} ends near {figure(judged.end)}, with no clear rise or fall.")


def _not_worth_it(course: Course) -> tuple[Remedy, ...]:
    if course == Course.STILL_FALLING:
        return (untested.EARLY_STOPPING,)
    if course in (Course.HEALTHY, Course.OVERFITTING):
        return (untested.TRAIN_LONGER,)
    return (untested.TRAIN_LONGER, untested.MORE_DATA)


def _with_reference(found: EpochAdvice, log: EpochLog, train: Trend, dev: Trend) -> EpochAdvice:
    """The ladder is read where training ended, or where it should have stopped."""
    if not len(log.dev) or not len(train.series) or min(train.low, dev.low) < 0:
        return replace(found, notes=(*found.notes, "The reference was not used: it needs a dev error from 0 upward."))
    stopped = found.best if found.course == Course.OVERFITTING else None
    ladder = Ladder(
        reference=checked_error("reference", log.reference),
        train=float(np.interp(stopped.epoch, train.series.epochs, train.series.errors)) if stopped else train.end,
        dev=float(dev.series.errors[dev.best]) if stopped else dev.end,
        metric=log.metric,
    )
    check_reference(ladder)
    read, notes = read_ladder(ladder), (*scale_doubts(ladder), *found.notes)
    if stopped:
        return replace(found, notes=(f"Stopped at {_when(log, stopped.epoch)}: {read.reason}", *notes))
    if found.course != Course.HEALTHY:
        return replace(
            found, notes=(f"The reference, {figure(ladder.reference)}, counts once training is sound.", *notes)
        )
    return replace(
        found,
        verdict=read.verdict,
        reason=f"{found.reason} {read.reason}",
        remedies=tuple(remedy for remedy in read.remedies if remedy.kind not in ("train_longer", "early_stopping")),
        not_worth_it=(*found.not_worth_it, *read.not_worth_it),
        notes=(*(note for note in read.notes if DEV_UNDER_TRAIN not in note), *notes),
    )


def _remarks(log: EpochLog, train: Trend, judged: Trend, course: Course) -> Iterator[str]:
    metric = log.metric
    lapses = np.union1d(*(series.epochs[~np.isfinite(series.errors)] for series in (log.train, log.dev)))
    if len(lapses):
        yield (
            f"The log holds NaN or infinity in {counted(len(lapses), log.unit)}, first at {_when(log, lapses[0])}. "
            "Training recovered, so those were left out."
        )
    if not len(log.dev):
        yield "The log has no dev figures, so overfitting cannot be seen."
    elif len(train.series):
        if train.end - judged.end > max(MATTERS / 2 * abs(train.end), 2 * judged.window_noise):
            yield f"Dev {metric} ends under train {metric}. {DEV_UNDER_TRAIN}"
        elif course == Course.HEALTHY and log.reference is None and 0 <= train.end < (1 - WIDE_GAP) * judged.end:
            yield f"Train {metric} ends far under dev, at {figure(train.end)}. That gap may be variance."
    if course == Course.HEALTHY and judged.ends_higher:
        yield f"The curve ends above its low of {figure(judged.low)}, but noise of its size could do that."
    elif course == Course.HEALTHY and judged.ends_lower:
        yield "The last quarter slopes down, but noise of this size could do that. A longer run would show."
    if course == Course.HEALTHY and log.reference is None and len(log.dev):
        yield f"Give --reference, the best possible, to learn whether {figure(judged.end)} is good."


def _errors_at(log: EpochLog, epoch: float) -> EpochError:
    train, dev = (series.errors[series.epochs == epoch] for series in (log.train.finite, log.dev.finite))
    return EpochError(numbered(epoch), float(train[0]) if len(train) else None, float(dev[0]) if len(dev) else None)


def _when(log: EpochLog, epoch: float) -> str:
    return f"{log.unit} {numbered(epoch)}"
