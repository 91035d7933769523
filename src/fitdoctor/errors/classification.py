"""The confusion matrix, and precision, recall, F1 and accuracy with their intervals."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import astuple

from fitdoctor._core.estimate import Estimate, Z
from fitdoctor._core.exceptions import listed
from fitdoctor._core.types import FloatArray, IntArray, Label
from fitdoctor.errors.inputs import EncodedPredictions
from fitdoctor.errors.sampling import SampleDesign, f1_from_jaccard

CLASS_METRICS = ("precision", "recall", "f1")


class ClassQuality(Struct, frozen=True):
    label: Label
    rows: int
    precision: Estimate
    recall: Estimate
    f1: Estimate


class ConfusionCells(Struct, frozen=True):
    """The cells of a confusion matrix that are not empty. Classes are given by their index."""

    true: tuple[int, ...]
    predicted: tuple[int, ...]
    weight: tuple[float, ...]


def confusion_cells(predictions: EncodedPredictions, design: SampleDesign) -> ConfusionCells:
    count = len(predictions.classes)
    cells, cell_of_row = np.unique(predictions.y_true * count + predictions.y_pred, return_inverse=True)
    columns = (*np.divmod(cells, count), np.bincount(cell_of_row, design.weights))
    return ConfusionCells(*(tuple(column.tolist()) for column in columns))


def class_qualities(predictions: EncodedPredictions, design: SampleDesign) -> tuple[ClassQuality, ...]:
    """A figure that has no rows is 0, as in scikit-learn, with an interval from 0 to 1."""
    correct = predictions.y_true == predictions.y_pred

    def share_correct(rows: IntArray) -> Estimate:
        return design.take(rows).share(correct[rows])

    true_rows, predicted_rows = (pd.Series(y).groupby(y).indices for y in (predictions.y_true, predictions.y_pred))
    qualities = []
    for code, label in enumerate(predictions.classes):
        true, predicted = (rows.get(code, np.arange(0)) for rows in (true_rows, predicted_rows))
        f1 = f1_from_jaccard(share_correct(np.r_[true, predicted[~correct[predicted]]]))
        qualities.append(ClassQuality(label, len(true), share_correct(predicted), share_correct(true), f1))
    return tuple(qualities)


def class_metrics(
    predictions: EncodedPredictions, design: SampleDesign, qualities: tuple[ClassQuality, ...]
) -> dict[str, Estimate]:
    """Accuracy, and the figures of the positive class or else their macro averages over the classes that occur."""
    y_true, y_pred = predictions.y_true, predictions.y_pred
    correct, occurring = y_true == y_pred, np.union1d(y_true, y_pred)
    metrics = {"accuracy": design.share(correct)}
    if predictions.positive is not None:
        return metrics | {name: getattr(qualities[predictions.positive], name) for name in CLASS_METRICS}
    # A class's figure is the weight of its correct rows over that of all its rows, each summed over these sides.
    for name, sides in {"precision": [y_pred], "recall": [y_true], "f1": [y_true, y_pred]}.items():
        values = np.array([getattr(quality, name).value for quality in qualities])
        totals = np.sum([np.bincount(side, design.weights, len(values)) for side in sides], axis=0)
        influence = np.sum([design.weights * (correct - values[side]) / totals[side] for side in sides], axis=0)
        metrics[name] = macro_average([getattr(qualities[k], name) for k in occurring], influence, design)
    return metrics


def macro_average(estimates: Sequence[Estimate], influence: FloatArray, design: SampleDesign) -> Estimate:
    """`influence` is each row's on the sum of the estimates."""
    values, lows, highs = np.array(list(map(astuple, estimates))).T
    # The joint margin allows for classes that err together, and the separate ones for those too small to err.
    joint = design.margin(influence / len(values))
    below, above = (max(joint, float(np.linalg.norm(ends - values)) / len(values)) for ends in (lows, highs))
    mean = float(values.mean())
    return Estimate(mean, max(mean - below, 0.0), min(mean + above, 1.0))


def class_notes(predictions: EncodedPredictions) -> Iterator[str]:
    labels, scores, is_positive = np.array(predictions.classes, object), predictions.scores, predictions.is_positive
    true, predicted = (np.bincount(y, minlength=len(labels)) > 0 for y in (predictions.y_true, predictions.y_pred))
    if predicted.sum() == 1 < len(labels):
        yield f"Every row is predicted as {listed(labels[predicted])}."
    elif (true & ~predicted).any():
        yield f"Never predicted, so with a precision of 0: {listed(labels[true & ~predicted])}."
    if (predicted & ~true).any():
        yield f"Predicted but never true, so with a recall of 0: {listed(labels[predicted & ~true])}."
    if scores is not None and _clearly_lower(scores[is_positive], scores[~is_positive]):
        yield (
            f"Rows of the positive class {listed([labels[predictions.positive]])} have lower scores than the rest. "
            "If the scores are another class's, name that one as positive."
        )


def _clearly_lower(scores: FloatArray, others: FloatArray) -> bool:
    if min(len(scores), len(others)) < 2:
        return False
    standard_error = np.sqrt(scores.var() / len(scores) + others.var() / len(others))
    return bool(others.mean() - scores.mean() > 2 * Z * standard_error)
