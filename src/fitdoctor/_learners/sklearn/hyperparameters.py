"""A hyperparameter, its direction, and the values worth trying."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fitdoctor._core.remedies import LESS_PENALTY, MORE_PENALTY, TRAIN_LONGER, RemedyKind
from fitdoctor._core.types import Estimator

HIGHER, LOWER = 1, -1
Params = Mapping[str, Any]  # as an estimator's `get_params` gives them


@dataclass(frozen=True)
class Shape:
    """The size of the problem, which bounds some hyperparameters."""

    rows: int
    width: int
    variance: float = 1.0  # of all the input's cells together
    encoded_width: int = 0  # of what reaches the final estimator, where that is a sparse matrix
    has_text: bool = False


class Values:
    """Rising values to try. None, at the top, is no limit."""

    def __init__(self, *values: float | None) -> None:
        self._values = values

    def beyond(self, value: float | None, sign: int) -> Sequence[float | None]:
        """Nearest first."""

        def size(each: float | None) -> float:
            return math.inf if each is None else each

        if sign == HIGHER:
            return [each for each in self._values if size(each) > 1.2 * size(value)]
        return [each for each in reversed(self._values) if 1.2 * size(each) < size(value)]


@dataclass(frozen=True)
class Factors:
    """The current value times or over a factor, again and again, within bounds."""

    factor: float
    low: float
    high: float
    steps: int = 12
    whole: bool = False

    def beyond(self, value: float | None, sign: int) -> Sequence[float | None]:
        assert value is not None
        # From outside the bounds, as from a penalty of 0, the first step is to the nearer bound.
        start = max(value, self.low / self.factor) if sign == HIGHER else min(value, self.high * self.factor)
        values = (float(f"{start * self.factor ** (sign * k):.2g}") for k in range(1, self.steps + 1))
        return [round(each) if self.whole else each for each in values if self.low <= each <= self.high]


@dataclass(frozen=True)
class Hyperparameter:
    name: str
    richer: int  # HIGHER or LOWER
    values: Values | Factors
    to_simpler: RemedyKind | None
    to_richer: RemedyKind | None
    patient: bool = True  # toward simpler, a flat stretch is passed through, since a limit bites only from some point
    read: Callable[[Any, Shape], object] = lambda value, shape: value  # the number that a value such as "sqrt" means
    allowed: Callable[[Any, Shape], bool] = lambda value, shape: True
    applies: Callable[[Params], bool] = lambda params: True
    is_penalty: bool = False


@dataclass(frozen=True)
class Option:
    """Hyperparameters to set together. The choices are tried in order, for as long as they help."""

    kind: RemedyKind
    choices: Callable[[Params], Sequence[Params]]
    unordered: bool = False  # every choice is tried
    on_many_rows: Callable[[Params], Sequence[Params]] | None = None  # in place of `choices`

    def open_to(self, params: Params, many_rows: bool) -> list[Params]:
        """A family's members and their subclasses need not have all its hyperparameters."""
        choices = self.on_many_rows if many_rows and self.on_many_rows else self.choices
        try:
            return [choice for choice in choices(params) if choice.keys() <= params.keys()]
        except KeyError:
            return []


@dataclass(frozen=True)
class Family:
    name: str
    hyperparameters: tuple[Hyperparameter, ...] = ()
    options: tuple[Option, ...] = ()
    costly: bool = False  # these three are as in `Traits`
    linear: bool = False
    iterative: bool = False
    needs_scaling: bool = False
    needs_scaled_target: bool = False
    fixed_columns: bool = False  # it is built for one number of columns
    open_ended: bool = False  # it has further hyperparameters, of which only the names tell anything
    aliases: Mapping[str, str] = field(default_factory=dict)  # the names that overrule the usual one, strongest first
    ignored_aliases: Mapping[str, str] = field(default_factory=dict)  # those that the usual name overrules
    unlisted: tuple[str, ...] = ()  # hyperparameters that `get_params` leaves out while they are unset
    penalised_form: Callable[[Any], Estimator] | None = None  # the same model with a penalty of 0, where it has none

    def name_in_use(self, name: str, params: Params) -> str:
        """An alias that is set overrules the usual name."""
        return next((alias for alias in self.aliases.get(name, "").split() if params.get(alias) is not None), name)


def switch(kind: RemedyKind, when: Callable[[Params], bool] = lambda params: True, **changes: object) -> Option:
    return Option(kind, lambda params: [changes] if when(params) else [])


def penalty(name: str, richer: int = LOWER, low: float = 1e-3, high: float = 1e6, **more: Any) -> Hyperparameter:
    return Hyperparameter(name, richer, Factors(10, low, high), MORE_PENALTY, LESS_PENALTY, is_penalty=True, **more)


def iterations(name: str, steps: int = 3) -> Hyperparameter:
    return Hyperparameter(name, HIGHER, Factors(4, 20, 20_000, steps, whole=True), None, TRAIN_LONGER)
