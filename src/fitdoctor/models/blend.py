"""A weighted average of models."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from fitdoctor._core.predictions import Predictions, likeliest
from fitdoctor._core.types import Array, Estimator, FloatArray, TableLike
from fitdoctor.models.routing import fit_model


def sharpened(probabilities: FloatArray, power: float) -> FloatArray:
    """Averaged probabilities are underconfident. Raising them to a power above 1 corrects that."""
    if power == 1:
        return probabilities
    raised = probabilities**power
    return raised / raised.sum(axis=1, keepdims=True)


class Blend(BaseEstimator):
    def __init__(self, models: Sequence[Estimator], weights: Sequence[float], power: float = 1.0) -> None:
        self.models = models
        self.weights = weights
        self.power = power

    def fit(self, X: TableLike, y: Array, sample_weight: FloatArray | None = None) -> Self:
        return self._with_fitted([fit_model(clone(model), X, y, sample_weight) for model in self.models])

    def _with_fitted(self, models: Sequence[Estimator]) -> Self:
        self.models_: list[Any] = list(models)  # regressors or classifiers, by the subclass
        return self

    def _average(self, X: TableLike, classes: Array | None) -> FloatArray:
        check_is_fitted(self, "models_")
        return np.average(
            [Predictions.of_model(model, X).outputs(classes) for model in self.models_], axis=0, weights=self.weights
        )


class BlendRegressor(RegressorMixin, Blend):
    def predict(self, X: TableLike) -> FloatArray:
        return self._average(X, None)[:, 0]


class BlendClassifier(ClassifierMixin, Blend):
    @property
    def classes_(self) -> Array:
        each = [model.classes_ for model in self.models_]
        return each[0] if np.ndim(each[0]) == 2 else np.unique(np.concatenate(each))  # several labels, or classes

    def predict_proba(self, X: TableLike) -> FloatArray:
        check_is_fitted(self, "models_")
        return sharpened(self._average(X, self.classes_), self.power)

    def predict(self, X: TableLike) -> Array:
        return likeliest(self.predict_proba(X), self.classes_)


def blend_of(fitted: Sequence[Estimator], weights: Sequence[float], power: float) -> Blend:
    """A fitted blend, from members that were fitted elsewhere."""
    kind = BlendClassifier if hasattr(fitted[0], "classes_") else BlendRegressor
    return kind([clone(model) for model in fitted], list(weights), power)._with_fitted(fitted)
