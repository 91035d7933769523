"""Columns that hold no information, or codes that pose as amounts."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fitdoctor._core.exceptions import listed
from fitdoctor._core.formatting import counted
from fitdoctor._core.results import Code, Finding
from fitdoctor.checks.sample import Column, Sample

ID_WORDS = {"id", "uid", "uuid", "guid", "key", "index", "idx", "serial", "no", "nr", "number", "row", "unnamed"}
LEAST_ID_ROWS = 30  # among fewer, any column may happen to have no repeats
DISTINCT = 0.95  # of the rows; real identifiers have a few repeats
CROWDED = 2  # times the rows: amounts packed into a narrower range than this would repeat
LEAST_SENTINELS = 3
COMMON = 0.002  # of the rows: from here a lone value is a code even where it is not all nines
FAR = 2  # times the range of the other values
LEAST_AMOUNTS = 20  # distinct values; with fewer, -1 may be a level like any other
CROWD = 3  # times the rows of the next few values
MOST_TOLD = 3


def constant_columns(names: Sequence[str]) -> Iterator[Finding]:
    if names:
        verb, them = ("has", "it") if len(names) == 1 else ("have", "them")
        message = f"{listed(names)} {verb} the same value in every row. Drop {them}, or check the export."
        yield Finding(Code.CONSTANT_COLUMN.value, message, tuple(names))


def is_constant(column: Column) -> bool:
    """A single value with gaps is a flag, and tells something."""
    return bool((column.codes == column.codes[0]).all())


def id_columns(sample: Sample, time: str | None) -> Iterator[Finding]:
    if len(sample.columns) > 1 and (names := [c.name for c in sample.columns if c.name != time and _is_id(c, sample)]):
        verb, them = ("names", "it") if len(names) == 1 else ("name", "them")
        yield Finding(
            Code.ID_COLUMN.value,
            f"{listed(names)} only {verb} each row. A model can memorise {them}, or learn the file's order. "
            f"Drop {them} (--drop).",
            tuple(names),
        )


def _is_id(column: Column, sample: Sample) -> bool:
    if len(sample) < LEAST_ID_ROWS or len(column.levels) < DISTINCT * len(sample):
        return False
    if column.whole_numbers:
        return bool(column.words & ID_WORDS or np.ptp(column.levels) < CROWDED * sample.rows)
    return column.kind == "category"


def sentinel_values(columns: Iterable[Column], target: Column | None) -> Iterator[Finding]:
    if target and (found := _sentinel(target)):
        yield Finding(
            Code.SENTINEL_VALUE.value,
            f"The target seems to mark missing values with a code: {_told(target, *found)}. Every error counts "
            f"those rows as real. Mark them as missing (--na={found[0]:.0f}).",
            (target.name,),
            undermines=True,
        )
    if coded := [(column, *found) for column in columns if (found := _sentinel(column))]:
        told = "; ".join(_told(*each) for each in coded[:MOST_TOLD])
        more = f"; and {counted(len(coded) - MOST_TOLD, 'more column')}" if coded[MOST_TOLD:] else ""
        yield Finding(
            Code.SENTINEL_VALUE.value,
            f"A code seems to stand for a missing value, and models take it for an amount: {told}{more}. "
            "Make those cells empty.",
            tuple(column.name for column, *_ in coded),
        )


def _sentinel(column: Column) -> tuple[float, float] | None:
    """A whole number that repeats far outside the others, or the only negative one. Also its share of the rows."""
    if column.kind != "number" or len(column.levels) < 4:
        return None
    for order in (1, -1):
        (value, nearest, *_, farthest), (count, *nearby) = (
            column.levels[::order][[0, 1, -1]],
            column.counts[::order][:6],
        )
        share = count / len(column.codes)
        if count < LEAST_SENTINELS or not float(value).is_integer():
            continue
        usual = share >= COMMON or re.fullmatch("9{2,}", f"{abs(value):.0f}")
        if usual and abs(value - nearest) > FAR * abs(farthest - nearest):
            return value, share
        if value < 0 <= nearest and len(column.levels) > LEAST_AMOUNTS and _stands_out(value, nearest, count, nearby):
            return value, share
    return None


def _stands_out(value: float, nearest: float, count: int, nearby: Sequence[int]) -> bool:
    """A scale that merely starts at -1 has as many rows on its next steps. Zeros are common anywhere."""
    return count > CROWD * max(nearby[1:] if nearest == 0 and value < -1 else nearby)


def _told(column: Column, value: float, share: float) -> str:
    return f"{column.name!r} is {value:.0f} in {share:.{1 if share < 0.1 else 0}%} of the rows"
