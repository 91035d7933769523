"""Rows of any kind of table: pandas, polars, numpy or scipy.sparse."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import ColumnName, FloatArray, IntArray, TableLike


def is_polars(X: object) -> bool:
    return type(X).__module__.startswith("polars")


def take_rows(X: TableLike, rows: IntArray) -> TableLike:
    """A copy, so that nothing done to it reaches the user's data."""
    if not isinstance(X, pd.DataFrame | pd.Series):
        return X[rows]
    # For all rows in order, pandas shares the values, and scikit-learn's `copy=False` writes to them all the same.
    return X.take(rows).copy() if len(rows) == len(X) else X.take(rows)


def stack_rows(top: TableLike, bottom: TableLike) -> TableLike:
    if sparse.issparse(top):
        return sparse.vstack([top, sparse.csr_array(bottom)], "csr")
    if isinstance(top, pd.Series):
        return pd.concat([top, pd.Series(np.asarray(bottom))], ignore_index=True)
    if not column_names(top):
        if top.shape[1:] != bottom.shape[1:] and top.ndim > 2:  # images of two sizes
            return np.fromiter((*top, *bottom), object)
        return np.concatenate([top, bottom])
    top = as_frame(top)
    both = pd.concat([top, as_frame(bottom).set_axis(top.columns, axis=1)], ignore_index=True)
    return both.astype({name: "category" for name, dtype in top.dtypes.items() if dtype == "category"})


def column_names(X: object) -> list[ColumnName]:
    """Empty where the columns have no names."""
    return list(getattr(X, "columns", ()))


def without_columns(X: pd.DataFrame, names: Sequence[ColumnName]) -> pd.DataFrame:
    present = [name for name in names if name in column_names(X)]
    if not present:
        return X
    return X.drop(present) if is_polars(X) else X.drop(columns=present)


def as_frame(X: TableLike) -> pd.DataFrame:
    """Any dense input as a pandas frame."""
    if isinstance(X, pd.DataFrame):
        return X
    if column_names(X):
        return pd.DataFrame({name: np.asarray(X[name]) for name in column_names(X)})
    if (values := np.asarray(X)).ndim == 0:
        raise InputError(f"Give a table or a list of rows, not a {type(X).__name__}. Put a single row in a list.")
    return pd.DataFrame(values.reshape(len(values), -1), copy=False).infer_objects()


def with_columns(X: TableLike, columns: FloatArray, prefix: str) -> TableLike:
    """A frame for a frame, and a matrix for a matrix. In a frame the new columns are numbered after the prefix."""
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(columns)], "csr")
    if not column_names(X):
        values = np.asarray(X)
        return np.hstack([values, columns.astype(values.dtype) if values.dtype.kind == "f" else columns])
    frame = as_frame(X).rename(columns=str)
    return pd.concat([frame, pd.DataFrame(columns, index=frame.index).add_prefix(prefix)], axis=1)


def with_constant_columns(X: Any, values: Mapping[ColumnName, tuple[object, Any]]) -> TableLike:
    """A copy in which each of those columns holds one value. A model that selects them by name still runs."""
    if is_polars(X) and column_names(X):
        return X.with_columns(X[name].clear(len(X)).fill_null(value) for name, (value, _) in values.items())
    frame = as_frame(X).copy()
    for name, (value, dtype) in values.items():
        frame[name] = pd.Series([value] * len(frame), index=frame.index, dtype=dtype)
    return frame if column_names(X) else frame.to_numpy()


def commonest_values(X: TableLike, names: Sequence[ColumnName]) -> dict[ColumnName, tuple[object, Any]]:
    """Each with its column's type, since the types of other rows may not hold the value."""
    frame = as_frame(X)
    return {name: ((frame[name].dropna().mode().tolist() or [0])[0], frame[name].dtype) for name in names}
