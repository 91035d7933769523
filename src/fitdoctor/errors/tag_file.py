"""The CSV file of tags that the report exports. It is a stored format; templates/tagging.js writes it.

Version 1 has a line for each row, with the columns `format_version`, `analysis` (the analysis's key), `row` (its
position, from 0), `read`, and one for each tag, headed `tag: NAME`. Other columns are for the eye alone.
A tag's name stands only behind that prefix, where no spreadsheet takes it for a formula, a date or a number.
"""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.types import IntArray
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.table import read_written

TAGS_FORMAT_VERSION = 1
TAG_PREFIX = "tag:"
UNMARKED = ("", "0", "0.0", "no", "false")


@dataclass(frozen=True, eq=False)
class TagFile:
    read: IntArray  # positions; a tagged row counts as read
    tagged: dict[str, IntArray]


def read_tags(path: str | os.PathLike[str], key: str) -> TagFile:
    table = read_written(path, FileOptions(header=True)).frame.astype("string").fillna("")
    table = table[(table != "").any(axis=1)]
    versions = pd.to_numeric(table.get("format_version", pd.Series()), errors="coerce").astype(float)
    if (version := versions.max()) > TAGS_FORMAT_VERSION:
        raise InputError(
            f"'{path}' has format version {version:g}, and this fitdoctor reads up to {TAGS_FORMAT_VERSION}. "
            "Upgrade it."
        )
    if absent := [name for name in ("format_version", "analysis", "row", "read") if name not in table.columns]:
        raise InputError(f"'{path}' is not a tag file: it lacks {listed(absent)}. Give one that a report exported.")
    if set(table["analysis"]) != {key}:
        raise InputError(
            f"The tags in '{path}' belong to other rows or predictions. Give the same table and columns as for the "
            "report that exported them, or the JSON that was saved with that report."
        )
    rows = pd.to_numeric(table["row"], errors="coerce").astype(float)
    if (bad := ~rows.between(0, np.iinfo(np.int32).max) | (rows % 1 != 0) | rows.duplicated()).any():
        raise InputError(f"In '{path}', the row {listed(table['row'][bad][:1])} is repeated or no number. Correct it.")
    positions = rows.to_numpy(dtype=np.intp)
    marks: dict[str, Any] = {}
    for header, column in table.items():
        if str(header).lower().startswith(TAG_PREFIX) and (name := " ".join(str(header)[len(TAG_PREFIX) :].split())):
            marks[name] = _marked(column) | marks.get(name, False)
    read = np.any([_marked(table["read"]), *marks.values()], axis=0)
    if not read.any():
        raise InputError(f"No row in '{path}' is read or tagged. Tag some in the report, and export them again.")
    return TagFile(positions[read], {name: positions[marked] for name, marked in marks.items()})


def _marked(column: pd.Series) -> Any:
    return ~column.str.strip().str.lower().isin(UNMARKED).to_numpy()
