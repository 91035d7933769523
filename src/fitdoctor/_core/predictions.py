"""Predictions for rows: all that metrics, blends and error analysis need of a model."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from fitdoctor._core.types import Array, FloatArray, IntArray, TableLike

Response = Literal["predict", "predict_proba", "decision_function"]
RESPONSES: tuple[Response, ...] = ("predict", "predict_proba", "decision_function")


class UnscorableError(ValueError):
    """The metric is undefined for these predictions, though not for these rows."""


class Predictions:
    """One model's responses for some rows. Each is computed on first use, since one can cost as much as the fit.

    `classes` names the columns of the probabilities, and is None in regression. `source` is the model and its
    input, for a scorer that insists on calling the model itself.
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
        return cls({"predict": lambda: classes[outputs.argmax(axis=1)], "predict_proba": lambda: outputs}, classes)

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
        return self.response("predict").reshape(-1)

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
        columns = self.columns_of(classes)
        return np.where(columns >= 0, self.proba.take(columns, axis=1), 0.0)


def _attribute(model: object, name: str) -> Any:
    """None where the model lacks it. Some regressors say that of `classes_` by another error than AttributeError."""
    try:
        return getattr(model, name)
    except Exception:
        return None
