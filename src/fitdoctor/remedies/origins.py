"""From the user's `model` argument to the starting point of every recipe."""

import importlib
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone

from fitdoctor.core.errors import InputError, suggestion
from fitdoctor.core.results import Task
from fitdoctor.models.anatomy import core_of, full_name, seed_settings, with_settings
from fitdoctor.models.presets import PRESETS, preset
from fitdoctor.remedies.recipe import Origin
from fitdoctor.remedies.source import keywords


@dataclass(frozen=True)
class NamedModel:
    """A model as the command line names it: a preset or `module:name`, with settings."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Start:
    """The model before the task is known. A preset has no estimator until then."""

    name: str
    estimator: Any = None
    expression: str = ""
    imports: frozenset[str] = frozenset()
    settings: dict[str, Any] = field(default_factory=dict)

    def origin(self, task: Task, seed: int, hidden_columns: tuple[Any, ...] = ()) -> Origin:
        imports = set(self.imports)
        if self.estimator is None:
            name, estimator = PRESETS[self.name].description, preset(self.name, task, **self.settings)
            arguments = filter(None, [repr(self.name), repr(task), keywords(self.settings, imports)])
            expression = f"fitdoctor.preset({', '.join(arguments)})"
            imports.add("import fitdoctor")
        else:
            name, estimator, expression = self.name, with_settings(self.estimator, self.settings), self.expression
            if settings := {full_name(estimator, name): value for name, value in self.settings.items()}:
                expression += f".set_params({keywords(settings, imports)})"
        return Origin(name, estimator, expression, frozenset(imports), seed_settings(estimator, seed), hidden_columns)


def start_from(model: Any) -> Start:
    named = NamedModel(model) if isinstance(model, str) else model
    cloning = frozenset({"from sklearn.base import clone"})
    if not isinstance(named, NamedModel):
        return Start(_checked_name(model), model, "clone(model)", cloning)
    if named.name in PRESETS:
        return Start(named.name, settings=named.settings)
    if isinstance(model, str) or ":" not in named.name:
        raise InputError(f"There is no preset {named.name!r}. {suggestion(named.name, PRESETS)}")
    module, _, attribute = named.name.partition(":")
    found, imports = _imported(module, attribute), frozenset({f"from {module} import {attribute}"})
    if hasattr(found, "fit") and not isinstance(found, type):
        return Start(_checked_name(found), found, f"clone({attribute})", imports | cloning, named.settings)
    try:
        estimator = found()
    except Exception as error:
        raise InputError(f"Cannot make a model from {named.name}: {error}. Name an estimator, or its class.") from error
    return Start(_checked_name(estimator), estimator, f"{attribute}()", imports, named.settings)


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


def _checked_name(model: Any) -> str:
    if isinstance(model, type):
        raise InputError(f"model is the class {model.__name__}. Pass an instance: {model.__name__}().")
    try:
        copy = clone(model)
    except Exception as error:
        raise InputError(
            f"The model ({type(model).__name__}) cannot be cloned: {str(error).rstrip('.')}. "
            "Pass a scikit-learn estimator, or the name of a preset."
        ) from error
    name = type(core_of(copy).estimator).__name__
    if not hasattr(copy, "fit") or not hasattr(copy, "predict"):
        raise InputError(f"{name} cannot both fit and predict. Pass a regressor, a classifier, or a preset's name.")
    return name
