"""Tables from files, as people save them.

`source` gives a plain file, `formats` picks the reader that gives its `Cells`, and `table` names and tidies them.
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
    """Read delimited text, a workbook, Parquet, JSON Lines or ARFF, plain or packed. "-" is standard input.

    sheet: a workbook's sheet, by its name or by its position from 0.
    header: whether the first row names the columns.
    na: further spellings of a missing value.
    sep, skip: the character between cells, and the number of lines above the table.
    decimal, day_first: "." or ",", and True or False, for values such as 1,234 and 03/04/2024.
    text: columns to keep as they are written.

    What is left at None is read from the file, and InputError says where the file leaves it open. Whatever else was
    decided, such as to skip a title, is listed in the result's `attrs["notes"]`.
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
