"""How pipelines and wrappers are put together: which part predicts, and how to copy the whole."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import joblib
from sklearn.base import TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import Pipeline

from fitdoctor._core.exceptions import InputError, suggestion
from fitdoctor._core.types import Estimator
from fitdoctor.models.fit_wrapper import FitWrapper

COLUMN_LISTS = ("cat_features", "text_features", "embedding_features")  # CatBoost's
# Estimators that only wrap another, and the parameter that holds it.
WRAPPERS: dict[type, str] = {
    TransformedTargetRegressor: "regressor",
    CalibratedClassifierCV: "estimator",
    OneVsRestClassifier: "estimator",
    OneVsOneClassifier: "estimator",
    MultiOutputClassifier: "estimator",
}


@dataclass(frozen=True)
class FinalEstimator:
    """The estimator that does the predicting."""

    estimator: Estimator
    path: tuple[str, ...] = ()  # the names that lead to it
    parent: Estimator | None = None

    @property
    def prefix(self) -> str:
        return "".join(f"{name}__" for name in self.path)


def final_estimator_of(model: Estimator) -> FinalEstimator:
    final = FinalEstimator(model)
    while True:
        outer = final.estimator
        if isinstance(outer, Pipeline):
            name, inner = outer.steps[-1]
        elif isinstance(outer, FitWrapper):
            name, inner = "estimator", outer.estimator
        elif search_grids(outer) and isinstance(inner := getattr(outer, "estimator", None), Pipeline):
            name = "estimator"  # steps can join a pipeline without renaming the grid
        elif (name := WRAPPERS.get(type(outer))) is None or (inner := getattr(outer, name)) is None:
            return final
        final = FinalEstimator(inner, (*final.path, name), outer)


def search_grids(model: Estimator) -> list[Mapping[str, object]]:
    """Those of a grid or random search. Empty for any other model."""
    if isinstance(model, FrozenEstimator):
        return []
    grids = getattr(model, "param_grid", None) or getattr(model, "param_distributions", None) or []
    return [grids] if isinstance(grids, dict) else list(grids)


def split_pipeline(model: Any) -> tuple[list[TransformerMixin], Estimator]:
    """A pipeline's preprocessors and its last step. Subclasses may fit in their own way, so they stay whole."""
    preprocessors = []
    while type(model) is Pipeline:
        preprocessors += [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
        model = model.steps[-1][1]
    return preprocessors, model


def unfitted_copy(model: Any) -> Any:
    """Like scikit-learn's `clone`, but also for a model that keeps copies of its arguments, as CatBoost does.

    Parameters
    ----------
    model : estimator

    Returns
    -------
    estimator

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> fitdoctor.steps.unfitted_copy(Ridge(alpha=3))
    Ridge(alpha=3)
    """
    try:
        return clone(model, safe=False)
    except RuntimeError:
        if isinstance(model, list | tuple):
            return type(model)(map(unfitted_copy, model))
        params = {name: unfitted_copy(value) for name, value in model.get_params(deep=False).items()}
        # A copy of a tuple is the tuple itself, so that scikit-learn's wrappers can clone the result.
        params |= {name: tuple(params[name]) for name in COLUMN_LISTS if isinstance(params.get(name), list)}
        copy = type(model)(**params)
        kept = copy.get_params(deep=False)
        if any(
            kept[name] is not value and joblib.hash(kept[name]) != joblib.hash(value) for name, value in params.items()
        ):
            raise
        return copy


def copy_with(model: Estimator, params: Mapping[str, object]) -> Estimator:
    """An unfitted copy with other hyperparameters, by their full names."""
    copy = unfitted_copy(model)
    if params:
        copy.set_params(**params)  # not every `set_params` returns the model
    return copy


def full_name(model: Estimator, name: str) -> str:
    """The name under which `set_params` knows a hyperparameter. Those of the final estimator need no prefix."""
    known, final = model.get_params(), final_estimator_of(model)
    if type(final.estimator).__module__.startswith("catboost."):  # it lists only those that are set
        known |= {final.prefix + each: None for each in inspect.signature(type(final.estimator)).parameters}
    for candidate in (name, final.prefix + name):
        if candidate in known:
            return candidate
    short = {each.removeprefix(final.prefix) for each in known if final.prefix and each.startswith(final.prefix)}
    choices = sorted(short) + sorted(known) if "__" in name or not short else sorted(short)
    raise InputError(f"{type(final.estimator).__name__} has no setting {name!r}. {suggestion(name, choices)}")


def with_settings(model: Estimator, settings: Mapping[str, object]) -> Estimator:
    return copy_with(model, {full_name(model, name): value for name, value in settings.items()})
