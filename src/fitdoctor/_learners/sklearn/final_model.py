"""What tuning puts around a fitted model before it hands it over."""

from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

from fitdoctor._core.types import ColumnName, Estimator, Label, TableLike
from fitdoctor.models.composition import final_estimator_of
from fitdoctor.models.steps import DropColumns


def ignoring_columns(model: Estimator, names: Sequence[ColumnName], X: TableLike) -> Estimator:
    return make_pipeline(DropColumns(list(names)).fit(X), model) if names else model


def with_threshold(model: Estimator, threshold: float, positive: Label) -> Estimator:
    """It predicts `positive` where that class's probability is above the threshold."""
    if isinstance(classes := getattr(model, "classes_", None), list | tuple):  # scikit-learn insists on an array
        vars(final_estimator_of(model).estimator)["classes_"] = np.asarray(classes)
    above = float(np.nextafter(threshold, np.inf))  # scikit-learn's rule includes the threshold
    return FixedThresholdClassifier(model, threshold=above, pos_label=positive, response_method="predict_proba")
