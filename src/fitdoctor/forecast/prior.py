"""The forecast prior: small networks, fitted to real learning curves, that continue a curve from its features."""

from dataclasses import dataclass, fields
from functools import cache
from importlib.resources import files
from typing import BinaryIO, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.floating]

# The error splits into shares that fall as these powers of n: from barely, through the 1/n of
# parametric models, to the collapse after a double-descent peak. One further share never falls.
EXPONENTS = np.array([0.15, 0.3, 0.6, 1.0, 2.0, 4.0])
RISE = 3  # position of the exponent whose weight may be negative, for errors that grow toward a limit
LEAST_WIDENING = 0.5  # an interval grows between a random walk (0.5) and a wrong slope (1)
OUTPUTS = len(EXPONENTS) + 5  # the shares, the lasting share, the rise, two spreads and the widening


class Continuation(NamedTuple):
    """The parameters of `Forecast`, along the last axis."""

    weights: Numbers
    spreads: Numbers  # below, above
    widening: Numbers


@dataclass(frozen=True)
class Prior:
    """Networks with two hidden layers, stacked along the first axis. A layer's last row is its intercept."""

    center: Numbers
    scale: Numbers
    lowest: Numbers  # features are held to the range seen in fitting, since networks extrapolate badly
    highest: Numbers
    first: Numbers
    second: Numbers
    last: Numbers
    stretch: Numbers  # of the two spreads, so that datasets left out of the fit are covered 90% of the time

    @classmethod
    def read(cls, file: BinaryIO) -> Self:
        with np.load(file, allow_pickle=False) as stored:
            return cls(**{field.name: stored[field.name].astype(float) for field in fields(cls)})

    def continuation(self, features: Numbers) -> Continuation:
        """The networks' mean prediction for each row of features."""
        inputs = (features.clip(self.lowest, self.highest) - self.center) / self.scale
        hidden = activate(affine(activate(affine(inputs, self.first)), self.second))
        weights, spreads, widening = (part.mean(axis=0) for part in decode(affine(hidden, self.last)))
        return Continuation(weights, spreads * self.stretch, widening)


@cache
def shipped_prior() -> Prior:
    with files(__package__).joinpath("prior.npz").open("rb") as file:
        return Prior.read(file)  # type: ignore[arg-type]


def affine(inputs: Numbers, layer: Numbers) -> Numbers:
    return inputs @ layer[..., :-1, :] + layer[..., -1:, :]


def activate(inputs: Numbers) -> Numbers:
    """A smooth rectifier, so that similar curves get similar forecasts."""
    return (inputs + np.sqrt(inputs * inputs + 1)) / 2


def shares_and_rise(outputs: Numbers) -> tuple[Numbers, Numbers]:
    """Shares of the error that sum to 1, the lasting one last; and the rise, between 0 and 1."""
    logits = outputs[..., : len(EXPONENTS) + 1]
    shares = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True), sigmoid(outputs[..., -4] - 3)


def decode(outputs: Numbers) -> Continuation:
    """Raw outputs as parameters. Whatever they are, the forecast stays above 0 and has a limit."""
    shares, rise = shares_and_rise(outputs)
    weights = shares[..., :-1].copy()
    weights[..., RISE] -= rise
    spreads = np.exp(np.clip(outputs[..., -3:-1] - 2, -6, 2))
    return Continuation(weights, spreads, LEAST_WIDENING + (1 - LEAST_WIDENING) * sigmoid(outputs[..., -1:]))


def sigmoid(inputs: Numbers) -> Numbers:
    return (1 + np.tanh(inputs / 2)) / 2
