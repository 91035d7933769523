"""What can be read off an estimator, before and after its fit."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import Tags, get_tags

from fitdoctor._core.measurements import Inputs
from fitdoctor._core.training import TrainingTrace, thinned
from fitdoctor._core.types import Estimator
from fitdoctor._data.frames import is_polars
from fitdoctor._learners.sklearn.families import family_of
from fitdoctor._parallel.fingerprint import is_library, modules_in
from fitdoctor._parallel.resources import Resources
from fitdoctor.models.composition import COLUMN_LISTS, WRAPPERS, final_estimator_of, search_grids, split_pipeline
from fitdoctor.models.encoder import Encoder
from fitdoctor.models.fit_wrapper import FitWrapper
from fitdoctor.models.linear import is_plain_linear

SAMPLE = 1000  # rows enough to tell the columns' scales
OWN_AND_SKLEARN = ("fitdoctor.", "sklearn.")  # the modules whose habits we know
ColumnChange = Literal["add", "drop", "scale"]
# Hyperparameters that refer to columns, and would refer to the wrong ones after a change.
NAME_COLUMNS = (
    *COLUMN_LISTS,
    *("categorical_features", "categorical_feature", "cat_feature", "categorical_column", "cat_column"),
    *("ignored_features", "interaction_cst", "interaction_constraints"),
)
ONE_VALUE_PER_COLUMN = (
    *("monotonic_cst", "monotone_constraints", "monotone_constraint", "mc", "feature_types", "feature_weights"),
    *("feature_contri", "max_bin_by_feature"),
)
WITHOUT_EFFECT = ("random_state", "seed", "n_jobs", "verbose", "warm_start", "compile", "use_caching")  # on the error
AUTOMATIC = ("from_dtype", "auto", "pairwise", "no_interactions")  # values of those that name no column
# On a small table these stay small, and come back to Python often. libsvm may not return for hours on 100 rows.
INTERRUPTIBLE_MODULES = (
    *("fitdoctor.", "builtins", "copyreg", "numpy", "sklearn.dummy", "sklearn.pipeline"),
    *(f"sklearn.{name}." for name in ("compose", "ensemble", "impute", "linear_model", "metrics", "neighbors", "tree")),
    StandardScaler.__module__,  # the scalers and the encoders, but not polynomials and splines beside them
    OneHotEncoder.__module__,
)
# Each thread takes whole columns or whole rows. Before scikit-learn 1.7, threads also shared one sum over the rows.
SAME_ON_ANY_THREADS = (HistGradientBoostingClassifier, HistGradientBoostingRegressor) * (
    tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 7)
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


def tags_of(estimator: Estimator) -> Tags:
    """The defaults where it declares none."""
    try:
        return get_tags(estimator) if hasattr(estimator, "__sklearn_tags__") else get_tags(BaseEstimator())
    except Exception:  # a mixin with no tags to build on, or a fault that the fit will report
        return get_tags(BaseEstimator())


def gives_probabilities(model: Estimator) -> bool:
    """A stack's default final estimator gives them, but exists only after the fit."""
    final = final_estimator_of(model).estimator
    return hasattr(model, "predict_proba") or (isinstance(final, StackingClassifier) and final.final_estimator is None)


def is_pairwise(model: Estimator) -> bool:
    """Whether its X is a precomputed kernel or distances."""
    preprocessors, last = split_pipeline(model)
    first = preprocessors[0] if preprocessors else last
    if type(first) in WRAPPERS and (inner := getattr(first, WRAPPERS[type(first)])) is not None:
        return is_pairwise(inner)
    return tags_of(first).input_tags.pairwise and not isinstance(first, FrozenEstimator)


def needs_several_targets(model: Estimator) -> bool:
    parts = (split_pipeline(model)[1], final_estimator_of(model).estimator)
    return not all(tags_of(part).target_tags.single_output for part in parts)


def takes_several_labels(model: Estimator) -> bool:
    """As it stands. The presets' encoder learns from one target."""
    preprocessors, last = split_pipeline(model)
    if any(isinstance(step, Encoder) for step in preprocessors):
        return False
    if search_grids(last):
        return takes_several_labels(last.estimator)  # type: ignore[attr-defined]
    tags = tags_of(last)
    return bool(tags.target_tags.multi_output or (tags.classifier_tags and tags.classifier_tags.multi_label))


def column_changes(final: Estimator) -> set[ColumnChange]:
    """What a step just before this estimator may do."""
    parts, tags = [part for _, part in parts_of(final)], tags_of(final).input_tags
    params = {name: value for part in parts for name, value in part.get_params(deep=False).items()}

    def any_set(names: Iterable[str]) -> bool:
        return any(params.get(name) is not None and str(params[name]) not in AUTOMATIC for name in names)

    fixed = any(isinstance(part, FrozenEstimator) or family_of(part).fixed_columns for part in parts)
    if fixed or tags.pairwise or not tags.two_d_array or any_set(ONE_VALUE_PER_COLUMN):
        return set()
    if tags.positive_only:  # counts or codes, which new terms are not
        return {"drop"}
    return {"add"} if any_set(NAME_COLUMNS) else {"add", "drop", "scale"}


def resources_of(model: Estimator) -> Resources:
    modules, (preprocessors, last) = modules_in(model), split_pipeline(model)
    familiar = all(module.startswith(INTERRUPTIBLE_MODULES) for module in modules)
    return Resources(
        any_threads=familiar and isinstance(final_estimator_of(model).estimator, SAME_ON_ANY_THREADS),
        read_only=not preprocessors and is_plain_linear(last),
        user_code=not all(map(is_library, modules)),
        interruptible=familiar,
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
    variance_of = np.nanvar if np.isnan(values).any() else np.var  # which is several times quicker
    variance = float(np.nan_to_num(variance_of(values))) or 1.0
    if not len(amounts):
        return Inputs(width, variance=variance)
    stds = np.sqrt(variance_of(values[:, amounts], axis=0))
    extremes = tuple(names[amounts[k]] for k in (stds.argmax(), stds.argmin())) if names else ()
    return Inputs(width, False, float(stds.min()), float(stds.max()), extremes, variance)


def trace_of(fitted: Estimator) -> TrainingTrace | None:
    while isinstance(last := split_pipeline(fitted)[1], FitWrapper | TransformedTargetRegressor):
        fitted = last.estimator_ if isinstance(last, FitWrapper) else last.regressor_
    estimator = final_estimator_of(fitted).estimator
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
