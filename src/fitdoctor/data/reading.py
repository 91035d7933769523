"""Tables from files."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

import duckdb
import pandas as pd

from fitdoctor.core.errors import InputError, suggestion

MISSING = ("", " ", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
PARQUET_SUFFIXES = {".parquet", ".pq"}
# Booleans are left out, or labels such as yes and no would lose their spelling.
COLUMN_TYPES = ["BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "VARCHAR"]
READ_CSV = """
    SELECT * FROM read_csv($path, header = true, skip = 0, comment = '', sample_size = -1, hive_partitioning = false,
                           nullstr = $missing, auto_type_candidates = $types)
"""
READ_PARQUET = "SELECT * FROM read_parquet($path, hive_partitioning = false)"


def read_table(path: str | os.PathLike[str], *, na: Iterable[str] = ()) -> pd.DataFrame:
    """Read CSV, gzipped CSV or Parquet. `na` adds spellings of a missing value."""
    file = existing_file(path)
    pattern = glob.escape(str(file.absolute()))  # DuckDB takes every path for a pattern
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET enable_progress_bar = false")
        try:
            if file.suffix.lower() in PARQUET_SUFFIXES:
                frame = database.execute(READ_PARQUET, {"path": pattern}).df()
            else:
                missing = [*MISSING, *([na] if isinstance(na, str) else na)]
                frame = database.execute(READ_CSV, {"path": pattern, "missing": missing, "types": COLUMN_TYPES}).df()
        except duckdb.Error as error:
            raise InputError(f"Cannot read '{file}': {_cause(error)} Save it as UTF-8 CSV or as Parquet.") from None
    if frame.empty:
        raise InputError(f"'{file}' has no rows. It needs a header line, then a line for each row.")
    # scikit-learn takes NaN for a missing number, and not pandas' NA.
    return frame.astype({name: float for name, dtype in frame.dtypes.items() if _is_nullable_number(dtype)})


def existing_file(path: str | os.PathLike[str]) -> Path:
    file = Path(path)
    if file.is_dir():
        raise InputError(f"'{file}' is a folder. Name a file in it.")
    if not file.exists():
        siblings = [other.name for other in file.parent.glob(f"*{glob.escape(file.suffix)}") if other.is_file()]
        hint = suggestion(file.name, siblings) if siblings else "Check the path."
        raise InputError(f"There is no file '{file}'. {hint}")
    return file


def _is_nullable_number(dtype: object) -> bool:
    return isinstance(dtype, pd.api.extensions.ExtensionDtype) and dtype.kind in "biuf"


def _cause(error: duckdb.Error) -> str:
    """DuckDB's account of the fault, without its advice on options that our users do not have."""
    lines = str(error).split("\nPossible")[0].split("\nThe search space")[0].split("\n\n")[0].splitlines()
    told = [line.strip().rstrip(".") for line in lines if line.strip() and not line.startswith("Original Line")]
    return ". ".join(told).split(" Error: ", 1)[-1] + "."
