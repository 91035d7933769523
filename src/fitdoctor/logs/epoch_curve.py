"""How a run of training went, from its log."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from fitdoctor._core import remedies as kinds
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import counted, figure
from fitdoctor._core.margins import MATTERS
from fitdoctor._core.results import Code, Finding, Remedy, Verdict
from fitdoctor._core.training import REBOUND
from fitdoctor.logs.ladder import DEV_UNDER_TRAIN, Ladder, checked_error, read_ladder, scale_doubts
from fitdoctor.logs.result import EpochAdvice, EpochError, Stretch, TrainingOutcome
from fitdoctor.logs.series import FEWEST_EPOCHS, FEWEST_VALIDATIONS, EpochErrors, EpochLog, numbered
from fitdoctor.logs.trend import Trend
from fitdoctor.logs.untested import remedies_for

FALL_UNDONE = 0.5  # of its whole fall: a train error that climbs back this far has diverged, and not just wobbled
NOTEWORTHY_GAP = 0.5  # of dev error: worth a note even where no reference can judge it
MOST_STORED = 400  # points of a curve, about one for each pixel of its plot

SOUND_TRAINING = tuple(kind.untested() for kind in (kinds.NORMALIZE, kinds.INITIALIZATION, kinds.OPTIMIZER))
AGAINST_DIVERGENCE = (kinds.LOWER_RATE.untested(), *SOUND_TRAINING)
FINDING_CODES = {TrainingOutcome.DIVERGED: Code.DIVERGED, TrainingOutcome.STILL_FALLING: Code.NOT_CONVERGED}
NOT_WORTH_IT = {
    TrainingOutcome.DIVERGED: (kinds.TRAIN_LONGER, kinds.MORE_DATA),
    TrainingOutcome.UNSTABLE: (kinds.TRAIN_LONGER, kinds.MORE_DATA),
    TrainingOutcome.FLAT: (kinds.TRAIN_LONGER, kinds.MORE_DATA),
    TrainingOutcome.OVERFITTING: (kinds.TRAIN_LONGER,),
    TrainingOutcome.HEALTHY: (kinds.TRAIN_LONGER,),
    TrainingOutcome.STILL_FALLING: (kinds.EARLY_STOPPING,),
}


@dataclass(frozen=True)
class _Judgement:
    outcome: TrainingOutcome
    reason: str
    remedies: tuple[Remedy, ...] = ()
    turning_point: float | None = None


def judge_epochs(log: EpochLog) -> EpochAdvice:
    """The dev error is monitored where it was logged, and otherwise the train error."""
    train, monitored = Trend.of(log.train), Trend.of(log.dev or log.train)
    judgement = _not_finite(log) or _diverged(log, train) or _by_trend(log, train, monitored)
    outcome, epochs = judgement.outcome, np.union1d(log.train.epochs, log.dev.epochs)
    overfits, sound = outcome == TrainingOutcome.OVERFITTING, outcome != TrainingOutcome.DIVERGED
    best = monitored.epochs[monitored.best if overfits else monitored.errors.argmin()] if monitored else None
    advice = EpochAdvice(
        verdict=Verdict.HIGH_VARIANCE if overfits else None,
        reason=judgement.reason,
        remedies=judgement.remedies,
        not_worth_it=tuple(kind.untested() for kind in NOT_WORTH_IT[outcome]),
        findings=(Finding(FINDING_CODES[outcome], judgement.reason),) if outcome in FINDING_CODES else (),
        notes=tuple(_notes(log, train, monitored, outcome)) if sound else (),
        course=outcome,
        turning_point=None if judgement.turning_point is None else numbered(judgement.turning_point),
        unit=log.unit,
        metric=log.metric,
        reference=log.reference,
        first=_errors_at(log, epochs[0]),
        best=None if best is None else _errors_at(log, best),
        last=_errors_at(log, epochs[-1]),
        train_curve=_stretches(train),
        dev_curve=_stretches(Trend.of(log.dev)),
    )
    if log.reference is not None and sound:
        advice = _with_reference(advice, log, train, monitored)
    return replace(advice, notes=(*advice.notes, *log.notes))


def _stretches(series: Trend) -> tuple[Stretch, ...]:
    count = min(len(series), MOST_STORED)
    parts = zip(*(np.array_split(each, count or 1) for each in (series.epochs, series.errors)), strict=True)
    return tuple(Stretch(*map(float, (x.mean(), y.mean(), y.min(), y.max()))) for x, y in parts if count)


def _not_finite(log: EpochLog) -> _Judgement | None:
    """NaN or infinity that lasts to the end."""
    in_train, in_dev = _not_finite_from(log.train), _not_finite_from(log.dev)
    if in_train is not None:
        epoch = min(in_train, np.inf if in_dev is None else in_dev)
        reason = f"The log holds NaN or infinity from {log.when(epoch)} to its end."
        if epoch == log.train.epochs[0]:
            reason += " As that is its start, look first for NaN in the inputs or the labels."
        return _Judgement(TrainingOutcome.DIVERGED, reason, AGAINST_DIVERGENCE, epoch)
    if in_dev is None:
        return None
    reason = f"Dev {log.metric} is NaN or infinite from {log.when(in_dev)} to the end, though train is finite."
    if len(log.dev) > 1 and not np.isfinite(log.dev.errors).any():
        raise InputError(f"{reason} Look for NaN in the dev rows, or for an empty dev set.")
    return _Judgement(TrainingOutcome.DIVERGED, reason, AGAINST_DIVERGENCE, in_dev)


def _not_finite_from(series: EpochErrors) -> float | None:
    finite = np.flatnonzero(np.isfinite(series.errors))
    first = finite[-1] + 1 if len(finite) else 0
    return float(series.epochs[first]) if first < len(series) else None


def _diverged(log: EpochLog, train: Trend) -> _Judgement | None:
    if not train:
        return None
    errors = train.errors
    low, last = float(errors.min()), float(errors[-1])
    exploded = low >= 0 and last > REBOUND * low and last > 2 * train.start > 0
    if log.by_batch and len(errors) >= FEWEST_EPOCHS:  # one batch can be far harder than the first
        exploded = exploded and last > 2 * errors[: len(errors) // 2].max()
    mostly_back = train.end - train.low > FALL_UNDONE * (train.start - train.low)
    if not (exploded or (len(errors) >= FEWEST_EPOCHS and train.rises and mostly_back)):
        return None
    # It diverged after the last epoch at which it was within noise of its low.
    calm = np.flatnonzero(errors <= low + max(train.margin(MATTERS), min(6 * train.noise, abs(low))))
    epoch = train.epochs[min(calm[-1] + 1, len(errors) - 1)]
    reason = f"Train {log.metric} rose from {figure(low)} to {figure(last)}, and did not come back."
    return _Judgement(TrainingOutcome.DIVERGED, reason, AGAINST_DIVERGENCE, epoch)


def _by_trend(log: EpochLog, train: Trend, monitored: Trend) -> _Judgement:
    errors, side = monitored.errors, "Dev" if log.dev else "Train"
    if len(errors) < (FEWEST_VALIDATIONS if log.by_batch and len(train) >= FEWEST_EPOCHS else FEWEST_EPOCHS):
        raise InputError(
            f"The curve has too few points: {side.lower()} {log.metric} for {counted(len(errors), log.unit)}. "
            f"Log at least {FEWEST_EPOCHS}, better 10 or more."
        )
    name, best = f"{side} {log.metric}", monitored.epochs[monitored.best]
    if monitored.rises or monitored.drifts_up or (monitored.climbs and train.descends_from(best)):
        low = f"{figure(errors[monitored.best])} at {log.when(best)}"
        turn = f"{name} bottoms out at {low}, then rises, and ends at {figure(errors[-1])}."
        stop = kinds.EARLY_STOPPING.untested(f"Keep the weights of {log.when(best)}.")
        if len(train) >= FEWEST_EPOCHS and train.rises:
            reason = f"{turn} Train {log.metric} rises too, so this is not overfitting." if log.dev else turn
            remedies = (kinds.LOWER_RATE.untested(), kinds.OPTIMIZER.untested(), replace(stop, cures="bias"))
            return _Judgement(TrainingOutcome.UNSTABLE, reason, remedies, best)
        reason = f"{turn} Train {log.metric} does not rise with it."
        others = (remedy for remedy in remedies_for(["variance"]) if remedy.kind != stop.kind)
        return _Judgement(TrainingOutcome.OVERFITTING, reason, (stop, *others), best)
    if monitored.falls:
        since = len(errors) - max(3, len(errors) // 4)
        reason = f"{name} went from {figure(errors[since])} at {log.when(monitored.epochs[since])} "
        reason += f"to {figure(errors[-1])} at {log.when(monitored.epochs[-1])}, and has not levelled off."
        longer = kinds.TRAIN_LONGER.untested("Judge bias and variance once the curve is level.")
        return _Judgement(TrainingOutcome.STILL_FALLING, reason, (longer, kinds.OPTIMIZER.untested()))
    if monitored.end and not monitored.moved and not (train and train.moved):
        reason = f"{name} stays near {figure(monitored.end)}. "
        reason += "Either nothing is learned, or it all was before the log began."
        return _Judgement(TrainingOutcome.FLAT, reason, (kinds.LEARNING_RATE.untested(), *SOUND_TRAINING))
    return _Judgement(TrainingOutcome.HEALTHY, f"{name} ends near {figure(monitored.end)}, with no clear rise or fall.")


def _with_reference(advice: EpochAdvice, log: EpochLog, train: Trend, dev: Trend) -> EpochAdvice:
    """The ladder is read where training ended, or where it should have stopped."""
    if not (log.dev and train) or min(train.low, dev.low) < 0:
        return replace(advice, notes=(*advice.notes, "The reference was not used: it needs a dev error from 0 upward."))
    stopped = advice.best if advice.course == TrainingOutcome.OVERFITTING else None
    ladder = Ladder(
        reference=checked_error("reference", log.reference),
        train=float(np.interp(stopped.epoch, train.epochs, train.errors)) if stopped else train.end,
        dev=float(dev.errors[dev.best]) if stopped else dev.end,
        metric=log.metric,
    )
    by_ladder, notes = read_ladder(ladder), (*scale_doubts(ladder), *advice.notes)
    if stopped:
        return replace(advice, notes=(f"Stopped at {log.when(stopped.epoch)}: {by_ladder.reason}", *notes))
    if advice.course != TrainingOutcome.HEALTHY:
        unused = f"The reference, {figure(ladder.reference)}, counts once training is sound."
        return replace(advice, notes=(unused, *notes))
    ruled_out = (kinds.TRAIN_LONGER.name, kinds.EARLY_STOPPING.name)  # by a level curve
    return replace(
        advice,
        verdict=by_ladder.verdict,
        reason=f"{advice.reason} {by_ladder.reason}",
        remedies=tuple(remedy for remedy in by_ladder.remedies if remedy.kind not in ruled_out),
        not_worth_it=(*advice.not_worth_it, *by_ladder.not_worth_it),
        notes=(*(note for note in by_ladder.notes if DEV_UNDER_TRAIN not in note), *notes),
    )


def _notes(log: EpochLog, train: Trend, monitored: Trend, outcome: TrainingOutcome) -> Iterator[str]:
    metric, healthy = log.metric, outcome == TrainingOutcome.HEALTHY
    lapses = np.union1d(*(series.epochs[~np.isfinite(series.errors)] for series in (log.train, log.dev)))
    if len(lapses):
        yield (
            f"The log holds NaN or infinity in {counted(len(lapses), log.unit)}, first at {log.when(lapses[0])}. "
            "Training recovered, so those were left out."
        )
    if len(monitored) < FEWEST_EPOCHS:
        yield (
            f"{len(monitored)} validations cannot show their own noise, so this is a first reading. "
            f"To be sure, validate at least {FEWEST_EPOCHS} times, better 10 or more."
        )
    if not log.dev:
        yield "The log has no dev figures, so overfitting cannot be seen."
    elif train:
        if train.end - monitored.end > max(MATTERS / 2 * abs(train.end), 2 * monitored.window_noise):
            yield f"Dev {metric} ends under train {metric}. {DEV_UNDER_TRAIN}"
        elif healthy and log.reference is None and 0 <= train.end < (1 - NOTEWORTHY_GAP) * monitored.end:
            yield f"Train {metric} ends far under dev, at {figure(train.end)}. That gap may be variance."
    if healthy and monitored.ends_higher:
        yield f"The curve ends above its low of {figure(monitored.low)}, but noise of its size could do that."
    elif healthy and monitored.ends_lower and len(monitored) >= FEWEST_EPOCHS:
        yield "The last quarter slopes down, but noise of this size could do that. A longer run would show."
    if healthy and log.reference is None and log.dev:
        yield f"Give --reference, the best possible, to learn whether {figure(monitored.end)} is good."


def _errors_at(log: EpochLog, epoch: float) -> EpochError:
    return EpochError(numbered(epoch), log.train.at(epoch), log.dev.at(epoch))
