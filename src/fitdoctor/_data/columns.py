"""What kind of values a raw column holds."""

import datetime
import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._core.types import FloatArray, TableLike
from fitdoctor._data.frames import as_frame

ColumnKind = Literal["number", "date", "category", "text"]

SAMPLE = 1000  # values enough to tell the kind
NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "timedelta64", "timedelta", "empty"}
DATES = {"datetime64", "datetime", "date"}
ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?"
OFFSET = r"\d:\d\d[\d:.]* ?(?:Z|[+-]\d\d(?::?\d\d)?)$"  # ends a time that names its zone
AMOUNT = r"\s*[-+$€£]?\s*[\d.,\s]+%?"
LEAST_WORDS = 2.5  # a value on average; two words are more often a name than a phrase
MOST_NAME_WORDS = 3.5  # a value on average, where every word is capitalised; more make a title
NEARLY_ALL = 0.9
OPENING = 300  # characters enough to tell a text
# Scripts without spaces between words: Chinese and Japanese, then Thai, Lao, Burmese and Khmer.
IDEOGRAPHS = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
UNSPACED_LETTERS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
# More than a word really takes, so that a full name of four ideographs stays under LEAST_WORDS.
CHARACTERS_PER_WORD = {re.compile(f"[{IDEOGRAPHS}]"): 1.9, re.compile(f"[{UNSPACED_LETTERS}]"): 8.0}
SPACED_WORD = re.compile(f"[^\\s{IDEOGRAPHS}{UNSPACED_LETTERS}]+")
CODE = re.compile(r"[\W\d_]*|(?=.*\d)[A-Z\W\d_]*")  # as "42", "--" or "GB29" is
# A drive, a chain of folders, or a file's suffix.
PATH = re.compile(r"[A-Za-z]:\\.*|[.~]*(?:/[^/]+){3,}/?|.*\S\.[A-Za-z][A-Za-z\d]{1,3}")
LEAST_PHRASES = 30  # a few long values that repeat are categories
FEWEST_TEXTS = 8  # rows; from there on, phrases that hardly repeat are texts however few they are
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
    enough = LEAST_PHRASES if len(sample) < FEWEST_TEXTS else min(LEAST_PHRASES, NEARLY_ALL * len(sample))
    return "text" if sample.nunique() > enough and _are_phrases(sample.tolist()) else "category"


def _are_phrases(values: list[str]) -> bool:
    """As opposed to codes, names and paths."""
    openings = [value[:OPENING] for value in values if value.strip()]
    joined = " ".join(openings)
    words = sum(count for word, count in Counter(SPACED_WORD.findall(joined)).items() if not CODE.fullmatch(word))
    unspaced = sum(len(script.findall(joined)) / length for script, length in CHARACTERS_PER_WORD.items())
    names = np.mean([each.istitle() for each in openings]) > NEARLY_ALL
    paths = np.mean([len(each) < OPENING and bool(PATH.fullmatch(each)) for each in openings]) > NEARLY_ALL
    return bool(not paths and (words + unspaced) / len(openings) >= (MOST_NAME_WORDS if names else LEAST_WORDS))


def count_text_columns(X: TableLike) -> int:
    if sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind not in "OU"):
        return 0
    return sum(kind_of(column) == "text" for _, column in as_frame(X).select_dtypes(exclude="number").items())


def numbers_held_as_text(X: object) -> Iterator[str]:
    """A note for each text column that seems meant as amounts."""
    for name, column in X.items() if isinstance(X, pd.DataFrame) else ():
        if column.dtype.kind == "O" and kind_of(column) == "category" and column.dtype != "category":
            values = column.dropna().iloc[: 10 * SAMPLE].astype(str).drop_duplicates()
            stray = values[pd.to_numeric(values, errors="coerce").isna()]
            if len(values) > LEAST_PHRASES and len(stray) and values.str.fullmatch(AMOUNT).mean() > NEARLY_ALL:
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
