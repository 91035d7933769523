"""Optimisers and learning-rate schedules for the networks.

In the formulas W is a parameter, g its gradient and α the learning rate. v and s start at 0.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.ranges import BELOW_ONE, NOT_NEGATIVE, POSITIVE, UP_TO_ONE, NumberRange, check_bool, check_integer

__all__ = [
    "SGD",
    "Adam",
    "ExponentialDecay",
    "InverseSqrtDecay",
    "InverseTimeDecay",
    "Momentum",
    "RMSprop",
    "StepDecay",
]


def _check_fields(owner: object, **allowed: NumberRange | type[bool]) -> None:
    """Check fields, and store them as plain Python values, so that the repr needs no import of numpy."""
    for field, values in allowed.items():
        name, value = f"{type(owner).__name__}'s {field}", getattr(owner, field)
        checked = values.check(name, value) if isinstance(values, NumberRange) else check_bool(name, value)
        object.__setattr__(owner, field, checked)


@dataclass(frozen=True)
class SGD:
    """W −= αg."""


@dataclass(frozen=True)
class Momentum:
    """v = βv + (1−β)g; W −= αv. Bias correction divides v by 1 − βᵗ at step t."""

    beta: float = 0.9
    bias_correction: bool = False

    def __post_init__(self) -> None:
        _check_fields(self, beta=BELOW_ONE, bias_correction=bool)


@dataclass(frozen=True)
class RMSprop:
    """s = βs + (1−β)g²; W −= αg / (√s + ε). Bias correction divides s by 1 − βᵗ at step t."""

    beta: float = 0.9
    epsilon: float = 1e-8
    bias_correction: bool = False

    def __post_init__(self) -> None:
        _check_fields(self, beta=BELOW_ONE, epsilon=POSITIVE, bias_correction=bool)


@dataclass(frozen=True)
class Adam:
    """Momentum's v with β₁ and RMSprop's s with β₂, both bias-corrected; W −= αv / (√s + ε)."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    bias_correction: bool = True

    def __post_init__(self) -> None:
        _check_fields(self, beta1=BELOW_ONE, beta2=BELOW_ONE, epsilon=POSITIVE, bias_correction=bool)


@dataclass(frozen=True)
class InverseTimeDecay:
    """α₀ / (1 + rate·t) after t finished epochs."""

    rate: float = 1.0

    def __post_init__(self) -> None:
        _check_fields(self, rate=NOT_NEGATIVE)

    def factor(self, t: int) -> float:
        return 1 / (1 + self.rate * t)


@dataclass(frozen=True)
class ExponentialDecay:
    """α₀·baseᵗ after t finished epochs."""

    base: float = 0.95

    def __post_init__(self) -> None:
        _check_fields(self, base=UP_TO_ONE)

    def factor(self, t: int) -> float:
        return self.base**t


@dataclass(frozen=True)
class InverseSqrtDecay:
    """α₀·k / √(t+1) after t finished epochs."""

    k: float = 1.0

    def __post_init__(self) -> None:
        _check_fields(self, k=POSITIVE)

    def factor(self, t: int) -> float:
        return self.k / math.sqrt(t + 1)


@dataclass(frozen=True, init=False, repr=False)
class StepDecay:
    """Fixed steps: `StepDecay({10: 0.5, 20: 0.1})` gives α₀/2 after 10 finished epochs and α₀/10 after 20."""

    steps: tuple[tuple[int, float], ...]

    def __init__(self, steps: Mapping[int, float]) -> None:
        if not isinstance(steps, Mapping):
            raise InputError(f"StepDecay takes a dict from epoch to factor, such as {{10: 0.1}}, not {steps!r}.")
        pairs = [
            (check_integer("An epoch of StepDecay", epoch, minimum=0), POSITIVE.check("A factor of StepDecay", factor))
            for epoch, factor in steps.items()
        ]
        object.__setattr__(self, "steps", tuple(sorted(pairs)))

    def __repr__(self) -> str:
        return f"StepDecay({dict(self.steps)})"

    def factor(self, t: int) -> float:
        return next((factor for epoch, factor in reversed(self.steps) if epoch <= t), 1.0)


Optimizer = SGD | Momentum | RMSprop | Adam
Decay = InverseTimeDecay | ExponentialDecay | InverseSqrtDecay | StepDecay
