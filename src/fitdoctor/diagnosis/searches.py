"""The two searches for remedies, the full one and that with few fits, with their outcomes in one form."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from fitdoctor._core.measurements import Failure
from fitdoctor._core.remedies import RemedyKind
from fitdoctor._core.results import Fault
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.first_fits import FirstFits
from fitdoctor._evaluation.seeds import Seeds
from fitdoctor._learners import Learner, Problem, Scope
from fitdoctor._search.confirmation import confirm
from fitdoctor._search.few_fits import FewFitsSearch
from fitdoctor._search.remedy_search import RemedySearch
from fitdoctor._search.trials import BestTrial, Trial, best_trials
from fitdoctor.diagnosis.curves import validation_curves
from fitdoctor.diagnosis.result import Curve
from fitdoctor.diagnosis.verdict import is_flawless


@dataclass(frozen=True, kw_only=True)
class SearchOutcome:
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


def search_fully(
    evaluator: Evaluator, learner: Learner, first: FirstFits, problem: Problem, added: list[Trial]
) -> SearchOutcome:
    search = RemedySearch(evaluator, learner, first.learner, problem)
    trials = [*([] if is_flawless(first.user_model, first.baseline) else search.run()), *added]
    directions = [candidate.direction for candidate in search.candidates]
    sides: Collection[Fault | None] = ("bias", "variance")  # a known family is tried as far as it goes both ways
    if learner.traits.family == "unknown":
        # Changed columns say little of a model that may be crippled inside, unless other families do no better.
        compared = any(not each.kind.keeps_family for each in directions)
        sides = {each.kind.cures for each in directions if each.hyperparameter or compared}
    return SearchOutcome(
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


def search_with_few_fits(
    evaluator: Evaluator, learner: Learner, first: FirstFits, problem: Problem, added: list[Trial]
) -> SearchOutcome:
    search, seeds = FewFitsSearch(evaluator, learner, first, problem, get_args(Scope)), Seeds(evaluator)
    if not is_flawless(first.user_model, first.baseline):
        search.run()
    evaluator.runner.progress.stage("Other seeds")
    confirmed = confirm(search, first, seeds)
    added = [replace(t, changed=seeds.mean([t.changed]), user_model=seeds.mean([t.user_model])) for t in added]
    best = [*best_trials(added, confirmed.user_model), *confirmed.best]
    stopped = evaluator.runner.interrupted or evaluator.runner.seconds_left <= 0
    why = "The fits went to changes that promised more."
    return SearchOutcome(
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
