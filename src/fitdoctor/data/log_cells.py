"""The cells of a log. Unlike in a table of data, "nan" here is a result, and only an empty cell or NA is a gap."""

import csv
import math
import zlib
from pathlib import Path

import pandas as pd

from fitdoctor.core.errors import InputError
from fitdoctor.core.typed_figures import read_figure
from fitdoctor.data.reading import PARQUET_SUFFIXES, existing_file, read_table

LARGEST = 1e150  # a figure past this counts as infinite, since sums and squares of it would overflow
GAPS = ("", "na", "n/a", "#n/a", "null", "none", "-")  # Keras writes NA for an epoch without validation


def read_cells(path: Path) -> pd.DataFrame:
    """Every cell as text, with "" for a gap. The index counts rows from 1."""
    file = existing_file(path)
    cells = read_table(file).astype("string") if file.suffix.lower() in PARQUET_SUFFIXES else _delimited(file)
    cells = cells.fillna("").rename(columns=str.strip).apply(lambda column: column.str.strip())
    if cells.columns.has_duplicates:
        twice = cells.columns[cells.columns.duplicated()][0]
        raise InputError(f"'{file}' has two columns named {twice!r}. Rename one.")
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    # Logs that were joined end to end repeat their header.
    cells = cells[(cells != cells.columns).any(axis=1)]
    cells = cells.apply(lambda column: column.mask(column.str.lower().isin(GAPS), ""))
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        raise InputError(f"'{file}' has no rows. It needs a header line, then a line for each epoch or size.")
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


def _delimited(file: Path) -> pd.DataFrame:
    try:
        header = pd.read_csv(file, nrows=0, encoding="utf-8-sig").columns
        # Left to itself, pandas takes a letter of a lone column's name for the separator.
        sep = "," if len(header) == 1 and header[0].isidentifier() else None
        cells = pd.read_csv(file, sep=sep, engine="python", dtype=str, keep_default_na=False, encoding="utf-8-sig")
    except (ValueError, csv.Error, OSError, EOFError, zlib.error) as error:
        cause = "it is empty" if file.stat().st_size == 0 else str(error).strip().rstrip(".")
        raise InputError(f"Cannot read '{file}': {cause}. Save it as UTF-8 CSV, with the header first.") from None
    if not isinstance(cells.index, pd.RangeIndex):  # pandas takes surplus cells for an index, and shifts the rest
        raise InputError(f"The rows of '{file}' have more cells than its first line. That line must name every column.")
    return cells
