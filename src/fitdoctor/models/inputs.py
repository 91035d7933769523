"""Checks on what the estimators are given: the data, the weights, and the number of polynomial terms."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.limits import MOST_CELLS, MOST_TERMS, check_limit, term_count
from fitdoctor._core.types import FloatArray

FEWER_TERMS = "Lower the degree, or use fewer columns."


def checked_weights(sample_weight: ArrayLike | None, rows: int) -> FloatArray:
    if sample_weight is None:
        return np.ones(rows)
    with as_input_error():
        weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}. It needs one weight for each of {rows:,} rows.")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise InputError("Every sample_weight must be a finite number of at least 0.")
    if not weights.any():
        raise InputError("Every sample_weight is zero. At least one weight must be above zero.")
    return weights


@contextmanager
def as_input_error() -> Iterator[None]:
    """Raise scikit-learn's ValueError about bad data as an InputError with the same message."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error


def check_terms(rows: int, columns: int, degree: int) -> None:
    """`rows` is 0 where the terms stay sparse."""
    if degree > 1:
        terms = term_count(columns, degree)
        check_limit(terms, MOST_TERMS, f"degree={degree} on {columns:,} columns makes", "terms", FEWER_TERMS)
        check_cells(rows, terms)


def check_cells(rows: int, terms: int) -> None:
    check_limit(rows * terms, MOST_CELLS, f"The polynomial terms of {rows:,} rows make", "cells", FEWER_TERMS)
