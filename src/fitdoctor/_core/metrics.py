"""The metrics that are a mean of one loss for each row. Lower is better. A new one is a row of METRICS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fitdoctor._core.bootstrap import Losses
from fitdoctor._core.predictions import Predictions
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
    surrogate: Literal["squared", "absolute", "log"] = "squared"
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
        if y.ndim == 2:
            by_row = np.mean([self.loss(column, predictions.of_label(k)) for k, column in enumerate(y.T)], axis=0)
        else:
            by_row = self.loss(y, predictions)
        sums = np.bincount(blocks, by_row if weights is None else by_row * weights)
        return Losses(sums.astype(float), np.bincount(blocks, weights).astype(float), self.root)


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
            surrogate="absolute",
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
            surrogate="log",
            scorer="neg_log_loss",
        ),
    )
}


def metric_label(name: str) -> str:
    return METRICS[name].label if name in METRICS else name
