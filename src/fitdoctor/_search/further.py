"""What experts try once the settings are tuned: new features, the best changes together, calibration, a blend."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from fitdoctor._core import remedies
from fitdoctor._core.formatting import percent
from fitdoctor._core.margins import MIN_GAIN
from fitdoctor._core.measurements import Failure
from fitdoctor._core.remedies import RemedyKind
from fitdoctor._evaluation.evaluation import Evaluation, Fidelity
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.gains import relative_gain
from fitdoctor._learners import Learner
from fitdoctor._search.blends import Blender
from fitdoctor._search.probabilities import recalibrated, scores_probabilities
from fitdoctor._search.racing import WORTH_ADDING, cannot_win, first_folds
from fitdoctor._search.remedy_search import CATCH_UP, FAR, LARGE_SUBSAMPLE, fidelities_of
from fitdoctor._search.trials import Trial
from fitdoctor.features import Addition

LEAST_WEIGHT, MOST_MEMBERS = 0.1, 4  # of a blend, on the first folds; the others are not fitted on the rest


class FurtherSearch:
    """Goes on from the trials of a `RemedySearch`."""

    def __init__(self, evaluator: Evaluator, learner: Learner, user_model: Evaluation, trials: Sequence[Trial]) -> None:
        self._evaluator, self._earlier = evaluator, trials
        self._start = Trial(remedies.TOGETHER, learner, "", learner.code, user_model, user_model)
        self.trials: list[Trial] = []
        self._beaten: list[Trial] = []
        self.failures: list[tuple[RemedyKind, str, Failure]] = []
        self.unreached: list[RemedyKind] = []

    def run(self, additions: Sequence[Addition]) -> list[Trial]:
        alone = self.try_additions(additions)
        for addition, trial in alone.items():
            if addition.kind == remedies.ADD_FEATURES:
                alone[addition] = replace(self._confirmed(trial), caveat=trial.caveat)
                self.trials.append(alone[addition])
        self.trials += filter(None, [self._calibrated(self._start, remedies.CALIBRATION)])
        self._blend(self._together(alone))
        return [*self.trials, *self._beaten]

    def try_additions(self, additions: Sequence[Addition]) -> dict[Addition, Trial]:
        """Adds them to the user's own model, but confirms none. So it need not wait for the earlier trials."""
        alone = self._each_alone([each for each in additions if each.kind != remedies.ADD_FEATURES])
        return alone | self._features([each for each in additions if each.kind == remedies.ADD_FEATURES])

    @cached_property
    def _choosing(self) -> Fidelity:
        """On a long table, a subsample chooses the features. In time order, a part has another past than the whole."""
        full, timeless = self._evaluator.full, self._evaluator.split.table.time is None
        for each in fidelities_of(self._evaluator):
            if timeless and LARGE_SUBSAMPLE <= each.rows < full.rows:
                (own,) = self._evaluator.evaluate([(self._start.learner, subsample := Fidelity(full.folds, each.rows))])
                if isinstance(own, Evaluation):  # a strict encoder fails on a subsample that lacks a level
                    return subsample
        return full

    def _each_alone(self, additions: Sequence[Addition]) -> dict[Addition, Trial]:
        tried = {each: trial for each in additions if (trial := self._added(self._start, each, each.kind))}
        self.trials += tried.values()
        return tried

    def _features(self, groups: Sequence[Addition]) -> dict[Addition, Trial]:
        """Adds each group that gains. Where they help, each feature is then weighed on its own."""
        if not groups:
            return {}
        start = self._trial(remedies.ADD_FEATURES, self._start.learner, self._choosing) or self._start
        kept, best, tried = self._forward(start, groups)
        means_lost = any(group.reads_targets for group in groups) and not any(group.reads_targets for group, _ in kept)
        if means_lost and not self._is_whole(start):
            self._beaten = [each for each in self._beaten if each.kind != remedies.ADD_FEATURES]
            kept, best, tried = self._forward(start := self._start, groups)  # a mean of the target may need every row
        if best.ratio <= 1 - MIN_GAIN and any(len(group.features) > 1 for group, _ in kept):
            singles = [replace(group, features=(each,)) for group, _ in kept for each in group.features]
            one_by_one = self._forward(start, singles)
            if one_by_one[1].ratio < best.ratio + WORTH_ADDING:
                kept, best, _ = one_by_one
        if not kept:
            self.trials += sorted(tried, key=lambda trial: trial.ratio)[:1]
            return {}
        in_turn = self._gains_in_turn([start, *(trial for _, trial in kept)])
        return {sum((group for group, _ in kept[1:]), kept[0][0]): replace(best, caveat=in_turn)}

    def _forward(
        self, start: Trial, groups: Sequence[Addition]
    ) -> tuple[list[tuple[Addition, Trial]], Trial, list[Trial]]:
        """The groups that were kept, each with the trial that added it, then the last of those, then all trials."""
        kept, best, tried = [], start, []
        for group in groups:
            if trial := self._added(best, group, group.kind):
                tried.append(trial)
                if trial.ratio < best.ratio - WORTH_ADDING:
                    kept.append((group, best := trial))
        return kept, best, tried

    def _gains_in_turn(self, steps: Sequence[Trial]) -> str:
        shares = []
        for before, after in pairwise(steps):
            gain = relative_gain(after.changed, before.changed)
            value, low, high = (percent(each * before.ratio, 1) for each in (gain.value, gain.low, gain.high))
            shares.append(f"{value} ({low} to {high})")
        if len(shares) < 2:
            return ""
        rows = f" on {steps[0].changed.rows:,} training rows" * (not self._is_whole(steps[0]))
        return f"Added in that order{rows}, they gain {', '.join(shares[:-1])} and {shares[-1]}."

    def _confirmed(self, trial: Trial) -> Trial:
        """On the whole split, unless it surely helps and another remedy surely helps more."""
        full, changed = self._evaluator.full, trial.changed
        helps = relative_gain(changed, self._start.changed.on_first(len(changed.fits))).low > MIN_GAIN
        rivals = (t for t in (*self._earlier, *self.trials) if t.kind.keeps_family and t.kind != trial.kind)
        others = (t.changed for t in rivals if len(t.changed.fits) == full.folds and t.changed.rows >= changed.rows)
        # On a subsample it must lose by more than the further rows could give it.
        by = -CATCH_UP * (changed.rows < full.rows)
        if helps and any(cannot_win(changed, each, by) for each in others):
            return trial
        return self._trial(trial.kind, trial.learner, full) or trial

    def _is_whole(self, trial: Trial) -> bool:
        return trial.changed.fidelity == self._evaluator.full

    def _together(self, alone: dict[Addition, Trial]) -> Trial:
        """The best version of the user's model. It becomes a remedy of its own where it beats each of its parts."""
        whole = [t for t in self._earlier if t.kind.keeps_family and self._is_whole(t)]
        tuned = min(whole, key=lambda trial: trial.ratio, default=self._start)
        best = tuned if tuned.ratio < 1 - WORTH_ADDING else self._start
        # A deferred change stands in only where no confirmed one helps, since gains on fewer rows are not comparable.
        deferred = [t for t in self._earlier if t.deferred and not self._is_whole(t) and best.ratio > 1 - MIN_GAIN]
        start = min(deferred, key=lambda trial: trial.ratio, default=best)
        for addition, trial in sorted(alone.items(), key=lambda pair: pair[1].ratio):
            if start is self._start and not self._is_whole(trial):
                continue  # there is nothing to combine it with, and alone it was not worth all rows
            if trial.ratio < 1 - WORTH_ADDING and (both := self._added(start, addition, remedies.TOGETHER)):
                best, start = (both, both) if both.ratio < best.ratio - WORTH_ADDING / 2 else (best, start)
        part = min([self._start, *whole, *filter(self._is_whole, self.trials)], key=lambda trial: trial.ratio)
        uncalibrated = min([best, *filter(self._is_whole, alone.values())], key=lambda trial: trial.ratio)
        calibrated = None if self._is_outclassed(uncalibrated) else self._calibrated(uncalibrated, remedies.TOGETHER)
        best = calibrated if calibrated and self._is_whole(calibrated) and calibrated.ratio < best.ratio else best
        if best.ratio < (1 - WORTH_ADDING) * part.ratio:
            self.trials.append(best)
        return uncalibrated

    def _is_outclassed(self, trial: Trial) -> bool:
        """Whether it is slow, and another family is so much better that a last few percent would not matter."""
        others = (t.changed for t in self._earlier if not t.kind.keeps_family and self._is_whole(t))
        return trial.learner.traits.costly and any(cannot_win(trial.changed, each, -CATCH_UP) for each in others)

    def _calibrated(self, start: Trial, kind: RemedyKind) -> Trial | None:
        """It costs three fits, so it is tried only where correcting the dev outputs themselves would matter."""
        if not scores_probabilities(self._evaluator.metric) or not (learner := start.learner.calibrated()):
            return None
        corrected = recalibrated(self._evaluator, start.changed)
        promises = corrected is not None and corrected.error < (1 - MIN_GAIN) * start.changed.error
        if not promises:
            return None
        screening = Fidelity(fidelities_of(self._evaluator)[0].folds, self._choosing.rows)
        first = self._trial(kind, learner, screening)
        return first and self._confirmed(first)

    def _blend(self, own: Trial) -> None:
        """Beside a simple model, a better family is the remedy, and a blend can wait."""
        others = [t.learner for t in self._earlier if t.kind.name == remedies.OTHER_FAMILY.name and t.ratio < FAR]
        if (
            not (others and own.learner.traits.costly)
            or own.changed.outputs is None
            or self._evaluator.metric.needs_model
        ):
            return
        pool = self._evaluated([own.learner, *others], fidelities_of(self._evaluator)[0])
        if len(pool) < 2:
            return
        blender = Blender(self._evaluator, [evaluation for _, evaluation in pool])
        mix, power = blender.choice()
        if blender.flattered(mix, power).error > (1 - WORTH_ADDING) * min(each.error for _, each in pool):
            return
        heavy = [pool[k][0] for k in mix.members[mix.weights >= LEAST_WEIGHT][:MOST_MEMBERS]]
        pool = self._evaluated(
            [own.learner, *(each for each in heavy if each is not own.learner)], self._evaluator.full
        )
        if len(pool) < 2 or len(own.changed.dev.sums) < 2:
            return
        # Those that were fitted on every fold only now may be remedies by themselves.
        kinds = {trial.learner.key: trial.kind for trial in self._earlier}
        self.trials += [self._made(kinds[each.key], each, result) for each, result in pool[1:]]
        blender = Blender(self._evaluator, [evaluation for _, evaluation in pool])
        (mix, power), (blended, _) = blender.choice(), blender.cross_fitted()
        members, weights = [pool[k][0] for k in mix.members], np.round(mix.weights, 2).tolist()
        best_single = min(trial.changed.error for trial in (own, *filter(self._is_whole, self.trials)))
        if blended.error < (1 - WORTH_ADDING) * best_single and (blend := own.learner.blended(members, weights, power)):
            names = (self._name(member, own) for member in members)
            detail = ", ".join(f"{percent(weight, 1)} {name}" for name, weight in zip(names, weights, strict=True))
            self.trials.append(replace(self._made(remedies.ENSEMBLE, blend, blended), detail=detail))

    def _name(self, member: Learner, own: Trial) -> str:
        return ("your model" if member is own.learner else member.name) + f" ({member.detail})" * bool(member.detail)

    def _evaluated(self, learners: Sequence[Learner], fidelity: Fidelity) -> list[tuple[Learner, Evaluation]]:
        """Those that have outputs."""
        results = self._evaluator.evaluate([(each, fidelity) for each in learners])
        self.unreached += [remedies.ENSEMBLE] * (None in results)
        pairs = zip(learners, results, strict=True)
        return [
            (each, result) for each, result in pairs if isinstance(result, Evaluation) and result.outputs is not None
        ]

    def _added(self, start: Trial, addition: Addition, kind: RemedyKind) -> Trial | None:
        """None too where its first folds or a subsample show that it adds nothing."""
        learner = start.learner.with_addition(addition)
        goal = self._evaluator.full if kind == remedies.TOGETHER else start.changed.fidelity
        self._evaluator.expect(learner, start.changed.rows, start.changed.fits[0].seconds)
        folds = min(goal.folds, first_folds(self._evaluator, learner.traits.costly))
        # What has helped a slow model alone seldom fails beside its other changes, so a subsample would save nothing.
        every_row = addition.reads_targets or (kind == remedies.TOGETHER and learner.traits.costly)
        first = Fidelity(folds, goal.rows if every_row else self._choosing.rows)
        if first != goal:
            result, rival = self._evaluator.evaluate([(learner, first), (start.learner, first)])
            if (
                isinstance(result, Evaluation)
                and isinstance(rival, Evaluation)
                and cannot_win(result, rival, WORTH_ADDING)
            ):
                if start.learner is self._start.learner and kind != remedies.TOGETHER:
                    self._beaten += filter(None, [self._trial(kind, learner, first)])
                return None
        return self._trial(kind, learner, goal)

    def _trial(self, kind: RemedyKind, learner: Learner, at: Fidelity) -> Trial | None:
        result, user_model = self._evaluator.evaluate([(learner, at), (self._start.learner, at)])
        if isinstance(result, Evaluation) and isinstance(user_model, Evaluation):
            return self._made(kind, learner, result, None if at == self._evaluator.full else user_model)
        if isinstance(result, Failure):
            self.failures.append((kind, learner.detail, result))
        elif result is None or user_model is None:
            self.unreached.append(kind)
        return None

    def _made(
        self, kind: RemedyKind, learner: Learner, changed: Evaluation, user_model: Evaluation | None = None
    ) -> Trial:
        return Trial(kind, learner, learner.detail, learner.code, changed, user_model or self._start.user_model)
