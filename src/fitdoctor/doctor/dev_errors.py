"""The error analysis of a study's dev predictions."""

from typing import Any

import numpy as np
import pandas as pd

from fitdoctor.core.thresholds import Threshold
from fitdoctor.doctor.error_results import ErrorAnalysis, changed
from fitdoctor.doctor.errors import analyze_errors
from fitdoctor.doctor.setup import Setup
from fitdoctor.measure.predictions import Predictions

OTHER_FITS = (
    "A threshold here belongs to the fits that predicted the dev rows, and a refit can move it. "
    "To get a model with its own, give tune a required recall or precision, or costs."
)


def dev_errors(setup: Setup, said: Predictions, positive: Any = None, chosen: Threshold | None = None) -> ErrorAnalysis:
    """`chosen` is the threshold that made the predictions, where the model has one."""
    source, order = setup.study.split.dev_table, np.argsort(said.rows)
    dev, index = source.take(said.rows[order]), setup.dev_index[said.rows[order]]
    found = analyze_errors(
        pd.Series(dev.y, index, name=setup.target),
        said.predicted[order],
        proba=None if said.proba is None else said.proba[order],
        X=dev.X.set_axis(index) if isinstance(dev.X, pd.DataFrame | pd.Series) else dev.X,
        positive=positive,
        classes=None if said.proba is None else said.classes,
        task=setup.study.task,
        sample_weight=dev.weights,
        groups=dev.groups,
        seed=setup.seed,
    )
    if chosen:
        return changed(found, chosen=chosen)
    return changed(found, notes=(*found.notes, OTHER_FITS)) if found.scores else found
