"""Error analysis of any model's predictions, and of the out-of-fold predictions of our own runs."""

from dataclasses import replace
from hashlib import sha256
from numbers import Integral
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import Array, ColumnName, IntArray, Label, StrPath, TableLike, Task
from fitdoctor._data.dataset import Dataset
from fitdoctor._data.descriptions import as_rows
from fitdoctor._data.several_labels import has_several, subject_of
from fitdoctor._evaluation.evaluator import DevPredictions
from fitdoctor.errors.classification import ClassQuality, class_metrics, class_notes, class_qualities, confusion_cells
from fitdoctor.errors.costs import probability_sample
from fitdoctor.errors.gallery import gallery_of
from fitdoctor.errors.inputs import EncodedPredictions, encoded, usable_rows
from fitdoctor.errors.regression import regression_metrics, summarize_residuals
from fitdoctor.errors.result import ErrorAnalysis, updated
from fitdoctor.errors.rows import RankedRows
from fitdoctor.errors.sampling import SampleDesign
from fitdoctor.errors.several_labels import (
    LabelThreshold,
    encoded_labels,
    label_metrics,
    label_qualities,
    label_thresholds,
)
from fitdoctor.errors.slice_variables import checked_embeddings
from fitdoctor.errors.slices import find_slices
from fitdoctor.errors.thresholds import Goal, Threshold, score_table, threshold_from

REFIT_NOTE = (
    "A threshold here belongs to the fits that predicted the dev rows, and a refit can move it. "
    "To get a model with its own, give tune a required recall or precision, or costs."
)


def analyze_errors(
    y: ArrayLike,
    predicted: ArrayLike | None = None,
    *,
    proba: ArrayLike | None = None,
    X: TableLike | None = None,
    positive: Label | None = None,
    classes: ArrayLike | None = None,
    task: Task | None = None,
    sample_weight: ColumnName | ArrayLike | None = None,
    groups: ColumnName | ArrayLike | None = None,
    images: str | None = None,
    image_folder: StrPath = ".",
    embeddings: ArrayLike | None = None,
    keep: int | None = None,
    seed: int = 0,
) -> ErrorAnalysis:
    """Measure and sort the errors of predictions from any framework, made for rows that the model was not trained on.

    Parameters
    ----------
    y, predicted : array-like
        The true and predicted classes or amounts. Without `predicted`, each row gets its likeliest class.
        For several labels to a row, a column of 0 and 1 for each.
    proba : array-like, optional
        One column for the positive class, or one for each class or label.
    X : pandas or polars data frame, array, sparse matrix or list, optional
        Slices are rules over its columns, and over descriptions of its texts and of its images (arrays or paths).
    positive : label, optional
        The class that precision, recall and thresholds are about. The result states it.
    classes : array-like, optional
        The classes of proba's columns, as in a model's `classes_`. By default their names decide, or else their order.
    task : {"regression", "classification"}, optional
        Needed only where the values could be either.
    sample_weight, groups : array-like or the name of a column of X, optional
        The rows of a group count as one piece of evidence.
    images, image_folder : str, optional
        A column of X with paths of images, if their suffixes do not tell, and the folder that paths start from.
    embeddings : array-like, optional
        A vector for each row, as from a pretrained encoder. Slices may then be clusters of similar rows.
    keep : int, optional
        How many of the worst rows the report and the JSON hold; 100 by default.
    seed : int
        Seeds which rows choose slices and thresholds, and which confirm them.

    Returns
    -------
    ErrorAnalysis

    Examples
    --------
    >>> analysis = fitdoctor.analyze_errors(["cat", "cat", "dog", "dog"], ["cat", "dog", "dog", "dog"], positive="cat")
    >>> analysis.precision, analysis.recall
    (1.0, 0.5)
    """
    for name, count in (("seed", seed), ("keep", keep or 0)):
        if not isinstance(count, Integral) or count < 0:
            raise InputError(f"{name} must be a whole number from 0 upward, not {count!r}.")
    if has_several(y) and task != "regression":
        if positive is not None:
            raise InputError("With several labels to a row, each is its own positive class. Leave that out.")
        rows, predictions = encoded_labels(y, predicted, proba, X, classes, (sample_weight, groups))
    else:
        rows = usable_rows(y, predicted, proba, X, sample_weight, groups)
        predictions = encoded(rows, task, classes, positive)
    features, design, labels = rows.features, rows.design, list(predictions.by_label)
    vectors = None if embeddings is None else checked_embeddings(embeddings, rows.given)[rows.positions]
    if images is not None and (features is None or features.is_sparse):
        raise InputError(f"images={images!r} names a column of X. Give X as a data frame.")
    roles = {"sample_weight": sample_weight, "groups": groups, "images": images}
    role_columns = {
        role: features.index_of(name, role) for role, name in roles.items() if features and isinstance(name, str | int)
    }
    image_column = role_columns.pop("images", None)
    rng, hidden = np.random.default_rng(seed), {*role_columns.values()} - {image_column}
    if features:
        rows = replace(rows, features=features.described(image_column, Path(image_folder).absolute(), hidden))
    found = find_slices(rows, predictions, vectors, hidden, rng)
    ranked = RankedRows(rows, predictions, [name for each in found.slices for name in each.columns])
    worst_rows, storage_notes = ranked.worst_to_keep(keep)
    error, metrics, qualities = _figures(predictions, design)
    one_class_each = predictions.binary_losses
    scores = (
        None if predictions.scores is None else score_table(predictions.is_positive, predictions.scores, design, rng)
    )
    analysis = ErrorAnalysis(
        key=_key(predictions, rows.positions),
        target=subject_of(labels) if labels else str(getattr(y, "name", None) or "y"),
        rows=len(rows.positions),
        weighted=sample_weight is not None,
        error=error,
        metrics=metrics,
        classes=qualities,
        positive=None if predictions.positive is None else predictions.classes[predictions.positive],
        cells=confusion_cells(predictions, design) if one_class_each else None,
        scores=scores,
        chosen=threshold_from(scores, Goal()) if scores else None,
        several_labels=bool(labels),
        label_thresholds=label_thresholds(predictions, design, rng),
        probabilities=probability_sample(predictions, design, rng),
        residuals=None if qualities else summarize_residuals(predictions, rng),
        slices=tuple(found.slices),
        slice_search=found.how,
        worst_rows=worst_rows,
        suspect_rows=ranked.stored_suspects(),
        gallery=gallery_of(rows, predictions, ranked.order, ranked.suspects, found.rows),
        notes=(*rows.notes, *predictions.notes, *(class_notes(predictions) if one_class_each else ()), *storage_notes),
    )
    vars(analysis)["all_rows"] = ranked
    return analysis


