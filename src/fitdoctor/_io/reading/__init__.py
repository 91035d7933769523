"""Read tables from files as people save them.

`source` unpacks the file, `formats` picks the reader that returns its `RawTable`, and `table` names the columns and has
`conversion` give them their types.
"""

import os
from collections.abc import Iterable

import pandas as pd

from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.source import existing_file
from fitdoctor._io.reading.table import read_file

__all__ = ["existing_file", "read_table"]


def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str = "utf-8-sig",
    sheet: str | int | None = None,
    header: bool | None = None,
    na: Iterable[str] = (),
    sep: str | None = None,
    skip: int | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    text: Iterable[str] = (),
) -> pd.DataFrame:
    """Read a table from delimited text, a workbook, Parquet, JSON or ARFF, plain or compressed.

    Options left at None are inferred from the file. If the file is ambiguous, malformed or past a limit, an
    `InputError` names the cause and the fix.

    Parameters
    ----------
    path : str or path-like
        The file, or "-" for standard input. Its content decides the format.
    encoding : str, default "utf-8-sig"
        The encoding of a text file. It is never guessed.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 0.
    header : bool, optional
        Whether the first row names the columns.
    na : iterable of str, optional
        Further spellings of a missing value.
    sep : str, optional
        The separator between cells: one character, "tab" or "space".
    skip : int, optional
        The number of lines above the table.
    decimal : {".", ","}, optional
        The decimal mark, for numbers such as 1,234.
    day_first : bool, optional
        Whether the day comes first in dates such as 03/04/2024.
    text : iterable of str, optional
        Columns to keep as text, as they are written.

    Returns
    -------
    pandas.DataFrame
        The table. Its ``attrs["notes"]`` lists what the reader decided for you, such as skipping a title.

    Examples
    --------
    >>> from pathlib import Path
    >>> from fitdoctor import read_table
    >>> _ = Path("houses.csv").write_text("Sales export\\n\\ntown;area\\nLyon;71,5\\nOslo;102,25\\n")
    >>> frame = read_table("houses.csv")
    >>> frame["area"].tolist()
    [71.5, 102.25]
    >>> print(*frame.attrs["notes"])
    Skipped line 1 ('Sales export') above the table. --skip N sets how many.
    """
    options = FileOptions(
        encoding=encoding,
        sheet=sheet,
        header=header,
        na=_texts(na),
        sep=sep,
        skip=skip,
        decimal=decimal,
        day_first=day_first,
        text=_texts(text),
    )
    table = read_file(path, options)
    table.frame.attrs["notes"] = tuple(table.notes)
    return table.frame


def _texts(given: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(str, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]))
