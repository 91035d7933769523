"""What tuning needs from a fit besides its errors: the dev predictions, or the fitted model itself."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitdoctor.core.bootstrap import Floats
from fitdoctor.core.measurements import Fit
from fitdoctor.core.rows import Rows
from fitdoctor.data.table import Table
from fitdoctor.models.anatomy import fit_arguments, on_one_thread


@dataclass(frozen=True)
class KeptFit(Fit):
    scoring_seconds: float = field(kw_only=True)  # the part of `seconds` that a final fit does not need
    answers: Floats | None = field(kw_only=True)  # for the dev rows, as `answers_of` gives them


@dataclass(frozen=True)
class Fitted:
    model: Any


def in_time_order(table: Table, rows: Rows) -> Rows:
    return rows if table.time is None else rows[np.argsort(table.time[rows], kind="stable")]


def fit_whole(estimator: Any, table: Table, rows: Rows) -> list[Fitted]:
    model, train = on_one_thread(estimator), table.take(in_time_order(table, rows))
    model.fit(train.X, train.y, **fit_arguments(model, train.weights, train.groups))
    return [Fitted(model)]
