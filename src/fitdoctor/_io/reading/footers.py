"""Find the rows that are not data: totals, closing remarks and repeats of the header."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fitdoctor._core.formatting import counted
from fitdoctor._io.reading.cells import Column, TextColumn

TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totaal|totale|итого|合计|总计|合計)\s*:?", re.IGNORECASE)
REMARK = re.compile(r"#(\s|#|$)|//|```|\(\d+ rows?( affected)?\)|\W*(sources?|notes?)\s*:|[-=+| ]{4,}$", re.IGNORECASE)
MAX_FOOTER_ROWS = 10


def is_remark(text: str) -> bool:
    return REMARK.match(text.strip()) is not None


def find_data_rows(
    names: list[str], columns: list[Column], locate: Callable[[int], str]
) -> tuple[NDArray[np.bool_], list[str]]:
    """Return a mask of the rows to keep, and notes on the others."""
    kept, notes = np.ones(len(columns[0]), bool), []
    named = [(name, column) for name, column in zip(names, columns, strict=True) if name]
    if named and all(isinstance(column, TextColumn) and name in column.values for name, column in named):
        repeats = np.all([column.rows_with(name) for name, column in named if isinstance(column, TextColumn)], axis=0)
        if repeats.any():
            kept &= ~repeats
            notes.append(
                f"Skipped {counted(repeats.sum(), 'repeat')} of the header, from {locate(int(repeats.argmax()))}."
            )
    for row in range(len(kept) - 1, max(0, len(kept) - 1 - MAX_FOOTER_ROWS), -1):
        if not (label := _footer_label(columns, row)):
            break
        kept[row] = False
        notes.append(f"Skipped {locate(row)} ({label[:40]!r}), which closes the table.")
    return kept, notes


def _footer_label(columns: list[Column], row: int) -> str | None:
    texts = [
        (each, text) for each in columns if isinstance(each, TextColumn) and (text := each.values[each.codes[row]])
    ]
    if not texts or len(columns) == 1:
        return None
    column, label = texts[0]
    if TOTAL.fullmatch(label):
        return label if column.rows_with(label).sum() == 1 else None
    alone = len(texts) == 1 and all(isinstance(each, TextColumn) or np.isnan(each[row]) for each in columns)
    return label if alone and is_remark(label) else None
