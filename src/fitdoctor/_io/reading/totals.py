"""Find totals, subtotals and averages. A label only suggests one, as "Total Recall" does, and its numbers prove it."""

import re
from collections.abc import Collection

import numpy as np

from fitdoctor._core.types import BoolArray, FloatArray, IntArray
from fitdoctor._io.reading.cells import Column, TextColumn
from fitdoctor._io.reading.mixed_columns import may_parse
from fitdoctor._io.reading.numbers import NumberValues, parse_number

TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totaal|totale|итого|合计|总计|合計)\s*:?", re.IGNORECASE)
STEMS = ("tota", "sum", "soma", "gesamt", "overall", "razem", "итог", "всего", "合计", "总计", "小计", "合計", "小計")
AVERAGES = ("average", "avg", "mean", "mittelwert", "moyenne", "promedio", "平均")
MAX_LABEL_LENGTH = 40  # characters
MAX_LABELS = 1000  # in a column with more, the words are part of names or sentences
CONVINCING_TERMS = 5  # where one sum is all the evidence, since fewer numbers add up by chance
ROUNDING = 1e-3  # of a sum; its terms may have been rounded after it was taken
MEAN_ROUNDING = 1e-2  # an average is often shown with two or three digits


def proven_totals(columns: list[Column], data_labels: Collection[str]) -> dict[int, str]:
    """Return the label of each row that sums up others. A label counts only if all of its rows do."""
    labels = {row: label for column in columns for row, label in _suspects(column).items() if label not in data_labels}
    if _ends_without_label(columns):
        labels.setdefault(len(columns[0]) - 1, "")
    if not labels or not (numbers := [each for each in map(_numbers, columns) if each is not None]):
        return {}
    rows = np.array(sorted(labels))
    is_mean = np.array([_is_average(labels[row]) for row in rows])
    filled = np.sum([~np.isnan(column[rows]) for column in numbers], axis=0)
    least_terms = 1 if len(rows) > 2 else 2  # among several subtotals, a group may have one row
    agreeing = np.sum([_sums_up(column, rows, is_mean, least_terms) for column in numbers], axis=0)
    if agreeing.tolist() == [1] and (filled[0] > 1 or not labels[rows[0]]):
        agreeing = np.sum([_sums_up(column, rows, is_mean, CONVINCING_TERMS) for column in numbers], axis=0)
    # A total may also carry a year or a rate, which is no sum. Without a label, it must be sums alone.
    least = np.where([bool(labels[row]) for row in rows], filled / 2, filled)
    refuted = {labels[row] for row in rows[agreeing < np.maximum(1, least)]}
    return {row: label for row, label in labels.items() if label not in refuted}


def _suspects(column: Column) -> dict[int, str]:
    if not isinstance(column, TextColumn):
        return {}
    everything = "\n".join([value for value in column.values if len(value) <= MAX_LABEL_LENGTH]).lower()
    if not (stems := [stem for stem in (*STEMS, *AVERAGES) if stem in everything]):
        return {}
    codes = [
        code
        for code, value in enumerate(column.values)
        if len(value) <= MAX_LABEL_LENGTH and any(stem in value.lower() for stem in stems) and _may_label(value)
    ]
    if not 0 < len(codes) <= MAX_LABELS:
        return {}
    repeated = column.codes[1:][column.codes[1:] == column.codes[:-1]]  # no total follows one with the same label
    rows = np.flatnonzero(np.isin(column.codes, np.setdiff1d(codes, repeated)))
    return {int(row): column.values[column.codes[row]] for row in rows}


def _may_label(text: str) -> bool:
    """Of the words with "sum", few mean one."""
    lower = text.lower()
    has_stem = any(stem in lower for stem in STEMS if stem != "sum") or re.search(r"\bsum(m?a)?\b|summe\b", lower)
    return bool(has_stem) or _is_average(text)


def _is_average(label: str) -> bool:
    return label.lower().rstrip(" .:") in AVERAGES


def _ends_without_label(columns: list[Column]) -> bool:
    """Whether the last row alone lacks its first cell."""
    first = columns[0]
    if len(first) < 4 or not (isinstance(first, TextColumn) or first.dtype.kind in "fM"):
        return False
    blank = first.rows_with("") if isinstance(first, TextColumn) else np.isnan(first)
    return bool(blank[-1] and blank.sum() == 1)


def _numbers(column: Column) -> FloatArray | None:
    if not isinstance(column, TextColumn):
        return column.astype(float) if column.dtype.kind in "iuf" else None
    if not may_parse(column, parse_number):
        return None
    parsed = NumberValues.parse(column.values)
    mark = parsed.proven_decimal_mark or "."
    plain = {text: number.plain(mark) for text, number in parsed.by_text.items() if mark in number.marks}
    return np.array([plain.get(text, "nan") for text in column.values], float)[column.codes]


def _sums_up(column: FloatArray, rows: IntArray, is_mean: BoolArray, least_terms: int) -> BoolArray:
    """Whether each row holds the sum of the others since the last such row, up to the next, or in the whole table."""
    values, stated = np.where(np.isfinite(column), column, 0), column[rows]
    data = values.copy()
    data[rows] = 0
    edges = np.concatenate([[0], rows, [len(column)]])
    # The last span is for a total whose terms include a row that only seemed to be one.
    spans: list[tuple[FloatArray, IntArray | int, IntArray | int]]
    spans = [(data, edges[:-2], rows), (data, rows, edges[2:]), (data, 0, rows), (data, 0, -1), (values, 0, rows)]
    is_sum = np.zeros(len(rows), bool)
    with np.errstate(all="ignore"):
        for terms, start, end in spans:
            counts, sums = (np.concatenate([[0], np.cumsum(each)]) for each in (terms != 0, terms))
            enough = counts[end] - counts[start] >= least_terms
            is_sum |= enough & np.isclose(stated, sums[end] - sums[start], ROUNDING, 0)
        mean = data.sum() / (np.isfinite(column).sum() - np.isfinite(stated).sum())
        closes = rows >= len(column) - len(rows)
        return np.where(is_mean, closes & np.isclose(stated, mean, MEAN_ROUNDING, 0), is_sum) & (stated != 0)
