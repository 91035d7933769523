"""The figures in a log's cells."""

import math

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError
from fitdoctor._io.reading.table import FileTable
from fitdoctor._io.typed_figures import read_figure

LARGEST_FIGURE = 1e150  # a figure past this counts as infinite, since sums and squares of it would overflow
# Unlike in a table of data, "nan" in a log is a result. Keras writes NA for an epoch without validation.
GAPS = ("", "na", "n/a", "#n/a", "null", "none", "-", "?")


def cells_of(table: FileTable) -> pd.DataFrame:
    """Every cell as text, or missing for a gap. The index counts rows from 1."""
    cells = table.frame.fillna("").set_axis(pd.RangeIndex(1, len(table.frame) + 1))
    cells = cells.apply(lambda column: column.mask(column.str.lower().isin(GAPS))).dropna(how="all")
    if cells.empty:
        raise InputError(f"{table.name} has no rows. It needs a header line, then a line for each epoch or size.")
    return cells


def numbers(column: pd.Series, *, whole: bool = False) -> pd.Series:
    """The figures of a column, without its gaps."""
    filled = column.dropna()
    try:
        figures = filled.astype(object).astype(float)
    except ValueError:
        where = f"Column {column.name!r} in row"
        figures = pd.Series({row: read_figure(cell, f"{where} {row}", whole=whole) for row, cell in filled.items()})
    return figures.mask(figures.abs() > LARGEST_FIGURE, math.inf)


def counts(column: pd.Series) -> pd.Series:
    figures = numbers(column, whole=True)
    if len(wrong := figures[~np.isfinite(figures)]):
        raise InputError(f"Column {column.name!r} in row {wrong.index[0]} is {wrong.iloc[0]}. It must be a count.")
    return figures


def refuse_grouping_points(column: pd.Series, wanted: str) -> None:
    filled = column.dropna()
    if len(dotted := filled[filled.str.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+")]):
        raise InputError(
            f"Column {column.name!r} in row {dotted.index[0]} is {dotted.iloc[0]!r}, where the point could group "
            f"thousands. Write {wanted}."
        )
