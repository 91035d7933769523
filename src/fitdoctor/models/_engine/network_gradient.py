"""The gradient check of a network, run through the compiled code that trains it."""

import numpy as np

from fitdoctor._core.types import Array
from fitdoctor.models._engine.architecture import Activation
from fitdoctor.models._engine.gradient_check import ROUNDING, TRUNCATION, GradientCheck, compare
from fitdoctor.models._engine.network import Network
from fitdoctor.models._engine.rows import TrainingRows
from fitdoctor.models._engine.threads import one_blas_thread

# Every entry costs two passes over the rows, and a wrong formula shows on a few rows as well as on many.
MOST_ROWS = 64
MOST_PER_ARRAY = 2_048


def check_network_gradient(network: Network, rows: TrainingRows, eps: float) -> GradientCheck:
    """`network` and `rows` are in float64."""
    rng = np.random.default_rng(0)
    architecture, theta, penalty = network.architecture, network.theta, network.penalty
    rows = rows.subset(_sample(np.arange(len(rows)), min(MOST_ROWS, network.block), rng))
    weights, intercepts = architecture.unpack(np.arange(theta.size))
    indices = np.sort(np.concatenate([_sample(part.ravel(), MOST_PER_ARRAY, rng) for part in weights + intercepts]))
    penalised = np.isin(indices, np.concatenate([part.ravel() for part in weights]))
    *hidden, outputs = network.units(len(rows))
    kinked = hidden if architecture.activation in (Activation.RELU, Activation.LEAKY_RELU) else []

    def losses_at(index: int, value: float) -> tuple[Array, list[bytes]]:
        """Each row's loss, and the side of its kink on which each unit lies."""
        original, theta[index] = theta[index], value
        losses = network.losses(rows)
        theta[index] = original
        return losses, [(units > 0).tobytes() for units in kinked]

    approx, smooth = np.empty(len(indices)), np.empty(len(indices), bool)
    with one_blas_thread():
        analytic = network.gradient(rows)[indices]
        # A loss near 0 is a difference of outputs and targets, and inherits their rounding.
        magnitude = network.loss(rows) + float(np.abs(outputs).mean())
        for position, index in enumerate(indices):
            above, below = theta[index] + eps, theta[index] - eps
            (up, sides_up), (down, sides_down) = losses_at(index, above), losses_at(index, below)
            # Subtracting before summing keeps the digits that the sums would round away.
            rise = (up - down).mean() + penalised[position] * penalty / 2 * (above - below) * (above + below)
            approx[position], smooth[position] = rise / (above - below), sides_up == sides_down
    noise = np.full(smooth.sum(), ROUNDING * magnitude / eps + TRUNCATION * eps**2)
    return compare(
        approx[smooth], analytic[smooth], noise, indices[smooth], architecture.name, kinks=int((~smooth).sum())
    )


def _sample(values: Array, most: int, rng: np.random.Generator) -> Array:
    return values if len(values) <= most else rng.choice(values, most, replace=False)
