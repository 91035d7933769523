"""The user's model and the constant prediction: what every change is compared with."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.measurements import Failure, Fit, Inputs
from fitdoctor._core.metrics import RowMetric
from fitdoctor._data.splits import outside_commonest
from fitdoctor._evaluation.evaluation import Evaluation, Fidelity, shortfall
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.jobs import SMALL_CELLS
from fitdoctor._learners import Learner, Problem, cannot_fit, constant_learners, warning_notes

USER_MODEL_SHARE = 0.15  # of the budget for the user's model on all folds, which leaves time for some remedies
LONGEST_FIT_SHARE = 0.25  # of the budget for one fit; past it, the run trains on fewer rows
SLOW_SECONDS = 3.0  # of one fit, by its formula, so that the result does not depend on the machine
ENOUGH_DEV_ROWS, ENOUGH_RARE_ROWS = 1000, 200  # for a slow model; the second are outside the commonest class
BLOWN_UP = 1e6  # times the constant's train error: no fit that merely stopped too soon is this bad
CURVE_POINTS = 6
CURVE_RANGE = 32  # so each size is twice the last, where there are rows enough
FEW_CURVE_POINTS, CURVE_ROWS_SHARE = 4, 0.12  # where fits are few; the share is of all the rows trained on
SMALLEST_SIZE = 20  # below this most models are noise, and many refuse to fit


@dataclass(frozen=True)
class FirstFits:
    """Where the user's model diverged, the constant prediction stands in for it in `learner` and `user_model`."""

    learner: Learner
    user_model: Evaluation
    baseline: Evaluation
    divergence: Failure | None
    failures: list[tuple[str, Failure]]
    notes: list[str]
    cut: list[str]  # those of the notes that are about the budget

    @property
    def inputs(self) -> Inputs:
        return (self.divergence and self.divergence.inputs) or self.user_model.fits[0].inputs


def first_fits(
    evaluator: Evaluator, learner: Learner, subject: str, problem_of: Callable[[Inputs], Problem] | None = None
) -> FirstFits:
    """`subject` begins the note on a tight budget, as in "the diagnosis uses".

    With `problem_of`, a slow model goes on with only the folds that it needs, and idle workers begin its curve.
    """
    budget, asked = evaluator.runner.budget, evaluator.full
    # Before the fits on fewer rows, which could take minutes. A budget may cut the rows by itself.
    if not budget and (refusal := learner.refusal(evaluator.split.table, asked.rows)):
        raise InputError(cannot_fit(learner.name, refusal))
    _restrict_to_budget(evaluator, learner)
    cut = [f"To keep the budget, {subject} {part}."] if (part := shortfall(evaluator.full, asked)) else []
    notes = list(cut)
    if problem_of and _restrict_if_slow(evaluator, learner, problem_of):
        notes.append(f"Its fits are slow, so {subject} {evaluator.full.folds} of {asked.folds} folds.")

    full = evaluator.full
    with curve_when_idle(evaluator, learner, early_curve_sizes(evaluator) if problem_of else []):
        evaluator.evaluate([(learner, Fidelity(1, full.rows) if budget else full)], required=True)
    evaluator.evaluate([(learner, full)])
    if not any(isinstance(outcome, Fit) for outcome in evaluator.outcomes(learner, full)):
        evaluator.evaluate([(learner, full)], required=True)
    outcomes = evaluator.outcomes(learner, full)
    failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    divergence = next((failure for failure in failures if failure.diverged), None)
    if not divergence and not any(isinstance(outcome, Fit) for outcome in outcomes):
        raise learner.refusal_after(failures[0])
    notes += warning_notes(outcome for outcome in outcomes if isinstance(outcome, Fit))
    lost = []
    if not divergence and (note := drop_failed_folds(evaluator, learner)):
        notes.append(note)
        lost = [(f"your model on {len(failures)} of {len(outcomes)} folds", failures[0])] if failures else []
        cut += [note] * (not failures)

    constant, baseline = _best_constant(evaluator)
    (user_model,) = evaluator.evaluate([(learner, evaluator.full)])
    if isinstance(user_model, Evaluation) and not divergence:
        if not (learner.traits.iterative and user_model.train.value > BLOWN_UP * baseline.train.value > 0):
            return FirstFits(learner, user_model, baseline, None, lost, notes, cut)
        message = "Training diverged: its error is over a million times a constant's."
        divergence = Failure(message, True, user_model.fits[0].trace, user_model.fits[0].inputs)
    notes.append("The model diverged, so the constant prediction stands in for it in every figure and comparison.")
    return FirstFits(constant, baseline, baseline, divergence, lost, notes, cut)


def drop_failed_folds(evaluator: Evaluator, learner: Learner) -> str | None:
    """Go on with the folds on which the learner was fitted in full, if there are any. Returns a note if some went."""
    outcomes = evaluator.outcomes(learner, evaluator.full)
    fitted = [each for each, outcome in zip(evaluator.contexts, outcomes, strict=True) if isinstance(outcome, Fit)]
    if not 0 < len(fitted) < len(outcomes):
        return None
    evaluator.restrict(fitted)
    return f"The model was fitted on {len(fitted)} of {len(outcomes)} folds, so only those count."


