"""What tuning puts around a fitted model before it hands it over."""

from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

from fitdoctor._core.types import ColumnName, Estimator, Label, TableLike
from fitdoctor.models.composition import final_estimator_of
from fitdoctor.models.several_labels import AllLabels
from fitdoctor.models.steps import DropColumns


def ignoring_columns(model: Estimator, names: Sequence[ColumnName], X: TableLike) -> Estimator:
    return make_pipeline(DropColumns(list(names)).fit(X), model) if names else model


def with_labels(model: Estimator, labels: Sequence[ColumnName], thresholds: Sequence[float] | None = None) -> Estimator:
    """It names its several labels, and may predict each by a threshold of its own."""
    return AllLabels.of_fitted(model, labels, thresholds)


def labels_of(model: Estimator) -> Sequence[ColumnName]:
    """Empty for a model of one target."""
    return model.labels if isinstance(model, AllLabels) else ()


def with_threshold(model: Estimator, threshold: float, positive: Label) -> Estimator:
    """It predicts `positive` where that class's probability is above the threshold."""
    if isinstance(classes := getattr(model, "classes_", None), list | tuple):  # scikit-learn insists on an array
        vars(final_estimator_of(model).estimator)["classes_"] = np.asarray(classes)
    above = float(np.nextafter(threshold, np.inf))  # scikit-learn's rule includes the threshold
    return FixedThresholdClassifier(model, threshold=above, pos_label=positive, response_method="predict_proba")
