"""How pipelines and wrappers are put together: which part predicts, and how arguments reach it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from sklearn import config_context
from sklearn.base import TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fitdoctor._core.exceptions import InputError, suggestion
from fitdoctor._core.types import Array, Estimator, FloatArray, IntArray, TableLike

AnyEstimator = TypeVar("AnyEstimator", bound=Estimator)
# Estimators that only wrap another, and the parameter that holds it.
WRAPPERS = {
    TransformedTargetRegressor: "regressor",
    CalibratedClassifierCV: "estimator",
    OneVsRestClassifier: "estimator",
    OneVsOneClassifier: "estimator",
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
        elif search_grids(outer) and isinstance(inner := getattr(outer, "estimator", None), Pipeline):
            name = "estimator"  # steps can join a pipeline without renaming the grid
        elif (name := WRAPPERS.get(type(outer))) is None or (inner := getattr(outer, name)) is None:
            return final
        final = FinalEstimator(inner, (*final.path, name), outer)


def search_grids(model: Estimator) -> list[Mapping[str, object]]:
    """Those of a grid or random search. Empty for any other model."""
    grids = getattr(model, "param_grid", None) or getattr(model, "param_distributions", None) or []
    return [grids] if isinstance(grids, dict) else list(grids)


def split_pipeline(model: Any) -> tuple[list[TransformerMixin], Estimator]:
    """A pipeline's preprocessors and its last step. Subclasses may fit in their own way, so they stay whole."""
    preprocessors = []
    while type(model) is Pipeline:
        preprocessors += [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
        model = model.steps[-1][1]
    return preprocessors, model


def weights_keyword(model: Any) -> str | None:
    """The argument of `fit` that carries sample weights, if there is one."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        inner = weights_keyword(last)
        return inner and f"{name}__{inner}"
    if isinstance(model, TransformedTargetRegressor):
        return "sample_weight" if model.regressor is None else weights_keyword(model.regressor)
    if search_grids(model):
        return weights_keyword(model.estimator)
    if isinstance(members := getattr(model, "estimators", None), list):  # voting and stacking pass them on by that name
        taken = all(member == "drop" or weights_keyword(member) == "sample_weight" for *_, member in members)
        return "sample_weight" if taken else None
    return "sample_weight" if has_fit_parameter(model, "sample_weight") else None


def _groups_keyword(model: Any) -> str | None:
    """The argument of `fit` that carries groups to a search whose own folds need them, if there is one."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        inner = _groups_keyword(last)
        return inner and f"{name}__{inner}"
    if isinstance(model, TransformedTargetRegressor):
        return _groups_keyword(model.regressor)
    return "groups" if search_grids(model) and "Group" in type(model.cv).__name__ else None


def fit_model(
    model: AnyEstimator, X: TableLike, y: Array, weights: FloatArray | None, groups: IntArray | None = None
) -> AnyEstimator:
    """Fit it in place, with the weights and the groups where it takes them."""
    given = ((weights_keyword, weights), (_groups_keyword, groups))
    arguments = {keyword: value for find, value in given if value is not None and (keyword := find(model))}
    # Under metadata routing a pipeline refuses these keywords, and a wrapper refuses what its parts did not request.
    with config_context(enable_metadata_routing=False if arguments else None):
        model.fit(X, y, **arguments)
    return model


def full_name(model: Estimator, name: str) -> str:
    """The name under which `set_params` knows a hyperparameter. Those of the final estimator need no prefix."""
    known, final = model.get_params(), final_estimator_of(model)
    for candidate in (name, final.prefix + name):
        if candidate in known:
            return candidate
    short = {each.removeprefix(final.prefix) for each in known if final.prefix and each.startswith(final.prefix)}
    choices = sorted(short) + sorted(known) if "__" in name or not short else sorted(short)
    raise InputError(f"{type(final.estimator).__name__} has no setting {name!r}. {suggestion(name, choices)}")


def with_settings(model: Estimator, settings: Mapping[str, object]) -> Estimator:
    return clone(model).set_params(**{full_name(model, name): value for name, value in settings.items()})
