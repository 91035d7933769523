"""Read Parquet with DuckDB. No user text enters a query: the path is a parameter, and columns go by position."""

import glob

import duckdb
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitdoctor._core.exceptions import InputError
from fitdoctor._io.reading import limits
from fitdoctor._io.reading.cells import LARGEST_EXACT, Column, RawTable, TextColumn
from fitdoctor._io.reading.source import Source

# DuckDB neither downloads extensions nor spills into the current folder.
DUCKDB_CONFIG = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false", "temp_directory": ""}
FILE = "read_parquet($path, hive_partitioning = false)"
SHORT_INTEGERS = {f"{sign}{size}" for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER")}
UNCONVERTED = {"DOUBLE", "FLOAT", "BOOLEAN", "INTERVAL"}
ZONED_TIME = "TIMESTAMP WITH TIME ZONE"
LONG_INTEGERS = {"BIGINT", "UBIGINT"}


def read_parquet(source: Source) -> RawTable:
    file = {"path": glob.escape(str(source.file.absolute()))}  # DuckDB takes every path for a pattern
    try:
        with duckdb.connect(config=dict(DUCKDB_CONFIG)) as database:
            database.execute("SET enable_progress_bar = false")
            _check_size(database, file, source)
            names = _names(database, file)
            types = [row[1] for row in database.execute(f"DESCRIBE FROM {FILE}", file).fetchall()]
            values = [_select_expression(f"#{position}", sql_type) for position, sql_type in enumerate(types, 1)]
            if lengths := [f"coalesce(sum(strlen({value})), 0)" for value in values if "VARCHAR" in value]:
                # A dictionary lets a small file repeat a long text on every row.
                sizes = database.execute(f"SELECT {', '.join(lengths)} FROM {FILE}", file).fetchall()[0]
                limits.check_unpacked(sum(sizes), source.name, packed=source.size)
            selection = ", ".join(f"{value} AS v{index}" for index, value in enumerate(values))
            arrays = database.execute(f"SELECT {selection} FROM {FILE}", file).fetchnumpy()
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except (duckdb.Error, UnicodeError) as error:
        cause = str(error).partition("\n")[0].split(" Error: ", 1)[-1].rstrip(".")
        raise InputError(f"Cannot read {source.name} as Parquet: {cause}. Copy or save it again.") from None
    columns = [_column(arrays.pop(name)) for name in list(arrays)]
    in_utc = frozenset(index for index, sql_type in enumerate(types) if sql_type == ZONED_TIME)
    return RawTable(
        [name.strip() for name in names], lambda _: columns, lambda row: f"row {row + 1}", utc_columns=in_utc
    )


def _names(database: duckdb.DuckDBPyConnection, file: dict[str, str]) -> list[str]:
    """As the file has them. In a query, DuckDB renames the second of x and X."""
    names, nested = [], 0
    for name, children in database.execute("SELECT name, num_children FROM parquet_schema($path)", file).fetchall()[1:]:
        names += [] if nested else [name]
        nested = max(nested - 1, 0) + (children or 0)
    return names


def _check_size(database: duckdb.DuckDBPyConnection, file: dict[str, str], source: Source) -> None:
    [(rows,)] = database.execute("SELECT num_rows FROM parquet_file_metadata($path)", file).fetchall()
    [(columns,)] = database.execute("SELECT count(type) FROM parquet_schema($path)", file).fetchall()
    limits.check_cells(rows, columns, source.size, source.name)
    sizes = (
        "SELECT coalesce(sum(total_uncompressed_size), 0), coalesce(sum(num_values), 0) FROM parquet_metadata($path)"
    )
    [(size, values)] = database.execute(sizes, file).fetchall()
    limits.check_unpacked(size, source.name, packed=source.size)
    limits.check_cells(values // max(1, columns), columns, source.size, source.name)  # lists hold many to a row


def _select_expression(column: str, sql_type: str) -> str:
    if sql_type in SHORT_INTEGERS:
        return f"{column}::BIGINT"
    if sql_type in UNCONVERTED | LONG_INTEGERS:
        return column
    if sql_type == ZONED_TIME:
        return f"if(isfinite({column}), make_timestamp(epoch_us({column})), NULL)"  # in UTC, not the local zone
    if sql_type in ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"):
        return f"if(isfinite({column}::TIMESTAMP), {column}::TIMESTAMP, NULL)"  # databases have an infinite date
    if sql_type.startswith("DECIMAL") and sql_type.endswith(")") and not sql_type.endswith(",0)"):
        return f"{column}::DOUBLE"
    return f"coalesce({column}::VARCHAR, '')"


def _column(array: NDArray[np.generic]) -> Column:
    if array.dtype.kind == "O":
        return TextColumn.of(array)
    is_null, values = np.ma.getmaskarray(array), np.ma.getdata(array)
    if not is_null.any():
        return values
    if values.dtype.kind in "iu" and np.abs(values[~is_null].astype(float)).max(initial=0) >= LARGEST_EXACT:
        return TextColumn.of(np.where(is_null, "", values.astype(str)))  # a float would lose digits
    # scikit-learn takes NaN for a missing number, and not pandas' NA.
    return pd.Series(values.astype(float) if values.dtype.kind in "biu" else values).mask(is_null).to_numpy(copy=True)
