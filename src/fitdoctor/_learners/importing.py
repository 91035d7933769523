"""Models as the command line names them, and the import of `module:name`."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fitdoctor._core.exceptions import InputError, suggestion


@dataclass(frozen=True)
class NamedModel:
    """A model as the command line names it: a preset or `module:name`, with hyperparameters."""

    name: str
    params: Mapping[str, object] = field(default_factory=dict)


class NamedFunction(NamedModel):
    """A training function, named by --function."""


def imported_object(name: str, example: str) -> Any:
    module, _, attribute = name.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), attribute)):
        raise InputError(f"{name!r} is not of the form module:name, as in {example}.")
    try:
        loaded = importlib.import_module(module)
    except Exception as error:
        raise InputError(f"Cannot import {module!r}: {error}. Check the name, and that it is installed.") from error
    if not hasattr(loaded, attribute):
        public = [each for each in dir(loaded) if not each.startswith("_")]
        raise InputError(f"The module {module!r} has no {attribute!r}. {suggestion(attribute, public)}")
    return getattr(loaded, attribute)
