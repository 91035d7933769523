"""What tuning needs from a fit besides its errors: the dev predictions, or the fitted model itself."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitdoctor.core.bootstrap import Floats
from fitdoctor.core.measurements import Fit
from fitdoctor.core.rows import Rows
from fitdoctor.data.table import Table
from fitdoctor.models.anatomy import on_one_thread, weights_keyword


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
    keyword = None if train.weights is None else weights_keyword(model)
    model.fit(train.X, train.y, **({keyword: train.weights} if keyword else {}))
    return [Fitted(model)]
