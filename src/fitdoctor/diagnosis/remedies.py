"""The remedies of a diagnosis: those tested by refitting, and the one that can only be suggested."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from fitdoctor._core.formatting import counted, percent
from fitdoctor._core.measurements import Failure
from fitdoctor._core.remedies import DEV_LIKE_ROWS, NEW_FEATURES, RemedyKind
from fitdoctor._core.results import Fault, Remedy, Status
from fitdoctor._data.ordering import blocks_of
from fitdoctor._data.splits import Fold
from fitdoctor._evaluation.evaluation import Evaluation, Fidelity
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.first_fits import FirstFits
from fitdoctor._evaluation.seeds import Seeds
from fitdoctor._learners import Learner, Problem, Scope
from fitdoctor._search.confirmation import confirm
from fitdoctor._search.few_fits import FewFitsSearch
from fitdoctor._search.remedy_search import RemedySearch
from fitdoctor._search.trials import BestTrial, Trial, best_trials, unvaried_note
from fitdoctor.diagnosis.curves import tried_on, validation_curves
from fitdoctor.diagnosis.result import Curve
from fitdoctor.diagnosis.verdict import is_flawless, mismatch_is_real
from fitdoctor.errors import ErrorAnalysis

ORDER: tuple[Status, ...] = ("helps", "forecast", "untested", "no_effect", "hurts")


@dataclass(frozen=True, kw_only=True)
class TriedRemedies:
    user_model: Evaluation  # over several seeds, where fits were repeated
    trials: list[Trial]
    best: list[BestTrial]  # of each kind
    tested: list[Remedy]  # the same, as the user gets them
    untried: list[Remedy]  # each says why
    validation_curves: tuple[Curve, ...]
    failures: list[tuple[str, Failure]]
    unreached: int  # candidates that the budget or Ctrl-C left no time for
    cut_short: bool  # some kind of remedy was not tried at all for that reason
    sides_untried: tuple[Fault, ...]  # the faults for which no cure was tried, where one might exist
    seed_spread: float = 0.0
    notes: Sequence[str] = ()

    def ranked_with(self, others: Sequence[Remedy]) -> tuple[Remedy, ...]:
        return tuple(sorted([*self.tested, *others, *self.untried], key=lambda remedy: ORDER.index(remedy.status)))

    def learner_of(self, remedy: Remedy) -> Learner:
        return next(trial.learner for trial in self.trials if trial.code == remedy.code)


def try_remedies(evaluator: Evaluator, learner: Learner, first: FirstFits, problem: Problem) -> TriedRemedies:
    shifted = evaluator.folds[0].train_dev is not None and (
        problem.shifted_columns or mismatch_is_real(first.user_model)
    )
    added = (
        [_with_dev_rows(evaluator, learner)] if shifted and not (first.divergence or learner.traits.pairwise) else []
    )
    search = _search_with_few_fits if evaluator.few_fits else _search_fully
    found = search(evaluator, learner, first, problem, [each for each in added if isinstance(each, Trial)])
    failures = [*found.failures, *((DEV_LIKE_ROWS, "", each) for each in added if isinstance(each, Failure))]
    unreached = [*found.unreached, *(DEV_LIKE_ROWS for each in added if each is None)]

    reasons = {kind: "It diverged." if why.diverged else f"The fit failed: {why.message}." for kind, _, why in failures}
    reasons |= found.reasons | dict.fromkeys(unreached, f"{evaluator.runner.stopped_by} first.")
    tried = {trial.kind for trial in found.trials}
    return TriedRemedies(
        user_model=found.user_model,
        trials=found.trials,
        best=found.best,
        tested=[_tested(each, found.user_model.fidelity) for each in found.best],
        untried=[_untried(kind, reason) for kind, reason in reasons.items() if kind not in tried],
        validation_curves=found.validation_curves,
        failures=[*((d if kind.keeps_family else kind.title, why) for kind, d, why in failures), *found.failed_repeats],
        unreached=len(unreached),
        cut_short=bool(set(unreached) - tried),
        sides_untried=tuple(side for side in ("bias", "variance") if side not in found.sides),
        seed_spread=found.seed_spread,
        notes=[*found.notes, *filter(None, [unvaried_note(learner, found.varied)])],
    )


@dataclass(frozen=True, kw_only=True)
class _Found:
    """What either search gives."""

    user_model: Evaluation
    trials: list[Trial]
    best: list[BestTrial]
    failures: list[tuple[RemedyKind, str, Failure]]
    unreached: list[RemedyKind]
    reasons: dict[RemedyKind, str]  # why else a kind was not tested
    varied: set[str]  # hyperparameters
    sides: Collection[Fault | None]  # on which there is evidence
    validation_curves: tuple[Curve, ...] = ()
    failed_repeats: Sequence[tuple[str, Failure]] = ()
    seed_spread: float = 0.0
    notes: Sequence[str] = ()


def _search_fully(
    evaluator: Evaluator, learner: Learner, first: FirstFits, problem: Problem, added: list[Trial]
) -> _Found:
    search = RemedySearch(evaluator, learner, first.learner, problem)
    trials = [*([] if is_flawless(first.user_model, first.baseline) else search.run()), *added]
    directions = [candidate.direction for candidate in search.candidates]
    sides: Collection[Fault | None] = ("bias", "variance")  # a known family is tried as far as it goes both ways
    if learner.traits.family == "unknown":
        # Changed columns say little of a model that may be crippled inside, unless other families do no better.
        compared = any(not each.kind.keeps_family for each in directions)
        sides = {each.kind.cures for each in directions if each.hyperparameter or compared}
    return _Found(
        user_model=first.user_model,
        trials=trials,
        best=best_trials(trials, first.user_model),
        failures=search.failures,
        unreached=search.unreached,
        reasons=dict.fromkeys(search.ignored, "The model ignores added columns."),
        varied={each.hyperparameter for each in directions if each.hyperparameter},
        sides=sides,
        validation_curves=tuple(validation_curves(search, evaluator, with_user_model=not first.divergence)),
    )


def _search_with_few_fits(
    evaluator: Evaluator, learner: Learner, first: FirstFits, problem: Problem, added: list[Trial]
) -> _Found:
    search, seeds = FewFitsSearch(evaluator, learner, first, problem, get_args(Scope)), Seeds(evaluator)
    if not is_flawless(first.user_model, first.baseline):
        search.run()
    evaluator.runner.progress.stage("Other seeds")
    confirmed = confirm(search, first, seeds)
    added = [replace(t, changed=seeds.mean([t.changed]), user_model=seeds.mean([t.user_model])) for t in added]
    best = [*best_trials(added, confirmed.user_model), *confirmed.best]
    stopped = evaluator.runner.interrupted or evaluator.runner.seconds_left <= 0
    why = "The fits went to changes that promised more."
    return _Found(
        user_model=confirmed.user_model,
        trials=[*confirmed.trials, *added],
        best=sorted(best, key=lambda each: -each.share.value) if added else best,
        failures=[(kind, each.detail, why) for kind, each, why in search.failures],
        failed_repeats=seeds.failures,
        unreached=search.untried() if stopped else [],
        reasons=dict.fromkeys(search.untried(), why),
        varied=search.varied,
        sides=search.sides_tried,
        seed_spread=seeds.spread,
        notes=list(filter(None, [seeds.note(learner)])),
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
    """Train on half of the dev rows too, and score the other half, both ways round unless time or cost forbids."""
    split, (fold,) = evaluator.split, evaluator.folds
    train, dev = split.table.take(fold.train[: evaluator.full.rows]), split.dev_table
    first, later = np.arange(len(train)), len(train) + np.arange(len(dev))
    half = blocks_of(replace(dev, groups=None) if dev.time is not None else dev, fold.dev, 2) == 0
    sides = [half] if dev.time is not None or evaluator.few_fits else [half, ~half]
    folds = tuple(Fold(np.concatenate([first, later[added]]), np.flatnonzero(~added)) for added in sides)
    weights = None
    if train.weights is not None:
        dev_weights = np.full(len(dev), train.weights.mean()) if dev.weights is None else dev.weights
        weights = np.concatenate([train.weights, dev_weights])
    groups = None
    if train.groups is not None:  # for a model that cross-validates by them
        dev_groups = np.arange(len(dev)) if dev.groups is None else dev.groups
        groups = np.concatenate([train.groups, train.groups.max() + 1 + dev_groups])
    both = replace(train.followed_by(dev), weights=weights, groups=groups)
    wider = evaluator.on(replace(split, table=both, folds=folds), "with and without half of the dev rows")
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
        caveat=best.caveat or caveat + " It helped there, which is no proof for all rows." * best.unconfirmed,
        code=trial.code,
        estimator=trial.learner.estimator,
        settings=trial.learner.settings if trial.kind.keeps_family else None,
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
