"""Gives the tuned model a decision threshold. `errors/thresholds.py` chooses its value.

Where dev rotates through folds, their out-of-fold predictions choose it, since one fold has too few rare rows. A single
dev set is large, and chooses it for the very model that is returned.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fitdoctor._core.bootstrap import Losses
from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted
from fitdoctor._core.predictions import Predictions
from fitdoctor._core.types import BoolArray, Estimator, Label
from fitdoctor._data.ordering import blocks_of
from fitdoctor._data.table import Table
from fitdoctor._evaluation.evaluator import DevPredictions, Evaluator
from fitdoctor._evaluation.experiment import Experiment
from fitdoctor._learners import with_labels, with_threshold
from fitdoctor.errors import ErrorAnalysis, Goal, analyze_errors, as_pair, checked_costs, choose_threshold, dev_errors
from fitdoctor.tuning.blends import Choice
from fitdoctor.tuning.final_fits import FinalPlan
from fitdoctor.tuning.result import TunedThreshold

QUALITIES = ("precision", "recall", "f1")
USUAL_THRESHOLD = 0.5
BLOCKS = 1000  # of the bootstrap
STEPS_NOTE = "The steps' dev figures are by the likeliest class, and the test figure is at the threshold."


@dataclass(frozen=True)
class ThresholdedModel:
    model: Estimator
    thresholds: tuple[TunedThreshold, ...]  # one, or one for each of several labels that can have it
    errors: ErrorAnalysis  # on the rows that chose the threshold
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


def without_refit(plan: FinalPlan, evaluator: Evaluator) -> FinalPlan:
    """The model that is tested is the one returned, since another fit's probabilities can lie otherwise."""
    return replace(
        plan, trainings=plan.trainings[:1] if _cross_fits(evaluator) else (np.sort(evaluator.folds[0].train),)
    )


def held_out_predictions(evaluator: Evaluator, choice: Choice, model: Estimator) -> DevPredictions:
    if _cross_fits(evaluator) and (predictions := choice.dev_predictions(evaluator)):
        return predictions
    rows = evaluator.folds[0].dev
    of_model = Predictions.of_model(model, evaluator.split.dev_table.take(rows).as_given()[0])
    return replace(evaluator.predictions_from(of_model.outputs(evaluator.classes)), rows=rows)


def how_chosen(evaluator: Evaluator, trained_rows: int) -> str:
    chosen_on = f"on {len(evaluator.folds[0].dev):,} others"
    if _cross_fits(evaluator):
        chosen_on = f"from the out-of-fold predictions of {counted(len(evaluator.dev_rows), 'row')}"
    return (
        f"The model was trained on {counted(trained_rows, 'row')}, and its threshold was chosen {chosen_on}. "
        "It was not refitted after its test, since that would move its probabilities."
    )


def set_threshold(
    experiment: Experiment, model: Estimator, scored: DevPredictions, goal: Goal, positive: Label, test: Table | None
) -> ThresholdedModel:
    data, classes = experiment.data, np.asarray(scored.classes)
    dev, place = data.split.dev_table.take(scored.rows), classes.tolist().index(positive)
    scores = np.asarray(scored.proba)[:, place]
    chosen = choose_threshold(dev.y == positive, scores, goal, weights=dev.weights, groups=dev.groups, seed=data.seed)
    model = with_threshold(model, chosen.value, positive)
    metrics, notes = chosen.metrics, chosen.notes
    if test is not None and (test.y == positive).any():
        y_pred = model.predict(test.as_given()[0])
        on_test = analyze_errors(
            test.y, y_pred, positive=positive, task=data.task, sample_weight=test.weights, groups=test.groups
        )
        metrics = on_test.metrics | _cost(goal, test, test.y == positive, y_pred == positive)
    else:
        notes += (f"No test row is {listed([positive])}, so precision and recall are those of the dev rows.",)
    if not experiment.metric.needs_probabilities:
        notes += (STEPS_NOTE,)
    threshold = TunedThreshold(
        positive, chosen.value, chosen.goal, {name: metrics[name] for name in (*QUALITIES, "cost") if name in metrics}
    )
    on_dev = replace(scored, y_pred=classes[np.where(scores > chosen.value, place, 1 - place)])
    return ThresholdedModel(model, (threshold,), dev_errors(data, on_dev, positive, chosen), notes)


def set_label_thresholds(
    experiment: Experiment, model: Estimator, scored: DevPredictions, goal: Goal, test: Table | None
) -> ThresholdedModel:
    """Each of several labels gets its own, if it can meet the goal."""
    data, rows, proba = experiment.data, scored.rows, np.asarray(scored.proba)
    dev = data.split.dev_table.take(rows)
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
            if tested and test is not None:
                metrics |= _cost(goal, test, test.y[:, k] == 1, y_pred[:, k] == 1)
            elif goal.costs:
                metrics["cost"] = chosen.metrics["cost"]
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


def _cross_fits(evaluator: Evaluator) -> bool:
    return len(evaluator.split.folds) > 1 and not evaluator.metric.needs_model


def _cost(goal: Goal, test: Table, is_positive: BoolArray, flagged: BoolArray) -> dict[str, Estimate]:
    """For each row, where the goal has costs."""
    if goal.costs is None:
        return {}
    costs = goal.costs[0] * (flagged & ~is_positive) + goal.costs[1] * (is_positive & ~flagged)
    blocks, weights = (
        blocks_of(test, np.arange(len(test)), BLOCKS),
        np.ones(len(test)) if test.weights is None else test.weights,
    )
    return {
        "cost": Losses(
            np.bincount(blocks, costs * weights).astype(float), np.bincount(blocks, weights).astype(float)
        ).estimate
    }
