"""DuckDB, kept to the one file that it is given.

No text of the user's is ever part of a query: paths and values are parameters, and columns go by position.
"""

import glob
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from fitdoctor.data.reading.source import Source

OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@contextmanager
def connected() -> Iterator[duckdb.DuckDBPyConnection]:
    with duckdb.connect(config={**OFFLINE, "temp_directory": ""}) as database:
        database.execute("SET enable_progress_bar = false")
        yield database


def pattern_of(source: Source) -> str:
    return glob.escape(str(source.file.absolute()))  # DuckDB takes every path for a pattern
