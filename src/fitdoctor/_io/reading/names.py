"""Name a file's columns, and recognise those that hold no data."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError, listed, suggestion
from fitdoctor._core.formatting import counted
from fitdoctor._core.spellings import heading_spellings
from fitdoctor._io.formula_guard import unguarded
from fitdoctor._io.reading.cells import Column, RawTable, TextColumn
from fitdoctor._io.reading.conventions import Conventions
from fitdoctor._io.reading.labels import known_spellings

UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?|__index_level_\d+__)?")  # what pandas calls a column without a name


def column_named(name: str, names: Collection[str], source: str) -> str:
    """Return the file's spelling of a column name, or raise an error that suggests one."""
    if (spelling := known_spellings([name], names).get(name, name)) not in names:
        raise InputError(f"Column {name!r} is not in {source}. {suggestion(name, names)}")
    return spelling


def column_names(table: RawTable, training: Conventions, source: str) -> tuple[list[str], list[str]]:
    """Return a distinct name for each column, spelt as in the training file, and notes on any that were made up."""
    if not table.has_header:
        names = _by_position(len(table.names), training, source)
        return names, [f"Named the columns {names[0]!r} to {names[-1]!r}."]
    written = [unicodedata.normalize("NFC", name) or _numbered(index) for index, name in enumerate(table.names)]
    written = [name if name in training.kinds else unguarded(name) for name in written]
    if training.by_position:
        written = _in_order(table.names, written, list(training.kinds), source)
    absent = set(training.kinds) - set(written)
    changes = {heading: name for name in absent for heading in heading_spellings(name) if heading not in training.kinds}
    changes |= known_spellings(written, absent)
    wanted = [changes.get(name, name) for name in written]
    names, taken, copies = [], set(wanted), dict.fromkeys(wanted, 0)
    for name in wanted:
        copies[name] += 1
        distinct = name
        while copies[name] > 1 and (distinct := f"{name}_{copies[name]}") in taken:
            copies[name] += 1
        names.append(distinct)
        taken.add(distinct)
    renamed = [name for name, old in zip(names, wanted, strict=True) if name != old]
    return names, [f"Some columns share a name, so the later ones are {listed(renamed)}."] if renamed else []


def _by_position(count: int, training: Conventions, source: str) -> list[str]:
    if not training.kinds:
        return [_numbered(index) for index in range(count)]
    targets = (training.target, *training.more_targets)
    for names in (list(training.kinds), [name for name in training.kinds if name not in targets]):
        if len(names) == count:
            return names
    raise InputError(
        f"{source} seems to have no header, and has {count:,} columns where the training file had "
        f"{len(training.kinds):,}. Give it a header, or the same columns, or add --header."
    )


def _in_order(headings: list[str], written: list[str], names: list[str], source: str) -> list[str]:
    """Give `names` to the columns in turn. A spare column without a heading, such as a saved index, is passed over."""
    spare = len(headings) > len(names)
    places = [index for index, heading in enumerate(headings) if not (spare and UNNAMED.fullmatch(heading))]
    if len(places) != len(names):
        raise InputError(
            f"The model was trained on an array of {counted(len(names), 'column')}, and {source} has "
            f"{len(places):,}. Give it the same ones, in the same order."
        )
    renamed = dict(zip(places, names, strict=True))
    return [renamed.get(index, name) for index, name in enumerate(written)]


def _numbered(index: int) -> str:
    return f"column{index + 1}"


def is_blank(name: str, column: Column) -> bool:
    if not UNNAMED.fullmatch(name):
        return False
    return not any(column.values) if isinstance(column, TextColumn) else bool(pd.isna(column).all())


def is_saved_index(index: int, name: str, column: Column) -> bool:
    """Whether the column holds row numbers, as pandas and R save them."""
    leads = index == 0 or name.startswith(("Unnamed: 0", "__index"))
    return leads and bool(UNNAMED.fullmatch(name)) and isinstance(column, np.ndarray) and column.dtype.kind in "iu"
