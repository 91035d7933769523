"""Predictions for rows: all that metrics, blends and error analysis need of a model."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._core.types import Array, FloatArray, IntArray, TableLike

Response = Literal["predict", "predict_proba", "decision_function"]
RESPONSES: tuple[Response, ...] = ("predict", "predict_proba", "decision_function")


class UnscorableError(ValueError):
    """The metric is undefined for these predictions, though not for these rows."""


class Predictions:
    """One model's responses for some rows. Each is computed on first use, since one can cost as much as the fit.

    `classes` names the columns of the probabilities, and is None in regression. With several labels to a row it is
    `label_classes`, and each response has a column for each label. `source` is the model and its input, for a
    scorer that insists on calling the model itself.
    """

    def __init__(
        self,
        responses: Mapping[Response, Callable[[], Array]],
        classes: Array | None = None,
        source: tuple[object, TableLike] | None = None,
    ) -> None:
        self._responses = {name: cache(respond) for name, respond in responses.items()}
        self.classes, self.source = classes, source

    @classmethod
    def of_model(cls, model: object, X: TableLike, **options: object) -> Self:
        """From anything that has `predict`, and perhaps `predict_proba`, `decision_function` and `classes_`."""
        methods = {name: method for name in RESPONSES if (method := _attribute(model, name))}
        responses = {name: partial(method, X, **options) for name, method in methods.items()}
        classes = _attribute(model, "classes_")
        return cls(responses, None if classes is None else np.asarray(classes), (model, X))

    @classmethod
    def of_outputs(cls, outputs: FloatArray, classes: Array | None) -> Self:
        """The inverse of `outputs`. Each row is predicted as its likeliest class."""
        if classes is None:
            return cls({"predict": lambda: outputs[:, 0]})
        return cls({"predict": partial(likeliest, outputs, classes), "predict_proba": lambda: outputs}, classes)

    def of_label(self, place: int) -> Self:
        """Those for one of several labels, whose classes are 0 and 1."""

        def respond(name: Response) -> Array:
            column = self.response(name)[:, place]
            return np.column_stack([1 - column, column]) if name == "predict_proba" else column

        return type(self)({name: partial(respond, name) for name in self._responses}, np.arange(2))

    def has(self, response: str) -> bool:
        return response in self._responses

    def response(self, name: Response) -> Array:
        if name not in self._responses:
            raise AttributeError(f"the model has no {name}")
        values = np.asarray(self._responses[name]())
        # Beside a flat target, a column of predictions would broadcast.
        return values[:, 0] if name == "predict" and values.shape[1:] == (1,) else values

    @property
    def is_column(self) -> bool:
        """Whether the model itself predicts an array of shape (rows, 1)."""
        return np.ndim(self._responses["predict"]()) == 2

    @property
    def y_pred(self) -> Array:
        values = self.response("predict")
        return values if self.classes is not None and self.classes.ndim == 2 else values.reshape(-1)

    @property
    def proba(self) -> FloatArray:
        return np.asarray(self.response("predict_proba"), dtype=float)

    def columns_of(self, labels: Array) -> IntArray:
        """Each label's column of `proba`, or -1 for a class that training never saw."""
        if self.classes is None:
            raise AttributeError("the model has no classes_")
        return pd.Index(self.classes).get_indexer(labels)

    def outputs(self, classes: Array | None) -> FloatArray:
        """What a blend averages: one column of amounts, or a column of probabilities for each of `classes`."""
        if classes is None:
            return np.asarray(self.y_pred, dtype=float)[:, None]
        if classes.ndim == 2:
            return self.proba
        columns = self.columns_of(classes)
        return np.where(columns >= 0, self.proba.take(columns, axis=1), 0.0)


def label_classes(count: int) -> Array:
    """The classes of each of several labels, in the form by which scikit-learn's scorers know such a model."""
    return np.tile([0, 1], (count, 1))


def classes_in(y: Array) -> Array:
    return label_classes(y.shape[1]) if y.ndim == 2 else np.unique(y)


def likeliest(proba: FloatArray, classes: Array) -> Array:
    return (proba > 0.5).astype(int) if classes.ndim == 2 else classes[proba.argmax(axis=1)]


def label_matrix(response: Any, classes: Sequence[Array] | None = None) -> Array:
    """Rows × labels. Forests and others give a list, with the probabilities of each label's `classes`."""
    if isinstance(response, list) and response and all(np.ndim(each) == 2 for each in response):
        highest = [1] * len(response) if classes is None else [each[-1] for each in classes]
        return np.column_stack([np.asarray(each)[:, -1] * top for each, top in zip(response, highest, strict=True)])
    return response.toarray() if sparse.issparse(response) else np.asarray(response)


def _attribute(model: object, name: str) -> Any:
    """None where the model lacks it. Some regressors say that of `classes_` by another error than AttributeError."""
    try:
        return getattr(model, name)
    except Exception:
        return None
