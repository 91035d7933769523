"""Give the numbers, dates and text of a file the types that the training columns had."""

import datetime
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.spellings import TRUTH
from fitdoctor._data.schema import NUMERIC, UNTYPED, ColumnSchema, Content

GAPS = {"nan": np.nan, "None": None, "<NA>": pd.NA}
INTERVAL_END = re.compile(r"-?(?:inf|\d+\.?\d*(?:e[-+]?\d+)?)")


def restored(column: pd.Series, schema: ColumnSchema) -> pd.Series:
    """A type that cannot hold the values, as an integer cannot hold a gap, gives way to a wider one."""
    if schema.content in UNTYPED:
        return column
    if not schema.categorical:
        return _typed(column, schema)
    values = _typed(column.dropna(), schema)
    # New categories come last, so that the known ones keep their codes.
    categories = pd.Index(restored_levels(schema).rename(None))
    new = values[~values.astype(object).isin(categories.astype(object))].drop_duplicates()
    if len(new):
        categories = categories.append(pd.Index(new.rename(None)))
    return pd.Series(pd.Categorical(values, categories, schema.ordered), values.index, name=column.name).reindex(
        column.index
    )


def restored_levels(schema: ColumnSchema) -> pd.Series:
    levels = pd.Series(schema.levels, name=schema.name)
    if schema.content in NUMERIC:
        levels = pd.to_numeric(levels.map(lambda text: TRUTH.get(text.lower()) or _number(text)))
    elif schema.content in ("datetime", "date"):
        levels = pd.to_datetime(levels, format="ISO8601", utc=schema.zone is not None)
    return _typed(levels, schema).drop_duplicates()


def _typed(column: pd.Series, schema: ColumnSchema) -> pd.Series:
    if schema.content == "datetime" and schema.zone:
        column = _in_zone(column, schema.zone)
    if schema.content in PARSERS and (schema.dtype == "object" or schema.content not in NUMERIC):
        column = _parsed(column, schema)
    if schema.dtype == "object":
        return column.astype(object).where(column.notna(), GAPS.get(schema.gap, schema.gap))
    if schema.content in ("text", "date_text"):
        column = column if schema.gap in GAPS else column.fillna(schema.gap)
        if schema.dtype == "str":  # before pandas 3, this type would spell out the gaps
            return column.infer_objects()
    # The type may also need a library that is not installed here. The values are the same without it.
    with suppress(TypeError, ValueError, OverflowError, ImportError, NotImplementedError), np.errstate(all="ignore"):
        typed = column.astype(schema.dtype)
        if _holds_the_same(typed, column, schema.content):
            return typed
    return column


def _holds_the_same(typed: pd.Series, column: pd.Series, content: Content) -> bool:
    if content not in NUMERIC:
        return True
    after, before = (each.to_numpy(dtype=float, na_value=np.nan) for each in (typed, column))
    if content == "float":  # a narrow float is meant to round, but not to overflow
        return np.array_equal(np.isfinite(after), np.isfinite(before))
    return np.array_equal(after, before, equal_nan=True)


def _in_zone(dates: pd.Series, zone: str) -> pd.Series:
    if dates.dt.tz is not None:
        return dates.dt.tz_convert(zone)
    return dates.dt.tz_localize(zone, ambiguous=np.ones(len(dates), bool), nonexistent="shift_forward")


def _parsed(column: pd.Series, schema: ColumnSchema) -> pd.Series:
    codes, distinct = pd.factorize(column)
    values = np.full(len(distinct) + 1, None)  # the last is for code -1, a gap
    for place, value in enumerate(distinct):
        try:
            values[place] = PARSERS[schema.content](str(value), schema.dtype)
        except (ValueError, ArithmeticError):
            raise InputError(
                f"Column {str(schema.name)!r} has {str(value)[:40]!r}, but held {schema.content}s in training. "
                "Correct it, or mark it as missing with --na."
            ) from None
    return pd.Series(values[codes], column.index, object, column.name)


def _number(text: str) -> int | float:
    if text.lstrip("-").isdigit():
        return int(text)
    return int(number) if (number := float(text)).is_integer() and abs(number) < 2**53 else number


def _period(text: str, dtype: str) -> pd.Period:
    frequency = pd.PeriodDtype(dtype).freq
    is_year = len(text) == 4 and dtype.startswith("period[Y")
    if text.lstrip("-").isdigit() and not is_year:  # Parquet counts the periods since 1970
        return pd.Period(ordinal=int(text), freq=frequency)
    return pd.Period(text, frequency)


def _interval(text: str, dtype: str) -> pd.Interval:
    """From (1, 2.5], or from the pair of ends that Parquet holds."""
    left, right = map(_number if dtype.startswith("interval[int") else float, INTERVAL_END.findall(text))
    return pd.Interval(left, right, pd.IntervalDtype(dtype).closed)


# Each takes one value as text, and the dtype.
PARSERS: dict[Content, Callable[[str, str], object]] = {
    "boolean": lambda text, _: {0: False, 1: True}.get(number := float(TRUTH.get(text.lower(), text)), number),  # type: ignore[call-overload]
    "integer": lambda text, _: _number(text),
    "decimal": lambda text, _: Decimal(text),
    "date": lambda text, _: pd.Timestamp(text).date(),
    "time": lambda text, _: datetime.time.fromisoformat(text),
    "duration": lambda text, _: pd.Timedelta(text),
    "period": _period,
    "interval": _interval,
}
