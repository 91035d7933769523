"""Single columns and a few rows of any kind of table, without making a sparse one dense."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from PIL import Image
from scipy import sparse

from fitdoctor._core.exceptions import InputError, suggestion
from fitdoctor._core.types import ColumnName, IntArray, TableLike
from fitdoctor._data.descriptions import Contents, Medium, as_rows
from fitdoctor._data.frames import column_names, take_rows

MOST_ENTRIES = 20  # of a sparse row, as text
NamedColumns = list[tuple[str, pd.Series]]


@dataclass(frozen=True, eq=False)
class FeatureTable:
    values: pd.DataFrame | sparse.csr_array
    given_names: list[ColumnName]
    contents: Contents = field(default_factory=Contents)

    @classmethod
    def of(cls, X: TableLike, count: int) -> Self:
        if isinstance(X, pd.Series):
            X = X.to_frame(X.name or "x0")
        if isinstance(X, list | tuple) and any(
            isinstance(row, Image.Image) or getattr(row, "ndim", 0) > 1 for row in X
        ):
            X = np.fromiter(X, object, len(X))  # images may differ in size
        if not hasattr(X, "shape"):
            X = np.asarray(X, dtype=object)
            X = np.array(X.tolist()) if X.ndim > 2 else X
        if not X.shape:
            raise InputError("X must be a data frame, an array or a sparse matrix.")
        if X.shape[0] != count:
            raise InputError(f"X has {X.shape[0]:,} rows, but y has {count:,} values. Give a row for each.")
        names = column_names(X)
        if names and isinstance(X, pd.DataFrame) and all(isinstance(kind, pd.SparseDtype) for kind in X.dtypes):
            X = X.sparse.to_coo()
        return cls(sparse.csr_array(X) if sparse.issparse(X) else as_rows(X).copy(deep=False), names)

    def described(self, images: int | None, folder: Path, hidden: Collection[int]) -> Self:
        """With its `contents`. `images` is a column that the user named, and image paths start from `folder`."""
        if self.is_sparse:
            return self
        names = [self.name(index) for index in range(self.width)]
        is_bare = names == ["x0"]  # then its images or texts are called just that
        rows = self.values.iloc[:, 0].rename(None) if is_bare else self.values.set_axis(names, axis=1)
        return replace(self, contents=Contents.of(rows, images, folder, hidden))

    @property
    def shown(self) -> Medium | None:
        """What stands for a row in a report: its first image, or else its first text."""
        return min(self.contents.media, key=lambda medium: medium.kind, default=None)

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.values)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def name(self, index: int) -> str:
        if self.width == 1 and self.contents.media:
            return self.contents.media[0].name
        return str(self.given_names[index]) if self.given_names else f"x{index}"

    def index_of(self, name: ColumnName, role: str) -> int:
        if name not in self.given_names:
            hint = suggestion(name, self.given_names) if self.given_names else "Give X as a data frame."
            raise InputError(f"Column {name!r}, given as {role}, is not in X. {hint}")
        return self.given_names.index(name)

    def take(self, rows: IntArray) -> Self:
        return replace(self, values=take_rows(self.values, rows))

    def column(self, index: int) -> pd.Series:
        if not self.is_sparse:
            return self.values.iloc[:, index]
        by_column = self._by_column
        entries = slice(by_column.indptr[index], by_column.indptr[index + 1])
        return pd.Series(np.bincount(by_column.indices[entries], by_column.data[entries], self.values.shape[0]))

    def columns(self, indices: Sequence[int]) -> NamedColumns:
        """A sparse table gives one column of text, with each row's largest entries."""
        if not self.is_sparse:
            return [(self.name(index), self.column(index)) for index in indices]
        return [("entries", pd.Series([self._entries(row) for row in range(self.values.shape[0])]))]

    @cached_property
    def _by_column(self) -> sparse.csc_array:
        return self.values.tocsc()

    def _entries(self, row: int) -> str:
        entries = slice(self.values.indptr[row], self.values.indptr[row + 1])
        indices, values = self.values.indices[entries], self.values.data[entries].astype(float)
        largest = np.argsort(-np.abs(values), kind="stable")[:MOST_ENTRIES]
        rest = f" and {len(indices) - MOST_ENTRIES:,} more" if len(indices) > MOST_ENTRIES else ""
        return ", ".join(f"{self.name(indices[k])} = {values[k]:.4g}" for k in largest) + rest
