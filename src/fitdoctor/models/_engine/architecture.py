"""A network's shape, and the position of each layer in the flat array of its parameters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate, pairwise

import numpy as np

from fitdoctor._core.types import Array

LEAK = 0.01  # the leaky ReLU's slope below 0


class Activation(IntEnum):
    RELU = 0
    LEAKY_RELU = 1
    TANH = 2
    SIGMOID = 3


class Loss(IntEnum):
    SQUARED = 0
    LOGISTIC = 1
    SOFTMAX = 2


@dataclass(frozen=True)
class Architecture:
    """`widths` runs from the inputs to the outputs. Each layer stores its weights, then its intercepts."""

    widths: tuple[int, ...]
    activation: Activation
    loss: Loss

    @property
    def starts(self) -> list[int]:
        """The index at which each layer begins, followed by the total size."""
        return [0, *accumulate((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(self.widths))]

    @property
    def size(self) -> int:
        return self.starts[-1]

    def unpack(self, theta: Array) -> tuple[list[Array], list[Array]]:
        """Views of each layer's weights (fan-in × fan-out) and intercepts."""
        layers = [
            theta[start:stop].reshape(-1, fan_out)
            for (start, stop), fan_out in zip(pairwise(self.starts), self.widths[1:], strict=True)
        ]
        return [layer[:-1] for layer in layers], [layer[-1] for layer in layers]

    def pack(self, weights: Sequence[Array], intercepts: Sequence[Array]) -> Array:
        """The flat parameters, in float64."""
        parts = [np.ravel(part) for layer in zip(weights, intercepts, strict=True) for part in layer]
        return np.concatenate(parts, dtype=np.float64)

    def name(self, index: int) -> str:
        """The entry of `coefs_` or `intercepts_` that is at this flat index."""
        starts = self.starts
        layer = int(np.searchsorted(starts, index, side="right")) - 1
        row, column = divmod(index - starts[layer], self.widths[layer + 1])
        return f"coefs_[{layer}][{row}, {column}]" if row < self.widths[layer] else f"intercepts_[{layer}][{column}]"

    def initial(self, init: str | float, rng: np.random.Generator) -> Array:
        """Normally distributed weights and zero intercepts."""
        theta = np.zeros(self.size)
        for weights in self.unpack(theta)[0]:
            fan_in, fan_out = weights.shape
            deviation = math.sqrt(2 / (fan_in if init == "he" else fan_in + fan_out)) if isinstance(init, str) else init
            weights[:] = rng.normal(0, deviation, weights.shape)
        return theta
