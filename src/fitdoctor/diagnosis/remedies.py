"""The remedies of a diagnosis: those tested by refitting, and the one that can only be suggested."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitdoctor._core.formatting import counted, percent
from fitdoctor._core.measurements import Failure
from fitdoctor._core.remedies import DEV_LIKE_ROWS, NEW_FEATURES, RemedyKind
from fitdoctor._core.results import Remedy, Status
from fitdoctor._data.frames import stack_rows
from fitdoctor._data.ordering import blocks_of
from fitdoctor._data.splits import Fold
from fitdoctor._data.table import Table
from fitdoctor._evaluation.evaluation import Evaluation, Fidelity
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.first_fits import FirstFits
from fitdoctor._learners import Learner, Problem
from fitdoctor._search.remedy_search import RemedySearch
from fitdoctor._search.trials import BestTrial, Trial, best_trials
from fitdoctor.diagnosis.curves import tried_on, validation_curves
from fitdoctor.diagnosis.result import Curve
from fitdoctor.diagnosis.verdict import is_flawless, mismatch_is_real
from fitdoctor.errors import ErrorAnalysis

ORDER: tuple[Status, ...] = ("helps", "forecast", "untested", "no_effect", "hurts")


@dataclass(frozen=True, kw_only=True)
class TriedRemedies:
    trials: list[Trial]
    best: list[BestTrial]  # of each kind
    tested: list[Remedy]  # the same, as the user gets them
    untried: list[Remedy]  # each says why
    validation_curves: tuple[Curve, ...]
    failures: list[tuple[str, Failure]]
    unreached: int  # candidates that the budget or Ctrl-C left no time for
    cut_short: bool  # some kind of remedy was not tried at all for that reason

    def ranked_with(self, others: Sequence[Remedy]) -> tuple[Remedy, ...]:
        return tuple(sorted([*self.tested, *others, *self.untried], key=lambda remedy: ORDER.index(remedy.status)))

    def learner_of(self, remedy: Remedy) -> Learner:
        return next(trial.learner for trial in self.trials if trial.code == remedy.code)


def try_remedies(evaluator: Evaluator, learner: Learner, first: FirstFits, problem: Problem) -> TriedRemedies:
    user_model, search = first.user_model, RemedySearch(evaluator, learner, first.learner, problem)
    shifted = evaluator.folds[0].train_dev is not None and (problem.shifted_columns or mismatch_is_real(user_model))
    added = (
        [_with_dev_rows(evaluator, learner)] if shifted and not (first.divergence or learner.traits.pairwise) else []
    )
    trials = [] if is_flawless(user_model, first.baseline) else search.run()
    trials += [each for each in added if isinstance(each, Trial)]
    failures = [*search.failures, *((DEV_LIKE_ROWS, "", each) for each in added if isinstance(each, Failure))]
    unreached = [*search.unreached, *(DEV_LIKE_ROWS for each in added if each is None)]

    reasons = {kind: "It diverged." if why.diverged else f"The fit failed: {why.message}." for kind, _, why in failures}
    reasons |= dict.fromkeys(search.ignored, "The model ignores added columns.")
    reasons |= dict.fromkeys(unreached, f"{evaluator.runner.stopped_by} first.")
    tried, best = {trial.kind for trial in trials}, best_trials(trials, user_model)
    return TriedRemedies(
        trials=trials,
        best=best,
        tested=[_tested(each, user_model.fidelity) for each in best],
        untried=[_untried(kind, reason) for kind, reason in reasons.items() if kind not in tried],
        validation_curves=tuple(validation_curves(search, evaluator, with_user_model=not first.divergence)),
        failures=[(detail if kind.keeps_family else kind.title, why) for kind, detail, why in failures],
        unreached=len(unreached),
        cut_short=bool(set(unreached) - tried),
    )


def new_features(needed: bool, errors: ErrorAnalysis | None) -> Remedy:
    detail = "Error is unlikely to fall far below the reference without information that the table lacks."
    if needed:
        detail = "Nothing tried comes near your reference, so the table lacks information that it would take."
    if errors and errors.slices:
        first = errors.slices[0]
        detail = f"{detail} " * needed + (
            f"Look first at the rows where {first.rule}: {percent(first.rows, errors.rows)} of the rows, with "
            f"{percent(first.ceiling, errors.error.value)} of the error."
        )
    return NEW_FEATURES.untested(detail)


def _with_dev_rows(evaluator: Evaluator, learner: Learner) -> Trial | Failure | None:
    """Train on half of the dev rows too, and score the other half, both ways round unless time forbids."""
    split, (fold,) = evaluator.split, evaluator.folds
    train, dev = split.table.take(fold.train[: evaluator.full.rows]), split.dev_table
    first, later = np.arange(len(train)), len(train) + np.arange(len(dev))
    half = blocks_of(replace(dev, groups=None) if dev.time is not None else dev, fold.dev, 2) == 0
    sides = [half] if dev.time is not None else [half, ~half]
    folds = tuple(Fold(np.concatenate([first, later[added]]), np.flatnonzero(~added)) for added in sides)
    weights = None
    if train.weights is not None:
        dev_weights = np.full(len(dev), train.weights.mean()) if dev.weights is None else dev.weights
        weights = np.concatenate([train.weights, dev_weights])
    groups = None
    if train.groups is not None:  # for a model that cross-validates by them
        dev_groups = np.arange(len(dev)) if dev.groups is None else dev.groups
        groups = np.concatenate([train.groups, train.groups.max() + 1 + dev_groups])
    both = Table(stack_rows(train.X, dev.X), np.concatenate([train.y, dev.y]), weights, groups)
    wider = Evaluator(replace(split, table=both, folds=folds), evaluator.task, evaluator.metric, evaluator.runner)
    after, before = wider.evaluate([(learner, wider.full), (learner, Fidelity(len(folds), len(train)))])
    if not isinstance(after, Evaluation):
        return after
    if not isinstance(before, Evaluation):
        return before
    detail = f"{counted(wider.full.rows - len(train), 'such row')}, taken from dev and scored on the rest"
    code = f"{learner.code}# Fit it on your training rows together with rows from the dev set's source.\n"
    return Trial(DEV_LIKE_ROWS, learner, detail, code, after, before)


def _tested(best: BestTrial, full: Fidelity) -> Remedy:
    trial, caveat = best.trial, tried_on(best.trial.changed.fidelity, full)
    return Remedy(
        kind=trial.kind.name,
        status=best.status,
        title=trial.kind.title,
        detail=trial.detail,
        cures=trial.kind.cures,
        gain=None if best.unconfirmed else best.gain,
        keeps_family=trial.kind.keeps_family,
        caveat=f"{caveat} It helped there, which is no proof for all rows." if best.unconfirmed else caveat,
        code=trial.code,
        estimator=trial.learner.estimator,
    )


def _untried(kind: RemedyKind, why: str) -> Remedy:
    return Remedy(
        kind=kind.name,
        status="untested",
        title=kind.title,
        cures=kind.cures,
        keeps_family=kind.keeps_family,
        caveat=why,
    )
