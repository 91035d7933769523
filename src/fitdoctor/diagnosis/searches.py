"""The two searches for remedies, the full one and that with few fits, with their outcomes in one form."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

from fitdoctor._core.margins import SECOND_FAULT
from fitdoctor._core.measurements import Failure
from fitdoctor._core.remedies import NO_CLASS_WEIGHTS, RemedyKind
from fitdoctor._core.results import Fault
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.experiment import Experiment
from fitdoctor._evaluation.first_fits import FirstFits
from fitdoctor._evaluation.seeds import Seeds
from fitdoctor._learners import Learner, Problem, Scope
from fitdoctor._search.additions import Additions, find_additions
from fitdoctor._search.confirmation import confirm
from fitdoctor._search.few_fits import FewFitsSearch
from fitdoctor._search.further import FurtherSearch
from fitdoctor._search.probabilities import scores_probabilities
from fitdoctor._search.remedy_search import RemedySearch
from fitdoctor._search.trials import BestTrial, Trial, against, best_trials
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
    additions: Additions
    validation_curves: tuple[Curve, ...] = ()
    failed_repeats: Sequence[tuple[str, Failure]] = ()
    seed_spread: float = 0.0
    notes: Sequence[str] = ()
    unweighted: "SearchOutcome | None" = None  # the same from the model without its class weights, where it began there


def search_fully(experiment: Experiment, first: FirstFits, problem: Problem, added: list[Trial]) -> SearchOutcome:
    """Class weights that spoil the probabilities go first, since any change that undoes them would seem to help."""
    evaluator, learner = experiment.evaluator, experiment.learner
    if not (unweighted := _without_rebalancing(evaluator, learner, first, problem)):
        return _search_from(learner, experiment, first, problem, added)
    start = replace(first, learner=unweighted.learner, user_model=unweighted.changed)
    found = _search_from(unweighted.learner, experiment, start, problem, [])
    helping = [against(each, first.user_model) for each in found.best if each.status == "helps"]
    first_cures = best_trials([unweighted, *added], first.user_model)
    best = sorted([*helping, *first_cures], key=lambda each: -each.share.value)
    note = f"The other remedies were tried without {learner.traits.rebalanced_by}, and help only if they gain more."
    return replace(
        found,
        user_model=first.user_model,
        trials=[*found.trials, unweighted, *added],
        best=[*best, *(each for each in found.best if each.status != "helps")],
        notes=[*found.notes, note],
        unweighted=found,
    )


def _without_rebalancing(evaluator: Evaluator, learner: Learner, first: FirstFits, problem: Problem) -> Trial | None:
    """Where that alone gains much."""
    if first.divergence or not (learner.traits.rebalanced_by and scores_probabilities(evaluator.metric)):
        return None
    (plain,) = next(each.candidates for each in learner.candidates(problem) if each.kind == NO_CLASS_WEIGHTS)
    (result,) = evaluator.evaluate([(plain, evaluator.full)])
    if isinstance(result, Evaluation) and result.error < (1 - SECOND_FAULT) * first.user_model.error:
        return Trial(NO_CLASS_WEIGHTS, plain, plain.detail, plain.code, result, first.user_model)
    return None


def _search_from(
    learner: Learner, experiment: Experiment, first: FirstFits, problem: Problem, added: list[Trial]
) -> SearchOutcome:
    evaluator, flawless = experiment.evaluator, is_flawless(first.user_model, first.baseline)
    search = RemedySearch(evaluator, learner, first.learner, problem)
    found = evaluator.runner.meanwhile(partial(_additions, learner, experiment, first))

    def gain_of_features(evaluator: Evaluator) -> float:
        alone = FurtherSearch(evaluator, learner, first.user_model, []).try_additions(found().found)
        return 1 - min((trial.ratio for trial in alone.values()), default=1.0)

    with evaluator.working_ahead(gain_of_features, after=found):
        trials = [] if flawless else search.run(partial(gain_of_features, evaluator))
    evaluator.runner.progress.stage("New features")
    further, additions = FurtherSearch(evaluator, learner, first.user_model, trials), found()
    if not (flawless or first.divergence):
        later = {trial.learner.key: trial for trial in further.run(additions.found)}
        trials = [*(trial for trial in trials if trial.learner.key not in later), *later.values()]
    trials += added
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
        failures=[*search.failures, *further.failures],
        unreached=[*search.unreached, *further.unreached],
        additions=additions,
        reasons=dict.fromkeys(search.ignored, "The model ignores added columns."),
        varied={each.hyperparameter for each in directions if each.hyperparameter},
        sides=sides,
        validation_curves=tuple(validation_curves(search, evaluator, with_user_model=not first.divergence)),
    )


def _additions(learner: Learner, experiment: Experiment, first: FirstFits) -> Additions:
    if first.divergence or is_flawless(first.user_model, first.baseline):
        return Additions([], "the model diverged" if first.divergence else "the model makes no error")
    return find_additions(experiment.data, experiment.evaluator, learner, first.user_model)


def search_with_few_fits(
    experiment: Experiment, first: FirstFits, problem: Problem, added: list[Trial]
) -> SearchOutcome:
    evaluator, learner = experiment.evaluator, experiment.learner
    evaluator.runner.progress.stage("New features")
    additions = _additions(learner, experiment, first)
    problem = replace(problem, additions=additions.found)
    evaluator.runner.progress.stage("Remedies")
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
        additions=additions,
        sides=search.sides_tried,
        seed_spread=seeds.spread,
        notes=list(filter(None, [seeds.note(learner)])),
    )
