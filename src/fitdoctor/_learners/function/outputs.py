"""From whatever a trained model returns to predictions, or to a message that says why it cannot be read."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.predictions import Predictions, label_matrix
from fitdoctor._core.types import Array, FloatArray, Rows
from fitdoctor._data.given_rows import as_array, is_tensor

TOLERANCE = 0.02  # of a row's sum, since half precision has three digits


class UnreadableOutputError(InputError):
    """The function ran, but broke its side of the contract."""


class NotFiniteError(ArithmeticError):
    """Its training diverged."""


def predictions_of(model: Any, X: Rows, rows: int, classes: Array | None, seen: Array | None) -> Predictions:
    """`classes` are all of the target's, and `seen` those that this fit trained on. Both are None in regression."""
    if classes is None or seen is None:
        return Predictions.of_outputs(_amounts(_called(_predictor(model), X, rows))[:, None], None)
    if classes.ndim == 2:
        return _of_labels(model, X, rows, classes)
    if hasattr(model, "classes_"):
        classes = seen = as_array(model.classes_)
    if not hasattr(model, "predict_proba"):
        return _classes_or_probabilities(_called(_predictor(model), X, rows), classes, seen)
    predictions = _probabilities(_called(model.predict_proba, X, rows), classes, seen)
    if not hasattr(model, "predict"):
        return predictions
    labels = _classes_or_probabilities(_called(model.predict, X, rows), classes, seen).y_pred  # by its own threshold
    return Predictions({"predict": lambda: labels, "predict_proba": lambda: predictions.proba}, predictions.classes)


def _of_labels(model: Any, X: Rows, rows: int, classes: Array) -> Predictions:
    """Floats are probabilities even where all are 0 or 1, so that every fit is read alike."""

    def matrix(predict: Callable[[Rows], object]) -> Array:
        output = predict(X)
        by_label = isinstance(output, list) and all(np.shape(each) in ((rows, 1), (rows, 2)) for each in output)
        if by_label or sparse.issparse(output):
            output = label_matrix(output, getattr(model, "classes_", None))
        values = _called(lambda _: output, X, rows)
        if values.shape != (rows, len(classes)) or values.dtype.kind not in "biuf":
            raise UnreadableOutputError(
                f"its predictions have the shape {values.shape}, but there are {len(classes):,} labels. "
                "Return a column of probabilities for each, in the order of y"
            )
        if values.min() < 0 or values.max() > 1:
            raise UnreadableOutputError(_logits(values, "a sigmoid"))
        return values

    has_proba = hasattr(model, "predict_proba")
    values = matrix(model.predict_proba if has_proba else _predictor(model))
    if not has_proba and values.dtype.kind != "f":
        return Predictions({"predict": lambda: values.astype(int)}, classes)
    by_own_threshold = matrix(model.predict) if has_proba and hasattr(model, "predict") else values
    labels, proba = (by_own_threshold > 0.5).astype(int), values.astype(float)
    return Predictions({"predict": lambda: labels, "predict_proba": lambda: proba}, classes)


def _logits(values: Array, fix: str) -> str:
    return (
        f"its predictions run from {values.min():.3g} to {values.max():.3g}, so they are logits and not "
        f"probabilities. Apply {fix}"
    )


def _predictor(model: Any) -> Callable[[Rows], object]:
    if not callable(predict := getattr(model, "predict", model)):
        what = "nothing" if model is None else f"a {type(model).__name__}"
        raise UnreadableOutputError(
            f"it returned {what}. Return a function that predicts rows, or an object with predict or predict_proba"
        )
    return predict


