"""The base of the estimators that change how another is trained."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from fitdoctor._core.types import Array, Estimator, FloatArray, TableLike


def _has(method: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator, method))


class FitWrapper(MetaEstimatorMixin, BaseEstimator):
    """A subclass fits a copy of `estimator`, and keeps it as `estimator_`."""

    estimator: Estimator
    estimator_: Any

    def predict(self, X: TableLike) -> Array:
        return self.estimator_.predict(X)

    @_has("predict_proba")
    def predict_proba(self, X: TableLike) -> FloatArray:
        return self.estimator_.predict_proba(X)

    @_has("decision_function")
    def decision_function(self, X: TableLike) -> FloatArray:
        return self.estimator_.decision_function(X)

    def score(self, X: TableLike, y: ArrayLike) -> float:
        return (accuracy_score if is_classifier(self) else r2_score)(y, self.predict(X))

    @property
    def classes_(self) -> Array:
        return self.estimator_.classes_

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)
