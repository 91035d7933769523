"""Python source for settings and estimators."""

import importlib
import inspect
from typing import Any

import numpy as np

PUBLIC_MODULES = ("fitdoctor.steps", "fitdoctor.optim")


def literal(value: Any, imports: set[str]) -> str:
    """An expression that rebuilds the value. Adds the imports that it needs."""
    if isinstance(value, np.generic):
        return repr(value.item())
    if type(value).__module__ == "builtins":
        return repr(value)
    imports.add(f"from {_public_module(type(value))} import {type(value).__name__}")
    if not hasattr(value, "get_params"):
        return repr(value)
    defaults = {name: each.default for name, each in inspect.signature(type(value)).parameters.items()}
    changed = {name: each for name, each in value.get_params(deep=False).items() if each != defaults[name]}
    return f"{type(value).__name__}({keywords({name: changed[name] for name in defaults if name in changed}, imports)})"


def keywords(settings: dict[str, Any], imports: set[str]) -> str:
    # The names of pipeline steps are the user's text, and need not be identifiers.
    plain = [f"{name}={literal(value, imports)}" for name, value in settings.items() if name.isidentifier()]
    quoted = [f"{name!r}: {literal(value, imports)}" for name, value in settings.items() if not name.isidentifier()]
    return ", ".join([*plain, *([f"**{{{', '.join(quoted)}}}"] if quoted else [])])


def _public_module(cls: type) -> str:
    if cls.__module__.startswith("fitdoctor"):
        return next(name for name in PUBLIC_MODULES if hasattr(importlib.import_module(name), cls.__name__))
    return cls.__module__.split("._")[0]
