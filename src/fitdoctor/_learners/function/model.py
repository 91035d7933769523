"""A training function behind scikit-learn's interface: what a remedy or a tuning hands to the user."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fitdoctor._core.predictions import Predictions, label_classes
from fitdoctor._core.types import Array, ColumnName, Estimator, FloatArray, Rows, Task, TrainingFunction
from fitdoctor._data.frames import without_columns
from fitdoctor._data.given_rows import count_rows, plain_target
from fitdoctor._data.several_labels import has_several
from fitdoctor._learners.function.outputs import predictions_of


class FunctionModel(BaseEstimator):
    """`fit` calls `train`, and keeps what that returns as `trained_`. `drop` names columns that it must not see."""

    def __init__(
        self, train: TrainingFunction, task: Task, classes: Sequence[object] = (), drop: Sequence[ColumnName] = ()
    ) -> None:
        self.train = train
        self.task = task
        self.classes = classes
        self.drop = drop

    def fit(self, X: Any, y: Rows, **keywords: object) -> Self:
        self.trained_ = self.train(without_columns(X, self.drop), y, **keywords)
        if has_several(y):
            self.seen_ = self.classes_ = label_classes(y.shape[1] if hasattr(y, "shape") else len(y[0]))
        elif self.task == "classification":
            labels = np.ravel(plain_target(y))
            self.seen_ = np.unique(labels.astype(object) if labels.dtype.kind == "U" else labels)
            self.classes_ = np.union1d(self.seen_, np.array(self.classes, self.seen_.dtype))
        return self

    def predictions(self, X: Any) -> Predictions:
        check_is_fitted(self, "trained_")
        classes, seen = getattr(self, "classes_", None), getattr(self, "seen_", None)
        return predictions_of(self.trained_, without_columns(X, self.drop), count_rows(X), classes, seen)

    def predict(self, X: Rows) -> Array:
        return self.predictions(X).y_pred

    @available_if(lambda self: self.task == "classification")
    def predict_proba(self, X: Rows) -> FloatArray:
        return self.predictions(X).outputs(self.classes_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.task == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags


def holds_function(model: Estimator) -> bool:
    return any(isinstance(part, FunctionModel) for part in (model, *model.get_params().values()))
