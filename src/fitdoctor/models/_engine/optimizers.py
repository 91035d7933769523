"""One step of each optimiser. `real` casts a constant to the parameters' dtype, which keeps the loops vectorised."""

import math
from typing import NamedTuple

import numpy as np

from fitdoctor import optim
from fitdoctor._core.types import Array
from fitdoctor.models._engine.compiling import inlined

SGD, MOMENTUM, RMSPROP, ADAM = range(4)

# A dead unit's averages shrink for ever, and arithmetic on subnormal numbers is many times slower. Over this many
# steps an average falls by 0.9⁶⁴ ≈ 1e-3, so clearing what is under NEGLIGIBLE keeps float32 above its limit of 1e-38.
STEPS_BETWEEN_CLEARING = 64
NEGLIGIBLE = 1e-30


class OptimizerState(NamedTuple):
    """An optimiser's settings and zeros, in a form that compiled code reads."""

    kind: int
    beta1: float
    beta2: float
    epsilon: float
    bias_correction: bool
    steps: Array  # one element, since a tuple's fields cannot change
    v: Array
    s: Array


def initial_state(optimizer: optim.Optimizer, theta: Array) -> OptimizerState:
    zeros = np.zeros(1, np.int64), np.zeros_like(theta), np.zeros_like(theta)
    match optimizer:
        case optim.SGD():
            return OptimizerState(SGD, 0.0, 0.0, 0.0, False, *zeros)
        case optim.Momentum(beta, correct):
            return OptimizerState(MOMENTUM, beta, 0.0, 0.0, correct, *zeros)
        case optim.RMSprop(beta, epsilon, correct):
            return OptimizerState(RMSPROP, 0.0, beta, epsilon, correct, *zeros)
        case optim.Adam(beta1, beta2, epsilon, correct):
            return OptimizerState(ADAM, beta1, beta2, epsilon, correct, *zeros)


@inlined
def bias_correction(state: OptimizerState, beta: float) -> float:
    """The factor 1 / (1 − βᵗ) that undoes an average's start at 0."""
    return 1 / (1 - math.pow(beta, float(state.steps[0]))) if state.bias_correction else 1.0


@inlined
def clear_negligible(values: Array) -> None:
    zero, negligible = values.dtype.type(0), values.dtype.type(NEGLIGIBLE)
    for i in range(values.size):
        values[i] = zero if abs(values[i]) < negligible else values[i]


@inlined
def step(W: Array, g: Array, rate: float, state: OptimizerState) -> None:
    state.steps[0] += 1
    real, v, s = W.dtype.type, state.v, state.s
    alpha, epsilon = real(rate), real(state.epsilon)
    beta1, rest1, unbias1 = real(state.beta1), real(1 - state.beta1), real(bias_correction(state, state.beta1))
    beta2, rest2, unbias2 = real(state.beta2), real(1 - state.beta2), real(bias_correction(state, state.beta2))
    if state.kind == SGD:
        for i in range(W.size):
            W[i] -= alpha * g[i]
    elif state.kind == MOMENTUM:
        for i in range(W.size):
            v[i] = beta1 * v[i] + rest1 * g[i]
            W[i] -= alpha * unbias1 * v[i]
    elif state.kind == RMSPROP:
        for i in range(W.size):
            s[i] = beta2 * s[i] + rest2 * g[i] * g[i]
            W[i] -= alpha * g[i] / (math.sqrt(unbias2 * s[i]) + epsilon)
    else:
        for i in range(W.size):
            v[i] = beta1 * v[i] + rest1 * g[i]
            s[i] = beta2 * s[i] + rest2 * g[i] * g[i]
            W[i] -= alpha * unbias1 * v[i] / (math.sqrt(unbias2 * s[i]) + epsilon)
    if state.steps[0] % STEPS_BETWEEN_CLEARING == 0:
        clear_negligible(W)
        clear_negligible(v)
        clear_negligible(s)
