"""Find the rows that are not data: totals, closing remarks and repeats of the header."""

import re
from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import NDArray

from fitdoctor._core.formatting import counted
from fitdoctor._io.reading.cells import Column, TextColumn, is_missing
from fitdoctor._io.reading.numbers import is_number
from fitdoctor._io.reading.totals import TOTAL, proven_totals

REMARK = re.compile(r"#(\s|#|$)|//|```|\(\d+ rows?( affected)?\)|\W*(sources?|notes?)\s*:|[-=+| ]{4,}$", re.IGNORECASE)
MAX_FOOTER_ROWS = 10


def is_remark(text: str) -> bool:
    return REMARK.match(text.strip()) is not None


def find_data_rows(
    names: list[str], columns: list[Column], locate: Callable[[int], str], data_labels: Collection[str]
) -> tuple[NDArray[np.bool_], list[str]]:
    """Return a mask of the rows to keep, and notes on the others. No total has one of `data_labels`."""
    kept, notes = np.ones(len(columns[0]), bool), []
    named = [(name, column) for name, column in zip(names, columns, strict=True) if name]
    if named and all(isinstance(column, TextColumn) and name in column.values for name, column in named):
        repeats = np.all([column.rows_with(name) for name, column in named if isinstance(column, TextColumn)], axis=0)
        if repeats.any():
            kept &= ~repeats
            notes.append(
                f"Skipped {counted(repeats.sum(), 'repeat')} of the header, from {locate(int(repeats.argmax()))}."
            )
    totals = proven_totals(columns, data_labels)
    for row in range(len(kept) - 1, max(0, len(kept) - 1 - MAX_FOOTER_ROWS), -1):
        label = totals.pop(row) if row in totals else _footer_label(columns, row)
        if label is None or label in data_labels:
            break
        kept[row] = False
        notes.append(f"Skipped {locate(row)} ({label[:40] or 'a total'!r}), which closes the table.")
    if totals:
        kept[list(totals)], first = False, min(totals)
        notes.append(f"Skipped {counted(len(totals), 'row')} of totals, from {locate(first)} ({totals[first]!r}).")
    return kept, notes


def _footer_label(columns: list[Column], row: int) -> str | None:
    texts = [
        (each, text) for each in columns if isinstance(each, TextColumn) and (text := each.values[each.codes[row]])
    ]
    if not texts or len(columns) == 1:
        return None
    column, label = next((each for each in texts if not (is_number(each[1]) or is_missing(each[1]))), texts[0])
    if TOTAL.fullmatch(label):
        return label if column.rows_with(label).sum() == 1 else None
    alone = len(texts) == 1 and all(isinstance(each, TextColumn) or np.isnan(each[row]) for each in columns)
    return label if alone and is_remark(label) else None
