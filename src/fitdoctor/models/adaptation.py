"""Ways to train on rows that are unlike those the model will meet."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import optimize, special
from sklearn.base import BaseEstimator, MetaEstimatorMixin, TransformerMixin
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import FloatArray
from fitdoctor._data.columns import as_numbers, as_words, kind_of
from fitdoctor._data.frames import as_frame, column_names, is_polars
from fitdoctor.models.composition import unfitted_copy
from fitdoctor.models.routing import fit_model, takes_weights

SLACK = 0.05  # lets the means miss their aim, which may lie outside every training row
HEAVIEST = 20  # times the mean weight, so that a few rows cannot become the whole training set


class MuteColumns(TransformerMixin, BaseEstimator):
    """Hold the named columns at one value. That drops them, yet a pipeline that asks for them by name still runs."""

    def __init__(self, names: list[Any]) -> None:
        self.names = names

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = as_frame(X)
        self.values_ = {name: (frame[name].dropna().mode().tolist() or [0])[0] for name in self.names}
        self.dtypes_ = {name: frame[name].dtype for name in self.names}  # other rows' types may not hold the value
        return self

    def transform(self, X: Any) -> Any:
        if is_polars(X) and column_names(X):
            return X.with_columns(X[name].clear(len(X)).fill_null(value) for name, value in self.values_.items())
        frame = as_frame(X).copy()
        for name, value in self.values_.items():
            frame[name] = pd.Series([value] * len(frame), index=frame.index, dtype=self.dtypes_[name])
        return frame if column_names(X) else frame.to_numpy()


def _has(method: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator, method))


class Reweighted(MetaEstimatorMixin, BaseEstimator):
    """Fit with row weights that move the training rows toward the given means.

    `means` holds a mean for each numeric column, and a share for each level of a category.
    """

    def __init__(self, estimator: Any, means: Mapping[Any, float | Mapping[str, float]]) -> None:
        self.estimator = estimator
        self.means = means

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if not takes_weights(self.estimator):
            raise InputError(f"{type(self.estimator).__name__} takes no sample weights. Reweight a model that does.")
        weights = _tilted(self._distances(as_frame(X))) * (1 if sample_weight is None else np.asarray(sample_weight))
        self.estimator_ = fit_model(unfitted_copy(self.estimator), X, y, weights)
        return self

    def predict(self, X: Any) -> Any:
        return self.estimator_.predict(X)

    @_has("predict_proba")
    def predict_proba(self, X: Any) -> Any:
        return self.estimator_.predict_proba(X)

    @_has("decision_function")
    def decision_function(self, X: Any) -> Any:
        return self.estimator_.decision_function(X)

    def score(self, X: Any, y: Any) -> float:
        return self.estimator_.score(X, y)

    @property
    def classes_(self) -> Any:
        return self.estimator_.classes_

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    def _distances(self, frame: pd.DataFrame) -> FloatArray:
        """Of each row from each aim, in standard deviations."""
        columns = []
        for name, aim in self.means.items():
            if isinstance(aim, Mapping):
                words = as_words(frame[name])
                columns += [(words == level).to_numpy(dtype=float) - share for level, share in aim.items()]
            elif kind_of(frame[name]) == "number":
                columns.append(np.nan_to_num(as_numbers(frame[name]) - aim))
        distances = np.column_stack(columns)
        spread = distances.std(axis=0)
        return distances / np.where(spread > 0, spread, np.inf)


def _tilted(distances: FloatArray) -> FloatArray:
    """Of all weights that meet the aims, those nearest to even are exp(θ·distance). θ minimises their log-sum."""

    def objective(theta: FloatArray) -> tuple[float, FloatArray]:
        scores = distances @ theta
        gradient = special.softmax(scores) @ distances + SLACK * theta
        return special.logsumexp(scores) + SLACK * theta @ theta / 2, gradient

    theta = optimize.minimize(objective, np.zeros(distances.shape[1]), jac=True, method="L-BFGS-B").x
    weights = np.minimum(len(distances) * special.softmax(distances @ theta), HEAVIEST)
    return weights / weights.mean()
