"""The unlabelled rows, checked against the labelled ones, and a model's probabilities for them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.measurements import Failure
from fitdoctor._core.predictions import Predictions
from fitdoctor._core.types import Array, Estimator, FloatArray, IntArray
from fitdoctor._data.frames import column_names, without_columns
from fitdoctor._data.given_rows import as_array, count_rows
from fitdoctor._data.labels import Classes, classes_of_columns, default_positive
from fitdoctor._data.table import Roles, Table, checked_other
from fitdoctor._learners import Learner, attempt
from fitdoctor.errors import check_probabilities

CHUNK = 200_000  # rows predicted at once, since a model's own copies of them may be many times their size


def checked_pool(pool: Any, labelled: Table) -> Table:
    """Columns that the labelled rows lack, such as an ID, are left out."""
    if pool is None or not (count := count_rows(pool, "pool")):
        raise InputError("The pool has no rows. Give the unlabelled rows to choose from.")
    if wanted := column_names(labelled.X):
        pool = without_columns(pool, [name for name in column_names(pool) if name not in wanted])
    blank = np.zeros((count, len(labelled.labels)) if labelled.labels else count, np.int8)
    y = pd.DataFrame(blank, columns=list(labelled.labels)) if labelled.labels else blank
    return checked_other((pool, y), "pool", labelled, Roles())[0]


def given_probabilities(proba: Any, labelled: Table, count: int) -> tuple[FloatArray, Sequence[object]]:
    """With the class or label of each column."""
    try:
        values = as_array(proba).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The probabilities must be numbers ({error}).") from None
    if values.ndim not in (1, 2) or len(values) != count or not values.size:
        raise InputError(f"proba has shape {values.shape}, but the pool has {count:,} rows. Give a row for each.")
    if (gaps := np.isnan(values := values.reshape(count, -1)).any(axis=1)).any():
        raise InputError(f"A probability is missing in {gaps.sum():,} of the pool's rows. Fill those in, or drop them.")
    check_probabilities(values, "Convert them, with a softmax if they are logits.")
    width = values.shape[1]
    if labelled.labels:
        if width != len(labelled.labels):
            raise InputError(f"proba has {width} columns for the labels {listed(labelled.labels)}. Give one for each.")
        return values, column_names(proba) or labelled.labels
    classes = Classes(pd.unique(labelled.y))
    if width > 1:
        return values, classes_of_columns(column_names(proba) or range(width), width, classes)[0]
    if len(classes) != 2:
        raise InputError(f"One column of probabilities suits two classes, but y holds {listed(classes.labels)}.")
    positive = default_positive(classes, classes.codes(labelled.y), getattr(proba, "name", None), lone_score=True)
    return np.hstack([1 - values, values]), [classes.labels[1 - positive], classes.labels[positive]]


def fitted(learner: Learner, rows: Table) -> Estimator:
    with learner.environment():
        model = attempt(partial(learner.fit, rows))
    if isinstance(model, Failure):
        raise learner.refusal_after(model)
    return model


def predicted_probabilities(learner: Learner, model: Estimator, pool: Table, classes: Array) -> FloatArray | None:
    """One pass over the pool. None where the model gives only classes."""
    chunks = []
    for rows in np.array_split(np.arange(len(pool)), -(-len(pool) // CHUNK)):
        proba = attempt(partial(_probabilities, learner, model, pool, classes, rows))
        if isinstance(proba, Failure):
            raise InputError(f"The model cannot predict the pool: {proba.message}. Give rows like the labelled ones.")
        if proba is None:
            return None
        chunks.append(proba)
    return np.vstack(chunks)


def _probabilities(learner: Learner, model: Any, pool: Table, classes: Array, rows: IntArray) -> FloatArray | None:
    """Scores that are no probabilities rank the rows just as well."""
    X = pool.take(rows).as_given()[0]
    with learner.environment():
        predictions = model.predictions(X) if learner.traits.function else Predictions.of_model(model, X)
        if predictions.has("predict_proba"):
            return np.nan_to_num(predictions.outputs(classes))
        if not predictions.has("decision_function"):
            return None
        scores = predictions.response("decision_function").astype(float)
    if classes.ndim == 2:
        return expit(scores)
    proba = softmax(np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores, axis=1)
    if predictions.classes is None or proba.shape[1] != len(predictions.classes):  # as with a score for each pair
        return None
    return Predictions.of_outputs(proba, predictions.classes).outputs(classes)
