"""Rows among the values that are not values: totals, closing remarks, and the header again."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fitdoctor._core.formatting import counted
from fitdoctor._io.reading.cells import Column, Words

TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totaal|totale|итого|合计|总计|合計)\s*:?", re.IGNORECASE)
REMARK = re.compile(r"#(\s|#|$)|//|```|\(\d+ rows?( affected)?\)|\W*(sources?|notes?)\s*:|[-=+| ]{4,}$", re.IGNORECASE)
MOST_CLOSING_ROWS = 10


def is_remark(text: str) -> bool:
    return REMARK.match(text.strip()) is not None


def rows_of_values(
    names: list[str], columns: list[Column], place: Callable[[int], str]
) -> tuple[NDArray[np.bool_], list[str]]:
    """Which rows to keep, and a note on the others."""
    kept, notes = np.ones(len(columns[0]), bool), []
    named = [(name, column) for name, column in zip(names, columns, strict=True) if name]
    if named and all(isinstance(column, Words) and name in column.values for name, column in named):
        again = np.all([column.rows_with(name) for name, column in named if isinstance(column, Words)], axis=0)
        if again.any():
            kept &= ~again
            notes.append(f"Skipped {counted(again.sum(), 'repeat')} of the header, from {place(int(again.argmax()))}.")
    for row in range(len(kept) - 1, max(0, len(kept) - 1 - MOST_CLOSING_ROWS), -1):
        if not (label := _closing_label(columns, row)):
            break
        kept[row] = False
        notes.append(f"Skipped {place(row)} ({label[:40]!r}), which closes the table.")
    return kept, notes


def _closing_label(columns: list[Column], row: int) -> str | None:
    texts = [(each, text) for each in columns if isinstance(each, Words) and (text := each.values[each.codes[row]])]
    if not texts or len(columns) == 1:
        return None
    column, label = texts[0]
    if TOTAL.fullmatch(label):
        return label if column.rows_with(label).sum() == 1 else None
    alone = len(texts) == 1 and all(isinstance(each, Words) or np.isnan(each[row]) for each in columns)
    return label if alone and is_remark(label) else None
