"""What models of one or two columns predict, all over the range of those columns."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._core.metrics import METRICS
from fitdoctor._core.types import Array, FloatArray, TableLike
from fitdoctor._data.frames import as_frame, column_names, is_polars
from fitdoctor._data.splits import Fold, Split
from fitdoctor._data.table import Table
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._learners import Learner
from fitdoctor.diagnosis.result import DecisionSurface, Surface

STEPS = {1: 200, 2: 50}  # of the grid, by the number of columns
MARGIN = 0.05  # of a column's range, on each side: a wild fit shows first at the edges
MOST_POINTS = 250
MOST_CLASSES = 7  # as many as there are colours that all readers tell apart
DIGITS = 5


def decision_surface(evaluator: Evaluator, learners: Mapping[str, Learner]) -> DecisionSurface | None:
    """Each model is fitted once more, on the first fold. None where the columns are not one or two numbers."""
    table, rows = evaluator.split.table, evaluator.folds[0].train[: evaluator.full.rows]
    if table.width not in STEPS or sparse.issparse(table.X) or table.labels:
        return None
    frame = as_frame(table.take(rows).X)
    classes = np.unique(table.y) if evaluator.task == "classification" else np.empty(0)
    if len(classes) > MOST_CLASSES or any(dtype.kind not in "iuf" for dtype in frame.dtypes):
        return None
    values = frame.to_numpy(dtype=float, na_value=np.nan)
    known = np.flatnonzero(np.isfinite(values).all(axis=1))
    if not len(known) or not np.ptp(values[known], axis=0).all():
        return None
    dev = as_frame(evaluator.split.dev_table.take(evaluator.folds[0].dev).X).apply(pd.to_numeric, errors="coerce")
    reached = np.vstack([values[known], dev.to_numpy(dtype=float, na_value=np.nan)])
    axes = [_steps(column[np.isfinite(column)], STEPS[table.width]) for column in reached.T]
    cells = np.column_stack([each.ravel() for each in np.meshgrid(*axes, indexing="ij")])
    grid = Table(_like(table.X, cells), np.resize(table.y[rows], len(cells)))  # its targets mean nothing
    split = Split(table, grid, (Fold(rows, np.arange(len(cells))),), rows[:0], "")
    surfaces = [_surface(evaluator, split, learner) for learner in learners.values()]
    if surfaces[0] is None:
        return None
    shown = known[:MOST_POINTS]  # in a fold's order, any beginning is a fair sample
    y = table.y[rows[shown]]
    return DecisionSurface(
        columns=tuple(map(str, column_names(table.X) or [f"column {k}" for k in frame.columns])),
        grid=tuple(tuple(axis.tolist()) for axis in axes),
        points=tuple(tuple(column.tolist()) for column in values[shown].T),
        targets=_rounded(classes.searchsorted(y) if len(classes) else y),
        classes=tuple(map(str, classes)),
        surfaces=tuple(Surface(title, each) for title, each in zip(learners, surfaces, strict=True) if each),
    )


def _steps(column: FloatArray, count: int) -> FloatArray:
    reach = MARGIN * np.ptp(column)
    low = column.min() - reach
    # A model of a column that is never negative may take its logarithm or root.
    return np.linspace(low if low > 0 or column.min() < 0 else column.min(), column.max() + reach, count)


def _like(X: pd.DataFrame, cells: FloatArray) -> TableLike:
    """The cells as the kind of table that the model expects."""
    if not (names := column_names(X)):
        return cells.reshape(-1, *X.shape[1:])
    return (type(X) if is_polars(X) else pd.DataFrame)(dict(zip(names, cells.T, strict=True)))


def _surface(evaluator: Evaluator, split: Split, learner: Learner) -> tuple[float, ...] | None:
    metric = METRICS["mse" if evaluator.task == "regression" else "error"]
    on_grid = Evaluator(split, evaluator.task, metric, evaluator.runner)
    on_grid.keep_predictions_of(learner)
    (result,) = on_grid.evaluate([(learner, on_grid.full)])
    if not isinstance(result, Evaluation) or (predictions := on_grid.dev_predictions(result)) is None:
        return None
    if predictions.classes is None:
        return _rounded(predictions.y_pred)
    positions = predictions.classes.searchsorted(predictions.y_pred)
    smooth = (
        predictions.proba is not None
        and len(predictions.classes) == 2
        and (predictions.proba.argmax(axis=1) == positions).all()
    )
    return _rounded(predictions.proba[:, 1] if predictions.proba is not None and smooth else positions)


def _rounded(values: Array) -> tuple[float, ...]:
    return tuple(float(f"{value:.{DIGITS}g}") for value in values)
