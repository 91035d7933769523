"""scikit-learn scorers as errors.

A score such as F1 is no mean over rows. The jackknife gives each block of rows its share of the score, and
from there it is resampled like any other loss.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from fitdoctor._core.bootstrap import Losses
from fitdoctor._core.metrics import Metric
from fitdoctor._core.predictions import Predictions, UnscorableError
from fitdoctor._core.types import Array, BoolArray, FloatArray, IntArray
from fitdoctor._data.given_rows import take
from fitdoctor._evaluation.quick_scores import QuickScorer

Scorer = Callable[..., float]  # of a model, X and y, and perhaps sample_weight


class _Replay(BaseEstimator):
    """Looks like a fitted model to a scorer, and answers with known predictions, whatever X is."""

    def __init__(self, predictions: Predictions, rows: IntArray | slice) -> None:
        self.predictions, self.rows = predictions, rows

    def predict(self, X: object) -> Array:
        return self.predictions.response("predict")[self.rows]


class _RegressorReplay(RegressorMixin, _Replay): ...


class _ClassifierReplay(ClassifierMixin, _Replay):
    @property
    def classes_(self) -> Array | None:
        return self.predictions.classes

    @available_if(lambda self: self.predictions.has("predict_proba"))
    def predict_proba(self, X: object) -> Array:
        return self.predictions.response("predict_proba")[self.rows]

    @available_if(lambda self: self.predictions.has("decision_function"))
    def decision_function(self, X: object) -> Array:
        return self.predictions.response("decision_function")[self.rows]


def replay(predictions: Predictions, rows: IntArray | slice = slice(None)) -> BaseEstimator:
    return (_RegressorReplay if predictions.classes is None else _ClassifierReplay)(predictions, rows)


@dataclass(frozen=True, kw_only=True)
class ScorerMetric(Metric):
    scorer: Scorer
    perfect: float  # the best score: 1 for F1, 0 for a negated loss
    quick: QuickScorer | None = None  # the same score, by a shorter way
    column_target: bool = False  # the user's y has the shape (rows, 1)
    max_blocks: int = 40  # each costs a call of the scorer

    def losses(self, y: Array, predictions: Predictions, weights: FloatArray | None, blocks: IntArray) -> Losses:
        quick = self.quick and self.quick(y, predictions)

        def error(kept: BoolArray) -> float:
            if quick:
                return self.perfect - quick(kept.astype(float) if weights is None else kept * weights)
            rows = np.flatnonzero(kept)
            X: object
            model, X, truth = replay(predictions, rows), rows, y[rows]
            if self.needs_model and predictions.source:
                model, X = predictions.source[0], take(predictions.source[1], rows)
                truth = truth[:, None] if self.column_target and predictions.is_column else truth
            weighted = {} if weights is None else {"sample_weight": weights[rows]}
            with config_context(skip_parameter_validation=True), warnings.catch_warnings(action="ignore"):
                return self.perfect - float(self.scorer(model, X, truth, **weighted))

        def error_without(block: int) -> float:
            # Leaving a block out can take a whole class with it, and the score is then undefined.
            try:
                return error(blocks != block)
            except ValueError:
                return np.nan

        try:
            if not np.isfinite(whole := error(np.ones(len(y), bool))):
                raise ValueError(f"{self.name} is undefined on these {len(y)} rows")
        except ValueError:
            if unscorable := self._out_of_range(y, predictions):
                raise unscorable from None
            raise
        shares = np.bincount(blocks, weights).astype(float)
        without = np.nan_to_num([error_without(block) for block in range(len(shares))], nan=whole)
        influence = (shares.sum() - shares) * (whole - without)
        return Losses(shares * (whole - influence.sum() / shares.sum()) + influence, shares)

    def _out_of_range(self, y: Array, predictions: Predictions) -> UnscorableError | None:
        """Where the predictions could be scored once held to the target's range. scikit-learn blames the targets."""
        if predictions.classes is None and y.dtype.kind == "f" and not self.needs_model:
            with suppress(ValueError), warnings.catch_warnings(action="ignore"):
                y_pred = predictions.y_pred
                held = Predictions({"predict": lambda: y_pred.clip(y[y != 0].min(initial=y.max()), y.max())})
                if np.isfinite(y_pred).all() and np.isfinite(self.scorer(replay(held), np.arange(len(y)), y)):
                    span = f"{y_pred.min():.3g} to {y_pred.max():.3g}"
                    return UnscorableError(f"{self.name} is undefined for its predictions, which run from {span}")
        return None
