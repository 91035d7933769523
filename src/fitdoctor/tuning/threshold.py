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
from fitdoctor._learners import with_labels, with_threshold
from fitdoctor.errors import ErrorAnalysis, Goal, analyze_errors, as_pair, checked_costs, choose_threshold, dev_errors
from fitdoctor.tuning.final_fits import FinalPlan
from fitdoctor.tuning.result import TunedThreshold

QUALITIES = ("precision", "recall", "f1")
USUAL_THRESHOLD = 0.5
STEPS_NOTE = "The steps' dev figures are by the likeliest class, and the test figure is at the threshold."


@dataclass(frozen=True)
class ThresholdedModel:
    model: Estimator
    thresholds: tuple[TunedThreshold, ...]  # one, or one for each of several labels that can have it
    errors: ErrorAnalysis  # of that very model, on the dev rows
    notes: tuple[str, ...]


def positive_class(experiment: Experiment, named: Label | None) -> Label | None:
    """As the error analysis will settle it, but before the work, so that a slip does not waste it."""
    if experiment.data.task == "regression" or experiment.data.split.table.labels:
        if named is not None:
            raise InputError("A positive class needs one target of classes. Leave it out, or set the task.")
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
    place = 1 if positive is None else labels.index(positive)
    return goal if costs is None else replace(goal, costs=as_pair(checked_costs(costs, labels), place))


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
        notes += (STEPS_NOTE,)
    threshold = TunedThreshold(positive, chosen.value, chosen.goal, {name: metrics[name] for name in QUALITIES})
    on_dev = DevPredictions(rows, model.predict(dev_X), predictions.proba, predictions.classes)
    return ThresholdedModel(model, (threshold,), dev_errors(data, on_dev, positive, chosen), notes)


def set_label_thresholds(experiment: Experiment, model: Estimator, goal: Goal, test: Table | None) -> ThresholdedModel:
    """Each of several labels gets its own, if it can meet the goal."""
    data, rows = experiment.data, experiment.evaluator.folds[0].dev
    dev = data.split.dev_table.take(rows)
    proba = Predictions.of_model(model, dev.as_given()[0]).proba
    on_dev = analyze_errors(
        dev.y, proba=proba, classes=dev.labels, sample_weight=dev.weights, groups=dev.groups, seed=data.seed
    )
    by_label = tuple(each.for_goal(goal) for each in on_dev.label_thresholds)
    values = [each.chosen.value if each.chosen else USUAL_THRESHOLD for each in by_label]
    if not any(each.chosen for each in by_label):
        raise InputError(f"No label can have such a threshold. For {listed(dev.labels[:1])}: {by_label[0].obstacle}")
    model, on_test = with_labels(model, dev.labels, values), None
    if test is not None:
        y_pred = model.predict(test.as_given()[0])
        on_test = analyze_errors(test.y, y_pred, sample_weight=test.weights, groups=test.groups)
    thresholds, untested = [], []
    for k, each in enumerate(by_label):
        if chosen := each.chosen:
            tested = on_test.classes[k] if on_test and on_test.classes[k].rows else None
            metrics = {name: getattr(tested, name) if tested else chosen.metrics[name] for name in QUALITIES}
            thresholds.append(TunedThreshold(each.label, chosen.value, chosen.goal, metrics))
            untested += [each.label] * (not tested)
    notes = [f"{listed([each.label])}: {note}" for each in by_label if each.chosen for note in each.chosen.notes]
    if kept := [each.label for each in by_label if not each.chosen]:
        notes.append(f"Too rare or too hard to meet the goal, so predicted above {USUAL_THRESHOLD}: {listed(kept)}.")
    if untested:
        notes.append(f"No test row has {listed(untested)}, so their precision and recall are those of the dev rows.")
    notes += [STEPS_NOTE] * (not experiment.metric.needs_probabilities)
    errors = dev_errors(data, DevPredictions(rows, (proba > values).astype(int), proba), chosen=by_label)
    return ThresholdedModel(model, tuple(thresholds), errors, tuple(notes))
