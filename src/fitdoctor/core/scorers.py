"""scikit-learn scorers as errors.

A score such as F1 is no mean over rows. The jackknife gives each bundle of rows its share of the score, and
from there it is resampled like any other loss.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.utils import get_tags

from fitdoctor.core.bootstrap import Floats, Losses
from fitdoctor.core.metrics import Bundles, Labels
from fitdoctor.core.quick_scores import QuickScorer
from fitdoctor.core.rows import take_rows

RESPONSES = ("predict", "predict_proba", "decision_function")


class Replay:
    """Stands in for a fitted model, and answers for row numbers from one prediction of all the rows."""

    def __init__(self, model: Any, X: Any) -> None:
        self._model, self._X = model, X
        self._answers: dict[str, Any] = {}

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._model)

    def __getattr__(self, name: str) -> Any:
        original = getattr(self._model, name)
        if name not in RESPONSES:
            return original

        def answer(rows: Bundles) -> Any:
            if name not in self._answers:
                self._answers[name] = np.asarray(original(self._X))
            return self._answers[name][rows]

        answer.__name__ = name  # scorers tell probabilities from scores by it
        return answer


@dataclass(frozen=True)
class ScorerMetric:
    name: str
    scorer: Callable[..., float]
    perfect: float  # the best score: 1 for F1, 0 for a negated loss
    reads_columns: bool
    positive: Any = None  # the class that it is about, as F1 is
    quick: QuickScorer | None = None  # the same score, by a shorter way
    most_bundles: int = 40  # each costs a call of the scorer

    def losses(self, model: Any, X: Any, y: Labels, weights: Floats | None, bundles: Bundles) -> Losses:
        replay, quick = Replay(model, X), self.quick and self.quick(model, X, y)

        def error(kept: Any) -> float:
            if quick:
                return self.perfect - quick(kept * (1.0 if weights is None else weights))
            rows = np.flatnonzero(kept)
            subject = (model, take_rows(X, rows)) if self.reads_columns else (replay, rows)
            weighted = {} if weights is None else {"sample_weight": weights[rows]}
            with config_context(skip_parameter_validation=True):
                return self.perfect - float(self.scorer(*subject, y[rows], **weighted))

        def error_without(bundle: int) -> float:
            # Leaving a bundle out can take a whole class with it, and the score is then undefined.
            try:
                return error(bundles != bundle)
            except ValueError:
                return np.nan

        whole = error(np.ones(len(y), bool))
        if not np.isfinite(whole):
            raise ValueError(f"{self.name} is undefined on these {len(y)} rows")
        shares = np.bincount(bundles, weights).astype(float)
        without = np.nan_to_num([error_without(bundle) for bundle in range(len(shares))], nan=whole)
        influence = (shares.sum() - shares) * (whole - without)
        return Losses(shares * (whole - influence.sum() / shares.sum()) + influence, shares)
