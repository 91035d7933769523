"""Columns that hold no information, or in which a number stands for a missing value."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import listed
from fitdoctor._core.formatting import counted
from fitdoctor._core.results import Code, Finding
from fitdoctor._data.extremes import in_words
from fitdoctor.checks.context import CheckContext, CodedColumn, RowSample

ID_WORDS = {"id", "uid", "uuid", "guid", "key", "index", "idx", "serial", "no", "nr", "number", "row", "unnamed"}
LEAST_ID_ROWS = 30  # among fewer, any column may happen to have no repeats
DISTINCT_IDS = 0.95  # of the rows; real identifiers have a few repeats
ID_RANGE = 2  # times the rows: amounts packed into a narrower range than this would repeat
LEAST_SENTINELS = 3
COMMON_SENTINEL = 0.002  # of the rows: from here a lone value is a code even where it is not all nines
SENTINEL_DISTANCE = 2  # times the range of the other values
SENTINEL_EXCESS = 3  # times the rows of the next few values
LEAST_AMOUNTS = 20  # distinct values; with fewer, -1 may be a level like any other
MOST_LISTED_SENTINELS = 3


def constant_columns(context: CheckContext) -> Iterator[Finding]:
    """The sample gives candidates, and the whole table confirms them: a rare flag may be set in no sampled row."""
    candidates = [(place, column.name) for place, column in enumerate(context.sample.columns) if _is_constant(column)]
    if not candidates:
        return
    whole = context.data.contents.own(context.data.split.table.X)
    if names := tuple(name for place, name in candidates if _is_constant(CodedColumn.of(name, whole.iloc[:, place]))):
        verb, them = ("has", "it") if len(names) == 1 else ("have", "them")
        message = f"{listed(names)} {verb} the same value in every row. Drop {them}, or check the export."
        yield Finding(Code.CONSTANT_COLUMN.value, message, names)


def _is_constant(column: CodedColumn) -> bool:
    """A single value with gaps is a flag, and so not constant."""
    return bool((column.codes == column.codes[0]).all())


def extreme_values(context: CheckContext) -> Iterator[Finding]:
    """A single cell is enough, so this reads all rows and not the sample."""
    if cells := context.data.extreme_cells():
        yield Finding(Code.EXTREME_VALUE.value, in_words(cells), tuple(cells), undermines=True)


def id_columns(context: CheckContext) -> Iterator[Finding]:
    sample, time = context.sample, context.time_column
    names = tuple(column.name for column in sample.columns if column.name != time and _is_id(column, sample))
    if names and len(sample.columns) + context.unread_columns > 1:
        verb, them = ("names", "it") if len(names) == 1 else ("name", "them")
        message = f"{listed(names)} only {verb} each row. A model can memorise {them}, or learn the file's order."
        yield Finding(Code.ID_COLUMN.value, f"{message} Drop {them} (--drop).", names)


def _is_id(column: CodedColumn, sample: RowSample) -> bool:
    if len(sample) < LEAST_ID_ROWS or len(column.levels) < DISTINCT_IDS * len(sample):
        return False
    if column.whole_numbers:
        return bool(column.name_words & ID_WORDS or np.ptp(column.levels) < ID_RANGE * sample.total_rows)
    return column.kind == "category"


def sentinel_values(context: CheckContext) -> Iterator[Finding]:
    sample, target = context.sample, context.data.target
    if sample.task == "regression" and (sentinel := _sentinel(CodedColumn.of(target, pd.Series(sample.y)))):
        message = (
            f"The target seems to mark missing values with a code: {_described(target, *sentinel)}. Every error counts "
            f"those rows as real. Mark them as missing (--na={sentinel[0]:.0f})."
        )
        yield Finding(Code.SENTINEL_VALUE.value, message, (target,), undermines=True)
    if coded := [(column.name, *sentinel) for column in sample.columns if (sentinel := _sentinel(column))]:
        examples = "; ".join(_described(*each) for each in coded[:MOST_LISTED_SENTINELS])
        if unlisted := coded[MOST_LISTED_SENTINELS:]:
            examples += f"; and {counted(len(unlisted), 'more column')}"
        message = f"A code seems to stand for a missing value, and models take it for an amount: {examples}."
        yield Finding(Code.SENTINEL_VALUE.value, f"{message} Make those cells empty.", tuple(n for n, *_ in coded))


def _sentinel(column: CodedColumn) -> tuple[float, float] | None:
    """A whole number that repeats far outside the others, or the only negative one. Also its share of the rows."""
    if column.kind != "number" or len(column.levels) < 4:
        return None
    for order in (1, -1):
        value, nearest, farthest = column.levels[::order][[0, 1, -1]]
        count, *nearby = column.level_counts[::order][:6]
        share = count / len(column.codes)
        if count < LEAST_SENTINELS or not float(value).is_integer():
            continue
        usual = share >= COMMON_SENTINEL or re.fullmatch("9{2,}", f"{abs(value):.0f}")
        if usual and abs(value - nearest) > SENTINEL_DISTANCE * abs(farthest - nearest):
            return value, share
        # A scale that merely starts at -1 has as many rows on its next steps. Zeros are common anywhere.
        stands_out = count > SENTINEL_EXCESS * max(nearby[1:] if nearest == 0 and value < -1 else nearby)
        if value < 0 <= nearest and len(column.levels) > LEAST_AMOUNTS and stands_out:
            return value, share
    return None


def _described(name: str, value: float, share: float) -> str:
    return f"{name!r} is {value:.0f} in {share:.{1 if share < 0.1 else 0}%} of the rows"
