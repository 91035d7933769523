"""Changed models beside the user's own: which of each kind is best, and whether it helps."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitdoctor._core.estimate import Estimate, Z
from fitdoctor._core.margins import MIN_GAIN
from fitdoctor._core.remedies import RemedyKind
from fitdoctor._core.results import Status
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.gains import relative_gain, selection_bias
from fitdoctor._learners import Learner

LIKELY = 1.2816 / Z  # the part of an interval's reach that holds nine resamples in ten on one side
PROBABLE = 0.6745 / Z  # and three in four
LEAST_BLOCKS = 5  # a bootstrap over fewer rows or groups has next to no spread


@dataclass(frozen=True)
class Trial:
    """A changed model and the user's model, evaluated on the same rows."""

    kind: RemedyKind
    learner: Learner
    detail: str
    code: str
    changed: Evaluation
    user_model: Evaluation
    caveat: str = ""
    deferred: bool = False  # its gain on a subsample is slight, so it gets all rows only together with new features

    @property
    def ratio(self) -> float:
        """Its dev error over the user's model's."""
        before, after = self.user_model.error, self.changed.error
        if before > 0:
            return after / before
        return 1.0 if after <= before else np.inf


@dataclass(frozen=True)
class BestTrial:
    """The best trial of one kind, with its gain corrected for being picked."""

    trial: Trial
    gain: Estimate  # on the scale of the whole split's dev error
    share: Estimate  # the same, as a share of it
    unconfirmed: bool = False  # it helped on a subsample, and was not tried on all rows
    seed_luck: float = 0.0  # the share that it might gain or lose by its seeds alone
    reach: float = LIKELY  # the part of its interval that must lie above 0
    caveat: str = ""

    @property
    def status(self) -> Status:
        if self.unconfirmed:
            return "untested"
        if len(self.trial.user_model.dev.sums) < LEAST_BLOCKS:
            return "no_effect"
        value, low, high = self.share.value, self.share.low, self.share.high
        if value >= max(MIN_GAIN, self.seed_luck) and value > self.reach * (value - low):
            return "helps"
        return "hurts" if value <= -MIN_GAIN and -value > LIKELY * (high - value) else "no_effect"


def best_trials(trials: Sequence[Trial], user_model: Evaluation) -> list[BestTrial]:
    """Largest gain first. `user_model` is evaluated on the whole split."""
    by_kind: dict[RemedyKind, list[Trial]] = defaultdict(list)
    for trial in trials:
        by_kind[trial.kind].append(trial)
    winners = []
    for tried in by_kind.values():
        best = min(tried, key=lambda trial: (-trial.changed.rows, -len(trial.changed.fits), trial.ratio))
        alike = [t for t in trials if t.user_model is best.user_model and t.kind.keeps_family == best.kind.keeps_family]
        rivals = [t.changed for t in alike if t.ratio >= best.ratio]
        winner = _with_gain(best, rivals, user_model)
        if winner.status == "helps" and best.changed.rows < user_model.rows:
            # A gain on a subsample may vanish on all rows, so claim only what it gains on the fully trained model.
            fully_trained = user_model.on_first(len(best.changed.fits))
            proven = _with_gain(replace(best, user_model=fully_trained), rivals, user_model)
            winner = proven if proven.status == "helps" else replace(winner, unconfirmed=True)
        winners.append(winner)

    def merit(winner: BestTrial) -> float:
        """A gain that was seen on some folds only must not outrank a confirmed one by luck."""
        partial = winner.status == "helps" and len(winner.trial.changed.fits) < len(user_model.fits)
        return winner.share.low if partial else winner.share.value

    return sorted(winners, key=merit, reverse=True)


def paired(trial: Trial, bias: float, seed_luck: float = 0.0, scale: float = 1.0) -> BestTrial:
    """`bias` is the share of error that being picked gave it. `scale` turns its errors into the whole split's."""
    before, after, kept = trial.user_model.dev, trial.changed.dev, 1 - bias
    resampled = scale * (kept * before.resampled - after.resampled)
    gain = before.interval(scale * (kept * before.value - after.value), resampled)
    raw = relative_gain(trial.changed, trial.user_model)
    return BestTrial(trial, gain, Estimate(raw.value - bias, raw.low - bias, raw.high - bias), seed_luck=seed_luck)


def against(best: BestTrial, user_model: Evaluation) -> BestTrial:
    """A trial that was compared with a changed model, with all that it gains on the user's own."""
    same_folds = user_model.on_first(len(best.trial.changed.fits))
    return _with_gain(replace(best.trial, user_model=same_folds), [], user_model)


def _with_gain(trial: Trial, rivals: Sequence[Evaluation], whole_split: Evaluation) -> BestTrial:
    before = trial.user_model.error
    bias = selection_bias(trial.changed, rivals, trial.user_model)
    return paired(trial, bias, scale=whole_split.error / before if before > 0 else 1.0)


def unvaried_note(learner: Learner, varied: set[str], few_fits: bool) -> str | None:
    if not (names := learner.unvaried(varied)):
        return None
    how = "raise max_fits, or " * few_fits + "list its values in search, the simplest first"
    return f"Not varied: {', '.join(names)}. To have one tried, {how}."
