"""Ranking columns by how well they predict the target."""

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_selection import f_classif, f_regression

from fitdoctor._core.memo import Memo
from fitdoctor._core.types import Array, FloatArray, IntArray, Matrix, SparseMatrix, Task
from fitdoctor._data.several_labels import columns_of

MOST_ROWS = 3000  # enough to rank columns, at a cost that does not grow with the table
TREES = 20
MOST_COLUMNS_PER_SPLIT = 20

_IMPORTANCES = Memo(100_000)  # many candidates rank the same columns


def most_relevant(X: Matrix, y: ArrayLike, task: Task, count: int) -> IntArray:
    """The positions of the `count` best columns, in their original order."""
    if count >= X.shape[1]:
        return np.arange(X.shape[1])
    return np.sort(by_relevance(X, y, task)[:count])


def by_relevance(X: Matrix, y: ArrayLike, task: Task) -> IntArray:
    """The positions of all the columns, the best first."""
    scores = _by_f_test(X, y, task) if sparse.issparse(X) else _by_trees(X, np.asarray(y), task)
    return np.argsort(-scores, kind="stable")


def _by_f_test(X: SparseMatrix, y: ArrayLike, task: Task) -> FloatArray:
    used = np.unique(X.tocsr().indices)
    scores = np.zeros(X.shape[1])
    if len(used):
        with np.errstate(all="ignore"):
            test = f_regression if task == "regression" else f_classif
            scores[used] = np.max([np.nan_to_num(test(X[:, used], each)[0]) for each in columns_of(np.asarray(y))], 0)
    return scores


def _by_trees(X: FloatArray, y: Array, task: Task) -> FloatArray:
    """Trees also credit a column that has only a nonlinear effect, or an interaction."""
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    if (importances := _IMPORTANCES.get(key := joblib.hash((X[rows], y[rows], task)))) is None:
        values = pd.DataFrame(X[rows]).rank().fillna(0).to_numpy()  # ranks are robust to outliers and to scale
        trees = ExtraTreesRegressor if task == "regression" else ExtraTreesClassifier
        per_split = min(X.shape[1], MOST_COLUMNS_PER_SPLIT)
        leaf = 1 + min(4, len(rows) // 50)
        forest = trees(TREES, max_features=per_split, min_samples_leaf=leaf, random_state=0)
        importances = forest.fit(values, y[rows]).feature_importances_
        _IMPORTANCES.keep(key, importances, max(importances.nbytes, 1000))
    return importances
