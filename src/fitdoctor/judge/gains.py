"""What a change gains, from paired resamples of the dev losses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitdoctor.core.bootstrap import Floats
from fitdoctor.core.estimate import Estimate, Z
from fitdoctor.core.measurements import Result, Topic, Trial
from fitdoctor.core.results import Status

MARGIN = 0.03  # of dev error: a smaller gain is not worth a change
LIKELY = 1.2816 / Z  # the part of an interval's reach that holds nine resamples in ten on one side
LEAST_BUNDLES = 5  # a bootstrap over fewer rows or groups has next to no spread
RIVALRY = 0.2  # a trial further behind the best had no real chance to be picked


@dataclass(frozen=True)
class Comparison:
    """The best trial of one topic, beside the user's model."""

    trial: Trial
    gain: Estimate  # on the scale of the whole split's dev error
    share: Estimate  # the same, as a share of it
    unconfirmed: bool = False  # it helped on a subsample, and was not tried on all rows

    @property
    def status(self) -> Status:
        if self.unconfirmed:
            return "untested"
        if len(self.trial.own.dev.sums) < LEAST_BUNDLES:
            return "no_effect"
        value, low, high = self.share.value, self.share.low, self.share.high
        if value >= MARGIN and value > LIKELY * (value - low):
            return "helps"
        return "hurts" if value <= -MARGIN and -value > LIKELY * (high - value) else "no_effect"


def relative_gain(changed: Result, own: Result) -> Estimate:
    return own.dev.interval(
        float(_shares(changed.dev.value, own.dev.value)), _shares(changed.dev.resampled, own.dev.resampled)
    )


def compare(trials: Sequence[Trial], own: Result) -> list[Comparison]:
    """Largest gain first."""
    by_topic: dict[Topic, list[Trial]] = defaultdict(list)
    for trial in trials:
        by_topic[trial.topic].append(trial)
    comparisons = []
    for tried in by_topic.values():
        best = min(tried, key=lambda trial: (-trial.result.rows, -len(trial.result.fits), trial.ratio))
        kin = [t for t in trials if t.own is best.own and t.topic.keeps_family == best.topic.keeps_family]
        rivals = [t.result for t in kin if t.ratio >= best.ratio]
        comparison = _compared(best, rivals, own)
        if comparison.status == "helps" and best.result.rows < own.rows:
            # A gain on a subsample may vanish on all rows, so claim only what it gains on the fully trained model.
            trained = Result(own.fits[: len(best.result.fits)], own.rows)
            proven = _compared(replace(best, own=trained), rivals, own)
            comparison = proven if proven.status == "helps" else replace(comparison, unconfirmed=True)
        comparisons.append(comparison)

    def merit(comparison: Comparison) -> float:
        """A gain that was seen on some folds only must not outrank a confirmed one by luck."""
        partial = comparison.status == "helps" and len(comparison.trial.result.fits) < len(own.fits)
        return comparison.share.low if partial else comparison.share.value

    return sorted(comparisons, key=merit, reverse=True)


def corrected_share(best: Result, rivals: Sequence[Result], against: Result) -> Estimate:
    """The relative gain of `best`, less what picking it from among its rivals flattered it by."""
    raw, luck = relative_gain(best, against), _optimism(best, rivals, against)
    return Estimate(raw.value - luck, raw.low - luck, raw.high - luck)


def _compared(trial: Trial, rivals: Sequence[Result], whole: Result) -> Comparison:
    own, changed = trial.own.dev, trial.result.dev
    kept = 1 - _optimism(trial.result, rivals, trial.own)
    scale = whole.dev.value / own.value if own.value > 0 else 1.0
    gain = own.interval(scale * (kept * own.value - changed.value), scale * (kept * own.resampled - changed.resampled))
    return Comparison(trial, gain, corrected_share(trial.result, rivals, trial.own))


def _optimism(best: Result, rivals: Sequence[Result], against: Result) -> float:
    """Each resample picks its own winner, which is then scored on the rows that the resample left out."""
    close = [best.dev, *(rival.dev for rival in rivals if rival.dev.value <= (1 + RIVALRY) * best.dev.value)]
    winners = np.argmin([losses.resampled for losses in close], axis=0)
    left_out = np.array([losses.left_out for losses in close])
    regret = np.nanmean(left_out[winners, np.arange(len(winners))] - left_out[0]) if len(best.dev.sums) > 1 else 0.0
    return max(float(regret), 0.0) / against.dev.value if against.dev.value > 0 else 0.0


def _shares(changed: Floats | float, own: Floats | float) -> Floats:
    """A model that errs where a flawless one does not has lost 100%."""
    with np.errstate(all="ignore"):
        return np.where(np.asarray(own) > 0, 1 - np.divide(changed, own), -np.sign(np.maximum(changed, 0)))
