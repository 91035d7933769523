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
    """Gradient descent: W −= αg.

    Examples
    --------
    >>> network = fitdoctor.NeuralRegressor(optimizer=fitdoctor.optim.SGD())
    >>> network.optimizer
    SGD()
    """


@dataclass(frozen=True)
class Momentum:
    """Gradient descent with momentum: v = βv + (1−β)g; W −= αv.

    Parameters
    ----------
    beta : float
        β, from 0 to below 1.
    bias_correction : bool
        Whether to divide v by 1 − βᵗ at step t.

    Examples
    --------
    >>> network = fitdoctor.NeuralRegressor(optimizer=fitdoctor.optim.Momentum(0.8))
    >>> network.optimizer
    Momentum(beta=0.8, bias_correction=False)
    """

    beta: float = 0.9
    bias_correction: bool = False

    def __post_init__(self) -> None:
        _check_fields(self, beta=BELOW_ONE, bias_correction=bool)


@dataclass(frozen=True)
class RMSprop:
    """Steps scaled by the gradient's root mean square: s = βs + (1−β)g²; W −= αg / (√s + ε).

    Parameters
    ----------
    beta : float
        β, from 0 to below 1.
    epsilon : float
        ε, which prevents division by zero.
    bias_correction : bool
        Whether to divide s by 1 − βᵗ at step t.

    Examples
    --------
    >>> network = fitdoctor.NeuralRegressor(optimizer=fitdoctor.optim.RMSprop(0.99))
    >>> network.optimizer
    RMSprop(beta=0.99, epsilon=1e-08, bias_correction=False)
    """

    beta: float = 0.9
    epsilon: float = 1e-8
    bias_correction: bool = False

    def __post_init__(self) -> None:
        _check_fields(self, beta=BELOW_ONE, epsilon=POSITIVE, bias_correction=bool)


@dataclass(frozen=True)
class Adam:
    """Momentum's v with β₁ and RMSprop's s with β₂: W −= αv / (√s + ε).

    Parameters
    ----------
    beta1, beta2 : float
        β₁ and β₂, from 0 to below 1.
    epsilon : float
        ε, which prevents division by zero.
    bias_correction : bool
        Whether to divide v and s by 1 − βᵗ at step t.

    Examples
    --------
    >>> network = fitdoctor.NeuralRegressor(optimizer=fitdoctor.optim.Adam(beta2=0.99))
    >>> network.optimizer
    Adam(beta1=0.9, beta2=0.99, epsilon=1e-08, bias_correction=True)
    """

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    bias_correction: bool = True

    def __post_init__(self) -> None:
        _check_fields(self, beta1=BELOW_ONE, beta2=BELOW_ONE, epsilon=POSITIVE, bias_correction=bool)


@dataclass(frozen=True)
class InverseTimeDecay:
    """A learning rate of α₀ / (1 + rate·t) after t finished epochs.

    Parameters
    ----------
    rate : float
        At least 0. A higher rate decays faster.

    Examples
    --------
    >>> decay = fitdoctor.optim.InverseTimeDecay(1.0)
    >>> [decay.factor(t) for t in (0, 1, 3)]
    [1.0, 0.5, 0.25]
    """

    rate: float = 1.0

    def __post_init__(self) -> None:
        _check_fields(self, rate=NOT_NEGATIVE)

    def factor(self, t: int) -> float:
        return 1 / (1 + self.rate * t)


@dataclass(frozen=True)
class ExponentialDecay:
    """A learning rate of α₀·baseᵗ after t finished epochs.

    Parameters
    ----------
    base : float
        The factor for each epoch, above 0 and at most 1.

    Examples
    --------
    >>> decay = fitdoctor.optim.ExponentialDecay(0.5)
    >>> [decay.factor(t) for t in (0, 1, 2)]
    [1.0, 0.5, 0.25]
    """

    base: float = 0.95

    def __post_init__(self) -> None:
        _check_fields(self, base=UP_TO_ONE)

    def factor(self, t: int) -> float:
        return self.base**t


@dataclass(frozen=True)
class InverseSqrtDecay:
    """A learning rate of α₀·k / √(t+1) after t finished epochs.

    Parameters
    ----------
    k : float
        The factor in the first epoch, above 0.

    Examples
    --------
    >>> decay = fitdoctor.optim.InverseSqrtDecay()
    >>> [decay.factor(t) for t in (0, 3, 15)]
    [1.0, 0.5, 0.25]
    """

    k: float = 1.0

    def __post_init__(self) -> None:
        _check_fields(self, k=POSITIVE)

    def factor(self, t: int) -> float:
        return self.k / math.sqrt(t + 1)


@dataclass(frozen=True, init=False, repr=False)
class StepDecay:
    """A learning rate that changes at fixed epochs.

    Parameters
    ----------
    steps : dict
        From a number of finished epochs to the factor on α₀ that applies from then on.

    Examples
    --------
    >>> decay = fitdoctor.optim.StepDecay({10: 0.5, 20: 0.1})
    >>> [decay.factor(t) for t in (9, 10, 20)]
    [1.0, 0.5, 0.1]
    """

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
