"""One step of each optimiser. `real` casts a constant to the parameters' dtype, which keeps the loops vectorised."""

import math
from typing import NamedTuple

import numpy as np

from fitdoctor import optim
from fitdoctor.models._engine.architecture import Array
from fitdoctor.models._engine.compiling import piece

SGD, MOMENTUM, RMSPROP, ADAM = range(4)

# A dead unit's averages shrink for ever, and arithmetic on subnormal numbers is many times slower. Over this many
# steps an average falls by 0.9⁶⁴ ≈ 1e-3, so clearing what is under NEGLIGIBLE keeps float32 above its limit of 1e-38.
STEPS_BETWEEN_CLEARING = 64
NEGLIGIBLE = 1e-30


class Rule(NamedTuple):
    """An optimiser's settings and state, in a form that compiled code reads."""

    kind: int
    beta1: float
    beta2: float
    epsilon: float
    bias_correction: bool
    steps: Array  # one element, since a tuple's own fields cannot change
    v: Array
    s: Array


def fresh_rule(optimizer: optim.Optimizer, theta: Array) -> Rule:
    state = np.zeros(1, np.int64), np.zeros_like(theta), np.zeros_like(theta)
    match optimizer:
        case optim.SGD():
            return Rule(SGD, 0.0, 0.0, 0.0, False, *state)
        case optim.Momentum(beta, correct):
            return Rule(MOMENTUM, beta, 0.0, 0.0, correct, *state)
        case optim.RMSprop(beta, epsilon, correct):
            return Rule(RMSPROP, 0.0, beta, epsilon, correct, *state)
        case optim.Adam(beta1, beta2, epsilon, correct):
            return Rule(ADAM, beta1, beta2, epsilon, correct, *state)


@piece
def correction(rule: Rule, beta: float) -> float:
    """The factor 1 / (1 − βᵗ) that undoes an average's start at 0."""
    return 1 / (1 - math.pow(beta, float(rule.steps[0]))) if rule.bias_correction else 1.0


@piece
def sgd(W: Array, g: Array, rate: float) -> None:
    alpha = W.dtype.type(rate)
    for i in range(W.size):
        W[i] -= alpha * g[i]


@piece
def momentum(W: Array, g: Array, rate: float, rule: Rule) -> None:
    real, v = W.dtype.type, rule.v
    alpha, beta, rest = real(rate), real(rule.beta1), real(1 - rule.beta1)
    unbias = real(correction(rule, rule.beta1))
    for i in range(W.size):
        v[i] = beta * v[i] + rest * g[i]
        W[i] -= alpha * unbias * v[i]


@piece
def rmsprop(W: Array, g: Array, rate: float, rule: Rule) -> None:
    real, s = W.dtype.type, rule.s
    alpha, beta, rest, epsilon = real(rate), real(rule.beta2), real(1 - rule.beta2), real(rule.epsilon)
    unbias = real(correction(rule, rule.beta2))
    for i in range(W.size):
        s[i] = beta * s[i] + rest * g[i] * g[i]
        W[i] -= alpha * g[i] / (math.sqrt(unbias * s[i]) + epsilon)


@piece
def adam(W: Array, g: Array, rate: float, rule: Rule) -> None:
    real, v, s = W.dtype.type, rule.v, rule.s
    alpha, epsilon = real(rate), real(rule.epsilon)
    beta1, rest1, unbias1 = real(rule.beta1), real(1 - rule.beta1), real(correction(rule, rule.beta1))
    beta2, rest2, unbias2 = real(rule.beta2), real(1 - rule.beta2), real(correction(rule, rule.beta2))
    for i in range(W.size):
        v[i] = beta1 * v[i] + rest1 * g[i]
        s[i] = beta2 * s[i] + rest2 * g[i] * g[i]
        W[i] -= alpha * unbias1 * v[i] / (math.sqrt(unbias2 * s[i]) + epsilon)


@piece
def clear_negligible(values: Array) -> None:
    zero, negligible = values.dtype.type(0), values.dtype.type(NEGLIGIBLE)
    for i in range(values.size):
        values[i] = zero if abs(values[i]) < negligible else values[i]


@piece
def step(W: Array, g: Array, rate: float, rule: Rule) -> None:
    rule.steps[0] += 1
    if rule.kind == SGD:
        sgd(W, g, rate)
    elif rule.kind == MOMENTUM:
        momentum(W, g, rate, rule)
    elif rule.kind == RMSPROP:
        rmsprop(W, g, rate, rule)
    else:
        adam(W, g, rate, rule)
    if rule.steps[0] % STEPS_BETWEEN_CLEARING == 0:
        clear_negligible(W)
        clear_negligible(rule.v)
        clear_negligible(rule.s)
