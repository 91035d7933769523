"""How a column of new rows differs from the training column: in its unit, its time zone, its range or its levels."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import listed
from fitdoctor._core.formatting import counted, figure
from fitdoctor._core.types import FloatArray
from fitdoctor._data.columns import DAY
from fitdoctor._data.schema import DATED, EPOCH, ColumnSchema, amounts

NOTABLE, LEAST_ODD_ROWS = 0.1, 5  # a share of the rows, and a count
# Workbooks hold a duration as a number of days, JSON in milliseconds, and Parquet in any of the finer units.
DURATION_UNITS = ("days", "seconds", "milliseconds", "microseconds", "nanoseconds")

Bounds = tuple[float, float]


def in_training_unit(column: pd.Series, unit: str, usual: str, bounds: Bounds) -> tuple[pd.Series, str | None]:
    """The reader makes 14.9% into 0.149. Without its sign, only the training range tells that from 14.9."""
    if unit == usual or "%" not in (unit, usual) or not column.count():
        differs = unit and usual and unit != usual
        return column, f"{column.name!r} is in {unit!r}, and was in {usual!r} in training." if differs else None
    rescaled = (column / 100 if usual == "%" else column * 100).map(lambda number: float(f"{number:.15g}"))
    rescale = _distance(rescaled, bounds) < _distance(column, bounds)
    first = column.first_valid_index()
    taken = (rescaled if rescale else column)[first]
    if usual == "%":
        change, example = "has no percent signs, unlike in training", f"{column[first]:g} as {taken * 100:g}%"
    else:
        change, example = "has percent signs, unlike in training", f"{column[first] * 100:g}% as {taken:g}"
    return rescaled if rescale else column, f"{column.name!r} {change}. Read {example}, going by the training range."


def with_duration_unit(column: pd.Series, bounds: Bounds | None) -> tuple[pd.Series, str | None]:
    """Bare numbers take the unit that brings the longest of them nearest to the longest training duration."""
    numbers = pd.to_numeric(column, errors="coerce")
    if not numbers.count():
        return column, None
    longest, usual = numbers.abs().max() or 1, max(map(abs, bounds or (1,))) or 1
    unit = min(DURATION_UNITS, key=lambda unit: abs(np.log(longest * (pd.Timedelta(1, unit) / DAY) / usual)))
    durations = pd.to_timedelta(numbers, unit, errors="coerce").dt.round("us").astype(object)
    note = f"{column.name!r} held durations in training. Took its numbers as {unit}, going by the training range."
    return durations.where(durations.notna(), column), note


def zone_note(name: str, has_offsets: bool, zone: str | None) -> str | None:
    if has_offsets and zone is None:
        return f"{name!r} has a time zone, and had none in training. Its times were taken in UTC."
    if zone and not has_offsets:
        return f"{name!r} has no time zone. Its times were taken to be in {zone}, as in training."
    return None


def more_gaps(name: str, column: pd.Series, usual: float) -> Iterator[str]:
    if (gaps := column.isna().mean()) >= usual + NOTABLE and column.isna().sum() >= LEAST_ODD_ROWS:
        yield f"{name!r} is missing in {gaps:.0%} of the rows, against {usual:.0%} in training."


def new_levels(name: str, column: pd.Series, known: pd.Series) -> Iterator[str]:
    if len(known) and len(unseen := column[column.notna() & ~column.astype(object).isin(known.astype(object))]):
        yield f"{name!r} is new to the model in {counted(len(unseen), 'row')}: {listed(map(str, unseen.unique()))}."


def merged_levels(name: str, column: pd.Series, known: Sequence[str]) -> Iterator[str]:
    """The reader trims every cell, so it cannot tell "Oslo" from "Oslo "."""
    trimmed = pd.Index([level.strip() for level in known], dtype=object)
    merged = trimmed[trimmed.duplicated()]
    if len(rows := column[column.astype("string").str.strip().isin(merged)]):
        alike = [level for level in known if level.strip() == rows.iloc[0].strip()]
        yield (
            f"{name!r} had levels that differ only in outer spaces, such as {alike[0]!r} and {alike[1]!r}. They are "
            f"read as one, so predictions may be off in {counted(len(rows), 'row')}. Trim them, and tune again."
        )


def out_of_range(name: str, column: pd.Series, schema: ColumnSchema) -> Iterator[str]:
    """Far means by more than the range is wide. A smaller unit is seldom that far, but leaves few rows inside."""
    if schema.bounds is None or not column.count():
        return
    (low, high), values = schema.bounds, amounts(column.dropna(), schema.content)
    beyond = _beyond(values, schema.bounds)
    odd, how = beyond > high - low, "far outside"
    shrunk = 0 < 10 * np.abs(values).max() < low
    # New rows are expected to have later dates.
    if not odd.any() and schema.content not in DATED and (len(values) >= LEAST_ODD_ROWS or shrunk):
        odd, how = (beyond > 0) & (np.mean(beyond > 0) > 0.5), "outside"
    if odd.any():
        least, most, example = (_shown(each, schema) for each in (low, high, values[beyond.argmax()]))
        yield (
            f"{name!r} is {how} its training range of {least} to {most} in {counted(odd.sum(), 'row')}, "
            f"as with {example}. Check its unit, since those predictions may be far off."
        )


def _beyond(values: FloatArray, bounds: Bounds) -> FloatArray:
    return np.abs(values - np.clip(values, *bounds))


def _distance(column: pd.Series, bounds: Bounds) -> tuple[float, float]:
    """How far the typical value is from the range, then from the middle of it."""
    values = column.dropna().to_numpy(dtype=float)
    return float(np.median(_beyond(values, bounds))), float(abs(np.median(values) - np.mean(bounds)))


def _shown(amount: float, schema: ColumnSchema) -> str:
    if schema.content in DATED:
        return str(EPOCH.to_datetime64().astype("M8[D]") + int(np.floor(amount)))
    return (figure(amount) if np.isfinite(amount) else str(amount)) + " days" * (schema.content == "duration")
