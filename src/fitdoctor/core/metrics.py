"""Errors as a loss for each row. Lower is better."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitdoctor.core.bootstrap import Floats, Losses
from fitdoctor.core.results import Task

Labels = NDArray[Any]
Bundles = NDArray[np.intp]
LEAST_PROBABILITY = float(np.finfo(float).eps)  # as in scikit-learn's log loss


class Metric(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def most_bundles(self) -> int:
        """How finely it can afford to pool rows."""

    @property
    def reads_columns(self) -> bool:
        """Whether it may look at X itself, and so needs the whole pipeline and the raw columns."""

    def losses(self, model: Any, X: Any, y: Labels, weights: Floats | None, bundles: Bundles) -> Losses: ...


def _residuals(model: Any, X: Any, y: Labels) -> Floats:
    return np.asarray(model.predict(X), dtype=float).reshape(len(y)) - y


def squared_error(model: Any, X: Any, y: Labels) -> Floats:
    return _residuals(model, X, y) ** 2


def absolute_error(model: Any, X: Any, y: Labels) -> Floats:
    return np.abs(_residuals(model, X, y))


def wrong_class(model: Any, X: Any, y: Labels) -> Floats:
    return (np.asarray(model.predict(X)).reshape(len(y)) != y).astype(float)


def _probabilities(model: Any, X: Any, y: Labels) -> tuple[Floats, Floats]:
    """Those of every class, and that of each row's own class: 0 where training never saw it."""
    every = np.asarray(model.predict_proba(X), dtype=float)
    column = pd.Index(model.classes_).get_indexer(y)
    return every, np.where(column >= 0, every[np.arange(len(y)), column], 0.0)


def brier(model: Any, X: Any, y: Labels) -> Floats:
    every, own = _probabilities(model, X, y)
    return np.maximum(np.einsum("rc,rc->r", every, every) - 2 * own + 1, 0)


def binary_brier(model: Any, X: Any, y: Labels) -> Floats:
    return brier(model, X, y) / 2


def log_loss(model: Any, X: Any, y: Labels) -> Floats:
    return -np.log(np.maximum(_probabilities(model, X, y)[1], LEAST_PROBABILITY))


@dataclass(frozen=True)
class RowMetric:
    """A metric that is the mean of a loss for each row, or its root."""

    name: str
    task: Task
    per_row: Callable[[Any, Any, Labels], Floats]
    root: bool = False
    needs_probabilities: bool = False
    most_bundles: int = 1000
    reads_columns: bool = False

    def losses(self, model: Any, X: Any, y: Labels, weights: Floats | None, bundles: Bundles) -> Losses:
        losses = self.per_row(model, X, y)
        sums = np.bincount(bundles, losses if weights is None else losses * weights)
        return Losses(sums.astype(float), np.bincount(bundles, weights).astype(float), self.root)


METRICS = {
    metric.name: metric
    for metric in (
        RowMetric("mse", "regression", squared_error),
        RowMetric("rmse", "regression", squared_error, root=True),
        RowMetric("mae", "regression", absolute_error),
        RowMetric("error", "classification", wrong_class),
        RowMetric("brier", "classification", brier, needs_probabilities=True),
        RowMetric("log_loss", "classification", log_loss, needs_probabilities=True),
    )
}
