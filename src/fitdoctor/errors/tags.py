"""Reads the CSV file of tags that templates/tagging.js exports, and measures each tag as that script does.

The file is a stored format. Version 1 has a line for each row, with the columns `format_version`, `analysis` (its key),
`row` (the position, from 0), `read`, and one for each tag, headed `tag: NAME`. It may have `model`, which tells
models with the same predictions apart. Other columns are ignored.
A tag's name appears only after that prefix, so that no spreadsheet takes it for a formula, a date or a number.
"""

import numpy as np
import pandas as pd
from msgspec import Struct

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.types import BoolArray, IntArray, StrPath
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.table import read_written
from fitdoctor.errors.sampling import SampleDesign, wilson

TAGS_FORMAT_VERSION = 1
TAG_PREFIX = "tag:"
UNMARKED = ("", "0", "0.0", "no", "false")
GIVE_THE_REPORT = "Give the report that exported them, its JSON, or the same table and columns as for it."


class Tag(Struct, frozen=True, kw_only=True):
    name: str
    positions: tuple[int, ...]
    share: Estimate  # of the rows read
    ceiling: Estimate  # how far overall error would fall, if the unread errors are like those read
    least_ceiling: float  # from the tagged rows alone


def read_tags(path: StrPath, key: str, model: str) -> tuple[IntArray, dict[str, IntArray]]:
    """The positions of the rows that were read, and of those with each tag. A tagged row counts as read."""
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
        raise InputError(f"The tags in '{path}' belong to other rows or predictions. {GIVE_THE_REPORT}")
    if model and set(table.get("model", ())) - {model, ""}:
        raise InputError(f"The tags in '{path}' belong to another model with the same predictions. {GIVE_THE_REPORT}")
    rows = pd.to_numeric(table["row"], errors="coerce").astype(float)
    if (bad := ~rows.between(0, np.iinfo(np.int32).max) | (rows % 1 != 0) | rows.duplicated()).any():
        raise InputError(f"In '{path}', the row {listed(table['row'][bad][:1])} is repeated or no number. Correct it.")
    positions = rows.to_numpy(dtype=np.intp)
    marks: dict[str, BoolArray] = {}
    for header, column in table.items():
        if str(header).lower().startswith(TAG_PREFIX) and (name := " ".join(str(header)[len(TAG_PREFIX) :].split())):
            marks[name] = _marked(column) | marks.get(name, False)
    read = np.any([_marked(table["read"]), *marks.values()], axis=0)
    if not read.any():
        raise InputError(f"No row in '{path}' is read or tagged. Tag some in the report, and export them again.")
    return positions[read], {name: positions[marked] for name, marked in marks.items()}


def _marked(column: pd.Series) -> BoolArray:
    return ~column.str.strip().str.lower().isin(UNMARKED).to_numpy()


def measure_tags(tagged: dict[str, IntArray], read: pd.Series, error: float) -> tuple[Tag, ...]:
    """Highest ceiling first. `read` has each read row's part of the error, so only the rest has to be estimated."""
    unread, by_error = max(error - read.sum(), 0.0), SampleDesign(read.to_numpy())
    tags = []
    for name, positions in tagged.items():
        marked = read.index.isin(positions)
        known, part = float(read[marked].sum()), by_error.share(marked)
        ceiling = Estimate(*(float(known + unread * share) for share in (part.value, part.low, part.high)))
        share, rows = wilson(float(marked.mean()), len(read)), tuple(sorted(positions.tolist()))
        tags.append(Tag(name=name, positions=rows, share=share, ceiling=ceiling, least_ceiling=known))
    return tuple(sorted(tags, key=lambda tag: -tag.ceiling.value))
