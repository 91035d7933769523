"""The presets' preprocessing: raw columns in, a numeric matrix out."""

from numbers import Integral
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
from fitdoctor.models._engine.scaling import mean_and_deviation
from fitdoctor.models.encodings import encoding_for
from fitdoctor.models.relevance import most_relevant

MOST_DENSE_COLUMNS = 300  # of a sparse matrix, for a model that takes only dense ones


class Encoder(TransformerMixin, BaseEstimator):
    """Encodes numbers, categories, dates and text, and drops what never varies.

    `impute` fills gaps with the median and flags them. `scale` standardises all but the 0/1 columns.
    A sparse matrix passes through, unless `dense` asks for its most relevant columns as an array.

    `vocabulary` is how many of its commonest n-grams each text column keeps. They are summarised in dense columns,
    unless `sparse_text` asks for them all. That is for a linear model that takes a sparse matrix as it is, so
    every column of such a matrix is scaled here.
    """

    # A model file may lack these.
    sparse_text: bool = False
    vocabulary: int | None = None
    deviation_: FloatArray | None = None

    def __init__(
        self,
        task: Task,
        *,
        impute: bool = True,
        scale: bool = False,
        dense: bool = False,
        sparse_text: bool = False,
        vocabulary: int | None = None,
    ) -> None:
        self.task = task
        self.impute = impute
        self.scale = scale
        self.dense = dense
        self.sparse_text = sparse_text
        self.vocabulary = vocabulary

    def fit(self, X: TableLike, y: Array) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: TableLike, y: Array) -> Matrix:
        if self.vocabulary is not None and not (isinstance(self.vocabulary, Integral) and self.vocabulary >= 1):
            raise InputError(f"vocabulary must be None or a whole number from 1 upward, not {self.vocabulary!r}.")
        self.sparse_width_ = X.shape[1] if sparse.issparse(X) else None
        if sparse.issparse(X):
            if self.sparse_text and not self.dense:
                self.deviation_ = mean_and_deviation(sparse.csr_array(X, dtype=float), np.ones(X.shape[0]))[1]
            self.kept_ = most_relevant(X, y, self.task, MOST_DENSE_COLUMNS if self.dense else X.shape[1])
            return self.transform(X)
        frame = as_frame(X)
        self.columns_ = list(frame.columns)
        dense_text = self.dense or not self.sparse_text
        self.encodings_ = [encoding_for(column, self.vocabulary, dense_text) for _, column in frame.items()]
        pairs = zip(self.encodings_, frame.items(), strict=True)
        values, texts = _side_by_side(
            [encoding.fit_transform(column, np.ravel(y), self.task) for encoding, (_, column) in pairs]
        )
        gaps = np.isnan(values)
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        self.kept_ = np.flatnonzero(high > low)
        self.flagged_ = np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0) & (self.impute | (high <= low)))
        sample = values[:: 1 + len(values) // 50_000, self.kept_]
        known = pd.DataFrame(sample, copy=False)
        self.median_ = known.median().fillna(0).to_numpy()
        scale = self.scale or bool(texts)
        amounts = ~(np.isin(sample, (0, 1)) | np.isnan(sample)).all(axis=0) & scale
        # Beside n-grams, the mean gives every amount negative values, by which AddTerms knows it.
        self.centre_ = np.where(amounts, known.mean().fillna(0) if texts else self.median_, 0)
        self.spread_ = np.where(amounts, known.std().replace(0, 1).fillna(1), 1) if scale else None
        return self._finish(values, texts)

    def transform(self, X: TableLike) -> Matrix:
        check_is_fitted(self, "kept_")
        if self.sparse_width_ is not None:
            matrix: SparseMatrix = X if sparse.issparse(X) else sparse.csr_matrix(np.asarray(X, dtype=float))
            _check_width(matrix, self.sparse_width_)
            if self.dense:
                return matrix.tocsr()[:, self.kept_].toarray()
            return matrix if self.deviation_ is None else matrix @ sparse.diags_array(1 / self.deviation_)
        pairs = zip(self.encodings_, self._training_columns(X).items(), strict=True)
        return self._finish(*_side_by_side([encoding.transform(column) for encoding, (_, column) in pairs]))

    def _training_columns(self, X: TableLike) -> pd.DataFrame:
        frame = as_frame(sparse.coo_array(X).toarray() if sparse.issparse(X) else X)
        absent = [name for name in self.columns_ if name not in frame.columns]
        if not column_names(X) or (absent and self.columns_ == list(range(len(self.columns_)))):  # by position
            _check_width(frame, len(self.columns_))
            return frame
        if absent:
            raise InputError(f"The model was trained with the columns {listed(absent)}, which are missing here.")
        return frame[self.columns_]

    def _finish(self, values: FloatArray, texts: list[SparseMatrix]) -> Matrix:
        flags = np.isnan(values[:, self.flagged_])
        if len(self.kept_) < values.shape[1]:
            values = values[:, self.kept_]
        if self.impute:
            np.copyto(values, self.median_, where=np.isnan(values))
        if self.spread_ is not None:
            values -= self.centre_
            values /= self.spread_
        if flags.size:
            values = np.hstack([values, flags])
        if texts:
            return sparse.hstack([sparse.csr_array(values, dtype=np.float32), *texts], "csr")
        return values if values.size else np.zeros((len(values), 1))  # nothing varies, and a model needs a column


def _check_width(X: TableLike, width: int) -> None:
    if X.shape[1] != width:
        raise InputError(
            f"The model was trained on {counted(width, 'column')}, and X has {X.shape[1]:,}. Give it the same ones."
        )


def _side_by_side(blocks: list[Matrix]) -> tuple[FloatArray, list[SparseMatrix]]:
    """The dense blocks as one, and the sparse ones."""
    dense = [np.empty((blocks[0].shape[0], 0)), *(block for block in blocks if not sparse.issparse(block))]
    # Column by column is how the blocks lie, so this order copies them several times faster.
    return np.vstack([block.T for block in dense]).T, [
        each for each in blocks if sparse.issparse(each) and each.shape[1]
    ]
