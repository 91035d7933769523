"""The commonest scorers, as functions of the rows' weights.

The jackknife scores each fit dozens of times, and scikit-learn's checks of its input cost a hundred times the sums.
Here a model's answers are coded or sorted once, and a row is left out by a weight of 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor.core.bootstrap import Floats
from fitdoctor.core.metrics import Labels

Score = Callable[[Floats], float]  # NaN where it is undefined
QuickScorer = Callable[[Any, Any, Labels], Score]

OF_COUNTS = ("f1", "precision", "recall")
OF_RANKS = ("roc_auc", "average_precision")


def quick_scorer(name: str, positive: Any) -> QuickScorer | None:
    """`positive` is None unless there are two classes."""
    base, _, average = name.partition("_")
    if name == "balanced_accuracy":
        return _ByCounts("recall", "true classes")
    if base in OF_COUNTS and average in ("macro", "weighted"):
        return _ByCounts(base, average)
    if positive is not None and name in OF_COUNTS:
        return _ByCounts(name, "binary", positive)
    return _ByRanks(name, positive) if positive is not None and name in OF_RANKS else None


@dataclass(frozen=True)
class _ByCounts:
    name: str
    average: str
    positive: Any = None

    def __call__(self, model: Any, X: Any, y: Labels) -> Score:
        codes, labels = pd.factorize(np.concatenate([y, np.asarray(model.predict(X)).reshape(len(y))]))
        true, said = np.split(codes, 2)

        def score(weights: Floats) -> float:
            hits = np.bincount(true, weights * (true == said), len(labels))
            actual, flagged = (np.bincount(each, weights, len(labels)) for each in (true, said))
            whole = {"precision": flagged, "recall": actual, "f1": (actual + flagged) / 2}[self.name]
            by_class = np.divide(hits, whole, out=np.zeros(len(labels)), where=whole > 0)
            if self.average == "binary":
                return float(by_class[labels == self.positive].sum())
            counted = {"macro": actual + flagged > 0, "weighted": actual, "true classes": actual > 0}[self.average]
            return float(by_class @ counted / counted.sum()) if counted.any() else np.nan

        return score


@dataclass(frozen=True)
class _ByRanks:
    name: str
    positive: Any

    def __call__(self, model: Any, X: Any, y: Labels) -> Score:
        place = list(model.classes_).index(self.positive)
        if hasattr(model, "decision_function"):
            scores = np.asarray(model.decision_function(X), dtype=float).reshape(len(y)) * (1 if place else -1)
        else:
            scores = np.asarray(model.predict_proba(X), dtype=float)[:, place]
        if not np.isfinite(scores).all():
            raise ValueError("its scores are not finite")
        ranks, is_positive = np.unique(-scores, return_inverse=True)[1], y == self.positive

        def score(weights: Floats) -> float:
            """Both arrays run from the highest score down, with equal scores together."""
            hits, alarms = (np.bincount(ranks, weights * side) for side in (is_positive, ~is_positive))
            if self.name == "roc_auc":
                pairs = hits.sum() * alarms.sum()
                return float(alarms @ (hits.cumsum() - hits / 2) / pairs) if pairs else np.nan
            flagged = (hits + alarms).cumsum()
            precision = np.divide(hits.cumsum(), flagged, out=np.zeros(len(hits)), where=flagged > 0)
            return float(hits @ precision / hits.sum()) if hits.any() else 0.0

        return score
