"""The scan of large, regular CSV on all cores. It gives what `plain.scan` gives, or raises `Irregular`."""

from collections.abc import Collection, Iterator
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from fitdoctor.data.reading.cells import Column, Words
from fitdoctor.data.reading.database import connected, pattern_of
from fitdoctor.data.reading.plain import Batch, Form
from fitdoctor.data.reading.source import Source

VECTOR = 2048  # rows; DuckDB hands over whole vectors
BATCH_CELLS = 1_000_000
# No cell is null. Otherwise DuckDB would overlook surplus cells that are empty, though they show a shifted row.
CELLS = """
    read_csv($path, columns = $columns, delim = $separator, skip = $skip, nullstr = chr(10), auto_detect = false,
             header = false, quote = '"', escape = '"', comment = '', compression = 'none', hive_partitioning = false)
"""
# DuckDB's casts also take 007 and 1_000, which are codes to us.
NO_CODE = "NOT (({c} >= '00' AND {c} < '0:') OR contains({c}, '_'))"
NO_POINT = NO_CODE + " AND NOT contains({c}, '.')"
CASTS = {
    Form.WHOLE: (NO_POINT, "TRY_CAST({c} AS DOUBLE)"),
    Form.POINT: (NO_CODE, "TRY_CAST({c} AS DOUBLE)"),
    Form.COMMA: (NO_POINT, "TRY_CAST(replace({c}, ',', '.') AS DOUBLE)"),
    Form.DATE: ("{c} LIKE '____-__-__' OR {c} LIKE '____-__-_____:__:__'", "TRY_CAST({c} AS TIMESTAMP)"),
}
# These stand for a cell of another form. No plain cell gives them.
OTHER_NUMBER, OTHER_DATE = "inf", "1970-01-01T00:00:00.000001"


class Irregular(Exception):
    """The file has something that only the row-by-row scan can read or explain."""


def scan(
    source: Source, separator: str, first: tuple[int, list[str]], forms: dict[int, Form], missing: Collection[str]
) -> Iterator[Batch]:
    """`first` is the line and the cells of the first row of values."""
    line, cells = first
    names = [f"c{index}" for index in range(len(cells))]
    columns = dict.fromkeys(names, "VARCHAR")
    file = {"path": pattern_of(source), "columns": columns, "separator": separator, "skip": line - 1}
    filled = f"CASE WHEN c0 >= '!' THEN true ELSE trim(concat({', '.join(names)}), ' \t') <> '' END"
    gaps = {"missing": sorted(missing)} if set(forms.values()) != {Form.TEXT} else {}
    try:
        with connected() as database:
            seen = database.execute(f"FROM {CELLS} LIMIT 1", file).fetchone() or ()
            if [(cell or "").strip() for cell in seen] != cells:  # it counts skipped lines in its own way
                raise Irregular
            padded = any(cell and cell != cell.strip() for cell in seen)
            values = ", ".join(f"{_value(names[index], form, padded)} AS v{index}" for index, form in forms.items())
            database.execute(f"SELECT {values} FROM {CELLS} WHERE {filled}", file | gaps)
            while len(chunk := database.fetch_df_chunk(1 + BATCH_CELLS // (VECTOR * len(forms)))):
                yield [_part(column, form) for (_, column), form in zip(chunk.items(), forms.values(), strict=True)]
    except (duckdb.Error, UnicodeError):
        raise Irregular from None


def _value(cell: str, form: Form, padded: bool) -> str:
    if form is Form.TEXT:
        return f"coalesce({cell}, '')"
    shape, cast = (part.format(c=f"trim({cell})" if padded else cell) for part in CASTS[form])
    other = f"'{OTHER_DATE}'::TIMESTAMP" if form is Form.DATE else f"'{OTHER_NUMBER}'::DOUBLE"
    unless_gap = f"CASE WHEN NOT list_contains($missing, trim({cell})) THEN {other} END"
    return f"coalesce(CASE WHEN {shape} THEN {cast} END, {unless_gap})"


def _part(column: pd.Series, form: Form) -> Column | None:
    if form is Form.TEXT:
        return Words.of(np.asarray(column, dtype=object))
    values: Any = column.to_numpy()
    others = values == np.datetime64(OTHER_DATE) if form is Form.DATE else np.isinf(values)
    return None if others.any() else values
