"""After the search: the rows that the chosen model is trained and tested on, and those last fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import counted
from fitdoctor._core.measurements import Failure, Fit
from fitdoctor._core.metrics import Metric
from fitdoctor._core.predictions import Predictions
from fitdoctor._core.types import Estimator, IntArray
from fitdoctor._data.dataset import Dataset
from fitdoctor._data.ordering import blocks_of, curve_order
from fitdoctor._data.splits import LEAST_GROUPS, Fold, Split, split_rows
from fitdoctor._data.table import Table
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.jobs import FinalFitJob
from fitdoctor._learners import Learner, attempt, blend_of, cannot_fit
from fitdoctor.tuning.blends import Choice
from fitdoctor.tuning.leaderboard import Leaderboard

LEAST_DEV_ROWS_TO_SHARE = 25  # a fifth of fewer is no test
LEAST_SHARE, LEAST_ROWS = 0.25, 500  # of the search's rows; on fewer, its choice says too little
SIZES = 30  # tried from there up to all rows, where the budget cannot pay for all


@dataclass(frozen=True, eq=False)
class FinalPlan:
    """The first of `trainings` gives the model that is tested, and the last the one that is returned."""

    trainings: tuple[IntArray, ...]
    test: Table | None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class FinalModels:
    tested: Estimator  # trained without the test rows
    returned: Estimator
    rows: int
    notes: list[str]


def plan_final_fits(data: Dataset, evaluator: Evaluator) -> FinalPlan:
    """Where the user gave a dev set and no test set, this sets part of dev aside, so call it before the first fit."""
    split, everything = data.split, np.arange(len(data.split.table))
    if data.test is not None:
        note = f"Your {'dev and ' * split.has_user_dev}test rows were never trained on."
        return FinalPlan((everything,), data.test, (note,))
    if not split.has_user_dev and evaluator.few_fits:  # a refit is dear, and with its own luck it would be untested
        note = "This is the model that was tested, so it was not trained on the test rows."
        return FinalPlan((_train_and_dev(split),), split.table.take(split.test), (note,))
    if not split.has_user_dev:
        return FinalPlan((_train_and_dev(split), everything), split.table.take(split.test))
    # Test rows must come from the distribution that dev comes from.
    if (parts := _split_dev(data)) is None:
        return FinalPlan((everything,), None, ("Your dev set is too small to spare test rows. Give a test set too.",))
    evaluator.restrict(
        [replace(each, fold=replace(each.fold, dev=_train_and_dev(parts))) for each in evaluator.contexts]
    )
    note = f"{counted(len(parts.test), 'row')} of your dev set served as the test set. No dev row was trained on."
    return FinalPlan((everything,), split.dev_table.take(parts.test), (note,))


def fit_final_models(board: Leaderboard, choice: Choice, plan: FinalPlan) -> FinalModels:
    learners = [member.learner for member in choice.members]
    limits = _affordable_rows(board, learners)
    # The test score decides nothing, so the refit need not wait for it.
    jobs = [
        [_job(board, learner, rows, most) for rows in plan.trainings[: 2 if most > len(plan.trainings[0]) else 1]]
        for learner, most in zip(learners, limits, strict=True)
    ]
    outcomes = board.runner.run([job for of_member in jobs for job in of_member], required=True, last=True)
    models: dict[int, list[Estimator]] = {}
    failures: list[tuple[str, Failure]] = []
    for k, learner in enumerate(learners):
        fitted = [outcomes[job.keys[0]] for job in jobs[k]]
        if failure := next((each for each in fitted if isinstance(each, Failure)), None):
            failures.append((learner.name, failure))
        else:
            models[k] = [each for each in fitted if not isinstance(each, Failure | Fit)]
    if not models:
        raise InputError(cannot_fit(f"The chosen model, {failures[0][0]},", failures[0][1]))

    def model(training: int) -> Estimator:
        members = [each[training] for each in models.values()]
        return members[0] if len(members) == 1 else blend_of(members, [choice.weights[k] for k in models], choice.power)

    notes = [f"The blend goes without {name}, whose final fit failed: {why.message}." for name, why in failures]
    notes += dict.fromkeys(_notes_on_rows([(learners[k], limits[k]) for k in models], plan))
    return FinalModels(model(0), model(-1), max(limits[k] for k in models), notes)


def score_test_rows(model: Estimator, test: Table, metric: Metric) -> Estimate | Failure:
    blocks = blocks_of(test, np.arange(len(test)), metric.max_blocks)
    with threadpool_limits(None if test.given else 1):  # after a failure here, the model is still worth having
        return attempt(
            lambda: (
                metric.losses(test.y, Predictions.of_model(model, test.as_given()[0]), test.weights, blocks).estimate
            )
        )


def _train_and_dev(split: Split) -> IntArray:
    return np.union1d(split.folds[0].train, split.folds[0].dev)


def _split_dev(data: Dataset) -> Split | None:
    dev = data.split.dev_table
    if len(dev) < LEAST_DEV_ROWS_TO_SHARE or (dev.groups is not None and len(np.unique(dev.groups)) < LEAST_GROUPS):
        return None
    try:
        return split_rows(dev, data.task, dev=None, hold_out_test=True, seed=data.seed)
    except InputError:
        return None


def _job(board: Leaderboard, learner: Learner, rows: IntArray, max_rows: int) -> FinalFitJob:
    context, size = board.evaluator.contexts[0], min(max_rows, len(rows))
    if size < len(rows):
        rows = curve_order(context.table, rows, board.problem.task, np.random.default_rng(board.problem.seed))
    seconds = board.timings.training_seconds(learner, size)
    return FinalFitJob(replace(context, fold=Fold(rows, rows[:0])), (learner,), (size,), seconds)


def _affordable_rows(board: Leaderboard, learners: Sequence[Learner]) -> list[int]:
    """For each model. The slowest gives up rows first, and with the test rows its refit."""
    all_rows = max(board.final_rows)
    fewest = max(LEAST_SHARE * board.evaluator.full.rows, min(LEAST_ROWS, all_rows))
    sizes = np.union1d(np.geomspace(fewest, all_rows, SIZES).round().astype(int), board.final_rows)
    chosen = [len(sizes) - 1] * len(learners)
    seconds = board.seconds_for_final_fits
    while board.final_seconds_from_now(learners, sizes[chosen].tolist()) > seconds and any(chosen):
        shrinkable = (k for k, position in enumerate(chosen) if position)
        chosen[max(shrinkable, key=lambda k: board.timings.training_seconds(learners[k], int(sizes[chosen[k]])))] -= 1
    return sizes[chosen].tolist()


def _notes_on_rows(members: Sequence[tuple[Learner, int]], plan: FinalPlan) -> Iterator[str]:
    all_rows, most = len(plan.trainings[-1]), max(rows for _, rows in members)
    if most > len(plan.trainings[0]):
        yield (
            "The test figure is from a fit without the test rows. The model was then refitted on "
            f"{'all ' * (most == all_rows)}{counted(most, 'row')}, test rows included."
        )
    elif len(plan.trainings) > 1:
        yield "The budget left no time to refit with the test rows, so this is the model that was tested."
    for learner, rows in members:
        if rows > learner.traits.max_rows:
            yield f"A kernel machine trains on a sample of {learner.traits.max_rows:,} rows at most."
        elif rows < all_rows:
            yield f"To keep the budget, the final fit of {learner.name} used {rows:,} of {all_rows:,} rows."
