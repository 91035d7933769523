"""Folds within the training rows, for a model that holds some of them out by itself."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import type_of_target

from fitdoctor._core.types import IntArray, TableLike


@dataclass(frozen=True)
class Folds:
    """A splitter for `cv` that obeys groups where it is given them, and otherwise spreads each class evenly.

    Parameters
    ----------
    n_splits : int
    in_order : bool
        The rows are in the order of time, so each fold is a run of them. The last fold has the latest.

    Examples
    --------
    >>> folds = fitdoctor.steps.Folds(3, in_order=True)
    >>> [held_out.tolist() for _, held_out in folds.split(range(6), [0.5] * 6)]
    [[0, 1], [2, 3], [4, 5]]
    """

    n_splits: int = 5
    in_order: bool = False

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        return self.n_splits

    def split(self, X: TableLike, y: ArrayLike, groups: ArrayLike | None = None) -> Iterator[tuple[IntArray, IntArray]]:
        target = np.asarray(y).reshape(len(np.asarray(y)), -1)[:, 0]
        units = np.arange(len(target)) if groups is None else pd.factorize(np.asarray(groups))[0]
        if units.max() + 1 < self.n_splits and groups is not None:  # too few groups to give each fold one
            fold = self.n_splits - 1 - (units.max() - units)
        elif self.in_order:
            fold = units * self.n_splits // (units.max() + 1)
        else:
            order = np.random.default_rng(0).permutation(units.max() + 1)
            if groups is None and type_of_target(target) != "continuous":
                order = order[np.argsort(pd.factorize(target)[0][order], kind="stable")]
            fold = (np.argsort(order) % self.n_splits)[units]
        return ((np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold))
