"""Checks on the data that the estimators are given."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import FloatArray


def checked_weights(sample_weight: Any, rows: int) -> FloatArray:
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
    """scikit-learn words its complaints about data well, but raises them as plain ValueError."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
