"""Gives the tuned model a decision threshold. `errors/thresholds.py` chooses its value.

Another fit's probabilities can lie otherwise, so the model is never refitted once it has its threshold.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted
from fitdoctor._core.predictions import Predictions
from fitdoctor._core.types import Estimator, Label
from fitdoctor._data.splits import Fold
from fitdoctor._data.table import Table
from fitdoctor._evaluation.evaluator import DevPredictions
from fitdoctor._evaluation.experiment import Experiment
from fitdoctor._learners import with_threshold
from fitdoctor.errors import ErrorAnalysis, Goal, analyze_errors, as_pair, checked_costs, choose_threshold, dev_errors
from fitdoctor.tuning.final_fits import FinalPlan
from fitdoctor.tuning.result import TunedThreshold

QUALITIES = ("precision", "recall", "f1")


@dataclass(frozen=True)
class ThresholdedModel:
    model: Estimator
    threshold: TunedThreshold
    errors: ErrorAnalysis  # of that very model, on the dev rows
    notes: tuple[str, ...]


def positive_class(experiment: Experiment, named: Label | None) -> Label | None:
    """As the error analysis will settle it, but before the work, so that a slip does not waste it."""
    if experiment.data.task == "regression":
        if named is not None:
            raise InputError("A positive class needs a target of classes. Leave it out, or set the task.")
        return None
    y, positive = experiment.evaluator.train_y, experiment.metric.positive if named is None else named
    return analyze_errors(y, y, positive=positive, task="classification").positive


def checked_goal(experiment: Experiment, goal: Goal, costs: ArrayLike | None, positive: Label | None) -> Goal | None:
    """None where the user asked for no threshold."""
    if not goal.required and costs is None:
        return None
    if experiment.data.task != "classification" or len(classes := np.unique(experiment.evaluator.train_y)) != 2:
        raise InputError("A required recall or precision, or costs, need a target with two classes.")
    if not experiment.learner.traits.probabilities:
        raise InputError("A threshold needs probabilities, and the model has no predict_proba. Use another.")
    labels = classes.tolist()
    return goal if costs is None else replace(goal, costs=as_pair(checked_costs(costs, labels), labels.index(positive)))


def without_refit(plan: FinalPlan, fold: Fold) -> FinalPlan:
    note = (
        f"The model was trained on {counted(len(fold.train), 'row')}, and its threshold was chosen on "
        f"{len(fold.dev):,} others. It was not refitted, since that would move its probabilities."
    )
    return replace(plan, trainings=(np.sort(fold.train),), notes=(note, *plan.notes))


def set_threshold(
    experiment: Experiment, model: Estimator, goal: Goal, positive: Label, test: Table | None
) -> ThresholdedModel:
    data, rows = experiment.data, experiment.evaluator.folds[0].dev
    dev = data.split.dev_table.take(rows)
    predictions = Predictions.of_model(model, dev_X := dev.as_given()[0])
    scores = predictions.proba[:, predictions.columns_of(np.array([positive]))[0]]
    chosen = choose_threshold(dev.y == positive, scores, goal, weights=dev.weights, groups=dev.groups, seed=data.seed)
    model = with_threshold(model, chosen.value, positive)
    metrics, notes = chosen.metrics, chosen.notes
    if test is not None and (test.y == positive).any():
        metrics = analyze_errors(
            test.y,
            model.predict(test.as_given()[0]),
            positive=positive,
            task=data.task,
            sample_weight=test.weights,
            groups=test.groups,
        ).metrics
    else:
        notes += (f"No test row is {listed([positive])}, so precision and recall are those of the dev rows.",)
    if not experiment.metric.needs_probabilities:
        notes += ("The steps' dev figures are by the likeliest class, and the test figure is at the threshold.",)
    threshold = TunedThreshold(positive, chosen.value, chosen.goal, {name: metrics[name] for name in QUALITIES})
    on_dev = DevPredictions(rows, model.predict(dev_X), predictions.proba, predictions.classes)
    return ThresholdedModel(model, threshold, dev_errors(data, on_dev, positive, chosen), notes)
