"""The error analysis of a study's dev predictions."""

from typing import Any

import numpy as np
import pandas as pd

from fitdoctor.data.table import Roles, checked_table
from fitdoctor.doctor.error_results import ErrorAnalysis
from fitdoctor.doctor.errors import analyze_errors
from fitdoctor.doctor.setup import Setup
from fitdoctor.measure.predictions import Predictions


def dev_errors(setup: Setup, said: Predictions, given: Any, roles: Roles, positive: Any = None) -> ErrorAnalysis:
    """`given` is the user's (X, y) that the dev rows come from."""
    source, order = setup.study.split.dev_table, np.argsort(said.rows)
    dev, index = source.take(said.rows[order]), _index(given[0], given[1], roles, len(source))[said.rows[order]]
    return analyze_errors(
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


def _index(X: Any, y: Any, roles: Roles, usable: int) -> pd.Index:
    """The user's own name for each usable row, or else its place."""
    index = next((part.index for part in (X, y) if isinstance(part, pd.DataFrame | pd.Series)), pd.RangeIndex(len(y)))
    if len(index) == usable:
        return index
    weights = roles.within(X).weights
    weights = roles.weights if weights is None and np.shape(roles.weights) == index.shape else weights
    return index[
        checked_table(np.arange(len(index)), y, Roles(weights=X[weights] if np.isscalar(weights) else weights))[0].X
    ]
