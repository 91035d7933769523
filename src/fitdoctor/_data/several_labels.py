"""Several labels to a row. Such a target is a matrix of 0 and 1 with a column for each label; any other is flat."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.limits import MOST_CELLS, MOST_CLASSES, check_limit
from fitdoctor._core.spellings import plain_number
from fitdoctor._core.types import Array, ColumnName
from fitdoctor._data.frames import column_names

ANSWERS = {"1": 1.0, "0": 0.0, "yes": 1.0, "no": 0.0}
MOST_NAMED = 3
LIST, LISTS_READ = re.compile(r"\[.*\]|\{.*\}|set\(\)", re.DOTALL), 100


def has_several(y: Any) -> bool:
    """Whether the user's target has more than one column."""
    if isinstance(y, list | tuple):
        return bool(y) and np.ndim(y[0]) == 1 and len(y[0]) > 1
    shape: tuple[int, ...] = getattr(y, "shape", ())
    return len(shape) == 2 and shape[1] > 1


def columns_of(y: Array) -> Array:
    """Each label's column, or a flat target alone."""
    return y.T if y.ndim == 2 else y[None]


def label_frame(y: Any, name: str, hint: str = "") -> pd.DataFrame:
    """0, 1 or NaN under each label's name, or else its number."""
    if sparse.issparse(y):
        check_limit(y.shape[0] * y.shape[1], MOST_CELLS, f"{name} has", "cells", "Drop the rarest labels.")
        y = y.toarray()
    if isinstance(y, list | tuple) and len({np.shape(row) for row in y}) > 1:
        raise InputError(f"The rows of {name} differ in length. MultiLabelBinarizer makes a 0/1 column of each label.")
    names = column_names(y)
    frame = pd.DataFrame({each: np.asarray(y[each]) for each in names} if names and not hasattr(y, "iloc") else y)
    check_limit(frame.shape[1], MOST_CLASSES, f"{name} has", "labels", "Drop the rarest labels.")
    names = [each if isinstance(each, str | int) else str(each) for each in frame.columns.tolist()]
    if (twice := pd.Index(names).astype(str).duplicated()).any():
        raise InputError(f"{name} has more than one column named {names[twice.argmax()]!r}. Rename or drop the copies.")
    values = np.empty(frame.shape, np.float32)
    for k, (_, column) in enumerate(frame.items()):
        codes, distinct = pd.factorize(column.map(str, na_action="ignore") if column.dtype == object else column)
        read = np.array([*map(_answer, distinct), np.nan])
        if len(stray := distinct[np.isnan(read[:-1])]):
            raise InputError(
                f"{name} has shape {frame.shape}, and its column {names[k]!r} holds {listed(stray[:MOST_NAMED])}. "
                f"Give one column, with a value for each row, or a column of 0 and 1 for each label.{hint}"
            )
        values[:, k] = read[codes]
    return pd.DataFrame(values, columns=pd.Index(names, dtype=object))


def order_of(given: Sequence[ColumnName], wanted: Sequence[ColumnName], name: str) -> list[int]:
    """The place of each wanted label among those of `name`. Where either side has only numbers, their order tells."""
    if set(given) == set(wanted):
        return [list(given).index(label) for label in wanted]
    if len(given) == len(wanted) and list(range(len(given))) in (list(given), list(wanted)):
        return list(range(len(given)))
    has, needs = (f"the labels {listed(each)}" if each else "one column" for each in (given, wanted))
    raise InputError(f"{name} has {has}, where the training target has {needs}. Give both the same.")


def subject_of(labels: Sequence[object]) -> str:
    """What stands for the target's name."""
    named = len(labels) <= MOST_NAMED and all(isinstance(label, str) for label in labels)
    return ", ".join(map(str, labels)) if named else f"{len(labels):,} labels"


def one_hot_notes(y: Array) -> list[str]:
    if y.ndim == 1 or (y.sum(axis=1) != 1).any():
        return []
    return [
        "Every row has exactly one label, and each label is judged by itself. If they are classes that exclude each "
        "other, give one column that names the class, as y.argmax(axis=1) or y.idxmax(axis=1) does."
    ]


def list_notes(y: Array) -> list[str]:
    """A target that holds lists or sets has become their text by now."""
    if y.dtype != object or not all(LIST.fullmatch(str(each)) for each in y[:LISTS_READ]):
        return []
    return [
        "The target holds lists, and each different list is taken as one class. To judge each label by itself, give "
        "a column of 0 and 1 for each, as scikit-learn's MultiLabelBinarizer makes."
    ]


def _answer(value: object) -> float:
    word = str(value).strip().casefold()
    return ANSWERS.get(plain_number(word) or word, np.nan)
