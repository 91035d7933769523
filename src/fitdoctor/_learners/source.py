"""Python source for hyperparameters and estimators."""

import importlib
import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

LONGEST_LIST = 60  # characters; a longer list of objects has a line for each
PUBLIC_MODULES = ("fitdoctor.steps", "fitdoctor.optim", "fitdoctor")


def literal(value: object, imports: set[str]) -> str:
    """An expression that rebuilds the value. Adds the imports that it needs."""
    if isinstance(value, np.generic):
        return repr(value.item())
    if isinstance(value, np.ufunc):
        imports.add("import numpy as np")
        return f"np.{value.__name__}"
    if inspect.isclass(value) or inspect.isroutine(value):
        return imported(value, imports)
    if type(value) is list:
        items = [literal(each, imports) for each in value]
        if len(", ".join(items)) > LONGEST_LIST and any("(" in each for each in items):
            return "[\n" + "".join(f"    {each},\n" for each in items) + "]"
        return f"[{', '.join(items)}]"
    if type(value).__module__ == "builtins":
        return repr(value)
    name = imported(type(value), imports)
    if not hasattr(value, "get_params"):
        return repr(value)
    defaults = {name: each.default for name, each in inspect.signature(type(value)).parameters.items()}
    changed = {name: each for name, each in value.get_params(deep=False).items() if each != defaults[name]}
    return f"{name}({keywords({key: changed[key] for key in defaults if key in changed}, imports)})"


def in_brief(value: object) -> str:
    """For a sentence, where a class or function goes by its name."""
    return value.__name__ if inspect.isclass(value) or inspect.isroutine(value) else repr(value)


def keywords(params: Mapping[str, object], imports: set[str]) -> str:
    # The names of pipeline steps are the user's text, and need not be identifiers.
    plain = [f"{name}={literal(value, imports)}" for name, value in params.items() if name.isidentifier()]
    quoted = [f"{name!r}: {literal(value, imports)}" for name, value in params.items() if not name.isidentifier()]
    return ", ".join([*plain, *([f"**{{{', '.join(quoted)}}}"] if quoted else [])])


def imported(thing: Callable[..., object], imports: set[str]) -> str:
    """The name of a class or function. Adds its import, from the module where it is public."""
    name: str = thing.__name__
    module = thing.__module__.split("._")[0]
    if module.startswith("fitdoctor"):
        module = next(public for public in PUBLIC_MODULES if hasattr(importlib.import_module(public), name))
    if module not in ("builtins", "__main__"):
        imports.add(f"from {module} import {name}")
    return name


def import_lines(imports: set[str]) -> list[str]:
    """Sorted, with one line for each module."""
    names: dict[str, list[str]] = defaultdict(list)
    for line in sorted(imports, key=lambda line: (line.startswith("from"), line)):
        start, _, name = line.rpartition(" ") if line.startswith("from") else (line, "", "")
        names[start].append(name)
    return [f"{start} {', '.join(each)}".strip() for start, each in names.items()]
