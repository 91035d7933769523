"""The ways to search: within the user's family, over all of them, or with few fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fitdoctor._core.exceptions import InputError, Interrupted
from fitdoctor._core.formatting import counted, figure
from fitdoctor._core.measurements import Failure, Inputs
from fitdoctor._core.metrics import metric_label
from fitdoctor._evaluation.evaluation import Evaluation, Fidelity
from fitdoctor._evaluation.experiment import Experiment
from fitdoctor._evaluation.first_fits import FirstFits, first_fits
from fitdoctor._evaluation.seeds import Seeds
from fitdoctor._learners import Compilation, Problem, Scope, cannot_fit, suited_to
from fitdoctor._search.additions import find_additions
from fitdoctor._search.confirmation import confirm
from fitdoctor._search.few_fits import FewFitsSearch
from fitdoctor._search.trials import unvaried_note
from fitdoctor.tuning.all_families import AllFamiliesSearch
from fitdoctor.tuning.blends import Choice
from fitdoctor.tuning.greedy import improve
from fitdoctor.tuning.leaderboard import Entry, Leaderboard

MOST_ROUNDS = 6  # of changes to the structure; later ones only fit the dev rows' noise
MOST_ROWS_WITHOUT_BUDGET = {True: 30_000, False: 200_000}  # by whether the family is costly
MOST_SHARE_FOR_STARTING = 1 / 3  # of the budget; where workers take longer to start, one core does more alone
PROBE_ROWS = 1000  # enough to see how wide the encoded table is


@dataclass(frozen=True)
class SearchResult:
    board: Leaderboard
    choice: Choice
    notes: list[str]
    settings: dict[str, object] | None = None


def search_one_family(experiment: Experiment, final_rows: Sequence[int]) -> SearchResult:
    evaluator, learner, notes = experiment.evaluator, experiment.learner, []
    rows, most = evaluator.full.rows, MOST_ROWS_WITHOUT_BUDGET[learner.traits.costly]
    if experiment.runner.budget is None and rows > most:
        notes.append(f"To save time, the search used {most:,} of {rows:,} training rows.")
        evaluator.restrict(evaluator.contexts, most)
    if not experiment.metric.needs_model and (evaluator.task == "regression" or learner.traits.probabilities):
        evaluator.keep_all_outputs()
    experiment.runner.progress.stage("Your model")
    first = first_fits(evaluator, learner, "the search used")
    unfinished = (
        fit.hit_iteration_limit or (fit.trace and not fit.trace.stopped_early) for fit in first.user_model.fits
    )
    board = _leaderboard(
        experiment, experiment.problem(first.inputs, bool(first.divergence) or any(unfinished)), final_rows
    )
    start = Entry(learner, first.user_model)
    board.begin(start, "It diverged." if first.divergence else "The model as it was given.")
    if first.divergence:
        board.failures[learner.key] = learner, first.divergence
    else:
        board.entries[learner.key] = start

    if not first.divergence:
        board.search_features(experiment.data, start)
    improve(board, [start], MOST_ROUNDS)

    return _one_model(board, start, first, notes)


def search_with_few_fits(experiment: Experiment, final_rows: Sequence[int], any_family: bool) -> SearchResult:
    evaluator, runner, learner = experiment.evaluator, experiment.runner, experiment.learner
    if not runner.spend_rows(sum(final_rows)) or runner.rows_left < evaluator.full.rows:
        raise InputError("Tuning makes a first fit and a final one, so it needs max_fits of 2 or more.")
    evaluator.keep_predictions_of(None)
    first = first_fits(evaluator, learner, "the search used")
    problem = experiment.problem(first.inputs, bool(first.divergence) or first.user_model.fits[0].hit_iteration_limit)
    if not first.divergence:
        problem = replace(
            problem, additions=find_additions(experiment.data, evaluator, learner, first.user_model).found
        )
    board, seeds = _leaderboard(experiment, problem, final_rows), Seeds(evaluator)
    reason = "It diverged." if first.divergence else "The model as it was given."
    board.begin(Entry(learner, first.user_model), reason)
    scopes: list[Scope] = ["family", "additions", "other_families"] if any_family else ["family", "additions"]
    search = FewFitsSearch(evaluator, learner, first, problem, scopes, any_family)
    with runner.reserving(board.final_seconds([learner])):
        search.run()
        confirmed = confirm(search, first, seeds)

    board.begin(start := Entry(learner, confirmed.user_model), reason)
    board.entries = {node.learner.key: Entry(node.learner, node.evaluation) for node in (search.root, *search.nodes)}
    board.failures = {each.key: (each, why) for _, each, why in search.failures}
    if winner := next((trial for trial in confirmed.trials if trial.learner is search.best.learner), None):
        board.timings.record(winner.learner, winner.changed)
        rivals = [entry for key, entry in board.entries.items() if key != winner.learner.key]
        # What it cures was read from the errors, and would jar beside a title such as "Lower the penalty".
        board.offer(replace(winner.kind, cures=None), Entry(winner.learner, winner.changed), rivals)
    notes = [seeds.note(learner), unvaried_note(learner, search.varied, few_fits=True)]
    return _one_model(board, start, first, list(filter(None, notes)))


def _one_model(board: Leaderboard, start: Entry, first: FirstFits, notes: list[str]) -> SearchResult:
    if first.divergence and board.leader is start:
        raise InputError(
            f"{start.learner.name} diverged, and no change that was tried beat a constant prediction. "
            "Lower its learning rate, scale the columns, or try another model."
        )
    notes = [*notes, *first.notes]
    if board.leader is start:
        notes.append("No change that was tried lowered dev error by enough to count, so the model is as it was given.")
    if board.leader.error >= first.baseline.error:
        notes.append("The model does no better on dev than a constant prediction.")
    settings = board.leader.learner.settings if board.leader.learner.name == start.learner.name else None
    return SearchResult(board, Choice([board.leader], [1.0]), [*notes, *_omissions(board)], settings)


def search_all_families(experiment: Experiment, final_rows: Sequence[int], every_fold: bool = False) -> SearchResult:
    """With `every_fold`, only a budget may leave out some of the folds."""
    evaluator, runner, notes = experiment.evaluator, experiment.runner, []
    start = suited_to(experiment.metric, experiment.learner)
    if runner.startup_seconds > max(MOST_SHARE_FOR_STARTING * runner.seconds_left, 0):
        runner.avoid_workers()
        notes.append("The budget is too short to start workers, so one core did all the fits.")
    if not experiment.metric.needs_model:
        evaluator.keep_all_outputs()
    with Compilation(runner.budget) as networks:
        runner.progress.stage("Each family")
        (probe,) = evaluator.evaluate([(start, Fidelity(1, min(PROBE_ROWS, evaluator.full.rows)))], required=True)
        inputs = probe.fits[0].inputs if isinstance(probe, Evaluation) else Inputs(evaluator.split.table.width)
        board = _leaderboard(experiment, experiment.problem(inputs, unconverged=False), final_rows)
        search = AllFamiliesSearch(board, start, networks)
        if isinstance(first := search.try_each_family(every_fold), Failure):
            raise InputError(cannot_fit("The first model", first))
        return SearchResult(board, search.refine(experiment.data), [*notes, *search.notes, *_omissions(board)])


def _leaderboard(experiment: Experiment, problem: Problem, final_rows: Sequence[int]) -> Leaderboard:
    """From now on, Ctrl-C reports its finished steps."""
    board, label = Leaderboard(experiment.evaluator, problem, final_rows), metric_label(experiment.metric.name)

    def interruption() -> Interrupted:
        steps = [
            f"{step.title}{f' ({step.detail})' * bool(step.detail)}, dev {label} {figure(step.dev.value)}"
            for step in board.steps
        ]
        finished = f"Finished steps: {'; '.join(steps)}." if steps else "No step was finished."
        return Interrupted(f"{board.runner.interruption_message} {finished}", tuple(board.steps))

    board.runner.interruption = interruption
    return board


def _omissions(board: Leaderboard) -> Iterator[str]:
    if board.unreached:
        limit = "The budget" if board.runner.budget else "The limit on a search without a budget"
        yield f"{limit} left {counted(len(board.unreached), 'candidate')} untried."
    if board.too_wide:
        yield f"Left out, since their terms would not fit in memory: {counted(len(board.too_wide), 'candidate')}."
    if board.failures:
        learner, failure = next(iter(board.failures.values()))
        which = learner.name + (f" with {learner.detail}" if learner.detail else "")
        yield f"{counted(len(board.failures), 'candidate')} failed, such as {which}: {failure.message.rstrip('.')}."