def _called(predict: Callable[[Rows], object], X: Rows, rows: int) -> Array:
    output = predict(X)
    wanted = f"Return one array or tensor, with a value or a row of probabilities for each of the {rows:,} rows"
    if output is None or isinstance(output, dict) or (isinstance(output, tuple) and len(output) != rows):
        what = "nothing" if output is None else f"a {type(output).__name__}"
        raise UnreadableOutputError(f"its prediction returned {what}. {wanted}")
    if isinstance(output, list | tuple):
        output = [as_array(each) if is_tensor(each) else each for each in output]
        if len({np.shape(each) for each in output}) > 1:
            raise UnreadableOutputError(f"its predictions are a list of unlike parts, such as batches. {wanted}")
    values = as_array(output)
    if values.ndim not in (1, 2) or len(values) != rows:
        raise UnreadableOutputError(f"its predictions have the shape {values.shape}. {wanted}")
    if values.dtype.kind == "f" and np.isnan(values).any():
        raise NotFiniteError
    return values[:, 0] if values.shape[1:] == (1,) else values


def _amounts(values: Array) -> FloatArray:
    if values.ndim == 2 or values.dtype.kind not in "biuf":
        what = f"{values.shape[1]} columns" if values.ndim == 2 else f"values such as {listed(values[:1])}"
        raise UnreadableOutputError(
            f"its predictions have {what}, but the target was taken as amounts. Return one number for each row, "
            "or set the task to classification"
        )
    if np.isinf(values).any():
        raise NotFiniteError
    return values.astype(float)


def _classes_or_probabilities(values: Array, classes: Array, seen: Array) -> Predictions:
    known = (pd.Index(classes, dtype=object).get_indexer(values.astype(object)) >= 0) if values.ndim == 1 else None
    # Floats for two classes are probabilities even where all are 0 or 1, so that every fit is read alike.
    if known is None or (values.dtype.kind == "f" and len(classes) == 2 and not (known.all() and values.max() > 1)):
        return _probabilities(values, classes, seen)
    if known.all():
        return Predictions({"predict": lambda: values.astype(classes.dtype)}, classes)
    if values.dtype.kind in "biu" and classes.dtype.kind == "O" and 0 <= values.min() <= values.max() < len(seen):
        return Predictions({"predict": lambda: seen[values.astype(int)]}, classes)  # positions, as argmax gives
    raise UnreadableOutputError(
        f"it predicts {listed(values[~known][:1])}, which is none of the classes ({listed(classes)}). "
        "Return classes or their probabilities, or set the task to regression"
    )


def _probabilities(values: Array, classes: Array, seen: Array) -> Predictions:
    if values.dtype.kind not in "biuf":
        raise UnreadableOutputError(f"its probabilities hold {listed(values.ravel()[:1])}. Return numbers")
    proba = values.astype(float)
    if proba.ndim == 1 and len(classes) == 2:
        if proba.min() < 0 or proba.max() > 1:
            raise UnreadableOutputError(_logits(proba, "a sigmoid"))
        proba = np.column_stack([1 - proba, proba])
    columns = _column_classes(proba, classes, seen)
    sums = proba.sum(axis=1)
    if proba.min() < 0 or np.abs(sums - 1).max() > TOLERANCE:
        raise UnreadableOutputError(_not_probabilities(proba))
    return Predictions.of_outputs(proba / sums[:, None], columns)


def _column_classes(proba: FloatArray, classes: Array, seen: Array) -> Array:
    width = proba.shape[1] if proba.ndim == 2 else 1
    if width in (len(classes), len(seen)):
        return classes if width == len(classes) else seen
    if classes.dtype.kind in "iuf" and classes.min() >= 0 and width > seen.max():  # an output for each class number
        return np.arange(width, dtype=classes.dtype)
    raise UnreadableOutputError(
        f"its probabilities have the shape {proba.shape}, but there are {len(classes):,} classes. "
        "Return a column for each, in sorted order"
    )


def _not_probabilities(values: FloatArray) -> str:
    with np.errstate(over="ignore"):
        if np.abs(np.exp(values).sum(axis=1) - 1).max() <= TOLERANCE:
            return "its predictions are logarithms of probabilities. Apply exp, or softmax in place of log_softmax"
    if values.min() < 0 or values.max() > 1:
        return _logits(values, "softmax over the classes")
    sums = values.sum(axis=1)
    return (
        f"a row of its probabilities sums to {sums[np.abs(sums - 1).argmax()]:.3g} and not to 1. "
        "Apply softmax over the classes (dim=1), and not a sigmoid"
    )