def dev_errors(
    data: Dataset,
    predictions: DevPredictions,
    positive: Label | None = None,
    chosen: Threshold | tuple[LabelThreshold, ...] | None = None,
    embeddings: Array | None = None,
) -> ErrorAnalysis:
    """Analyse out-of-fold predictions. `chosen` is the threshold that made them, where the model has one.

    `embeddings` has a vector for each row of `data.split.dev_table`. Only those of the predicted rows are read.
    """
    order, proba = np.argsort(predictions.rows), predictions.proba
    dev, rows = data.split.dev_table, predictions.rows[order]
    if len(dev.X.shape) > 2:  # so that taking rows copies no pixels
        dev = replace(dev, X=as_rows(dev.X)[0].rename(None))
    dev, index = dev.take(rows), data.dev_index[rows]
    analysis = analyze_errors(
        pd.DataFrame(dev.y, index, list(dev.labels)) if dev.labels else pd.Series(dev.y, index, name=data.target),
        predictions.y_pred[order],
        proba=None if proba is None else proba[order],
        X=dev.X.set_axis(index) if isinstance(dev.X, pd.DataFrame | pd.Series) else dev.X,
        positive=positive,
        classes=None if proba is None else predictions.classes,
        task=data.task,
        sample_weight=dev.weights,
        groups=dev.groups,
        embeddings=None if embeddings is None else embeddings[rows],
        seed=data.seed,
    )
    if isinstance(chosen, tuple):
        return updated(analysis, label_thresholds=chosen)
    if chosen:
        return updated(analysis, chosen=chosen)
    has_threshold = analysis.scores or analysis.label_thresholds
    return updated(analysis, notes=(*analysis.notes, REFIT_NOTE)) if has_threshold else analysis


def _figures(
    predictions: EncodedPredictions, design: SampleDesign
) -> tuple[Estimate, dict[str, Estimate], tuple[ClassQuality, ...]]:
    """The error, the metrics, and the quality of each class or label."""
    if not predictions.classes:
        metrics = regression_metrics(predictions, design)
        return metrics["mse"], metrics, ()
    wrong = design.share((losses := predictions.losses) > 0)
    if not predictions.by_label:
        qualities = class_qualities(predictions, design)
        return wrong, class_metrics(predictions, design, qualities), qualities
    qualities = label_qualities(predictions, design)
    return design.mean_loss(losses) if losses.any() else wrong, label_metrics(predictions, design, qualities), qualities


def _key(predictions: EncodedPredictions, positions: IntArray) -> str:
    """Part of the tag file's format. Single precision lets the values pass through a text file unchanged."""
    with np.errstate(over="ignore"):  # adding 0 turns a negative zero into a plain one
        values = np.column_stack([predictions.y_true, predictions.y_pred]).astype("<f4") + np.float32(0)
    # The letter in front keeps a spreadsheet from taking it for a number.
    return "k" + sha256(positions.astype("<i8").tobytes() + values.tobytes()).hexdigest()[:15]
