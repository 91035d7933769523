"""A few rows of a column or an index, as values that JSON can hold."""

import math
from collections.abc import Hashable, Iterable
from decimal import Decimal
from typing import Literal, Self
from uuid import UUID

import numpy as np
import pandas as pd
from msgspec import Struct
from PIL import Image

Cell = bool | int | float | str | None
Kind = Literal["plain", "float", "datetime", "date", "duration", "period", "uuid"]
MOST_NUMBERS = 20  # of an array
MOST_BYTES = 100  # a longer value is a file's content, which no one can read


class StoredColumn(Struct, frozen=True, omit_defaults=True):
    name: str | None
    values: tuple[Cell, ...]
    kind: Kind = "plain"
    unit: str | None = None  # a time zone, or a period's frequency

    @classmethod
    def of(cls, name: Hashable, column: pd.Series | pd.Index) -> Self:
        values = column.tolist()
        if column.dtype == np.float32:  # 0.1 would become 0.10000000149
            values = [float(str(value)) for value in column.to_numpy()]
        return cls(None if name is None else str(name), tuple(map(_cell, values)), *_kind(column, values))

    def restored(self) -> pd.Index:
        """Values of any other kind than those named come back as text."""
        values = list(self.values)
        match self.kind:
            case "float":
                return pd.Index(np.array(values, dtype=float), name=self.name)
            case "datetime":
                times = pd.to_datetime(values, format="ISO8601", utc=True)
                return times.tz_convert(self.unit).rename(self.name)
            case "date":
                return pd.Index(pd.to_datetime(values, format="ISO8601").date, name=self.name)
            case "duration":
                return pd.to_timedelta(values).rename(self.name)
            case "period":
                return pd.PeriodIndex(values, freq=self.unit, name=self.name)
            case "uuid":
                return pd.Index([UUID(str(value)) for value in values], name=self.name)
        return pd.Index(values, name=self.name)


StoredIndex = tuple[StoredColumn, ...]  # a column for each level


def stored_columns(columns: Iterable[tuple[Hashable, pd.Series]]) -> tuple[StoredColumn, ...]:
    return tuple(StoredColumn.of(name, column) for name, column in columns)


def stored_index(index: pd.Index) -> StoredIndex:
    if index.inferred_type == "mixed" and not isinstance(index, pd.MultiIndex):
        index = pd.Index(index.tolist())  # tuples become levels
    return stored_columns((name, index.get_level_values(k)) for k, name in enumerate(index.names))


def restored_index(levels: StoredIndex) -> pd.Index:
    return levels[0].restored() if len(levels) == 1 else pd.MultiIndex.from_arrays([c.restored() for c in levels])


def _kind(column: pd.Series | pd.Index, values: list[object]) -> tuple[Kind, str | None]:
    if isinstance(column.dtype, pd.PeriodDtype):
        return "period", column.array.freqstr
    if column.dtype.kind == "M" and values and isinstance(values[0], pd.Timestamp | type(pd.NaT)):
        zone = getattr(column.dtype, "tz", None)
        return "datetime", None if zone is None else getattr(zone, "key", "UTC")
    if values and all(isinstance(value, UUID) for value in values):
        return "uuid", None
    kinds: dict[str, Kind] = {"floating": "float", "timedelta": "duration", "date": "date"}
    return kinds.get(pd.api.types.infer_dtype(values), "plain"), None


def _cell(value: object) -> Cell:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Decimal):
        value = float(value)
    if pd.isna(value) is True:
        return None
    if isinstance(value, np.ndarray) and value.size > MOST_NUMBERS:
        return f"an array of {' × '.join(map(str, value.shape))}"
    if isinstance(value, Image.Image):
        return f"an image of {value.width} × {value.height}"
    if isinstance(value, bool | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, bytes) and len(value) > MOST_BYTES:
        return f"{len(value):,} bytes"
    return str(value).encode(errors="backslashreplace").decode()  # JSON cannot hold half of a surrogate pair
