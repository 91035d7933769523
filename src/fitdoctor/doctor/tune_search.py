"""The two ways to search: within the user's family, or over all of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from fitdoctor.core.errors import InputError
from fitdoctor.core.measurements import Failure, Inputs, Result
from fitdoctor.doctor.interruption import tell_steps_if_interrupted
from fitdoctor.doctor.setup import Setup
from fitdoctor.measure.first_fits import cannot_fit, first_fits
from fitdoctor.measure.study import Rung
from fitdoctor.models.network_code import Compilation
from fitdoctor.remedies.blends import Choice
from fitdoctor.remedies.climb import Climb
from fitdoctor.remedies.contest import Candidate, Contest
from fitdoctor.remedies.families import family_of
from fitdoctor.remedies.tournament import PENALTY_SHARE, Tournament

MOST_ROUNDS = 6  # of changes to the structure; later ones only fit the dev rows' noise
MOST_ROWS_WITHOUT_BUDGET = {True: 30_000, False: 200_000}  # by whether the family is costly
MOST_SHARE_FOR_STARTING = 1 / 3  # of the budget; where workers take longer to start, one core does more alone
PROBE_ROWS = 1000  # enough to see how wide the encoded table is


@dataclass(frozen=True)
class Found:
    contest: Contest
    choice: Choice
    notes: list[str]


def search_own_family(setup: Setup, final_rows: Sequence[int]) -> Found:
    study, recipe, notes = setup.study, setup.recipe, []
    family, stage = family_of(recipe.origin.core.estimator), study.runner.progress.stage
    if study.runner.budget is None and study.full.rows > (most := MOST_ROWS_WITHOUT_BUDGET[family.costly]):
        notes.append(f"To save time, the search used {most:,} of {study.full.rows:,} training rows.")
        study.keep(study.scenes, most)

    if not study.metric.reads_columns and (study.task == "regression" or hasattr(recipe.estimator, "predict_proba")):
        study.keep_answers()

    stage("Your model")
    first = first_fits(study, recipe.entry, recipe.origin.name, family.iterative)
    notes += [note.replace("the diagnosis uses", "the search used") for note in first.notes]
    fits = first.own.fits
    unconverged = bool(first.divergence) or any(f.hit_iteration_limit or _ran_to_its_end(f.trace) for f in fits)
    contest = Contest(study, setup.problem(first.inputs, unconverged), final_rows)
    tell_steps_if_interrupted(contest)
    start = Candidate(recipe, first.own)
    contest.begin(start, "The model as it was given." if not first.divergence else "It diverged.")
    if first.divergence:
        contest.failures[recipe.code] = recipe, first.divergence
    else:
        contest.candidates[recipe.code] = start

    climb = Climb(contest, start)
    stage("Structure")
    with contest.keeping_back(PENALTY_SHARE):
        for _ in range(MOST_ROUNDS):
            if not climb.change_structure():
                break
    stage("Penalty")
    climb.change_penalty()

    if first.divergence and contest.leader is start:
        raise InputError(
            f"{recipe.origin.name} diverged, and no change that was tried beat a constant prediction. "
            "Lower its learning rate, scale the columns, or try another model."
        )
    if contest.leader is start:
        notes.append("No change that was tried lowered dev error by enough to count, so the model is as it was given.")
    if contest.leader.error >= first.baseline.dev.value:
        notes.append("The model does no better on dev than a constant prediction.")
    return Found(contest, Choice([contest.leader], [1.0]), notes)


def search_all_families(setup: Setup, final_rows: Sequence[int]) -> Found:
    study, start, notes = setup.study, setup.recipe, []
    if study.runner.restart_seconds > max(MOST_SHARE_FOR_STARTING * study.runner.seconds_left, 0):
        study.runner.workers = 1
        notes.append("The budget is too short to start workers, so one core did all the fits.")
    if not study.metric.reads_columns:
        study.keep_answers()
    with Compilation(study.runner.budget) as compilation:
        study.runner.progress.stage("Each family")
        (probe,) = study.measure([(start.entry, Rung(1, min(PROBE_ROWS, study.full.rows)))], required=True)
        inputs = probe.fits[0].inputs if isinstance(probe, Result) else Inputs(study.split.table.width)
        contest = Contest(study, setup.problem(inputs, unconverged=False), final_rows)
        tell_steps_if_interrupted(contest)
        tournament = Tournament(contest, start, lambda: compilation.done)
        if isinstance(first := tournament.open(), Failure):
            raise InputError(cannot_fit("The first model", first))
        return Found(contest, tournament.run(), [*notes, *tournament.notes])


def _ran_to_its_end(trace: object) -> bool:
    return not getattr(trace, "stopped_early", True)
