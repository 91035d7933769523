"""Classifiers for several labels to a row. Each of their responses is a matrix with a column for each label."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.predictions import RESPONSES, Predictions, Response, label_classes, label_matrix
from fitdoctor._core.types import Array, ColumnName, Estimator, FloatArray, TableLike
from fitdoctor._data.given_rows import count_rows
from fitdoctor._data.several_labels import has_several, label_frame
from fitdoctor.models.composition import WRAPPERS, split_pipeline, unfitted_copy
from fitdoctor.models.routing import fit_model, fit_step

VARIES = -1  # in place of a label's constant value


def constants_of(y: Array) -> Array:
    """Each label's value where all these rows agree on it. Most models refuse to learn such a label."""
    return np.where((y == y[0]).all(axis=0), y[0], VARIES)


def fit_shared_steps(model: Estimator, X: TableLike) -> tuple[list[TransformerMixin], TableLike]:
    """Copies of a pipeline's first steps, for as long as they can be fitted without a target, and their output."""
    fitted = []
    for step in map(unfitted_copy, split_pipeline(model)[0]):
        try:
            X = fit_step(step, X, None, None)
        except Exception:  # any other fault comes again in the fit for each label
            break
        fitted.append(step)
    return fitted, X


def after_steps(model: Estimator, count: int) -> Estimator:
    """A copy without that many of its first steps."""
    steps, last = split_pipeline(unfitted_copy(model))
    return make_pipeline(*steps[count:], last) if steps[count:] else last


def transformed(steps: Sequence[TransformerMixin], X: TableLike) -> TableLike:
    for step in steps:
        X = step.transform(X)
    return X


def side_by_side(by_label: Mapping[int, Predictions], constants: Array, rows: int) -> Predictions:
    """From the predictions for each label that varies, by its place."""

    def respond(name: Response) -> Array:
        matrix = _constant_responses(name, constants, rows)
        for k, each in by_label.items():
            matrix[:, k] = each.response(name).reshape(rows, -1)[:, -1]
        return matrix

    names = [name for name in RESPONSES if all(each.has(name) for each in by_label.values())]
    return Predictions({name: partial(respond, name) for name in names}, label_classes(len(constants)))


def _constant_responses(name: Response, constants: Array, rows: int) -> Array:
    values = 2 * constants - 1 if name == "decision_function" else constants
    return np.tile(values.astype(int if name == "predict" else float), (rows, 1))


def _has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class _LabelClassifier(ClassifierMixin, BaseEstimator):
    estimator: Estimator
    constants_: Array

    @property
    def classes_(self) -> Array:
        return label_classes(len(self.constants_))

    def predict(self, X: TableLike) -> Array:
        return self._checked_response("predict", X)

    @_has("predict_proba")
    def predict_proba(self, X: TableLike) -> FloatArray:
        return self._checked_response("predict_proba", X)

    @_has("decision_function")
    def decision_function(self, X: TableLike) -> FloatArray:
        return self._checked_response("decision_function", X)

    def _checked_response(self, name: Response, X: TableLike) -> Array:
        check_is_fitted(self, "constants_")
        return self._response(name, X)

    def _response(self, name: Response, X: TableLike) -> Array:
        raise NotImplementedError

    def _matrix(self, y: ArrayLike) -> Array:
        if not has_several(y) or (frame := label_frame(y, "y")).isna().any(axis=None):
            raise InputError(f"{type(self).__name__} needs y as a column of 0 and 1 for each label, with no gaps.")
        return frame.to_numpy(dtype=int)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label, tags.target_tags.single_output = True, False
        return tags


class EachLabel(_LabelClassifier):
    """Fit a copy of a classifier for each label, where a row may have several.

    The first steps of a pipeline are fitted once for all labels, for as long as they need no target. A label that
    never varies in training is predicted as it was. Predictions and probabilities have a column for each label.

    Parameters
    ----------
    estimator : estimator
        A classifier for two classes, or a pipeline that ends in one.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [[1, 0], [1, 0], [0, 1], [0, 1]]
    >>> fitdoctor.steps.EachLabel(fitdoctor.LinearClassifier()).fit(X, y).predict([[0.5]]).tolist()
    [[1, 0]]
    """

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: FloatArray | None = None) -> Self:
        labels = self._matrix(y)
        constants = constants_of(labels)
        self.steps_, X = fit_shared_steps(self.estimator, X)
        self.estimators_ = [
            fit_model(after_steps(self.estimator, len(self.steps_)), X, column, sample_weight)
            for column in labels.T[constants == VARIES]
        ]
        self.constants_ = constants
        return self

    @property
    def estimator_(self) -> Estimator:
        """Some models show only once they are fitted whether they give probabilities."""
        return next(iter(self.estimators_), self.estimator)

    def _response(self, name: Response, X: TableLike) -> Array:
        rows, X = count_rows(X), transformed(self.steps_, X)
        pairs = zip(np.flatnonzero(self.constants_ == VARIES).tolist(), self.estimators_, strict=True)
        return side_by_side({k: Predictions.of_model(each, X) for k, each in pairs}, self.constants_, rows).response(
            name
        )


class AllLabels(_LabelClassifier):
    """Around a model that learns all labels at once. `labels` names the columns of its responses.

    With `thresholds`, a row has each label whose probability is above that label's.
    """

    def __init__(
        self, estimator: Estimator, labels: Sequence[ColumnName] = (), thresholds: ArrayLike | None = None
    ) -> None:
        self.estimator = estimator
        self.labels = labels
        self.thresholds = thresholds

    @classmethod
    def of_fitted(cls, model: Estimator, labels: Sequence[ColumnName], thresholds: ArrayLike | None) -> Self:
        wrapper = cls(model, list(labels), thresholds)
        wrapper.estimator_, wrapper.constants_ = model, np.full(len(labels), VARIES)
        return wrapper

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: FloatArray | None = None) -> Self:
        labels = self._matrix(y)
        varies = (constants := constants_of(labels)) == VARIES
        self.estimator_ = unfitted_copy(self.estimator)
        if varies.any():  # another label stands in for a constant one, so that settings for each label still apply
            fit_model(self.estimator_, X, np.where(varies, labels, labels[:, [varies.argmax()]]), sample_weight)
        self.constants_ = constants
        return self

    def _response(self, name: Response, X: TableLike) -> Array:
        if name == "predict" and self.thresholds is not None:
            return (self.predict_proba(X) > np.asarray(self.thresholds, dtype=float)).astype(int)
        matrix, varies = _constant_responses(name, self.constants_, count_rows(X)), self.constants_ == VARIES
        if varies.any():
            matrix[:, varies] = label_matrix(getattr(self.estimator_, name)(X))[:, varies]
        return matrix


WRAPPERS.update(dict.fromkeys((EachLabel, AllLabels), "estimator"))
