"""Refuses fits past a stated limit, from their hyperparameters alone. scikit-learn's models would just allocate."""

import math
from numbers import Integral

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, PolynomialFeatures, RobustScaler, StandardScaler

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.limits import MOST_CELLS, MOST_SPARSE_COLUMNS, check_limit, term_count
from fitdoctor._core.measurements import Failure
from fitdoctor._core.types import Estimator
from fitdoctor._data.frames import as_frame
from fitdoctor._data.table import Table
from fitdoctor.models.composition import split_pipeline
from fitdoctor.models.encoder import Encoder
from fitdoctor.models.inputs import FEWER_TERMS, check_cells, check_terms
from fitdoctor.models.linear import LinearModel
from fitdoctor.models.steps import ClipToRange

KEEP_WIDTH = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler, SimpleImputer, ClipToRange, Encoder)
SAMPLE = 100  # rows that show which columns vary
FEW_TERMS = 1000  # so few are not worth a closer count
FEW_CLASSES = 20  # with more, their shares are most of a forest's size


def refusal(model: Estimator, table: Table, rows: int) -> Failure | None:
    preprocessors, last = split_pipeline(model)
    try:
        _check_polynomial([*preprocessors, last], table, rows)
        if isinstance(last, RandomForestClassifier | ExtraTreesClassifier) and Encoder in map(type, preprocessors):
            _check_preset_forest(last, rows, len(pd.unique(table.y.ravel())))
    except InputError as error:
        return Failure(str(error).rstrip("."))
    return None


def _check_polynomial(steps: list[BaseEstimator], table: Table, rows: int) -> None:
    """Behind any other step the width is unknown, and the model itself has to check."""
    step = next((step for step in steps if not isinstance(step, KEEP_WIDTH)), None)
    degree = getattr(step, "degree", None)
    degree = degree[-1] if isinstance(degree, tuple | list) and degree else degree
    if not isinstance(step, LinearModel | PolynomialFeatures) or not isinstance(degree, Integral) or degree < 2:
        return
    columns, degree, dense = table.width, int(degree), not sparse.issparse(table.X)
    if dense and Encoder in map(type, steps) and term_count(columns, degree) > FEW_TERMS:  # it drops what never varies
        columns = int((as_frame(table.take(np.arange(min(SAMPLE, len(table)))).X).astype(str).nunique() > 1).sum())
    if isinstance(step, LinearModel):
        check_terms(rows * dense, columns, degree)
        return
    # A lower bound for products of different columns.
    terms = term_count(columns - (used := min(degree, columns // 2)), used) if step.interaction_only else None
    terms = term_count(columns, degree) if terms is None else terms
    check_limit(terms, MOST_SPARSE_COLUMNS, f"degree={degree} on {columns:,} columns makes", "terms", FEWER_TERMS)
    check_cells(rows * dense, terms)


def _check_preset_forest(forest: RandomForestClassifier | ExtraTreesClassifier, rows: int, classes: int) -> None:
    """Each node of each tree holds a share for every class."""
    params = (forest.n_estimators, forest.min_samples_leaf, forest.max_depth or 64, forest.max_leaf_nodes or rows)
    if classes > FEW_CLASSES and all(isinstance(value, int) and value > 0 for value in params):
        trees, leaf_rows, depth, most_leaves = params
        leaves = min(math.ceil(rows / leaf_rows), 2 ** min(depth, 64), most_leaves)
        cause = f"A forest on {rows:,} rows of {classes:,} classes holds about"
        check_limit(trees * leaves * classes, MOST_CELLS, cause, "cells", "Raise min_samples_leaf, or use fewer trees.")
