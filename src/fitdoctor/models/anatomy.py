"""Finding one's way inside any scikit-learn-compatible estimator."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fitdoctor.core.errors import InputError, suggestion
from fitdoctor.core.results import Task

# Estimators that only wrap another, and the setting that holds it.
WRAPPERS = {
    TransformedTargetRegressor: "regressor",
    CalibratedClassifierCV: "estimator",
    OneVsRestClassifier: "estimator",
    OneVsOneClassifier: "estimator",
}
THREADED_BY_DEFAULT = ("lightgbm", "xgboost")  # n_jobs=None means every core there
THREAD_SETTINGS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads")  # there, the others override n_jobs


@dataclass(frozen=True)
class Core:
    """The estimator that does the predicting."""

    estimator: Any
    path: tuple[str, ...] = ()  # the names that lead to it
    parent: Any = None

    @property
    def prefix(self) -> str:
        return "".join(f"{name}__" for name in self.path)


def core_of(model: Any) -> Core:
    core = Core(model)
    while True:
        outer = core.estimator
        if isinstance(outer, Pipeline):
            name, inner = outer.steps[-1]
        elif _grids(outer) and isinstance(outer.estimator, Pipeline):  # steps can join it without renaming the grid
            name, inner = "estimator", outer.estimator
        elif (name := WRAPPERS.get(type(outer))) is None or (inner := getattr(outer, name)) is None:
            return core
        core = Core(inner, (*core.path, name), outer)


def parts_of(model: Any) -> Iterator[tuple[str, Any]]:
    """Every estimator in the model, itself included, with the prefix of its settings.

    What a FrozenEstimator holds is left out: it is never refitted, and every clone shares it with the user.
    """
    yield "", model
    settings = model.get_params()
    for name, value in settings.items():
        holder = settings.get(name.rpartition("__")[0], model)
        if hasattr(value, "get_params") and not isinstance(value, type) and not isinstance(holder, FrozenEstimator):
            yield f"{name}__", value


def searched_settings(model: Any) -> set[str]:
    """The settings that a grid or random search inside the model chooses for itself."""
    return {f"{prefix}estimator__{name}" for prefix, part in parts_of(model) for grid in _grids(part) for name in grid}


def _grids(model: Any) -> list[dict[str, Any]]:
    grids = getattr(model, "param_grid", None) or getattr(model, "param_distributions", None) or []
    return [grids] if isinstance(grids, dict) else list(grids)


def front_and_last(model: Any) -> tuple[list[Any], Any]:
    """A pipeline's transformers and its last step. Subclasses may fit in their own way, so they stay whole."""
    front: list[Any] = []
    while type(model) is Pipeline:
        front += [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
        model = model.steps[-1][1]
    return front, model


def weights_keyword(model: Any) -> str | None:
    """The argument of `fit` that carries sample weights, if there is one."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        inner = weights_keyword(last)
        return inner and f"{name}__{inner}"
    if isinstance(model, TransformedTargetRegressor):
        return "sample_weight" if model.regressor is None else weights_keyword(model.regressor)
    if _grids(model):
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
    return "groups" if _grids(model) and "Group" in type(model.cv).__name__ else None


def fit_model(model: Any, X: Any, y: Any, weights: Any, groups: Any = None) -> Any:
    """Fit it in place, with the weights and the groups where it takes them."""
    given = ((weights_keyword, weights), (_groups_keyword, groups))
    arguments = {keyword: value for find, value in given if value is not None and (keyword := find(model))}
    # Under metadata routing a pipeline refuses these keywords, and a wrapper refuses what its parts did not request.
    with config_context(enable_metadata_routing=False if arguments else None):
        model.fit(X, y, **arguments)
    return model


def declared_task(model: Any) -> Task | None:
    estimator = core_of(model).estimator
    if hasattr(estimator, "__sklearn_tags__"):
        if is_classifier(estimator):
            return "classification"
        if is_regressor(estimator):
            return "regression"
    return "classification" if hasattr(estimator, "predict_proba") else None


def seed_settings(model: Any, seed: int) -> dict[str, int]:
    """A seed for every part that has none."""
    unset = (name for name, value in model.get_params().items() if value is None)
    return {name: seed for name in unset if name.rpartition("__")[2] == "random_state"}


def on_one_thread(model: Any) -> Any:
    """A clone that starts no workers of its own."""
    model = clone(model)
    for _, part in parts_of(model):
        threaded = any(kind.__module__.startswith(THREADED_BY_DEFAULT) for kind in type(part).__mro__)
        single, settings = (1,) if threaded else (1, None), part.get_params(deep=False)
        if many := [name for name in THREAD_SETTINGS if settings.get(name, 1) not in single]:
            part.set_params(**dict.fromkeys(many, 1))
    return model


def full_name(model: Any, setting: str) -> str:
    """The name under which `set_params` knows a setting. Those of the last step need no prefix."""
    known, core = model.get_params(), core_of(model)
    for name in (setting, core.prefix + setting):
        if name in known:
            return name
    short = {name.removeprefix(core.prefix) for name in known if core.prefix and name.startswith(core.prefix)}
    choices = sorted(short) + sorted(known) if "__" in setting or not short else sorted(short)
    raise InputError(f"{type(core.estimator).__name__} has no setting {setting!r}. {suggestion(setting, choices)}")


def with_settings(model: Any, settings: Mapping[str, Any]) -> Any:
    return clone(model).set_params(**{full_name(model, name): value for name, value in settings.items()})
