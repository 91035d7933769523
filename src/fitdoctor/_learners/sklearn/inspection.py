"""What can be read off an estimator, before and after its fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fitdoctor._core.measurements import Inputs
from fitdoctor._core.training import TrainingTrace, thinned
from fitdoctor._core.types import Estimator
from fitdoctor._data.frames import is_polars
from fitdoctor._parallel.fingerprint import is_library, modules_in
from fitdoctor._parallel.resources import Resources
from fitdoctor.models.composition import final_estimator_of, search_grids, split_pipeline
from fitdoctor.models.linear import is_plain_linear

SAMPLE = 1000  # rows enough to tell the columns' scales
THREADED_BY_DEFAULT = ("lightgbm", "xgboost")  # n_jobs=None means every core there
THREAD_PARAMS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads")  # there, the others override n_jobs
# On a small table these stay small, and come back to Python often. libsvm may not return for hours on 100 rows.
INTERRUPTIBLE_MODULES = (
    *("fitdoctor.", "builtins", "copyreg", "numpy", "sklearn.dummy", "sklearn.pipeline"),
    *(f"sklearn.{name}." for name in ("compose", "ensemble", "impute", "linear_model", "metrics", "neighbors", "tree")),
    StandardScaler.__module__,  # the scalers and the encoders, but not polynomials and splines beside them
    OneHotEncoder.__module__,
)


def parts_of(model: Estimator) -> Iterator[tuple[str, Estimator]]:
    """Every estimator in the model, itself included, with the prefix of its hyperparameters.

    What a FrozenEstimator holds is left out: it is never refitted, and every clone shares it with the user.
    """
    yield "", model
    params = model.get_params()
    for name, value in params.items():
        holder = params.get(name.rpartition("__")[0], model)
        if hasattr(value, "get_params") and not isinstance(value, type) and not isinstance(holder, FrozenEstimator):
            yield f"{name}__", value


def searched_params(model: Estimator) -> set[str]:
    """The hyperparameters that a grid or random search inside the model chooses for itself."""
    grids = ((prefix, grid) for prefix, part in parts_of(model) for grid in search_grids(part))
    return {f"{prefix}estimator__{name}" for prefix, grid in grids for name in grid}


def on_one_thread(model: Estimator) -> Estimator:
    """A clone that starts no workers of its own."""
    model = clone(model)
    for _, part in parts_of(model):
        threaded = any(kind.__module__.startswith(THREADED_BY_DEFAULT) for kind in type(part).__mro__)
        single, params = (1,) if threaded else (1, None), part.get_params(deep=False)
        if many := [name for name in THREAD_PARAMS if params.get(name, 1) not in single]:
            part.set_params(**dict.fromkeys(many, 1))
    return model


def resources_of(model: Estimator) -> Resources:
    modules, (preprocessors, last) = modules_in(model), split_pipeline(model)
    return Resources(
        read_only=not preprocessors and is_plain_linear(last),
        user_code=not all(map(is_library, modules)),
        interruptible=all(module.startswith(INTERRUPTIBLE_MODULES) for module in modules),
    )


def inputs_of(X: Any) -> Inputs:
    """Of whatever a pipeline's preprocessing gave."""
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
    stds = np.nanstd(values[:, amounts], axis=0)
    extremes = tuple(names[amounts[k]] for k in (stds.argmax(), stds.argmin())) if names else ()
    return Inputs(width, False, float(stds.min()), float(stds.max()), extremes, variance)


def trace_of(fitted: Estimator) -> TrainingTrace | None:
    estimator = final_estimator_of(getattr(fitted, "regressor_", fitted)).estimator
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
