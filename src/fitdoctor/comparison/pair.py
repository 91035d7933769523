"""Two models' predictions of the same rows, checked and made ready to score."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import counted
from fitdoctor._core.predictions import Predictions, label_classes
from fitdoctor._core.types import Array, Label, TableLike, Task
from fitdoctor._data.alignment import index_order_notes
from fitdoctor._data.given_rows import as_array, is_tensor
from fitdoctor._data.labels import Classes
from fitdoctor._data.several_labels import has_several
from fitdoctor._data.table import Role, Table
from fitdoctor.errors import EncodedPredictions, InputRows, encoded, encoded_labels, usable_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Given:
    """All that the two models share, as the user gave it."""

    y: Any
    X: TableLike | None
    weights: Role
    groups: Role
    task: Task | None
    classes: ArrayLike | None
    positive: Label | None
    by_ranks: bool  # the metric reads only the order of scores, so they need be no probabilities


@dataclass(frozen=True, eq=False)
class Pair:
    rows: InputRows
    table: Table  # the true values, weights and groups
    task: Task
    before: Predictions
    after: Predictions
    positive: Label | None
    notes: tuple[str, ...]

    @property
    def probabilities(self) -> bool:
        return self.before.has("predict_proba") and self.after.has("predict_proba")


def paired(given: Given, before: Any, after: Any) -> Pair:
    """Rows are matched by position. One that either model lacks is left out for both."""
    sides = {name: as_array(each) if is_tensor(each) else each for name, each in (("before", before), ("after", after))}
    if is_tensor(given.y):
        given = replace(given, y=as_array(given.y))
    read = {name: _read(given, name, values) for name, values in sides.items()}
    notes = [*index_order_notes({"y": given.y, **sides})]
    if len(tasks := {bool(each.classes) for _, each in read.values()}) > 1:
        if any(each.proba is not None for _, each in read.values()):
            raise InputError("One model gives probabilities and the other amounts. Give both in one form.")
        given = replace(given, task="regression")
        read = {name: _read(given, name, values) for name, values in sides.items()}
    (rows, first), (other_rows, second) = read.values()
    shared, places, other_places = np.intersect1d(rows.positions, other_rows.positions, return_indices=True)
    if not len(shared):
        raise InputError("No row has a prediction from both models.")
    if lost := rows.given - len(shared):
        notes.append(f"Left out {counted(lost, 'row')} without a true value, a weight or both predictions.")
    notes += [note for note in rows.notes if not note.startswith("Left out")]
    rows, labels = rows.take(places), tuple(map(str, first.by_label))
    classes = Classes(first.classes, second.classes) if tasks == {True} and not labels else None
    y, predictions = _decoded(first, places, classes)
    weights = None if given.weights is None else rows.design.weights
    table = Table(pd.DataFrame(index=pd.RangeIndex(len(y))), y, weights, rows.design.groups, labels=labels)
    task: Task = "classification" if first.classes else "regression"
    positive = None if given.positive is None or first.positive is None else first.classes[first.positive]
    notes += [] if labels else [*first.notes, *second.notes]
    other = _decoded(second, other_places, classes)[1]
    return Pair(rows, table, task, predictions, other, positive, tuple(dict.fromkeys(notes)))


def _read(given: Given, name: str, values: Any) -> tuple[InputRows, EncodedPredictions]:
    if values is None or not (shape := np.shape(values)) or shape[:1] != np.shape(given.y)[:1]:
        size, wanted = (f"{each[0]:,}" if each else "no" for each in (np.shape(values), np.shape(given.y)))
        raise InputError(f"{name} has {size} rows, but y has {wanted}. Give a prediction for each row.")
    fractions = _has_fractions(values)
    if has_several(given.y) and given.task != "regression":
        predicted, proba = (None, values) if fractions else (values, None)
        return encoded_labels(given.y, predicted, proba, given.X, given.classes, (given.weights, given.groups))
    is_proba = len(shape) == 2 and shape[1] > 1
    if fractions and not is_proba and given.task != "regression" and _has_two_classes(given):
        scores = np.asarray(values, dtype=float)
        if not (is_proba := bool(np.nanmin(scores) >= 0 and np.nanmax(scores) <= 1)) and given.by_ranks:
            values, is_proba = 0.5 + np.arctan(scores) / np.pi, True
    predicted, proba = (None, values) if is_proba else (values, None)
    rows = usable_rows(given.y, predicted, proba, given.X, given.weights, given.groups)
    return rows, encoded(rows, given.task, given.classes if is_proba else None, given.positive)


def _has_fractions(values: Any) -> bool:
    numbers = pd.Series(np.asarray(values).ravel()).dropna().infer_objects()
    return numbers.dtype.kind == "f" and bool((numbers[np.isfinite(numbers)] % 1).any())


def _has_two_classes(given: Given) -> bool:
    count = pd.Series(np.asarray(given.y).ravel()).nunique()
    return not _has_fractions(given.y) and (count == 2 or (count == 1 and given.task == "classification"))


def _decoded(each: EncodedPredictions, rows: Array, classes: Classes | None) -> tuple[Array, Predictions]:
    """The true values and the predictions, with the classes that both models share."""
    names: Array | None = None
    y, y_pred, proba = each.y_true, each.y_pred, each.proba
    if labels := list(each.by_label.values()):
        y, y_pred = np.column_stack([k.y_true for k in labels]), np.column_stack([k.y_pred for k in labels])
        scores = [k.scores for k in labels if k.scores is not None]
        names, proba = label_classes(len(labels)), np.column_stack(scores) if scores else None
    elif classes is not None:
        names = np.array(classes.labels, object if isinstance(classes.labels[0], str) else None)
        places = classes.codes(pd.Series(each.classes))
        y, y_pred = names[places[y]], names[places[y_pred]]
        if proba is not None:
            proba, own = np.zeros((len(y), len(names))), proba
            proba[:, places] = own
    responses: Any = {"predict": lambda: y_pred[rows]}
    if proba is not None:
        responses["predict_proba"] = lambda: proba[rows]
    return y[rows], Predictions(responses, names)
