"""The type and range of each training column. A model file stores this: fields may be added, but not changed."""

from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct

from fitdoctor._core.types import FloatArray, TableLike
from fitdoctor._data.columns import DAY, as_dates, as_numbers, as_words, kind_of, time_zone_of
from fitdoctor._data.frames import as_frame, column_names, is_polars
from fitdoctor._data.images import is_image_column

Content = Literal[
    "boolean", "integer", "float", "decimal", "datetime", "date", "date_text", "duration", "time", "period", "interval",
    "text", "empty", "unknown",
]  # fmt: skip

# By the names that pandas' infer_dtype gives. Anything else is text.
CONTENTS: dict[str, Content] = {
    "boolean": "boolean",
    "integer": "integer",
    "floating": "float",
    "mixed-integer-float": "float",
    "decimal": "decimal",
    "datetime64": "datetime",
    "datetime": "datetime",
    "date": "date",
    "timedelta64": "duration",
    "timedelta": "duration",
    "time": "time",
    "period": "period",
    "interval": "interval",
}
NUMERIC: tuple[Content, ...] = ("boolean", "integer", "float", "decimal")
DATED: tuple[Content, ...] = ("datetime", "date", "date_text")
UNTYPED: tuple[Content, ...] = ("empty", "unknown")
MOST_LEVELS = 5000  # text with more values holds names, IDs or sentences, which stay out of the file
FEW_LEVELS = 12  # up to this many values are levels even if a short table seldom repeats them
EPOCH = pd.Timestamp(0).as_unit("s")


class ColumnSchema(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str | int | float
    content: Content
    dtype: str  # of the values; for a categorical column, of its categories
    categorical: bool = False
    ordered: bool = False
    levels: tuple[str, ...] = ()  # the categories in their order, or the values of text that repeats
    zone: str | None = None
    gap: str = "nan"  # what stood for a missing value among objects: "nan", "None", "<NA>", or blank text
    missing: float = 0.0  # the share of the rows
    bounds: tuple[float, float] | None = None  # the least and the greatest of `amounts`


class Schema(Struct, frozen=True):
    columns: tuple[ColumnSchema, ...]
    row_shape: tuple[int, ...] | None = None  # where the rows were an array, whose columns have no names

    @property
    def by_heading(self) -> dict[str, ColumnSchema]:
        """The columns, under the names that a file gives them."""
        return {str(column.name): column for column in self.columns}


def schema_of(X: TableLike) -> Schema | None:
    """None for what is no dense table, and for names that one row of a file cannot hold."""
    if not (isinstance(X, pd.DataFrame | pd.Series | np.ndarray) or is_polars(X)) or len(X.shape) > 2:
        return None
    frame = as_frame(X)
    names = [name.item() if isinstance(name, np.generic) else name for name in frame.columns]
    if any(type(name) not in (str, int, float) or pd.isna(name) for name in names):
        return None
    columns = tuple(_column_schema(name, column) for name, (_, column) in zip(names, frame.items(), strict=True))
    schema = Schema(columns, None if column_names(X) else tuple(X.shape[1:]))
    return schema if len(schema.by_heading) == len(columns) else None


def amounts(column: pd.Series, content: Content) -> FloatArray:
    """Numbers as they are, durations in days, and dates in days since 1970."""
    if content in DATED:
        return as_numbers((as_dates(column) - EPOCH) / DAY)
    return as_numbers(pd.to_timedelta(column) if content == "duration" else column)


def _column_schema(name: str | int | float, column: pd.Series) -> ColumnSchema:
    if is_image_column(column):  # a file gives them as paths, and none is a level
        return ColumnSchema(name=name, content="text", dtype="object", missing=float(column.isna().mean()))
    try:
        return _described(name, column)
    except (TypeError, ValueError, ArithmeticError, NotImplementedError):  # a user's model may take any object
        return ColumnSchema(name=name, content="unknown", dtype=str(column.dtype))


def _described(name: str | int | float, column: pd.Series) -> ColumnSchema:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    categorical, gaps = isinstance(column.dtype, pd.CategoricalDtype), column.isna()
    values = pd.Series(column.cat.categories) if categorical else column[~gaps] if gaps.any() else column
    content = _content_of(values, categorical)
    levels = tuple(map(str, values)) if categorical else _repeated_values(values, content)
    return ColumnSchema(
        name=name,
        content=content,
        dtype=str(values.infer_objects().dtype if content in ("period", "interval") else values.dtype),
        categorical=categorical,
        ordered=categorical and bool(column.cat.ordered),
        levels=levels,
        zone=time_zone_of(values) if content in DATED else None,
        gap=_gap_of(column, content),
        missing=float(gaps.mean()),
        bounds=None if categorical else _bounds(values, content),
    )


def _content_of(values: pd.Series, categorical: bool) -> Content:
    if values.empty:
        return "empty"
    content = CONTENTS.get(pd.api.types.infer_dtype(values), "text")
    if content in ("period", "interval"):
        dtype = values.infer_objects().dtype
        numeric_ends = isinstance(dtype, pd.IntervalDtype) and dtype.subtype.kind in "iuf"
        return content if numeric_ends or isinstance(dtype, pd.PeriodDtype) else "text"
    return "date_text" if content == "text" and not categorical and kind_of(values) == "date" else content


def _repeated_values(values: pd.Series, content: Content) -> tuple[str, ...]:
    if content not in ("text", "time", "period", "interval"):
        return ()
    distinct = as_words(values).unique()
    return tuple(distinct) if len(distinct) <= min(MOST_LEVELS, max(FEW_LEVELS, len(values) / 2)) else ()


def _gap_of(column: pd.Series, content: Content) -> str:
    """scikit-learn's encoders take None, NaN and "" for three categories, and a file has one empty cell for all."""
    if column.hasnans:
        gap = str(column[column.isna()].iloc[0])
        return gap if column.dtype == object and gap in ("None", "<NA>") else "nan"
    return next((text for text in as_words(column).unique() if not text.strip()), "nan") if content == "text" else "nan"


def _bounds(values: pd.Series, content: Content) -> tuple[float, float] | None:
    if content not in (*NUMERIC, *DATED, "duration"):
        return None
    numbers = amounts(values, content)
    finite = numbers[np.isfinite(numbers)]
    return (float(finite.min()), float(finite.max())) if len(finite) else None
