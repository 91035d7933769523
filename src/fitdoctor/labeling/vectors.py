"""Rows of any kind as vectors, whose distances tell which rows are alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import clarkson_woodruff_transform
from sklearn.preprocessing import normalize

from fitdoctor._core.types import Array, FloatArray, TableLike, Task
from fitdoctor._data.descriptions import Contents, Medium, as_rows
from fitdoctor._data.ordering import strata_of
from fitdoctor._data.table import Table
from fitdoctor.models.encoder import Encoder

SKETCH = 256  # columns that stand for a sparse matrix
FARTHEST = 1e4  # standard deviations; a value beyond is an outlier all the same, and would cost the others precision

Block = Callable[[TableLike], Array]
Embed = Callable[[TableLike], Array | None]


@dataclass(frozen=True, eq=False)
class RowVectors:
    blocks: list[Block]
    scales: list[float]
    plain: bool  # the rows are numbers, categories and dates alone, so each dimension is a feature

    @classmethod
    def of(cls, labelled: Table, task: Task, embed: Embed) -> Self | None:
        """None where only the model can read the rows. `embed` is the model's frozen encoder, if it has one."""
        X, contents = labelled.X, Contents.of(labelled.X)
        if sparse.issparse(X):
            return cls([_sketch], [1.0], plain=False)
        columns = [_columns(labelled, contents.plain, task)] if contents.plain else []
        items: list[Block] = [_fingerprints(medium) for medium in contents.media]
        if embed(labelled.take(np.arange(1)).X) is not None:
            items = [lambda X: np.asarray(embed(X))]
        elif not items and isinstance(X, np.ndarray) and X.ndim > 2 and X.dtype.kind in "biuf":
            items = [lambda X: np.nan_to_num(np.reshape(X, (len(X), -1)))]
        if not (blocks := [*columns, *items]):
            return None
        if not items:
            return cls(blocks, [1.0], plain=True)
        # A column of texts or images weighs as much as all the plain columns together.
        spreads = [float(np.sqrt(np.var(block(X), axis=0, dtype=float).sum())) for block in blocks]
        return cls(blocks, [1 / (spread or 1) for spread in spreads], plain=False)

    def __call__(self, X: TableLike) -> FloatArray:
        parts = [
            np.asarray(block(X), dtype=float) * scale for block, scale in zip(self.blocks, self.scales, strict=True)
        ]
        return np.hstack(parts).clip(-FARTHEST, FARTHEST)


def _columns(labelled: Table, places: list[int], task: Task) -> Block:
    if labelled.labels:  # the encoder takes one target
        labelled = replace(labelled, y=strata_of(labelled, np.arange(len(labelled)), task))
    encoder = Encoder(task, scale=True, dense=True).fit(as_rows(labelled.X).iloc[:, places], labelled.y)
    return lambda X: encoder.transform(as_rows(X).iloc[:, places])


def _fingerprints(medium: Medium) -> Block:
    return lambda X: medium.fingerprints(as_rows(X), np.arange(X.shape[0]))


def _sketch(X: TableLike) -> Array:
    """It keeps distances, and also the columns that no labelled row has."""
    rows = normalize(sparse.csr_matrix(X, dtype=float))
    return (rows if rows.shape[1] <= SKETCH else clarkson_woodruff_transform(rows.T, SKETCH, 0).T).toarray()