def curve_sizes(evaluator: Evaluator) -> list[int]:
    """The training sizes of a learning curve."""
    rows = evaluator.full.rows
    classes = len(pd.unique(evaluator.train_y.ravel())) if evaluator.task == "classification" else 2
    if evaluator.few_fits:  # halvings, from the smallest, for as long as they are a small part of the cost
        halvings = [round(rows / 2**k) for k in range(FEW_CURVE_POINTS - 1, 0, -1)]
        spent = np.cumsum(halvings) <= CURVE_ROWS_SHARE * evaluator.runner.max_rows
        return [
            *(n for n, within in zip(halvings, spent, strict=True) if within and n >= max(classes, SMALLEST_SIZE)),
            rows,
        ]
    first = min(max(rows / CURVE_RANGE, min(SMALLEST_SIZE, rows / 4), classes), rows)
    return sorted({round(size) for size in np.geomspace(first, rows, CURVE_POINTS)})


def early_curve_sizes(evaluator: Evaluator) -> list[int]:
    """Every other size from a quarter of the rows downward. These few come before the remedies."""
    return curve_sizes(evaluator)[-3::-2]


def curve_when_idle(evaluator: Evaluator, learner: Learner, sizes: Sequence[int]) -> AbstractContextManager[None]:
    requests = [(learner, Fidelity(evaluator.full.folds, size)) for size in sizes if not evaluator.few_fits]
    return evaluator.working_ahead(lambda ahead: ahead.evaluate(requests))


def _best_constant(evaluator: Evaluator) -> tuple[Learner, Evaluation]:
    metric, labels = evaluator.metric, pd.unique(evaluator.train_y.ravel())
    # For a score such as F1, always naming the rare class beats always naming the common one.
    classes = labels if len(labels) == 2 and not isinstance(metric, RowMetric) else ()
    constants = constant_learners(evaluator.task, metric.objective, classes)
    evaluator.constants |= {constant.key for constant in constants}
    results = evaluator.evaluate([(constant, evaluator.full) for constant in constants], required=True)
    scored = [(each, result) for each, result in zip(constants, results, strict=True) if isinstance(result, Evaluation)]
    if not scored:
        assert isinstance(results[0], Failure)
        raise InputError(f"A constant prediction cannot be scored: {results[0].message}. Choose another metric.")
    return min(scored, key=lambda pair: pair[1].error)


def _restrict_if_slow(evaluator: Evaluator, learner: Learner, problem_of: Callable[[Inputs], Problem]) -> bool:
    """Boosting grows a tree for each class, so with many classes a search on every fold would take many minutes."""
    full, share = evaluator.full, outside_commonest(evaluator.dev_y, evaluator.task)
    needed = max(ENOUGH_DEV_ROWS, ENOUGH_RARE_ROWS / max(share, 1e-9))
    folds = math.ceil(needed * full.folds / len(evaluator.dev_rows))
    if folds >= full.folds or not learner.traits.costly:
        return False
    (probe,) = evaluator.evaluate([(learner, Fidelity(1, curve_sizes(evaluator)[0]))], required=True)
    if (
        not isinstance(probe, Evaluation)
        or learner.cost(problem_of(probe.fits[0].inputs), full.rows).seconds < SLOW_SECONDS
    ):
        return False
    evaluator.restrict(evaluator.contexts[:folds])
    return True


def _restrict_to_budget(evaluator: Evaluator, learner: Learner) -> None:
    """Time small fits, then drop the folds and rows that the budget cannot pay for."""
    budget, workers, sizes = evaluator.runner.budget, evaluator.runner.workers, curve_sizes(evaluator)
    timed: list[tuple[int, float]] = []
    # Without a budget, the time decides only where small fits run, and how many travel together.
    untimed = evaluator.few_fits or (
        evaluator.full.folds == 1 and sizes[-1] * evaluator.split.table.width > SMALL_CELLS
    )
    for size in sizes[:-1] if budget else sizes[: 0 if untimed else 1]:
        (probe,) = evaluator.evaluate([(learner, Fidelity(1, size))], required=True)
        if isinstance(probe, Evaluation):
            timed.append((size, probe.fits[0].seconds))
        if budget and sum(seconds for _, seconds in timed) > USER_MODEL_SHARE * budget / 2:
            break
    if not budget or not timed:
        return
    (fewer, before), (size, seconds) = timed[max(0, len(timed) - 2)], timed[-1]
    growth = float(np.clip(np.log(seconds / before) / np.log(size / fewer), 0, 2)) if size > fewer else 0.5

    def cost(rows: int) -> float:
        return float(seconds * (rows / size) ** growth)

    longest = max(LONGEST_FIT_SHARE * budget, 1.5 * seconds)
    rows = max(rows for rows in sizes if rows <= size or cost(rows) <= longest)
    folds = int(np.clip(USER_MODEL_SHARE * budget / cost(rows) * workers, 1, evaluator.full.folds))
    evaluator.restrict(evaluator.contexts[:folds], rows)
