"""The forward and backward passes over one block of rows.

Elementwise work is written as loops over flat arrays: they allocate nothing, and compile much faster than array
expressions. Constants are cast to the arrays' dtype, since one float64 would widen a whole float32 loop.
"""

import math
from typing import NamedTuple

import numpy as np

from fitdoctor._core.types import Array
from fitdoctor.models._engine.architecture import LEAK, Activation
from fitdoctor.models._engine.compiling import inlined
from fitdoctor.models._engine.products import SMALL_LAYER, product, product_with_transpose


class NetworkState(NamedTuple):
    """Parameters and working memory, all flat, so that one compiled function serves every architecture."""

    widths: Array
    starts: Array  # of each layer in theta and gradient
    unit_starts: Array  # of each layer in units, deltas and masks
    activation: int
    loss: int
    block: int  # the most rows that fit in the working memory
    keep: Array  # per layer, the probability that dropout keeps a unit
    rng_state: Array  # the state of dropout's random numbers
    theta: Array
    gradient: Array
    units: Array  # each layer's outputs
    deltas: Array  # the loss's derivative with respect to each unit's weighted sum
    masks: Array  # 0 for a dropped unit and 1 / keep for a kept one


@inlined
def flat_view(memory: Array, start: int, rows: int, width: int) -> Array:
    return memory[start : start + rows * width]


@inlined
def matrix_view(memory: Array, start: int, rows: int, columns: int) -> Array:
    return memory[start : start + rows * columns].reshape((rows, columns))


@inlined
def activate(z: Array, activation: int) -> None:
    zero, one, leak = z.dtype.type(0), z.dtype.type(1), z.dtype.type(LEAK)
    if activation == Activation.RELU.value:
        for i in range(z.size):
            z[i] = zero if z[i] < zero else z[i]
    elif activation == Activation.LEAKY_RELU.value:
        for i in range(z.size):
            z[i] = leak * z[i] if z[i] < zero else z[i]
    elif activation == Activation.TANH.value:
        for i in range(z.size):
            z[i] = math.tanh(z[i])
    else:
        for i in range(z.size):
            z[i] = one / (one + math.exp(-z[i]))


@inlined
def multiply_by_derivative(delta: Array, outputs: Array, activation: int, keep: float) -> None:
    """Multiply by the activation's derivative. A kept unit's output times `keep` is its value before dropout."""
    zero, one, leak, undo = delta.dtype.type(0), delta.dtype.type(1), delta.dtype.type(LEAK), delta.dtype.type(keep)
    if activation == Activation.TANH.value:
        for i in range(delta.size):
            a = outputs[i] * undo
            delta[i] *= one - a * a
    elif activation == Activation.SIGMOID.value:
        for i in range(delta.size):
            a = outputs[i] * undo
            delta[i] *= a * (one - a)
    else:
        below = leak if activation == Activation.LEAKY_RELU.value else zero
        for i in range(delta.size):
            delta[i] *= one if outputs[i] > zero else below


@inlined
def draw_mask(mask: Array, keep: float, rng_state: Array) -> None:
    """Inverted dropout. The random numbers are SplitMix64's, which hashes a counter."""
    kept = mask.dtype.type(1 / keep)
    threshold = np.uint64(keep * 2.0**32)
    state = rng_state[0]
    for i in range(mask.size):
        state += np.uint64(0x9E3779B97F4A7C15)
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        mask[i] = kept * mask.dtype.type(bits >> np.uint64(32) < threshold)
    rng_state[0] = state


@inlined
def multiply(values: Array, factors: Array) -> None:
    for i in range(values.size):
        values[i] *= factors[i]


@inlined
def add(values: Array, terms: Array) -> None:
    for i in range(values.size):
        values[i] += terms[i]


@inlined
def forward(net: NetworkState, X: Array, dropout: bool) -> Array:
    """Fill `net.units`, and return the last layer's: predictions for regression, logits for classification."""
    rows, last = len(X), len(net.widths) - 2
    inputs = X
    for layer in range(last + 1):
        fan_in, width, start, at = net.widths[layer], net.widths[layer + 1], net.starts[layer], net.unit_starts[layer]
        z = matrix_view(net.units, at, rows, width)
        product(inputs, matrix_view(net.theta, start, fan_in, width), z, fan_in * width <= SMALL_LAYER)
        intercepts = net.theta[start + fan_in * width : net.starts[layer + 1]]
        for row in range(rows):
            for unit in range(width):
                z[row, unit] += intercepts[unit]
        if layer < last:
            outputs = flat_view(net.units, at, rows, width)
            activate(outputs, net.activation)
            if dropout and net.keep[layer] < 1:
                mask = flat_view(net.masks, at, rows, width)
                draw_mask(mask, net.keep[layer], net.rng_state)
                multiply(outputs, mask)
        inputs = z
    return inputs


@inlined
def backward(net: NetworkState, X: Array, dropout: bool) -> None:
    """Backpropagate the last layer's deltas, and fill `net.gradient`."""
    rows = len(X)
    for layer in range(len(net.widths) - 2, -1, -1):
        fan_in, width, start = net.widths[layer], net.widths[layer + 1], net.starts[layer]
        below = net.unit_starts[layer - 1]
        inputs = matrix_view(net.units, below, rows, fan_in) if layer else X
        delta = matrix_view(net.deltas, net.unit_starts[layer], rows, width)
        small = fan_in * width <= SMALL_LAYER
        if layer:  # this layer's gradient is not yet written, so it serves as scratch memory
            W, delta_below = matrix_view(net.theta, start, fan_in, width), matrix_view(net.deltas, below, rows, fan_in)
            product_with_transpose(delta, W, delta_below, small, net.gradient[start:])
        product(inputs.T, delta, matrix_view(net.gradient, start, fan_in, width), small)
        intercept_gradient = net.gradient[start + fan_in * width : net.starts[layer + 1]]
        for unit in range(width):
            intercept_gradient[unit] = 0
        for row in range(rows):
            for unit in range(width):
                intercept_gradient[unit] += delta[row, unit]
        if layer:
            upstream = flat_view(net.deltas, below, rows, fan_in)
            keep = net.keep[layer - 1] if dropout else 1.0
            if keep < 1:
                multiply(upstream, flat_view(net.masks, below, rows, fan_in))
            multiply_by_derivative(upstream, flat_view(net.units, below, rows, fan_in), net.activation, keep)
