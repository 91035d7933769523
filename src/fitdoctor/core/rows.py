"""Rows of any kind of table: pandas, polars, numpy or scipy.sparse."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

Rows = NDArray[np.intp]


def is_polars(X: Any) -> bool:
    return type(X).__module__.startswith("polars")


def take_rows(X: Any, rows: Rows) -> Any:
    """A copy, so that nothing done to it reaches the user's data."""
    return X.take(rows) if isinstance(X, pd.DataFrame | pd.Series) else X[rows]


def stack_rows(top: Any, bottom: Any) -> Any:
    if sparse.issparse(top):
        return sparse.vstack([top, sparse.csr_array(bottom)], "csr")
    if isinstance(top, pd.Series):
        return pd.concat([top, pd.Series(np.asarray(bottom))], ignore_index=True)
    if not column_names(top):
        return np.concatenate([top, bottom])
    top = as_frame(top)
    both = pd.concat([top, as_frame(bottom).set_axis(top.columns, axis=1)], ignore_index=True)
    return both.astype({name: "category" for name, dtype in top.dtypes.items() if dtype == "category"})


def column_names(X: Any) -> list[Any]:
    """Empty where the columns have no names."""
    return list(getattr(X, "columns", ()))


def without_columns(X: Any, names: list[Any]) -> Any:
    present = [name for name in names if name in column_names(X)]
    if not present:
        return X
    return X.drop(present) if is_polars(X) else X.drop(columns=present)


def as_frame(X: Any) -> pd.DataFrame:
    """Any dense input as a pandas frame."""
    if isinstance(X, pd.DataFrame):
        return X
    if column_names(X):
        return pd.DataFrame({name: np.asarray(X[name]) for name in X.columns})
    values = np.asarray(X)
    return pd.DataFrame(values.reshape(len(values), -1), copy=False).infer_objects()
