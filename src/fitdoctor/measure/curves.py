"""Learning curves and validation curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor.core.measurements import Failure, Result
from fitdoctor.core.results import Point
from fitdoctor.measure.fitting import Entry
from fitdoctor.measure.study import Rung, Study

POINTS = 6
WIDEST_RANGE = 32  # so each size is twice the last, where there are rows enough
SMALLEST = 20  # below this most models are noise, and many refuse to fit


def default_sizes(study: Study) -> list[int]:
    rows = study.full.rows
    classes = len(pd.unique(study.split.table.y[study.scenes[0].fold.train])) if study.task == "classification" else 2
    first = min(max(rows / WIDEST_RANGE, min(SMALLEST, rows / 4), classes), rows)
    return sorted({round(size) for size in np.geomspace(first, rows, POINTS)})


def measure_sizes(study: Study, entry: Entry, sizes: Sequence[int]) -> list[Result | Failure | None]:
    return study.measure([(entry, Rung(study.full.folds, size)) for size in sizes])


def point(x: Any, result: Result) -> Point:
    plain = x.item() if isinstance(x, np.generic) else x
    storable = plain is None or isinstance(plain, str) or (isinstance(plain, int | float) and np.isfinite(float(plain)))
    return Point(plain if storable else repr(plain), result.train, result.dev.estimate)
