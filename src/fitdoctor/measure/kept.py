"""What is kept of a fit besides its errors: the dev predictions, or the fitted model itself."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor.core.bootstrap import Floats
from fitdoctor.core.measurements import Fit
from fitdoctor.core.rows import Rows
from fitdoctor.data.table import Table
from fitdoctor.models.anatomy import fit_model, on_one_thread
from fitdoctor.models.blend import answers_of


@dataclass(frozen=True)
class KeptFit(Fit):
    scoring_seconds: float = field(kw_only=True)  # the part of `seconds` that a final fit does not need
    answers: Floats | None = field(kw_only=True)  # for the dev rows, as `answers_of` gives them
    labels: Rows | None = field(kw_only=True, default=None)  # the class that it predicts, by its place


@dataclass(frozen=True)
class Fitted:
    model: Any


def predictions_of(model: Any, X: Any, classes: Any) -> tuple[Floats | None, Rows | None]:
    """A `KeptFit`'s answers and labels. A classifier with a threshold of its own may not name its likeliest class."""
    if classes is None:
        return answers_of(model, X, None), None
    labels = pd.Index(classes).get_indexer(np.asarray(model.predict(X)).reshape(-1))
    if (labels < 0).any():
        raise ValueError("it predicts labels that the target does not have")
    return answers_of(model, X, classes) if hasattr(model, "predict_proba") else None, labels


def in_time_order(table: Table, rows: Rows) -> Rows:
    return rows if table.time is None else rows[np.argsort(table.time[rows], kind="stable")]


def fit_whole(estimator: Any, table: Table, rows: Rows) -> list[Fitted]:
    train = table.take(in_time_order(table, rows))
    return [Fitted(fit_model(on_one_thread(estimator), train.X, train.y, train.weights, train.groups))]
