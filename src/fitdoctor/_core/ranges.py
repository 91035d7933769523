"""Checks of hyperparameter values. Each returns a plain Python value, or raises InputError with what is allowed."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from fitdoctor._core.exceptions import InputError, listed


class NumberRange(NamedTuple):
    """A set of finite numbers, and its description."""

    description: str
    contains: Callable[[float], bool]

    def check(self, name: str, value: object) -> float:
        if isinstance(value, Real) and not isinstance(value, bool):
            number = float(value)
            if math.isfinite(number) and self.contains(number):
                return number
        raise InputError(f"{name} must be a number {self.description}, not {value!r}.")


POSITIVE = NumberRange("above 0", lambda number: number > 0)
NOT_NEGATIVE = NumberRange("of at least 0", lambda number: number >= 0)
BELOW_ONE = NumberRange("of at least 0 and below 1", lambda number: 0 <= number < 1)
UP_TO_ONE = NumberRange("above 0 and at most 1", lambda number: 0 < number <= 1)
SHARE = NumberRange("above 0 and below 1", lambda number: 0 < number < 1)


def check_integer(name: str, value: object, *, minimum: int = 1, otherwise: str = "") -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= minimum:
        return int(value)
    raise InputError(f"{name} must be a whole number of at least {minimum}{otherwise}, not {value!r}.")


def check_bool(name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise InputError(f"{name} must be True or False, not {value!r}.")


def check_choice(name: str, value: object, allowed: Collection[str], *, otherwise: str = "") -> str:
    if isinstance(value, str) and value in allowed:
        return value
    raise InputError(f"{name} must be one of {listed(allowed)}{otherwise}, not {value!r}.")
