"""Two models' predictions from one file, or from two that are joined on a key."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from fitdoctor._cli.inputs import matching_columns, one_or_several, with_notes_said
from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.labels import respelled
from fitdoctor._io.reading.table import FileTable, read_file


@dataclass(frozen=True, kw_only=True)
class Names:
    """Of columns, as they were typed."""

    target: Sequence[str]
    before: Sequence[str]
    after: Sequence[str]
    key: Sequence[str]
    drop: Sequence[str]
    group: str | None
    weight: str | None


def read_pair(paths: Sequence[Path], names: Names, options: FileOptions) -> dict[str, Any]:
    """The arguments of `compare`."""
    needed = [*names.target, *names.before, *names.after, *filter(None, [names.weight])]
    first = with_notes_said(read_file(paths[0], options, needed=needed))
    second = first if len(paths) == 1 else with_notes_said(read_file(paths[1], options, needed=needed))
    before, after = matching_columns(names.before, first), matching_columns(names.after, second)
    if second is first and before == after:
        raise InputError("--before and --after name the same column. Name each model's own.")
    rows, others = _joined(first, second, names.key)
    keys = [*matching_columns(names.key, first), *matching_columns(names.key, second)]
    extra = [name for name in others if name not in rows]
    both = replace(first, frame=pd.concat([rows, others[extra]], axis=1))
    target = matching_columns(names.target, both)
    for name in set(target) & set(rows) & set(others):
        _check_same_target(rows[name], others[name], first, second)
    y = one_or_several(both.frame, target)
    roles = {"groups": names.group, "sample_weight": names.weight}
    used = {role: both.column(name) for role, name in roles.items() if name}
    if twice := [name for name in (*before, *after, *used.values()) if name in target]:
        raise InputError(f"Column {twice[0]!r} is given more than one role. Choose one.")
    # The columns that `fitdoctor predict` adds are a model's output, so they are not features.
    labels = target if len(target) > 1 else both.frame[target[0]].astype(str).unique()
    outputs = {"prediction", *(f"{start}_{label}" for start in ("prediction", "p") for label in labels)}
    unused = {*target, *before, *after, *keys, *outputs, *map(both.column, names.drop)} - {*used.values()}
    X = both.frame.drop(columns=list(unused), errors="ignore")
    return {"y": y, "before": _like(rows, before, y), "after": _like(others, after, y), "X": X, **used}


def _like(frame: pd.DataFrame, names: list[str], y: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
    values = one_or_several(frame, names)
    return respelled(values, like=y) if values.ndim == y.ndim == 1 else values


def _joined(first: FileTable, second: FileTable, key: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both in the first one's order."""
    if not key:
        return first.frame, second.frame
    rows, others = (_by_key(table, key) for table in (first, second))
    alone = [(first, rows.index.difference(others.index)), (second, others.index.difference(rows.index))]
    if faults := [f"Only {k.name} has {counted(len(keys), 'key')}: {listed(keys)}." for k, keys in alone if len(keys)]:
        raise InputError(f"{' '.join(faults)} Both files must hold the same rows.")
    return rows, others.loc[rows.index]


def _by_key(table: FileTable, key: Sequence[str]) -> pd.DataFrame:
    cells = table.frame[matching_columns(key, table)]
    if (blank := cells.isna().any(axis=1)).any():
        raise InputError(
            f"{table.name} has no key in {counted(int(blank.sum()), 'row')}, from row {blank.argmax() + 1}."
        )
    # As text, with whole numbers written alike, since each file's columns get their types alone.
    parts = [column.convert_dtypes().astype(str) for _, column in cells.items()]
    keys = pd.Index(parts[0].str.cat(parts[1:], sep=", ") if parts[1:] else parts[0])
    if keys.has_duplicates:
        twice = listed(keys[keys.duplicated()].unique())
        raise InputError(f"{table.name} has more than one row for {twice}. Give a --key that names each row once.")
    return table.frame.set_axis(keys)


def _check_same_target(one: pd.Series, other: pd.Series, first: FileTable, second: FileTable) -> None:
    """A file that was written with fewer digits has the same target."""
    differs = (one.astype(object) != respelled(other, like=one).astype(object)) & one.notna() & other.notna()
    if one.dtype.kind in "iuf" and other.dtype.kind in "iuf":
        differs &= (one - other).abs() > 1e-5 * one.abs()
    if differs.any():
        raise InputError(
            f"{first.name} and {second.name} differ in {one.name!r} for {listed(one.index[differs])}. "
            "Both must hold the same true values."
        )
