"""The values that a setting may take, and the message when it takes another."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from fitdoctor._core.exceptions import InputError, listed


class Range(NamedTuple):
    """A set of finite numbers, and its description."""

    words: str
    holds: Callable[[float], bool]

    def check(self, name: str, value: object) -> float:
        if isinstance(value, Real) and not isinstance(value, bool):
            number = float(value)
            if math.isfinite(number) and self.holds(number):
                return number
        raise InputError(f"{name} must be a number {self.words}, not {value!r}.")


POSITIVE = Range("above 0", lambda number: number > 0)
NOT_NEGATIVE = Range("of at least 0", lambda number: number >= 0)
BELOW_ONE = Range("of at least 0 and below 1", lambda number: 0 <= number < 1)
UP_TO_ONE = Range("above 0 and at most 1", lambda number: 0 < number <= 1)
SHARE = Range("above 0 and below 1", lambda number: 0 < number < 1)


def whole(name: str, value: object, *, least: int = 1, otherwise: str = "") -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least:
        return int(value)
    raise InputError(f"{name} must be a whole number of at least {least}{otherwise}, not {value!r}.")


def switch(name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise InputError(f"{name} must be True or False, not {value!r}.")


def choice(name: str, value: object, allowed: Collection[str], *, otherwise: str = "") -> str:
    if isinstance(value, str) and value in allowed:
        return value
    raise InputError(f"{name} must be one of {listed(allowed)}{otherwise}, not {value!r}.")
