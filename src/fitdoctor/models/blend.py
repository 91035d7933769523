"""A weighted average of models."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from fitdoctor._core.predictions import Predictions, likeliest
from fitdoctor._core.types import Array, Estimator, FloatArray, TableLike
from fitdoctor.models.composition import unfitted_copy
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
        return self._with_fitted([fit_model(unfitted_copy(model), X, y, sample_weight) for model in self.models])

    def _with_fitted(self, models: Sequence[Estimator]) -> Self:
        self.models_: list[Any] = list(models)  # regressors or classifiers, by the subclass
        return self

    def _average(self, X: TableLike, classes: Array | None) -> FloatArray:
        check_is_fitted(self, "models_")
        return np.average(
            [Predictions.of_model(model, X).outputs(classes) for model in self.models_], axis=0, weights=self.weights
        )


class BlendRegressor(RegressorMixin, Blend):
    """A weighted mean of several models' predictions.

    Parameters
    ----------
    models : list of estimators
    weights : list of float

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> blend = fitdoctor.steps.BlendRegressor([DummyRegressor(), DummyRegressor(strategy="median")], [0.5, 0.5])
    >>> print(blend.fit([[0], [0], [0]], [0, 0, 6]).predict([[0]]))
    [1.]
    """

    def predict(self, X: TableLike) -> FloatArray:
        return self._average(X, None)[:, 0]


class BlendClassifier(ClassifierMixin, Blend):
    """A weighted mean of several models' probabilities.

    Parameters
    ----------
    models : list of estimators
    weights : list of float
    power : float
        The mean probabilities are raised to this and normalised. Above 1, that makes them surer.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> models = [fitdoctor.preset(name, "classification") for name in ("linear", "knn")]
    >>> fitdoctor.steps.BlendClassifier(models, [0.7, 0.3]).fit(X, y).predict(X[:2])
    array([0, 0])
    """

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
