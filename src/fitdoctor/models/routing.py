"""How sample weights and groups reach the parts of a model that need them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RANSACRegressor
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from fitdoctor._core.types import Array, Estimator, FloatArray, IntArray, TableLike
from fitdoctor._data.frames import as_frame
from fitdoctor._data.several_labels import columns_of
from fitdoctor.models.composition import WRAPPERS, search_grids
from fitdoctor.models.fit_wrapper import FitWrapper

AnyEstimator = TypeVar("AnyEstimator", bound=Estimator)
# These hand their parts every row, in order.
KEEP_ROWS = (
    *(Pipeline, ColumnTransformer, FeatureUnion, TransformedTargetRegressor, VotingClassifier, VotingRegressor),
    *(OneVsRestClassifier, FixedThresholdClassifier, SelectFromModel, RFE),
)
# These take weights, but raise where the estimator inside does not.
PASS_ON_WEIGHTS = (RANSACRegressor, MultiOutputRegressor, MultiOutputClassifier)


def fit_model(
    model: AnyEstimator, X: TableLike, y: Array, weights: FloatArray | None, groups: IntArray | None = None
) -> AnyEstimator:
    """Fit it in place, with the weights and the groups where it takes them."""
    if weights is not None and isinstance(model, Pipeline) and _resamples(model):
        return _fit_step_by_step(model, X, y, weights, groups)
    arguments: dict[str, object] = {} if weights is None else dict.fromkeys(_weights_keywords(model), weights)
    with folds_by_group(model, X, y, groups) as groups_wanted:
        if routed := groups_wanted or (weights is not None and not arguments and _requests_weights(model)):
            arguments = {"groups": groups} if groups_wanted else {}
            arguments |= {} if weights is None else {"sample_weight": weights}
        # Under metadata routing a pipeline refuses prefixed keywords, and a wrapper what its parts did not request.
        with config_context(enable_metadata_routing=routed if arguments else None), warnings.catch_warnings():
            if len(arguments) > 1 and not routed:  # a calibrator does not see that its pipeline gets the weights too
                warnings.filterwarnings("ignore", "Since Pipeline does not appear to accept sample_weight")
            model.fit(X, y, **arguments)
    return model


def fit_step(step: Any, X: TableLike, y: Array | None, groups: IntArray | None) -> TableLike:
    """Fit a transformer in place, as a pipeline would, and give its output."""
    with folds_by_group(step, X, y, groups) as groups_wanted:
        if groups_wanted:
            with config_context(enable_metadata_routing=True):
                return step.fit_transform(X, y, groups=groups)
        return step.fit_transform(X, y) if hasattr(step, "fit_transform") else step.fit(X, y).transform(X)


def takes_weights(model: Any) -> bool:
    if isinstance(model, Pipeline) and _resamples(model):
        return takes_weights(model.steps[-1][1])
    return bool(_weights_keywords(model)) or _requests_weights(model)


@contextmanager
def folds_by_group(model: Any, X: TableLike, y: Array | None, groups: IntArray | None) -> Iterator[bool]:
    """For one fit, each splitter that needs groups gives way to its folds, which any `cv` accepts.

    It yields True where a splitter sees only some of the rows, so that metadata routing has to bring it the groups.
    """
    params = model.get_params() if groups is not None and hasattr(model, "get_params") else {}
    splitters = {name: value for name, value in params.items() if _needs_groups(value)}

    def holder(name: str) -> Any:
        return params.get(name.rpartition("__")[0], model)

    def sees_all_rows(name: str) -> bool:
        part = name.rpartition("__")[0]
        return not part or (_keeps_rows(holder(part)) and sees_all_rows(part))

    reached = {name: splitter for name, splitter in splitters.items() if sees_all_rows(name)}
    try:
        for name, splitter in reached.items():
            first_column = columns_of(np.asarray(y))[0]  # a splitter stratifies by one label
            setattr(holder(name), name.rpartition("__")[2], list(splitter.split(X, first_column, groups)))
        yield len(reached) < len(splitters)
    finally:
        for name, splitter in reached.items():
            setattr(holder(name), name.rpartition("__")[2], splitter)


def _needs_groups(value: object) -> bool:
    """A splitter from elsewhere does not say, and its `split` takes them in any case."""
    if not hasattr(value, "get_n_splits") or isinstance(value, type):
        return False
    return not type(value).__module__.startswith("sklearn.") or "Group" in type(value).__name__


def _keeps_rows(model: Any) -> bool:
    known = type(model).__module__.startswith("fitdoctor.") or isinstance(model, KEEP_ROWS)
    return known and not hasattr(model, "cv") and not _resamples(model)


def _weights_keywords(model: Any) -> list[str]:
    """The arguments of `fit` that carry sample weights without metadata routing."""
    if isinstance(model, FrozenEstimator) or _resamples(model):
        return []
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return [f"{name}__{inner}" for inner in _weights_keywords(last)]
    if isinstance(model, TransformedTargetRegressor):
        return ["sample_weight"] if model.regressor is None else _weights_keywords(model.regressor)
    if isinstance(model, CalibratedClassifierCV):
        return sorted({"sample_weight", *_weights_keywords(model.estimator)})
    if search_grids(model) or type(model) is RFE:
        return _weights_keywords(model.estimator)
    if isinstance(model, FitWrapper) or (type(model) in WRAPPERS and type(model).__module__.startswith("fitdoctor.")):
        return ["sample_weight"] * takes_weights(model.estimator)
    if isinstance(model, PASS_ON_WEIGHTS) and model.estimator is not None:
        return ["sample_weight"] * has_fit_parameter(model.estimator, "sample_weight")
    if isinstance(members := getattr(model, "estimators", None), list):  # voting and stacking pass them on by that name
        parts = [member for *_, member in members] + [getattr(model, "final_estimator", None)]
        taken = all(part in ("drop", None) or "sample_weight" in _weights_keywords(part) for part in parts)
        return ["sample_weight"] * taken
    return ["sample_weight"] * has_fit_parameter(model, "sample_weight")


def _requests_weights(model: Any) -> bool:
    """By `set_fit_request`, which is the only way through wrappers such as one-vs-rest."""
    try:
        return not isinstance(model, FrozenEstimator) and bool(
            get_routing_for_object(model).consumes("fit", ["sample_weight"])
        )
    except Exception:  # AdaBoost has no routing, and any fault in the model is for its fit to report
        return False


def _resamples(model: Any) -> bool:
    """Whether it is an imbalanced-learn sampler, or a pipeline with one."""
    if isinstance(model, Pipeline):
        return any(_resamples(step) for _, step in model.steps)
    return hasattr(model, "fit_resample")


def _fit_step_by_step(model: Any, X: TableLike, y: Array, weights: FloatArray, groups: IntArray | None) -> Any:
    """A sampler changes the rows, and its pipeline would pass on the weights of the old ones."""
    *steps, last = (step for _, step in model.steps if step not in (None, "passthrough"))
    for step in steps:
        if not hasattr(step, "fit_resample"):
            X = fit_step(step, X, y, groups)
            continue
        new_X, new_y = step.fit_resample(X, y)
        sources = step.sample_indices_ if hasattr(step, "sample_indices_") else _sources(new_X, X)
        by_class = pd.Series(weights).groupby(np.ravel(y)).mean()  # for synthetic rows
        weights = np.where(sources >= 0, weights[sources], by_class.reindex(np.ravel(new_y)).fillna(weights.mean()))
        groups = groups[sources] if groups is not None and (sources >= 0).all() else None
        X, y = new_X, new_y
    fit_model(last, X, y, weights, groups)
    return model


def _sources(resampled: TableLike, X: TableLike) -> IntArray:
    """The row of X that each row is a copy of, or -1. Equal rows are paired in their order."""

    def keys(table: Any) -> pd.MultiIndex:
        if sparse.issparse(table):
            table = table @ np.random.default_rng(0).random((table.shape[1], 2))
        hashes = pd.util.hash_pandas_object(as_frame(table), index=False).reset_index(drop=True)
        return pd.MultiIndex.from_arrays([hashes, hashes.groupby(hashes).cumcount()])

    return keys(X).get_indexer(keys(resampled))
