"""Refuses, with the true cause, a model that the method cannot judge, and names parts that were fitted beforehand."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import PredefinedSplit
from sklearn.utils.validation import check_is_fitted

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import Estimator
from fitdoctor._data.dataset import UserData
from fitdoctor._data.given_rows import count_rows
from fitdoctor._data.several_labels import has_several
from fitdoctor._learners.sklearn.families import class_names
from fitdoctor._learners.sklearn.inspection import is_pairwise, needs_several_targets, parts_of, tags_of
from fitdoctor._parallel.fingerprint import is_library
from fitdoctor.models.composition import final_estimator_of, unfitted_copy

RANKERS = {"lightgbm.LGBMRanker", "xgboost.XGBRanker", "catboost.CatBoostRanker"}
UNSUPERVISED = {"clusterer": "finds clusters", "density_estimator": "estimates a density"}
PASS_A_PREDICTOR = "Pass a regressor, a classifier, or a preset's name."


def check_predicts(model: Estimator) -> None:
    final = final_estimator_of(model).estimator
    name, kind = type(final).__name__, tags_of(final).estimator_type
    if kind == "ranker" or any(RANKERS.intersection(class_names(part)) for _, part in parts_of(model)):
        raise InputError(
            f"{name} is a ranker, which orders the rows of each query, and fitdoctor has no ranking metrics. "
            "Pass a regressor or a classifier of the relevance, with the query as groups."
        )
    if kind in UNSUPERVISED:
        raise InputError(f"{name} {UNSUPERVISED[kind]}, and does not learn from a target. {PASS_A_PREDICTOR}")
    # A stack has no `predict` until it is fitted, but its class has.
    if not hasattr(model, "fit") or not (hasattr(final, "predict") or hasattr(type(final), "predict")):
        raise InputError(f"{name} cannot both fit and predict. {PASS_A_PREDICTOR}")


def check_suits(model: Estimator, given: UserData) -> None:
    final = final_estimator_of(model).estimator
    name, kind = type(final).__name__, tags_of(final).estimator_type
    if kind == "outlier_detector" and not set(np.ravel(given.y).tolist()) <= {-1, 1}:
        raise InputError(
            f"{name} is an outlier detector, which does not learn from a target and predicts only -1 or 1. "
            "Label outliers -1 and the other rows 1, or pass a classifier."
        )
    if needs_several_targets(model) and not has_several(given.y) and (kind == "classifier" or np.ndim(given.y) < 2):
        raise InputError("The model is for several targets at once, and y has one. Pass a model for a single target.")
    if is_pairwise(model) and len(set(shape := np.shape(given.X))) > 1:
        raise InputError(
            f"{name} takes a precomputed kernel or distances, so X needs a column for each row, but its shape is "
            f"{shape}. Pass the square matrix of the rows against themselves."
        )
    for _, part in parts_of(model):
        _check_refittable(part, count_rows(given.y, "y"), all_rows_train=given.dev is not None)


def fitted_parts(model: Estimator) -> list[str]:
    """The classes of the parts whose earlier fit survives in a copy."""
    trained_in_place = (
        value
        for _, part in parts_of(model)
        for name, value in part.get_params(deep=False).items()
        if hasattr(value, "state_dict") and getattr(part, f"{name}_", None) is value  # as skorch does with a module
    )
    return sorted({type(part).__name__ for part in (*_fitted_within(unfitted_copy(model), {}), *trained_in_place)})


def _check_refittable(part: Estimator, rows: int, all_rows_train: bool) -> None:
    name, params = type(part).__name__, part.get_params(deep=False)
    cv = params.get("cv")
    prefit = params.get("prefit") is True or (isinstance(cv, str) and cv == "prefit")
    if prefit and not any(_fitted_within(unfitted_copy(part), {})):
        raise InputError(
            f"{name} expects a part that was fitted beforehand (prefit), but every fit starts from an unfitted copy. "
            "Wrap that part in sklearn.frozen.FrozenEstimator, or drop prefit."
        )
    if _last_row_named(cv) == rows - 1 and not all_rows_train:
        raise InputError(
            f"The cv of {name} names rows by their position, but each fit gets only some of the rows. "
            "Use a splitter such as KFold, or GroupKFold with groups."
        )


def _last_row_named(cv: Any) -> int | None:
    """Where the folds are lists of positions."""
    if isinstance(cv, PredefinedSplit):
        return len(cv.test_fold) - 1
    with suppress(TypeError, ValueError):
        return max(int(np.max(rows)) for fold in cv for rows in fold)
    return None


def _fitted_within(value: Any, seen: dict[int, object]) -> Iterator[object]:
    """Through hyperparameters, containers, and what the user's own functions refer to."""
    if id(value) in seen or isinstance(value, type) or inspect.ismodule(value):
        return
    seen[id(value)] = value
    held: list[object] = []
    if isinstance(value, FrozenEstimator):
        yield final_estimator_of(value.estimator).estimator
    elif hasattr(value, "fit") and hasattr(value, "get_params"):
        held = list(value.get_params(deep=False).values())
        if _has_learnt(value):
            yield value
    elif isinstance(value, list | tuple | dict):
        held = list(value.values() if isinstance(value, dict) else value)
    elif isinstance(value, partial):
        held = [value.func, value.args, value.keywords]
    elif inspect.ismethod(value):
        held = [value.__self__]
    elif inspect.isfunction(value) and (value.__closure__ or not is_library(str(value.__module__))):
        with suppress(ValueError):  # an empty cell
            names = inspect.getclosurevars(value)
            held = [names.nonlocals, names.globals, value.__defaults__]
    for each in held:
        yield from _fitted_within(each, seen)


def _has_learnt(estimator: Estimator) -> bool:
    """By what a new instance lacks, since stateless steps always count as fitted."""
    with suppress(Exception):
        check_is_fitted(estimator)
        new = type(estimator)(**estimator.get_params(deep=False))
        return any(name.endswith("_") for name in vars(estimator).keys() - vars(new).keys())
    return False
