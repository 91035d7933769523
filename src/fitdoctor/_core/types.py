"""The types that all packages share."""

import os
from collections.abc import Callable
from typing import Any, Literal, Protocol, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

Task = Literal["regression", "classification"]
Label = bool | int | float | str  # a class
ColumnName = str | int
StrPath = str | os.PathLike[str]

Array: TypeAlias = NDArray[Any]  # of any dtype, as labels are
FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.intp]
BoolArray: TypeAlias = NDArray[np.bool_]
SparseMatrix: TypeAlias = sparse.sparray | sparse.spmatrix
Matrix: TypeAlias = Array | SparseMatrix
# polars is optional, so its frames are not named here. They pass wherever pandas' do.
TableLike: TypeAlias = pd.DataFrame | pd.Series | Matrix


class Rows(Protocol):
    """Anything that can be taken by position: a table, a tensor, a list of texts or paths, a dataset."""

    def __len__(self) -> int: ...

    def __getitem__(self, position: Any, /) -> Any: ...


TrainingFunction: TypeAlias = Callable[..., object]  # train(X, y, **settings) gives something that predicts


class Estimator(Protocol):
    """A scikit-learn-compatible regressor or classifier, or a pipeline that ends in one."""

    def fit(self, X: TableLike, y: Array, /) -> Self: ...

    def predict(self, X: TableLike, /) -> Array: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def set_params(self, **params: object) -> Self: ...


class Classifier(Estimator, Protocol):
    """A fitted estimator that gives probabilities."""

    @property
    def classes_(self) -> Array: ...

    def predict_proba(self, X: TableLike, /) -> FloatArray: ...
