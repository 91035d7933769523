"""The metrics that are a mean of one loss for each row. Lower is better. A new one is a row of METRICS."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitdoctor._core.bootstrap import Losses
from fitdoctor._core.objectives import ABSOLUTE, GAMMA, LOG, POISSON, SQUARED, Objective, deviance, pinball
from fitdoctor._core.predictions import Predictions, UnscorableError
from fitdoctor._core.types import Array, FloatArray, IntArray, Label, Task

LEAST_PROBABILITY = float(np.finfo(float).eps)  # as in scikit-learn's log loss

RowLoss = Callable[[Array, Predictions], FloatArray]  # from the true values and the predictions


@dataclass(frozen=True, kw_only=True)
class Metric:
    """What the rest of the product needs to know of any metric, a scikit-learn scorer included."""

    name: str  # as users pass it, and as results store it
    needs_probabilities: bool = False  # it scores them, so no threshold moves it
    needs_model: bool = False  # it calls the model on X itself, so predictions alone will not do
    # What training and blending should minimise to do well by it. That also settles the best constant.
    objective: Objective = SQUARED
    positive: Label | None = None  # the class that it is about, as F1 is
    max_blocks: int = 1000  # how finely the bootstrap can afford to pool rows

    def losses(self, y: Array, predictions: Predictions, weights: FloatArray | None, blocks: IntArray) -> Losses:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class RowMetric(Metric):
    label: str  # in sentences, as in "dev MSE"
    task: Task
    loss: RowLoss
    binary_loss: RowLoss | None = None  # where two classes have a form of their own
    root: bool = False  # the error is the root of the mean loss
    scorer: str | None = None  # scikit-learn's name for it, which users may pass instead

    def losses(self, y: Array, predictions: Predictions, weights: FloatArray | None, blocks: IntArray) -> Losses:
        by_row = self.by_row(y, predictions)
        sums = np.bincount(blocks, by_row if weights is None else by_row * weights)
        return Losses(sums.astype(float), np.bincount(blocks, weights).astype(float), self.root)

    def by_row(self, y: Array, predictions: Predictions) -> FloatArray:
        if y.ndim == 1:
            return self.loss(y, predictions)
        return np.mean([self.loss(column, predictions.of_label(k)) for k, column in enumerate(y.T)], axis=0)


def residuals(y: Array, predictions: Predictions) -> FloatArray:
    return np.asarray(predictions.y_pred, dtype=float).reshape(len(y)) - y


def true_class_proba(y: Array, predictions: Predictions) -> FloatArray:
    """0 for a class that training never saw."""
    columns = predictions.columns_of(y)
    return np.where(columns >= 0, predictions.proba[np.arange(len(y)), columns], 0.0)


def squared_error(y: Array, predictions: Predictions) -> FloatArray:
    return residuals(y, predictions) ** 2


def absolute_error(y: Array, predictions: Predictions) -> FloatArray:
    return np.abs(residuals(y, predictions))


def wrong_class(y: Array, predictions: Predictions) -> FloatArray:
    return (predictions.y_pred.reshape(len(y)) != y).astype(float)


def brier(y: Array, predictions: Predictions) -> FloatArray:
    proba = predictions.proba
    return np.maximum(np.einsum("rc,rc->r", proba, proba) - 2 * true_class_proba(y, predictions) + 1, 0)


def binary_brier(y: Array, predictions: Predictions) -> FloatArray:
    return brier(y, predictions) / 2


def log_loss(y: Array, predictions: Predictions) -> FloatArray:
    return -np.log(np.maximum(true_class_proba(y, predictions), LEAST_PROBABILITY))


def loss_of(objective: Objective, y: Array, predictions: Predictions) -> FloatArray:
    y_pred = np.asarray(predictions.y_pred, dtype=float).reshape(len(y))
    if objective.kind == "deviance" and ((y_pred < 0) | ((y_pred == 0) & (y > 0))).any():
        span = f"{y_pred.min():.3g} to {y_pred.max():.3g}"
        raise UnscorableError(f"{metric_for(objective).label} is undefined for its predictions, which run from {span}")
    return objective.loss(np.asarray(y, dtype=float), y_pred)


def metric_for(objective: Objective) -> RowMetric:
    """The loss by which a regressor with that objective is judged."""
    if objective.kind == "pinball":
        name, label = f"pinball_{objective.quantile:g}", f"pinball loss at {objective.quantile:g}"
    elif objective.kind != "deviance":
        return METRICS["mae" if objective == ABSOLUTE else "mse"]
    elif family := {POISSON: "Poisson", GAMMA: "gamma"}.get(objective):
        name, label = f"{family.lower()}_deviance", f"{family} deviance"
    else:
        name, label = f"tweedie_deviance_{objective.power:g}", f"Tweedie deviance at {objective.power:g}"
    return RowMetric(name=name, label=label, task="regression", loss=partial(loss_of, objective), objective=objective)


METRICS = {
    metric.name: metric
    for metric in (
        RowMetric(name="mse", label="MSE", task="regression", loss=squared_error, scorer="neg_mean_squared_error"),
        RowMetric(
            name="rmse",
            label="RMSE",
            task="regression",
            loss=squared_error,
            root=True,
            scorer="neg_root_mean_squared_error",
        ),
        RowMetric(
            name="mae",
            label="MAE",
            task="regression",
            loss=absolute_error,
            objective=ABSOLUTE,
            scorer="neg_mean_absolute_error",
        ),
        RowMetric(name="error", label="error rate", task="classification", loss=wrong_class, scorer="accuracy"),
        RowMetric(
            name="brier",
            label="Brier score",
            task="classification",
            loss=brier,
            binary_loss=binary_brier,
            needs_probabilities=True,
            scorer="neg_brier_score",
        ),
        RowMetric(
            name="log_loss",
            label="log loss",
            task="classification",
            loss=log_loss,
            needs_probabilities=True,
            objective=LOG,
            scorer="neg_log_loss",
        ),
        metric_for(POISSON),
        metric_for(GAMMA),
    )
}


WITH_PARAMETER = ("pinball_0.9", "tweedie_deviance_1.5")  # examples; any quantile or power may stand there


def row_metric(name: object) -> RowMetric | None:
    """Ours give exact per-row losses, so they also serve under scikit-learn's names."""
    if not isinstance(name, str):
        return None
    if quantile := re.fullmatch(r"pinball_(0\.0*[1-9]\d*)", name):
        return metric_for(pinball(float(quantile[1])))
    if power := re.fullmatch(r"tweedie_deviance_([1-9]\d*(?:\.\d+)?)", name):
        return metric_for(deviance(float(power[1])))
    return next((each for each in METRICS.values() if name in (each.name, each.scorer)), None)


def metric_label(name: str) -> str:
    return known.label if (known := row_metric(name)) and known.name == name else name
