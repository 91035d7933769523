"""What a fit shows besides its errors."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor.core.measurements import Inputs
from fitdoctor.core.rows import is_polars
from fitdoctor.core.training import TrainingTrace, thinned
from fitdoctor.models.anatomy import core_of

SAMPLE = 1000
# scikit-learn's MLP and SGD raise plain ValueErrors with these words when their weights blow up.
SIGNS_OF_DIVERGENCE = ("non-finite parameter weights", "Floating-point under-/overflow")


def inputs_of(X: Any) -> Inputs:
    if not hasattr(X, "shape"):
        return Inputs(1)
    width = int(np.prod(X.shape[1:]))
    if sparse.issparse(X):
        X = X if X.dtype.kind == "f" else X.astype(float)  # the squares of small integers overflow
        return Inputs(width, sparse=True, variance=float(X.multiply(X).mean() - X.mean() ** 2) or 1.0)
    step = 1 + len(X) // SAMPLE
    if isinstance(X, pd.DataFrame):
        numbers = X.iloc[::step].select_dtypes("number")
        values, names = numbers.to_numpy(dtype=float, na_value=np.nan), [str(name) for name in numbers.columns]
    elif is_polars(X) and len(X.shape) == 2 and (names := [each.name for each in X if each.dtype.is_numeric()]):
        values = X[::step].select(names).to_numpy().astype(float)
    elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fiu":
        values, names = X[::step].astype(float), []
    else:
        return Inputs(width)
    # A column of two values is a flag: its spread tells how common it is, and not its unit.
    between = (values > np.fmin.reduce(values)) & (values < np.fmax.reduce(values))
    amounts = np.flatnonzero(between.any(axis=0))
    variance = float(np.nan_to_num(np.nanvar(values))) or 1.0
    if not len(amounts):
        return Inputs(width, variance=variance)
    spreads = np.nanstd(values[:, amounts], axis=0)
    extremes = tuple(names[amounts[k]] for k in (spreads.argmax(), spreads.argmin())) if names else ()
    return Inputs(width, False, float(spreads.min()), float(spreads.max()), extremes, variance)


def trace_of(fitted: Any) -> TrainingTrace | None:
    estimator = core_of(getattr(fitted, "regressor_", fitted)).estimator
    if isinstance(trace := getattr(estimator, "trace_", None), TrainingTrace):
        return trace
    losses = np.asarray(getattr(estimator, "loss_curve_", ()), dtype=float)
    if not len(losses) or not np.isfinite(losses).all():
        return None
    kept = thinned(len(losses))
    return TrainingTrace(
        epochs=tuple(k + 1 for k in kept),
        train_loss=tuple(losses[kept].tolist()),
        stopped_early=len(losses) < getattr(estimator, "max_iter", 0),
    )
