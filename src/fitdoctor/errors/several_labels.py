"""Several labels to a row. Each label is two classes with a threshold, and a row's set of labels is its class."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct
from numpy.typing import ArrayLike

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.predictions import label_matrix
from fitdoctor._core.types import Array, ColumnName, FloatArray, Label, TableLike
from fitdoctor._data.frames import column_names
from fitdoctor._data.labels import order_by_name
from fitdoctor._data.several_labels import has_several, label_frame, one_hot_notes
from fitdoctor._data.table import Role
from fitdoctor.errors.classification import ClassQuality, class_qualities, macro_average
from fitdoctor.errors.inputs import EncodedPredictions, InputRows, check_probabilities, usable_rows
from fitdoctor.errors.sampling import SampleDesign
from fitdoctor.errors.thresholds import Goal, ScoreTable, Threshold, score_table, threshold_from

NO_LABEL = "no label"


class LabelThreshold(Struct, frozen=True, kw_only=True):
    label: Label
    scores: ScoreTable | None
    chosen: Threshold | None = None
    obstacle: str = ""  # why none was chosen

    def for_goal(self, goal: Goal) -> "LabelThreshold":
        try:
            return LabelThreshold(label=self.label, scores=self.scores, chosen=threshold_from(self.scores, goal))
        except InputError as error:  # one rare label must not cost the others theirs
            return LabelThreshold(label=self.label, scores=self.scores, obstacle=str(error))


def encoded_labels(
    y: Any,
    predicted: ArrayLike | None,
    proba: ArrayLike | None,
    X: TableLike | None,
    names: ArrayLike | None,
    roles: tuple[Role, Role],
) -> tuple[InputRows, EncodedPredictions]:
    """`names` are the labels', where y has none. `roles` are the weights and the groups."""
    truth, notes = label_frame(y, "y"), list[str]()
    labels = list(truth.columns) if column_names(y) or names is None else np.ravel(names).tolist()
    if len(labels) != truth.shape[1]:
        raise InputError(f"classes names {len(labels):,} labels, but y has {truth.shape[1]:,} columns.")
    flags = None
    if predicted is not None:
        flags = label_frame(_wide(predicted, "predicted", labels), "predicted", " Pass probabilities as proba=.")
        flags = flags.iloc[:, _order(column_names(predicted), labels, notes)]
    if proba is not None:
        proba = _wide(proba if column_names(proba) else label_matrix(proba), "proba", labels)
    rows = usable_rows(_gaps(truth, y), None if flags is None else _gaps(flags, predicted), proba, X, *roles)
    y_true, scores = truth.to_numpy()[rows.positions].astype(np.int8), None
    if rows.proba is not None:
        check_probabilities(scores := rows.proba.to_numpy(), "Convert them, with a sigmoid if they are logits.")
        scores = scores[:, _order(column_names(proba), labels, notes)].clip(0, 1)
    y_pred = (np.asarray(scores) > 0.5 if flags is None else flags.to_numpy()[rows.positions]).astype(np.int8)
    sets, codes = np.unique(np.vstack([y_true, y_pred]), axis=0, return_inverse=True)
    return rows, EncodedPredictions(
        y_true=codes.reshape(2, -1)[0],
        y_pred=codes.reshape(2, -1)[1],
        notes=(*notes, *one_hot_notes(y_true), *_notes(labels, y_true, y_pred)),
        classes=tuple(" + ".join(str(labels[k]) for k in np.flatnonzero(each)) or NO_LABEL for each in sets),
        by_label={
            label: _of_label(y_true[:, k], y_pred[:, k], None if scores is None else scores[:, k])
            for k, label in enumerate(labels)
        },
    )


def label_qualities(predictions: EncodedPredictions, design: SampleDesign) -> tuple[ClassQuality, ...]:
    found = {label: class_qualities(each, design)[1] for label, each in predictions.by_label.items()}
    return tuple(ClassQuality(label, each.rows, each.precision, each.recall, each.f1) for label, each in found.items())


def label_metrics(
    predictions: EncodedPredictions, design: SampleDesign, qualities: Sequence[ClassQuality]
) -> dict[str, Estimate]:
    """The share of rows with every label right, and macro averages over the labels that occur."""
    metrics = {"accuracy": design.share(predictions.losses == 0)}
    pairs = zip(qualities, predictions.by_label.values(), strict=True)
    occurring = [(quality, each) for quality, each in pairs if each.y_true.any() or each.y_pred.any()]
    for name, sides in {"precision": ["y_pred"], "recall": ["y_true"], "f1": ["y_true", "y_pred"]}.items():
        estimates, influence = [getattr(quality, name) for quality, _ in occurring], np.zeros(len(design.weights))
        for estimate, (_, each) in zip(estimates, occurring, strict=True):
            counted = design.weights * np.sum([getattr(each, side) for side in sides], axis=0)
            influence += counted * ((each.y_true == each.y_pred) - estimate.value) / (counted.sum() or 1)
        metrics[name] = macro_average(estimates, influence, design) if estimates else Estimate(0.0, 0.0, 1.0)
    return metrics


def label_thresholds(
    predictions: EncodedPredictions, design: SampleDesign, rng: np.random.Generator
) -> tuple[LabelThreshold, ...]:
    """For the best F1 of each label. Empty without probabilities."""
    return tuple(
        LabelThreshold(label=label, scores=score_table(each.is_positive, each.scores, design, rng)).for_goal(Goal())
        for label, each in predictions.by_label.items()
        if each.scores is not None
    )


def _of_label(y_true: Array, y_pred: Array, scores: FloatArray | None) -> EncodedPredictions:
    encoded = EncodedPredictions(y_true, y_pred, (), (0, 1), positive=1)
    return encoded if scores is None else replace(encoded, scores=scores, proba=np.column_stack([1 - scores, scores]))


def _wide(values: Any, name: str, labels: Sequence[ColumnName]) -> Any:
    shape = values.shape if hasattr(values, "shape") else np.asarray(values, dtype=object).shape
    if not has_several(values) or shape[1:] != (len(labels),):
        raise InputError(f"{name} has shape {shape}, but y has {len(labels):,} labels. Give a column for each.")
    return values


def _order(names: Sequence[object], labels: Sequence[ColumnName], notes: list[str]) -> list[int]:
    if (order := order_by_name(names, labels)) is None and any(isinstance(name, str) for name in names):
        notes.append(f"The columns {listed(names)} were taken as those of {listed(labels)}, in that order.")
    return order or list(range(len(labels)))


def _gaps(frame: pd.DataFrame, given: object) -> pd.Series:
    """A column that is missing where any label is, under the user's index."""
    return pd.Series(frame.to_numpy().sum(axis=1), given.index if isinstance(given, pd.DataFrame) else None)


def _notes(labels: Sequence[ColumnName], y_true: Array, y_pred: Array) -> Iterator[str]:
    names, true, predicted = np.array(labels, object), y_true.any(axis=0), y_pred.any(axis=0)
    if (true & ~predicted).any():
        yield f"Never predicted, so with a precision of 0: {listed(names[true & ~predicted])}."
    if (predicted & ~true).any():
        yield f"Predicted but never true, so with a recall of 0: {listed(names[predicted & ~true])}."
    if not (true | predicted).all():
        yield f"Neither true nor predicted, so left out of the means: {listed(names[~true & ~predicted])}."
