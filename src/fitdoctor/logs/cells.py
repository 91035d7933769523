"""The cells of a log. Unlike in a table of data, "nan" here is a result, and only an empty cell or NA is a gap."""

import math

import pandas as pd

from fitdoctor._core.exceptions import InputError
from fitdoctor._io.reading.table import FileTable
from fitdoctor._io.typed_figures import read_figure

LARGEST = 1e150  # a figure past this counts as infinite, since sums and squares of it would overflow
GAPS = ("", "na", "n/a", "#n/a", "null", "none", "-", "?")  # Keras writes NA for an epoch without validation


def log_cells(table: FileTable) -> pd.DataFrame:
    """Every cell as text, with "" for a gap. The index counts rows from 1."""
    cells = table.frame.fillna("").set_axis(pd.RangeIndex(1, len(table.frame) + 1))
    cells = cells.apply(lambda column: column.mask(column.str.lower().isin(GAPS), ""))
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        raise InputError(f"{table.name} has no rows. It needs a header line, then a line for each epoch or size.")
    return cells


def numbers(column: pd.Series, *, whole: bool = False) -> pd.Series:
    """The figures of a column, without its gaps."""
    filled = column[column != ""]
    try:
        figures = filled.astype(object).astype(float)
    except ValueError:
        where = f"Column {column.name!r} in row"
        figures = pd.Series({row: read_figure(cell, f"{where} {row}", whole=whole) for row, cell in filled.items()})
    return figures.mask(figures.abs() > LARGEST, math.inf)
