"""The commonest scorers, as functions of the rows' weights.

The jackknife scores each fit dozens of times, and scikit-learn's checks of its input cost a hundred times the sums.
Here a model's predictions are coded or sorted once, and a row is left out by a weight of 0.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fitdoctor._core.predictions import Predictions
from fitdoctor._core.types import Array, FloatArray, Label

Score = Callable[[FloatArray], float]  # NaN where it is undefined
QuickScorer = Callable[[Array, Predictions], Score]

OF_COUNTS = ("f1", "precision", "recall")
OF_RANKS = ("roc_auc", "average_precision")


def quick_scorer(name: str, positive: Label | None) -> QuickScorer | None:
    """`positive` is None unless there are two classes."""
    base, _, average = name.partition("_")
    if name == "balanced_accuracy":
        return _ByCounts("recall", "true classes")
    if base in OF_COUNTS and average in ("macro", "weighted"):
        return _ByCounts(base, average)
    if positive is not None and name in OF_COUNTS:
        return _ByCounts(name, "binary", positive)
    return _ByRanks(name, positive) if positive is not None and name in OF_RANKS else None


def quick_scorer_of_labels(name: str) -> QuickScorer | None:
    """For the scores that are a plain mean over several labels."""
    base = name.removesuffix("_macro")
    return _MeanOverLabels(each) if base in (*OF_COUNTS, *OF_RANKS) and (each := quick_scorer(base, 1)) else None


@dataclass(frozen=True)
class _MeanOverLabels:
    """Over those that vary in these rows. A rare label that a fold lacks says nothing of the model."""

    of_one: QuickScorer

    def __call__(self, y: Array, predictions: Predictions) -> Score:
        varying = np.flatnonzero(np.ptp(y, axis=0)).tolist()
        scores = [self.of_one(y[:, k], predictions.of_label(k)) for k in varying]
        return lambda weights: float(np.mean([score(weights) for score in scores])) if scores else np.nan


@dataclass(frozen=True)
class _ByCounts:
    name: str
    average: str
    positive: Label | None = None

    def __call__(self, y: Array, predictions: Predictions) -> Score:
        codes, labels = pd.factorize(np.concatenate([y, predictions.y_pred.reshape(len(y))]))
        true, predicted = np.split(codes, 2)

        def score(weights: FloatArray) -> float:
            true_positives = np.bincount(true, weights * (true == predicted), len(labels))
            actual, flagged = (np.bincount(each, weights, len(labels)) for each in (true, predicted))
            whole = {"precision": flagged, "recall": actual, "f1": (actual + flagged) / 2}[self.name]
            by_class = np.divide(true_positives, whole, out=np.zeros(len(labels)), where=whole > 0)
            if self.average == "binary":
                return float(by_class[labels == self.positive].sum())
            counted = {"macro": actual + flagged > 0, "weighted": actual, "true classes": actual > 0}[self.average]
            return float(by_class @ counted / counted.sum()) if counted.any() else np.nan

        return score


@dataclass(frozen=True)
class _ByRanks:
    name: str
    positive: Label | None

    def __call__(self, y: Array, predictions: Predictions) -> Score:
        column = predictions.columns_of(np.array([self.positive]))[0]
        if column < 0:
            raise ValueError("training never saw the positive class")
        if predictions.has("decision_function"):
            scores = predictions.response("decision_function").astype(float).reshape(len(y)) * (1 if column else -1)
        else:
            scores = predictions.proba[:, column]
        if not np.isfinite(scores).all():
            raise ValueError("its scores are not finite")
        ranks, is_positive = np.unique(-scores, return_inverse=True)[1], y == self.positive

        def score(weights: FloatArray) -> float:
            """Both arrays run from the highest score down, with equal scores together."""
            true_positives, false_positives = (
                np.bincount(ranks, weights * side) for side in (is_positive, ~is_positive)
            )
            if self.name == "roc_auc":
                pairs = true_positives.sum() * false_positives.sum()
                return (
                    float(false_positives @ (true_positives.cumsum() - true_positives / 2) / pairs) if pairs else np.nan
                )
            flagged = (true_positives + false_positives).cumsum()
            precision = np.divide(
                true_positives.cumsum(), flagged, out=np.zeros(len(true_positives)), where=flagged > 0
            )
            return float(true_positives @ precision / true_positives.sum()) if true_positives.any() else 0.0

        return score
