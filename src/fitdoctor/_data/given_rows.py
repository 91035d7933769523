"""Rows that are no table, such as a tensor, a list of paths or a dataset. A training function gets them as they are.

No framework is imported here. Where one made the rows, it is loaded already.
"""

import os
import sys
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from PIL import Image
from scipy import sparse

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import Array, IntArray, Rows, TableLike
from fitdoctor._data.frames import is_polars, stack_rows, take_rows


@dataclass(frozen=True, eq=False)
class GivenRows:
    """The user's own X and y. `X` is None where it is a table, which serves as it was checked."""

    X: Rows | None
    y: Rows

    @classmethod
    def of(cls, X: Rows, y: Rows) -> Self:
        return cls(None if _is_table(X) else X, sparse.csr_array(y) if sparse.issparse(y) else y)

    def take(self, rows: IntArray) -> Self:
        return type(self)(None if self.X is None else take(self.X, rows), take(self.y, rows))

    def followed_by(self, other: Self) -> Self:
        return type(self)(None if self.X is None else _stack(self.X, other.X), _stack(self.y, other.y))


def take(X: Any, rows: IntArray) -> Rows:
    """Those rows, in the same kind of container."""
    if _is_table(X):
        return take_rows(X, rows)
    if is_tensor(X):
        return X[rows.tolist()]
    if _is_hugging_face(X):
        return X.select(rows)
    if isinstance(X, Mapping):  # as a tokenizer gives
        return {name: take(values, rows) for name, values in X.items()}
    if _is_torch_dataset(X):
        return sys.modules["torch"].utils.data.Subset(X, rows.tolist())
    return np.asarray(X)[rows] if hasattr(X, "__array__") else [X[row] for row in rows.tolist()]


def as_array(values: Any) -> Array:
    """From any device, and whether or not it tracks gradients."""
    if is_tensor(values):
        values = values.detach().cpu()
        values = values.float() if str(values.dtype).endswith("bfloat16") else values  # numpy lacks that type
    return np.asarray(values)


def plain_target(y: Any) -> Any:
    """As a table's target may be given."""
    if is_tensor(y):
        return as_array(y)
    if _is_table(y) or hasattr(y, "__array__") or isinstance(y, str) or not isinstance(y, Sized):
        return y
    return [each.item() if is_tensor(each) and each.numel() == 1 else each for each in y]  # type: ignore[attr-defined]


def visible_part(X: Any, y: Any, part: str) -> TableLike:
    """What checks and slices can look at without loading anything: a table with no columns, if nothing."""
    if _is_table(X):
        return X
    count = count_rows(X, part)
    if is_tensor(X) or hasattr(X, "__array__"):
        return as_array(X)
    if _is_hugging_face(X):
        return _plain_columns(X, plain_target(y))
    if isinstance(X, list | tuple):
        if all(isinstance(row, str | os.PathLike | Image.Image) for row in X):
            return np.fromiter((os.fspath(r) if isinstance(r, os.PathLike) else r for r in X), object, count)
        if all(isinstance(row, list | tuple) and len(row) == len(X[0]) for row in X) and _all_numbers(X[0]):
            return np.asarray(X)
    return pd.DataFrame(index=pd.RangeIndex(count))


def is_tensor(values: object) -> bool:
    return "torch" in sys.modules and isinstance(values, sys.modules["torch"].Tensor)


def count_rows(X: Any, part: str = "X") -> int:
    if sparse.issparse(X):
        return int(X.shape[0])
    if isinstance(X, Mapping):
        if len(counts := {count_rows(values, part) for values in X.values()}) != 1:
            raise InputError(f"{part} is a dict, so each of its values must hold one item for each row.")
        return counts.pop()
    if hasattr(X, "dataset") and not hasattr(X, "__getitem__"):
        raise InputError(f"{part} is a loader of batches. Pass its .dataset, and make the loader in your function.")
    if isinstance(X, str | os.PathLike) or not (isinstance(X, Sized) and hasattr(X, "__getitem__")):
        raise InputError(
            f"{part} is of type {type(X).__name__}, whose rows cannot be taken by position. Pass an array, a tensor, "
            "a list, a frame or a dataset with a length; or pass row numbers, and look them up in your function."
        )
    return len(X)


def _plain_columns(dataset: Any, y: Any) -> pd.DataFrame:
    """Those of numbers, labels or text, without the target's own."""
    names = [name for name, kind in dataset.features.items() if type(kind).__name__ in ("Value", "ClassLabel")]
    if not names:
        return pd.DataFrame(index=pd.RangeIndex(len(dataset)))
    frame = dataset.with_format(None).select_columns(names).to_pandas()
    targets = np.atleast_2d(np.asarray(y).T)
    return frame[[name for name in names if not any(np.array_equal(frame[name].to_numpy(), each) for each in targets)]]


def _stack(top: Any, bottom: Any) -> Rows:
    if _is_table(top):
        return stack_rows(top, bottom if _is_table(bottom) else as_array(bottom))
    if is_tensor(top):
        return sys.modules["torch"].cat([top, sys.modules["torch"].as_tensor(bottom).to(top)])
    if _is_hugging_face(top):
        return sys.modules["datasets"].concatenate_datasets([top, bottom])
    if isinstance(top, Mapping):
        return {name: _stack(values, bottom[name]) for name, values in top.items()}
    return top + bottom if _is_torch_dataset(top) else [*top, *bottom]


def _all_numbers(row: Any) -> bool:
    return all(isinstance(value, Real) for value in row)


def _is_table(X: object) -> bool:
    return isinstance(X, pd.DataFrame | pd.Series | np.ndarray) or sparse.issparse(X) or is_polars(X)


def _is_hugging_face(X: object) -> bool:
    return isinstance(X, getattr(sys.modules.get("datasets"), "Dataset", ()))


def _is_torch_dataset(X: object) -> bool:
    return "torch" in sys.modules and isinstance(X, sys.modules["torch"].utils.data.Dataset)
