"""What kind of values a raw column holds."""

import datetime
import re
from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from fitdoctor._core.types import FloatArray

ColumnKind = Literal["number", "date", "category", "text"]

SAMPLE = 1000  # values enough to tell the kind
NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "timedelta64", "timedelta", "empty"}
DATES = {"datetime64", "datetime", "date"}
ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?"
OFFSET = r"\d:\d\d[\d:.]* ?(?:Z|[+-]\d\d(?::?\d\d)?)$"  # ends a time that names its zone
AMOUNT = r"\s*[-+$€£]?\s*[\d.,\s]+%?"
LEAST_WORDS = 2.5  # a value on average; two words are more often a name than a phrase
LEAST_PHRASES = 30  # a few long values that repeat are categories
DAY = pd.Timedelta(days=1)


def kind_of(column: pd.Series) -> ColumnKind:
    if column.dtype.kind in "biufm":
        return "number"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    inferred = pd.api.types.infer_dtype(column, skipna=True)
    if inferred in NUMBERS:
        return "number"
    if inferred in DATES:
        return "date"
    sample = column.dropna().iloc[:SAMPLE].astype(str)
    if len(sample) and sample.str.fullmatch(ISO_DATE).all():
        return "date"
    if sample.nunique() > LEAST_PHRASES and sample.str.split().str.len().mean() >= LEAST_WORDS:
        return "text"
    return "category"


def numbers_held_as_text(X: object) -> Iterator[str]:
    """A note for each text column that seems meant as amounts."""
    for name, column in X.items() if isinstance(X, pd.DataFrame) else ():
        if column.dtype.kind == "O" and kind_of(column) == "category" and column.dtype != "category":
            values = column.dropna().iloc[: 10 * SAMPLE].astype(str).drop_duplicates()
            stray = values[pd.to_numeric(values, errors="coerce").isna()]
            if len(values) > LEAST_PHRASES and len(stray) and values.str.fullmatch(AMOUNT).mean() > 0.9:
                yield f"Column {name!r} looks numeric, but it is text because of values such as {stray.iloc[0]!r}."


def as_numbers(column: pd.Series) -> FloatArray:
    column = column.infer_objects() if column.dtype == object else column
    if column.dtype.kind == "m":
        column = column / DAY
    return column.to_numpy(dtype=float, na_value=np.nan)


def as_dates(column: pd.Series, zone: str | None = None) -> pd.Series:
    """On the clock of `zone`. Without one, on the column's own clock, or in UTC where text carries offsets."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if _holds_timestamps(column):
        return (column.dt.tz_convert(zone) if zone and column.dt.tz else column).dt.tz_localize(None)
    dates = pd.to_datetime(column.astype(object), format="ISO8601", errors="coerce", utc=True)
    if zone in (None, "UTC"):
        return as_dates(dates)
    return as_dates(dates, zone).where(_has_offset(column), as_dates(dates))


def time_zone_of(column: pd.Series) -> str | None:
    """The zone whose clock `as_dates` reads the column on, by a name that pandas knows. None if it has none."""
    if not _holds_timestamps(column):
        return "UTC" if _has_offset(column.dropna().iloc[:SAMPLE]).any() else None
    if (zone := column.dt.tz) is None:
        return None
    if (offset := zone.utcoffset(None)) is not None:
        return str(datetime.timezone(offset))
    in_dateutil = re.fullmatch(r"tzfile\('(?:.*zoneinfo/)?(.*)'\)", str(zone))
    return f"dateutil/{in_dateutil[1]}" if in_dateutil else str(zone)


def _holds_timestamps(column: pd.Series) -> bool:
    """Arrow's dates are of the same kind, but have no zone to ask for."""
    return column.dtype.kind == "M" and column.dtype.type is not datetime.date


def _has_offset(column: pd.Series) -> pd.Series:
    return as_words(column).str.contains(OFFSET).astype(bool)


def as_words(column: pd.Series) -> pd.Series:
    """Text, empty where a value is missing."""
    words = column.astype("string").fillna("")
    # A gap turns whole numbers into floats, and level 1 must not become 1.0 for that.
    return words.str.removesuffix(".0") if column.dtype.kind == "f" else words
