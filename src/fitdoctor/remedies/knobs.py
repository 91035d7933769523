"""A setting, its direction, and the values worth trying."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from fitdoctor.core.measurements import Topic

HIGHER, LOWER = 1, -1


@dataclass(frozen=True)
class Shape:
    """The size of the problem, which bounds some settings."""

    rows: int
    width: int
    variance: float = 1.0  # of all the input's cells together


class Ladder(Protocol):
    def beyond(self, value: Any, direction: int) -> Sequence[Any]:
        """The values to try from `value` on, nearest first."""


@dataclass(frozen=True)
class Steps:
    """Rising values. None, at the top, is no limit."""

    values: tuple[Any, ...]

    def beyond(self, value: Any, direction: int) -> Sequence[Any]:
        def size(each: Any) -> float:
            return math.inf if each is None else each

        if direction == HIGHER:
            return [each for each in self.values if size(each) > 1.2 * size(value)]
        return [each for each in reversed(self.values) if 1.2 * size(each) < size(value)]


@dataclass(frozen=True)
class Factors:
    """The current value times or over a factor, again and again, within bounds."""

    factor: float
    low: float
    high: float
    most: int = 12
    whole: bool = False

    def beyond(self, value: Any, direction: int) -> Sequence[Any]:
        # From outside the bounds, as from a penalty of 0, the first step is to the nearer bound.
        start = max(value, self.low / self.factor) if direction == HIGHER else min(value, self.high * self.factor)
        values = (float(f"{start * self.factor ** (direction * k):.2g}") for k in range(1, self.most + 1))
        return [round(each) if self.whole else each for each in values if self.low <= each <= self.high]


@dataclass(frozen=True)
class Knob:
    name: str
    richer: int  # HIGHER or LOWER
    ladder: Ladder
    to_simpler: Topic | None
    to_richer: Topic | None
    patient: bool = True  # toward simpler, a flat stretch is walked through, since a limit bites only from some point
    read: Callable[[Any, Shape], Any] = lambda value, shape: value  # the number that a value such as "sqrt" means
    allowed: Callable[[Any, Shape], bool] = lambda value, shape: True
    applies: Callable[[dict[str, Any]], bool] = lambda settings: True
    is_penalty: bool = False


@dataclass(frozen=True)
class Option:
    """Settings to try together. The choices are walked in order, for as long as they help."""

    topic: Topic
    choices: Callable[[dict[str, Any]], Sequence[dict[str, Any]]]
    unordered: bool = False  # every choice is tried


@dataclass(frozen=True)
class Family:
    name: str
    knobs: tuple[Knob, ...] = ()
    options: tuple[Option, ...] = ()
    costly: bool = False  # its candidates are screened on part of the split first
    linear: bool = False  # it bends only where it is given terms
    needs_scaling: bool = False
    needs_scaled_target: bool = False
    iterative: bool = False
    aliases: Mapping[str, str] = field(default_factory=dict)  # a knob's other names, which overrule it where set
    penalised_form: Callable[[Any], Any] | None = None  # the same model with a penalty of 0, where it has none


def simpler(title: str, kind: str = "simpler_model") -> Topic:
    return Topic(kind, title, "variance")


def richer(title: str, kind: str = "richer_model") -> Topic:
    return Topic(kind, title, "bias")


def default(fallback: Any) -> Callable[[Any, Shape], Any]:
    """For a setting whose None stands for the library's default."""
    return lambda value, shape: fallback if value is None else value


def switch(topic: Topic, when: Callable[[dict[str, Any]], bool] = lambda settings: True, **changes: Any) -> Option:
    return Option(topic, lambda settings: [changes] if when(settings) else [])


MORE_PENALTY = simpler("Raise the penalty", "more_regularization")
LESS_PENALTY = richer("Lower the penalty", "less_regularization")
MORE_TERMS = richer("Add polynomial or spline terms", "polynomial_features")
FEWER_TERMS = simpler("Use fewer terms", "fewer_features")
FEWER_FEATURES = simpler("Use fewer features", "fewer_features")
EARLY_STOPPING = simpler("Stop early", "early_stopping")
TRAIN_LONGER = richer("Train longer", "train_longer")
NORMALIZE = richer("Normalise the inputs", "normalize_inputs")


def penalty(name: str, richer: int = LOWER, low: float = 1e-3, high: float = 1e6, **more: Any) -> Knob:
    return Knob(name, richer, Factors(10, low, high), MORE_PENALTY, LESS_PENALTY, is_penalty=True, **more)


def iterations(name: str, most: int = 3) -> Knob:
    return Knob(name, HIGHER, Factors(4, 20, 20_000, most=most, whole=True), None, TRAIN_LONGER)
