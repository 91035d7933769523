"""Tells how well a classifier ranks the rows from how well its probabilities are calibrated."""

import numpy as np

from fitdoctor._core.calibration import best_correction
from fitdoctor._core.formatting import figure
from fitdoctor._core.margins import SECOND_FAULT
from fitdoctor._core.metrics import Metric, RowMetric
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.gains import relative_gain
from fitdoctor._evaluation.metric_choice import choose_metric
from fitdoctor._search.trials import PROBABLE, Trial

LEAST_RANKING_LOSS = 0.005  # of average precision; less does not show in two digits


def scores_probabilities(metric: Metric) -> bool:
    """As the Brier score and log loss do. ROC AUC reads only their order."""
    return isinstance(metric, RowMetric) and metric.needs_probabilities


def recalibrated(evaluator: Evaluator, evaluation: Evaluation, slope: bool = True) -> Evaluation | None:
    """The error that poor ranking alone leaves. None where it is no matter of one row's probabilities."""
    outputs, classes, dev = evaluation.outputs, evaluator.classes, evaluator.split.dev_table
    if outputs is None or classes is None or classes.ndim == 2 or evaluator.metric.needs_model:
        return None
    rows = evaluator.rows_of(evaluation)
    truth, weights = (dev.y[rows, None] == classes).astype(float), None if dev.weights is None else dev.weights[rows]
    return evaluator.scored(best_correction(outputs, truth, weights, slope)(outputs), evaluation)


def trade_off(evaluator: Evaluator, trial: Trial) -> tuple[str, str]:
    """With two classes: what the trial makes worse that the metric hardly sees, and that in words."""
    classes, pair, metric = evaluator.classes, (trial.user_model, trial.changed), evaluator.metric
    if classes is None or classes.shape != (2,) or any(each.outputs is None for each in pair):
        return "", ""
    if not metric.needs_probabilities or trial.kind.cures == "mismatch":
        return "", ""
    table = evaluator.split.table.take(evaluator.folds[0].train)
    rare = classes[np.argmin([np.sum(table.y == label) for label in classes])]
    name = "average_precision" if scores_probabilities(metric) else "brier"
    other = choose_metric(name, "classification", True, table, rare if metric.positive is None else metric.positive)[0]
    try:
        before, after = (evaluator.scored(np.asarray(each.outputs), each, other) for each in pair)
    except ValueError:  # a fold without the rare class has no ranking
        return "", ""
    gain = relative_gain(after, before)
    if -gain.value <= PROBABLE * (gain.high - gain.value):
        return "", ""
    if name == "brier":
        change = f"the Brier score rises from {figure(before.error)} to {figure(after.error)}"
        worse = gain.value < -SECOND_FAULT
        return ("calibration", f"It ranks better, but its probabilities are worse: {change}.") if worse else ("", "")
    change = f"average precision falls from {figure(1 - before.error)} to {figure(1 - after.error)}"
    worse = after.error - before.error > LEAST_RANKING_LOSS
    return ("ranking", f"It gains by calibration, and ranks worse: {change}.") if worse else ("", "")
