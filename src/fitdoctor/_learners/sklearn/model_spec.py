"""From the user's `model` argument to a learner."""

import importlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor

from fitdoctor._core.exceptions import InputError, suggestion
from fitdoctor._core.types import ColumnName, Estimator, Label, Task
from fitdoctor._learners.protocol import Learner
from fitdoctor._learners.sklearn.base_model import BaseModel
from fitdoctor._learners.sklearn.learner import SklearnLearner
from fitdoctor._learners.sklearn.source import keywords
from fitdoctor.models.composition import final_estimator_of, full_name, with_settings
from fitdoctor.models.presets import PRESETS

CLONE_IMPORT = frozenset({"from sklearn.base import clone"})


@dataclass(frozen=True)
class NamedModel:
    """A model as the command line names it: a preset or `module:name`, with hyperparameters."""

    name: str
    params: Mapping[str, object] = field(default_factory=dict)


Model = str | NamedModel | Estimator  # the `model` argument


@dataclass(frozen=True)
class ModelSpec:
    """The model before the task is known. A preset has no estimator until then."""

    name: str
    given: BaseModel | None = None
    params: Mapping[str, object] = field(default_factory=dict)

    @property
    def task(self) -> Task | None:
        """Where the estimator declares one."""
        estimator = None if self.given is None else self.given.final.estimator
        if hasattr(estimator, "__sklearn_tags__"):
            if is_classifier(estimator):
                return "classification"
            if is_regressor(estimator):
                return "regression"
        return "classification" if hasattr(estimator, "predict_proba") else None

    def learner(self, task: Task, seed: int, hidden_columns: tuple[ColumnName, ...] = ()) -> Learner:
        if self.given is None:
            return SklearnLearner(BaseModel.of_preset(self.name, task, **self.params).seeded(seed, hidden_columns))
        estimator = with_settings(self.given.estimator, self.params)
        expression, imports = self.given.expression, set(self.given.imports)
        if params := {full_name(estimator, name): value for name, value in self.params.items()}:
            expression += f".set_params({keywords(params, imports)})"
        base = replace(self.given, estimator=estimator, expression=expression, imports=frozenset(imports))
        return SklearnLearner(base.seeded(seed, hidden_columns))


def model_spec(model: Model) -> ModelSpec:
    named = NamedModel(model) if isinstance(model, str) else model
    if not isinstance(named, NamedModel):
        return _of_estimator(named, "clone(model)", CLONE_IMPORT, {})
    if named.name in PRESETS:
        return ModelSpec(named.name, params=named.params)
    if isinstance(model, str) or ":" not in named.name:
        raise InputError(f"There is no preset {named.name!r}. {suggestion(named.name, PRESETS)}")
    module, _, attribute = named.name.partition(":")
    imported, imports = _imported(module, attribute), frozenset({f"from {module} import {attribute}"})
    if hasattr(imported, "fit") and not isinstance(imported, type):
        return _of_estimator(imported, f"clone({attribute})", imports | CLONE_IMPORT, named.params)
    try:
        estimator = imported()
    except Exception as error:
        raise InputError(f"Cannot make a model from {named.name}: {error}. Name an estimator, or its class.") from error
    return _of_estimator(estimator, f"{attribute}()", imports, named.params)


def constant_learners(task: Task, *, median: bool, classes: Iterable[Label]) -> list[Learner]:
    """The mean or median, or the classes' shares and then each of `classes` for every row."""
    constants = [DummyClassifier(), *(DummyClassifier(strategy="constant", constant=[label]) for label in classes)]
    if task == "regression":
        constants = [DummyRegressor(strategy="median" if median else "mean")]
    return [SklearnLearner(BaseModel("the constant", each, f"constant_{k}")) for k, each in enumerate(constants)]


def _imported(module: str, attribute: str) -> Any:
    if not all(part.isidentifier() for part in (*module.split("."), attribute)):
        raise InputError(f"'{module}:{attribute}' is not of the form module:name, as in sklearn.svm:SVC.")
    try:
        loaded = importlib.import_module(module)
    except Exception as error:
        raise InputError(f"Cannot import {module!r}: {error}. Check the name, and that it is installed.") from error
    if not hasattr(loaded, attribute):
        public = [name for name in dir(loaded) if not name.startswith("_")]
        raise InputError(f"The module {module!r} has no {attribute!r}. {suggestion(attribute, public)}")
    return getattr(loaded, attribute)


def _of_estimator(
    model: Estimator, expression: str, imports: frozenset[str], params: Mapping[str, object]
) -> ModelSpec:
    if isinstance(model, type):
        raise InputError(f"model is the class {model.__name__}. Pass an instance: {model.__name__}().")
    try:
        copy = clone(model)
    except Exception as error:
        raise InputError(
            f"The model ({type(model).__name__}) cannot be cloned: {str(error).rstrip('.')}. "
            "Pass a scikit-learn estimator, or the name of a preset."
        ) from error
    name = type(final_estimator_of(copy).estimator).__name__
    if not hasattr(copy, "fit") or not hasattr(copy, "predict"):
        raise InputError(f"{name} cannot both fit and predict. Pass a regressor, a classifier, or a preset's name.")
    return ModelSpec(name, BaseModel(name, model, expression, imports), params)
