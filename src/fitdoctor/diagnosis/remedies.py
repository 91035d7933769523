"""The remedies of a diagnosis: those tested by refitting, and the one that can only be suggested."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import structs

from fitdoctor._core.formatting import percent
from fitdoctor._core.measurements import Failure
from fitdoctor._core.remedies import DEV_LIKE_ROWS, NEW_FEATURES, RemedyKind
from fitdoctor._core.results import Fault, Remedy, Status
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.experiment import Experiment
from fitdoctor._evaluation.first_fits import FirstFits
from fitdoctor._learners import Learner, Problem
from fitdoctor._search.additions import Additions
from fitdoctor._search.probabilities import trade_off
from fitdoctor._search.trials import BestTrial, Trial, unvaried_note
from fitdoctor.diagnosis.curves import tried_on
from fitdoctor.diagnosis.dev_like_rows import with_dev_rows
from fitdoctor.diagnosis.result import Curve
from fitdoctor.diagnosis.searches import SearchOutcome, search_fully, search_with_few_fits
from fitdoctor.diagnosis.verdict import mismatch_is_real
from fitdoctor.errors import ErrorAnalysis

ORDER: tuple[Status, ...] = ("helps", "forecast", "untested", "no_effect", "hurts")


@dataclass(frozen=True, kw_only=True)
class TriedRemedies:
    user_model: Evaluation  # over several seeds, where fits were repeated
    trials: list[Trial]
    best: list[BestTrial]  # of each kind
    tested: list[Remedy]  # the same, as the user gets them
    judged: SearchOutcome  # what the verdict rests on: the search from the model without harmful class weights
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


def try_remedies(experiment: Experiment, first: FirstFits, problem: Problem) -> TriedRemedies:
    evaluator, learner = experiment.evaluator, experiment.learner
    shifted = evaluator.folds[0].train_dev is not None and (
        problem.shifted_columns or mismatch_is_real(first.user_model)
    )
    added = [with_dev_rows(evaluator, learner)] if shifted and not (first.divergence or learner.traits.pairwise) else []
    search = search_with_few_fits if evaluator.few_fits else search_fully
    found = search(experiment, first, problem, [each for each in added if isinstance(each, Trial)])
    failures = [*found.failures, *((DEV_LIKE_ROWS, "", each) for each in added if isinstance(each, Failure))]
    unreached = [*found.unreached, *(DEV_LIKE_ROWS for each in added if each is None)]

    reasons = {kind: "It diverged." if why.diverged else f"The fit failed: {why.message}." for kind, _, why in failures}
    reasons |= found.reasons | dict.fromkeys(unreached, f"{evaluator.runner.stopped_by} first.")
    tried = {trial.kind for trial in found.trials}
    return TriedRemedies(
        user_model=found.user_model,
        trials=found.trials,
        best=found.best,
        tested=[_tested(each, evaluator) for each in found.best],
        judged=found.unweighted or found,
        untried=[_untried(kind, reason) for kind, reason in reasons.items() if kind not in tried],
        validation_curves=found.validation_curves,
        failures=[*((d if kind.keeps_family else kind.title, why) for kind, d, why in failures), *found.failed_repeats],
        unreached=len(unreached),
        cut_short=bool(set(unreached) - tried),
        sides_untried=tuple(side for side in ("bias", "variance") if side not in found.sides),
        seed_spread=found.seed_spread,
        notes=[*found.notes, *filter(None, [unvaried_note(learner, found.varied, evaluator.few_fits)])],
    )


def new_features(needed: bool, errors: ErrorAnalysis | None, additions: Additions) -> Remedy:
    """Those that need new measurements."""
    detail = "Error is unlikely to fall far below the reference without information that the table lacks."
    if needed:
        detail = "Nothing tried comes near your reference, so the table lacks information that it would take."
    if errors and errors.slices:
        first = errors.slices[0]
        detail = f"{detail} " * needed + (
            f"Look first at the rows where {first.rule}: {percent(first.rows, errors.rows)} of the rows, with "
            f"{percent(first.ceiling, errors.error.value)} of the error."
        )
    caveat = "" if additions.found else "No feature made from the columns at hand explained the model's errors."
    if additions.obstacle:
        caveat = f"Features made from the columns at hand were not searched, since {additions.obstacle}."
    return structs.replace(NEW_FEATURES.untested(detail), caveat=caveat)


def _tested(best: BestTrial, evaluator: Evaluator) -> Remedy:
    trial, caveat = best.trial, tried_on(best.trial.changed.fidelity, evaluator.full)
    caveat = best.caveat or caveat + " It helped there, which is no proof for all rows." * best.unconfirmed
    worse, how = trade_off(evaluator, trial) if best.status == "helps" else ("", "")
    return Remedy(
        kind=trial.kind.name,
        status=best.status,
        title=trial.kind.title,
        detail=trial.detail,
        cures=trial.kind.cures,
        gain=None if best.unconfirmed else best.gain,
        keeps_family=trial.kind.keeps_family,
        caveat=" ".join(filter(None, [trial.caveat, caveat, how])),
        trade_off=worse,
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
