"""What models of one or two columns predict, all over the range of those columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor.core.bootstrap import Floats
from fitdoctor.core.measurements import Result
from fitdoctor.core.metrics import METRICS
from fitdoctor.core.results import Picture, Surface
from fitdoctor.core.rows import as_frame, column_names, is_polars
from fitdoctor.data.table import Table
from fitdoctor.measure.fitting import Entry
from fitdoctor.measure.predictions import pooled, watch
from fitdoctor.measure.splits import Fold, Split
from fitdoctor.measure.study import Study

STEPS = {1: 200, 2: 50}  # of the grid, by the number of columns
MARGIN = 0.05  # of a column's range, on each side: a wild fit shows first at the edges
MOST_POINTS = 250
MOST_CLASSES = 7  # as many as there are colours that all readers tell apart
DIGITS = 5


def picture_of(study: Study, entries: Mapping[str, Entry]) -> Picture | None:
    """Each model is fitted once more, on the first fold. None where the columns are not one or two numbers."""
    table, rows = study.split.table, study.scenes[0].fold.train[: study.full.rows]
    if table.width not in STEPS or sparse.issparse(table.X):
        return None
    frame = as_frame(table.take(rows).X)
    classes = np.unique(table.y) if study.task == "classification" else np.empty(0)
    if len(classes) > MOST_CLASSES or any(dtype.kind not in "iuf" for dtype in frame.dtypes):
        return None
    values = frame.to_numpy(dtype=float, na_value=np.nan)
    known = np.flatnonzero(np.isfinite(values).all(axis=1))
    if not len(known) or not np.ptp(values[known], axis=0).all():
        return None
    dev = as_frame(study.split.dev_table.take(study.scenes[0].fold.dev).X).apply(pd.to_numeric, errors="coerce")
    reached = np.vstack([values[known], dev.to_numpy(dtype=float, na_value=np.nan)])
    axes = [_steps(column[np.isfinite(column)], STEPS[table.width]) for column in reached.T]
    cells = np.column_stack([each.ravel() for each in np.meshgrid(*axes, indexing="ij")])
    grid = Table(_like(table.X, cells), np.resize(table.y[rows], len(cells)))  # its targets mean nothing
    surfaces = [
        _surface(study, Split(table, grid, (Fold(rows, np.arange(len(cells))),), rows[:0], ""), e)
        for e in entries.values()
    ]
    if surfaces[0] is None:
        return None
    shown = known[:MOST_POINTS]  # in a fold's order, any beginning is a fair sample
    y = table.y[rows[shown]]
    return Picture(
        columns=tuple(map(str, column_names(table.X) or [f"column {k}" for k in frame.columns])),
        grid=tuple(tuple(axis.tolist()) for axis in axes),
        points=tuple(tuple(column.tolist()) for column in values[shown].T),
        targets=_rounded(classes.searchsorted(y) if len(classes) else y),
        classes=tuple(map(str, classes)),
        surfaces=tuple(Surface(title, each) for title, each in zip(entries, surfaces, strict=True) if each),
    )


def _steps(column: Floats, count: int) -> Floats:
    reach = MARGIN * np.ptp(column)
    low = column.min() - reach
    # A model of a column that is never negative may take its logarithm or root.
    return np.linspace(low if low > 0 or column.min() < 0 else column.min(), column.max() + reach, count)


def _like(X: Any, cells: Floats) -> Any:
    """The cells as the kind of table that the model expects."""
    if not (names := column_names(X)):
        return cells.reshape(-1, *X.shape[1:])
    return (type(X) if is_polars(X) else pd.DataFrame)(dict(zip(names, cells.T, strict=True)))


def _surface(study: Study, split: Split, entry: Entry) -> tuple[float, ...] | None:
    metric = METRICS["mse" if study.task == "regression" else "error"]
    on_grid = Study(split, study.task, metric, study.runner, score_every_row=False)
    watch(on_grid, entry)
    (result,) = on_grid.measure([(entry, on_grid.full)])
    if not isinstance(result, Result) or (said := pooled(on_grid.scenes, result)) is None:
        return None
    if said.classes is None:
        return _rounded(said.predicted)
    places = said.classes.searchsorted(said.predicted)
    smooth = said.proba is not None and len(said.classes) == 2 and (said.proba.argmax(axis=1) == places).all()
    return _rounded(said.proba[:, 1] if said.proba is not None and smooth else places)


def _rounded(values: Any) -> tuple[float, ...]:
    return tuple(float(f"{value:.{DIGITS}g}") for value in values)
