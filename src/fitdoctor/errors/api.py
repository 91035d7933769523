"""From true values and predictions to where, and how, a model errs."""

import os
from hashlib import sha256
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import counted
from fitdoctor._core.types import Task
from fitdoctor.errors import class_quality, residuals
from fitdoctor.errors.costs import probability_sample
from fitdoctor.errors.inputs import Predictions, checked_predictions
from fitdoctor.errors.result import ErrorAnalysis
from fitdoctor.errors.rows import ErrorRows, columns_to_show
from fitdoctor.errors.sampling import Sampling
from fitdoctor.errors.slices import find_slices
from fitdoctor.errors.suspects import suspects, worst_first
from fitdoctor.errors.thresholds import Goal, score_table, threshold_from

KEPT_ROWS = 100  # as many as the method asks a person to read
KEPT_COLUMNS = 30
KEPT_TEXT = 500_000  # characters; long texts are stored whole, so fewer of them are
LEAST_KEPT = 10


def analyze_errors(
    y: Any,
    predicted: Any = None,
    *,
    proba: Any = None,
    X: Any = None,
    positive: Any = None,
    classes: Any = None,
    task: Task | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    images: str | None = None,
    image_folder: str | os.PathLike[str] = ".",
    keep: int | None = None,
    seed: int = 0,
) -> ErrorAnalysis:
    """Measure and sort the errors of predictions from any framework, made for rows that the model was not trained on.

    predicted: classes or amounts. Without it, each row is predicted as its likeliest class.
    proba: one column for the positive class, or one for each class.
    X: pandas, polars, numpy or scipy.sparse; slices are rules over its columns.
    positive: the class that precision, recall and thresholds are about. The result states it.
    classes: those of proba's columns, as in a model's `classes_`. By default their names tell, or else their order.
    task: "regression" or "classification", where the values could be either.
    sample_weight, groups: an array, or the name of a column of X. Rows of a group count as one piece of evidence.
    images: a column of X with paths of image files, from `image_folder`, for the report to show.
    keep: how many of the worst rows the report and the JSON hold; 100 by default.
    """
    for name, count in (("seed", seed), ("keep", keep or 0)):
        if not isinstance(count, Integral) or count < 0:
            raise InputError(f"{name} must be a whole number from 0 upward, not {count!r}.")
    rows, features = checked_predictions(
        y, predicted, proba, X=X, task=task, classes=classes, positive=positive, weights=sample_weight, groups=groups
    )
    if images is not None and (features is None or features.is_sparse):
        raise InputError(f"images={images!r} names a column of X. Give X as a data frame.")
    roles = {"sample_weight": sample_weight, "groups": groups, "images": images}
    named = {
        role: features.place(name, role) for role, name in roles.items() if features and isinstance(name, str | int)
    }
    sampling, rng = Sampling.of(len(rows), rows.weights, rows.groups), np.random.default_rng(seed)
    slices, slice_search = find_slices(
        features, rows.losses, sampling, binary=bool(rows.classes), hidden={*named.values()}, rng=rng
    )
    in_slices = [name for each in slices for name in each.columns]
    held = ErrorRows(
        rows=rows,
        features=features,
        sampling=sampling,
        order=worst_first(rows),
        suspects=suspects(rows),
        shown=columns_to_show(features, in_slices, named.get("images"), KEPT_COLUMNS),
        images=named.get("images"),
        image_folder=Path(image_folder).absolute(),
    )
    kept, kept_notes = _rows_to_keep(held, keep)
    worst = held.worst(held.order[:kept])
    if lost := [path for path in worst.images if path and not os.path.isfile(path)]:  # noqa: PTH113 (it never raises)
        kept_notes.append(f"No file was found for {counted(len(lost), 'image')} of the worst rows, such as {lost[0]}.")
    found = ErrorAnalysis(
        key=_key(rows),
        target=str(getattr(y, "name", None) or "y"),
        rows=len(rows),
        weighted=rows.weights is not None,
        **(_classification if rows.classes else _regression)(rows, sampling, rng),
        slices=slices,
        slice_search=slice_search,
        worst_rows=worst,
        suspect_rows=held.suspect_rows(),
        notes=(*rows.notes, *(class_quality.class_notes(rows) if rows.classes else ()), *kept_notes),
    )
    vars(found)["all_rows"] = held
    return found


def _classification(rows: Predictions, sampling: Sampling, rng: np.random.Generator) -> dict[str, Any]:
    qualities = class_quality.class_qualities(rows, sampling)
    scores = None if rows.scores is None else score_table(rows.true == rows.positive, rows.scores, sampling, rng)
    return {
        "error": sampling.share(rows.true != rows.predicted),
        "metrics": class_quality.class_metrics(rows, sampling, qualities),
        "classes": qualities,
        "positive": None if rows.positive is None else rows.classes[rows.positive],
        "cells": class_quality.confusion_cells(rows, sampling),
        "scores": scores,
        "chosen": threshold_from(scores, Goal()) if scores else None,
        "probabilities": probability_sample(rows, sampling, rng),
    }


def _regression(rows: Predictions, sampling: Sampling, rng: np.random.Generator) -> dict[str, Any]:
    metrics = residuals.regression_metrics(rows, sampling)
    return {"error": metrics["mse"], "metrics": metrics, "residuals": residuals.summed_up(rows, rng)}


def _rows_to_keep(held: ErrorRows, asked: int | None) -> tuple[int, list[str]]:
    count, notes, features = KEPT_ROWS if asked is None else asked, [], held.features
    texts = [column for _, column in held.columns(held.order[:count], held.shown) if column.dtype.kind == "O"]
    lengths = np.sum([[len(str(value)) for value in column] for column in texts], axis=0)
    if asked is None and texts and lengths.sum() > KEPT_TEXT:
        count = max(LEAST_KEPT, int((lengths.cumsum() <= KEPT_TEXT).sum()))
        notes.append(f"The texts are long, so the report holds only the worst {counted(count, 'row')}.")
    if features and not features.is_sparse and features.width > len(held.shown):
        notes.append(f"The report's worst rows show {len(held.shown)} of the {features.width:,} columns.")
    return count, notes


def _key(rows: Predictions) -> str:
    """Part of the tag file's format. Single precision lets the values pass through a text file unchanged."""
    with np.errstate(over="ignore"):
        values = np.column_stack([rows.true, rows.predicted]).astype("<f4") + np.float32(0)  # no negative zero
    # The letter in front keeps a spreadsheet from taking it for a number.
    return "k" + sha256(rows.positions.astype("<i8").tobytes() + values.tobytes()).hexdigest()[:15]
