"""The error analysis of a run's out-of-fold predictions."""

import numpy as np
import pandas as pd

from fitdoctor._core.types import Label
from fitdoctor._data.dataset import Dataset
from fitdoctor._evaluation.evaluator import DevPredictions
from fitdoctor.errors.api import analyze_errors
from fitdoctor.errors.result import ErrorAnalysis, changed
from fitdoctor.errors.threshold_records import Threshold

OTHER_FITS = (
    "A threshold here belongs to the fits that predicted the dev rows, and a refit can move it. "
    "To get a model with its own, give tune a required recall or precision, or costs."
)


def dev_errors(
    data: Dataset, predictions: DevPredictions, positive: Label | None = None, chosen: Threshold | None = None
) -> ErrorAnalysis:
    """`chosen` is the threshold that made the predictions, where the model has one."""
    order, proba = np.argsort(predictions.rows), predictions.proba
    dev, index = data.split.dev_table.take(predictions.rows[order]), data.dev_index[predictions.rows[order]]
    analysis = analyze_errors(
        pd.Series(dev.y, index, name=data.target),
        predictions.y_pred[order],
        proba=None if proba is None else proba[order],
        X=dev.X.set_axis(index) if isinstance(dev.X, pd.DataFrame | pd.Series) else dev.X,
        positive=positive,
        classes=None if proba is None else predictions.classes,
        task=data.task,
        sample_weight=dev.weights,
        groups=dev.groups,
        seed=data.seed,
    )
    if chosen:
        return changed(analysis, chosen=chosen)
    return changed(analysis, notes=(*analysis.notes, OTHER_FITS)) if analysis.scores else analysis
