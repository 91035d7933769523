"""The presets' preprocessing: raw columns in, a numeric matrix out."""

from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted
from fitdoctor._core.types import Array, FloatArray, Matrix, SparseMatrix, TableLike, Task
from fitdoctor._data.frames import as_frame, column_names
from fitdoctor.models.encodings import encoding_for
from fitdoctor.models.relevance import most_relevant

MOST_DENSE_COLUMNS = 300  # of a sparse matrix, for a model that takes only dense ones


class Encoder(TransformerMixin, BaseEstimator):
    """Encodes numbers, categories, dates and short text, and drops what never varies.

    `impute` fills gaps with the median and flags them. `scale` standardises all but the 0/1 columns.
    A sparse matrix passes through, unless `dense` asks for its most relevant columns as an array.
    """

    def __init__(self, task: Task, *, impute: bool = True, scale: bool = False, dense: bool = False) -> None:
        self.task = task
        self.impute = impute
        self.scale = scale
        self.dense = dense

    def fit(self, X: TableLike, y: Array) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: TableLike, y: Array) -> Matrix:
        self.sparse_width_ = X.shape[1] if sparse.issparse(X) else None
        if sparse.issparse(X):
            self.kept_ = most_relevant(X, y, self.task, MOST_DENSE_COLUMNS if self.dense else X.shape[1])
            return self.transform(X)
        frame = as_frame(X)
        self.columns_ = list(frame.columns)
        self.encodings_ = [encoding_for(column) for _, column in frame.items()]
        pairs = zip(self.encodings_, frame.items(), strict=True)
        values = _side_by_side(
            [encoding.fit_transform(column, np.ravel(y), self.task) for encoding, (_, column) in pairs]
        )
        gaps = np.isnan(values)
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        self.kept_ = np.flatnonzero(high > low)
        self.flagged_ = np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0) & (self.impute | (high <= low)))
        sample = values[:: 1 + len(values) // 50_000, self.kept_]
        known = pd.DataFrame(sample, copy=False)
        self.median_ = known.median().fillna(0).to_numpy()
        amounts = ~(np.isin(sample, (0, 1)) | np.isnan(sample)).all(axis=0) & self.scale
        self.centre_ = np.where(amounts, self.median_, 0)
        self.spread_ = np.where(amounts, known.std().replace(0, 1).fillna(1), 1) if self.scale else None
        return self._finish(values)

    def transform(self, X: TableLike) -> Matrix:
        check_is_fitted(self, "kept_")
        if self.sparse_width_ is not None:
            matrix: SparseMatrix = X if sparse.issparse(X) else sparse.csr_matrix(np.asarray(X, dtype=float))
            _check_width(matrix, self.sparse_width_)
            return matrix.tocsr()[:, self.kept_].toarray() if self.dense else matrix
        pairs = zip(self.encodings_, self._training_columns(X).items(), strict=True)
        return self._finish(_side_by_side([encoding.transform(column) for encoding, (_, column) in pairs]))

    def _training_columns(self, X: TableLike) -> pd.DataFrame:
        frame = as_frame(sparse.coo_array(X).toarray() if sparse.issparse(X) else X)
        absent = [name for name in self.columns_ if name not in frame.columns]
        if not column_names(X) or (absent and self.columns_ == list(range(len(self.columns_)))):  # by position
            _check_width(frame, len(self.columns_))
            return frame
        if absent:
            raise InputError(f"The model was trained with the columns {listed(absent)}, which are missing here.")
        return frame[self.columns_]

    def _finish(self, values: FloatArray) -> FloatArray:
        flags = np.isnan(values[:, self.flagged_])
        if len(self.kept_) < values.shape[1]:
            values = values[:, self.kept_]
        if self.impute:
            np.copyto(values, self.median_, where=np.isnan(values))
        if self.spread_ is not None:
            values -= self.centre_
            values /= self.spread_
        if flags.size:
            return np.hstack([values, flags])
        return values if values.size else np.zeros((len(values), 1))  # nothing varies, and a model needs a column


def _check_width(X: TableLike, width: int) -> None:
    if X.shape[1] != width:
        raise InputError(
            f"The model was trained on {counted(width, 'column')}, and X has {X.shape[1]:,}. Give it the same ones."
        )


def _side_by_side(blocks: list[FloatArray]) -> FloatArray:
    # Column by column is how the blocks lie, so this order copies them several times faster.
    return np.vstack([block.T for block in blocks]).T
