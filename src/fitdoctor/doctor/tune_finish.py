"""From the search's choice to fitted models: one to test, and one to keep."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitdoctor.core.errors import InputError
from fitdoctor.core.figures import counted
from fitdoctor.core.measurements import Failure
from fitdoctor.measure.final_fits import Ending, Order, fit_models
from fitdoctor.measure.first_fits import cannot_fit
from fitdoctor.models.blend import blend_of
from fitdoctor.models.kernel import MOST_ROWS, KernelModel
from fitdoctor.remedies.blends import Choice
from fitdoctor.remedies.contest import Contest
from fitdoctor.remedies.recipe import Recipe

LEAST_SECONDS = 0.3  # saving less is not worth any rows
LEAST_SHARE, LEAST_ROWS = 0.25, 500  # of the search's rows; on fewer, its choice says too little
SIZES = 30  # tried from there up to all rows, where the budget cannot pay for all


@dataclass(frozen=True)
class Finished:
    tested: Any  # trained without the test rows
    model: Any
    rows: int
    notes: list[str]


def finish(contest: Contest, choice: Choice, ending: Ending) -> Finished:
    study, recipes = contest.study, [member.recipe for member in choice.members]
    limits = _affordable_rows(contest, recipes)
    # The test score decides nothing, so the refit need not wait for it.
    orders = [
        [
            Order(recipe.entry, rows, size := min(most, len(rows)), contest.costs.training_seconds(recipe, size))
            for rows in ending.trainings[: 2 if most > len(ending.trainings[0]) else 1]
        ]
        for recipe, most in zip(recipes, limits, strict=True)
    ]
    fitted = iter(fit_models(study, [order for own in orders for order in own], contest.problem.seed))
    by_member = [[next(fitted) for _ in own] for own in orders]
    failures = [next((each for each in models if isinstance(each, Failure)), None) for models in by_member]
    kept = [k for k, failure in enumerate(failures) if failure is None]
    if not kept and failures[0]:
        raise InputError(cannot_fit(f"The chosen model, {recipes[0].origin.name},", failures[0]))
    notes = [
        f"The blend goes without {recipe.origin.name}, whose final fit failed: {failure.message}."
        for recipe, failure in zip(recipes, failures, strict=True)
        if failure
    ]

    def model(training: int) -> Any:
        members = [by_member[k][training] for k in kept]
        return members[0] if len(kept) == 1 else blend_of(members, [choice.weights[k] for k in kept], choice.power)

    notes += _notes_on_rows([recipes[k] for k in kept], [limits[k] for k in kept], ending)
    return Finished(model(0), model(-1), max(limits[k] for k in kept), notes)


def _affordable_rows(contest: Contest, recipes: list[Recipe]) -> list[int]:
    """For each model. The slowest gives up rows first, and with the test rows its refit."""
    runner, all_rows = contest.study.runner, max(contest.final_rows)
    fewest = max(LEAST_SHARE * contest.study.full.rows, min(LEAST_ROWS, all_rows))
    sizes = np.union1d(np.geomspace(fewest, all_rows, SIZES).round().astype(int), contest.final_rows)
    places = [len(sizes) - 1] * len(recipes)
    seconds = max(runner.seconds_left - runner.restart_seconds, LEAST_SECONDS)
    while contest.final_seconds(recipes, sizes[places].tolist()) > seconds:
        if not (shrinkable := [k for k, place in enumerate(places) if place]):
            break
        places[max(shrinkable, key=lambda k: contest.costs.training_seconds(recipes[k], int(sizes[places[k]])))] -= 1
    return sizes[places].tolist()


def _notes_on_rows(recipes: list[Recipe], limits: list[int], ending: Ending) -> list[str]:
    all_rows, notes = len(ending.trainings[-1]), []
    if max(limits) > len(ending.trainings[0]):
        which = "all " * (max(limits) == all_rows) + counted(max(limits), "row")
        notes.append(
            f"The test figure is from a fit without the test rows. The model was then refitted on {which}, "
            "test rows included."
        )
    elif len(ending.trainings) > 1:
        notes.append("The budget left no time to refit with the test rows, so this is the model that was tested.")
    for recipe, most in zip(recipes, limits, strict=True):
        name = recipe.origin.name
        if isinstance(recipe.origin.core.estimator, KernelModel) and most > MOST_ROWS:
            notes.append(f"A kernel machine trains on a sample of {MOST_ROWS:,} rows at most.")
        elif most < all_rows:
            notes.append(f"To keep the budget, the final fit of {name} used {most:,} of {all_rows:,} rows.")
    return list(dict.fromkeys(notes))
