"""A weighted average of models."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from fitdoctor._core.predictions import Predictions
from fitdoctor._core.types import FloatArray
from fitdoctor.models.routing import fit_model


def sharpened(probabilities: FloatArray, power: float) -> FloatArray:
    """An average of probabilities is too timid, which a power above 1 corrects."""
    if power == 1:
        return probabilities
    raised = probabilities**power
    return raised / raised.sum(axis=1, keepdims=True)


class Blend(BaseEstimator):
    def __init__(self, models: Sequence[Any], weights: Sequence[float], power: float = 1.0) -> None:
        self.models = models
        self.weights = weights
        self.power = power

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._with_fitted([fit_model(clone(model), X, y, sample_weight) for model in self.models])

    def _with_fitted(self, models: Sequence[Any]) -> Self:
        self.models_ = list(models)
        return self

    def _average(self, X: Any, classes: Any) -> FloatArray:
        check_is_fitted(self, "models_")
        return np.average(
            [Predictions.of_model(model, X).outputs(classes) for model in self.models_], axis=0, weights=self.weights
        )


class BlendRegressor(RegressorMixin, Blend):
    def predict(self, X: Any) -> FloatArray:
        return self._average(X, None)[:, 0]


class BlendClassifier(ClassifierMixin, Blend):
    @property
    def classes_(self) -> Any:
        return np.unique(np.concatenate([model.classes_ for model in self.models_]))

    def predict_proba(self, X: Any) -> FloatArray:
        check_is_fitted(self, "models_")
        return sharpened(self._average(X, self.classes_), self.power)

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def blend_of(fitted: Sequence[Any], weights: Sequence[float], power: float) -> Any:
    """A fitted blend, from members that were fitted elsewhere."""
    kind = BlendClassifier if hasattr(fitted[0], "classes_") else BlendRegressor
    return kind([clone(model) for model in fitted], list(weights), power)._with_fitted(fitted)
