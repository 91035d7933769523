"""The rows that a change fixed and broke."""

import numpy as np

from fitdoctor._core.predictions import Predictions
from fitdoctor._core.types import Array, FloatArray, IntArray
from fitdoctor._data.descriptions import shortened
from fitdoctor.comparison.pair import Pair
from fitdoctor.comparison.result import ChangedRow
from fitdoctor.errors import StoredColumn, cell

SHOWN_ROWS, SHOWN_COLUMNS, LONGEST_VALUE = 20, 8, 120


def fixed_and_broken(pair: Pair, before: FloatArray, after: FloatArray) -> tuple[IntArray, IntArray]:
    """Among the usable rows, the largest change first. `before` and `after` are each row's loss."""
    order, y = np.argsort(-np.abs(before - after), kind="stable"), pair.table.y
    if pair.task == "regression":
        change = np.sign(before - after) * (np.abs(before - after) > before.mean())
    else:
        was, now = ((each.y_pred == y).reshape(len(y), -1).all(axis=1) for each in (pair.before, pair.after))
        change = now.astype(int) - was
    return order[change[order] > 0], order[change[order] < 0]


def examples(pair: Pair, rows: IntArray) -> tuple[ChangedRow, ...]:
    rows, features = rows[:SHOWN_ROWS], pair.rows.features
    named = features.take(rows).columns(range(min(features.width, SHOWN_COLUMNS))) if features and len(rows) else []
    columns = [StoredColumn.of(*each) for each in named]
    before, after = (_predicted(pair, each, rows) for each in (pair.before, pair.after))
    return tuple(
        ChangedRow(
            shortened(str(pair.rows.index[row]), LONGEST_VALUE),
            _in_words(pair, pair.table.y[row]),
            before[k],
            after[k],
            ", ".join(f"{each.name} = {shortened(cell(each.values[k]), LONGEST_VALUE)}" for each in columns),
        )
        for k, row in enumerate(rows)
    )


def _predicted(pair: Pair, predictions: Predictions, rows: IntArray) -> list[str]:
    words = [_in_words(pair, value) for value in predictions.y_pred[rows]]
    if pair.table.labels or not predictions.has("predict_proba"):
        return words
    return [f"{each} ({chance:.0%})" for each, chance in zip(words, predictions.proba[rows].max(axis=1), strict=True)]


def _in_words(pair: Pair, value: Array) -> str:
    if labels := pair.table.labels:
        return " + ".join(str(labels[k]) for k in np.flatnonzero(value)) or "no label"
    return shortened(cell(float(value), 4) if pair.task == "regression" else str(value), LONGEST_VALUE)
