"""Fit the forecast prior's networks: absolute loss for the forecast, quantile loss for its interval."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from forecast_examples import Array, Examples, Rng

from fitdoctor._core.estimate import COVERAGE
from fitdoctor.forecast.prior import (
    EXPONENTS,
    LEAST_WIDENING,
    OUTPUTS,
    RISE,
    Continuation,
    Prior,
    activate,
    affine,
    decode,
    shares_and_rise,
)

TAIL = (1 - COVERAGE) / 2
SIDES = np.array([-1, 1])  # below, above
SMOOTHING = 0.01  # in log error; rounds the corner of the absolute loss


@dataclass(frozen=True)
class Settings:
    networks: int = 5
    width: int = 32
    steps: int = 1800
    batch: int = 256
    learning_rate: float = 0.01
    decay: float = 0.4  # with the input noise, it keeps the networks from learning the few tables by heart
    input_noise: float = 0.2
    table_share: float = 0.6  # of each batch
    level_weight: float = 0.3  # the rest goes to changes that are free of the dev rows' luck


def predicted_change(continuation: Continuation, distance: Array) -> Array:
    terms = np.expm1(-EXPONENTS * distance[..., None])
    return np.log(np.maximum(1 + np.einsum("ek,ehk->eh", continuation.weights, terms), 1e-9))


def predicted_reach(continuation: Continuation, examples: Examples) -> Array:
    """Examples × later sizes × sides, in log error."""
    growth = continuation.spreads[:, None, :] * (examples.distance**continuation.widening)[..., None]
    return np.hypot(examples.margin[:, None, None], growth)


def output_gradient(outputs: Array, batch: Examples, settings: Settings) -> Array:
    continuation, (shares, rise) = decode(outputs), shares_and_rise(outputs)
    said = predicted_change(continuation, batch.distance)
    gradient = np.zeros_like(outputs)

    def pull(miss: Array) -> Array:
        return miss / np.hypot(miss, SMOOTHING)

    by_change = settings.level_weight * pull(said - batch.level)
    by_change += (1 - settings.level_weight) * pull(said - batch.change)
    terms = np.expm1(-EXPONENTS * batch.distance[..., None])
    by_weight = np.einsum("eh,ehk->ek", by_change * np.exp(-said), terms)
    by_share = np.pad(by_weight, ((0, 0), (0, 1)))
    gradient[:, : shares.shape[1]] = shares * (by_share - (by_share * shares).sum(axis=1, keepdims=True))
    gradient[:, -4] = -by_weight[:, RISE] * rise * (1 - rise)

    # The quantile loss is divided by the reach, so that narrow intervals are fitted as well as wide ones.
    reach = predicted_reach(continuation, batch)
    missed = (batch.level - said)[..., None] * SIDES > reach
    by_log_spread = (TAIL - missed) * (1 - (batch.margin[:, None, None] / reach) ** 2)
    gradient[:, -3:-1] = by_log_spread.sum(axis=1)
    widening = continuation.widening[:, 0]
    slope = (widening - LEAST_WIDENING) * (1 - widening) / (1 - LEAST_WIDENING)
    gradient[:, -1] = (by_log_spread.sum(axis=2) * np.log(batch.distance)).sum(axis=1) * slope
    return gradient / len(outputs)


def draw_chances(examples: Examples, settings: Settings) -> Array:
    """Both sources get their share. Within LCDB, a relative miss counts for more where the error is larger."""
    from_tables = examples.source == "tables"
    chances = np.where(from_tables, 1 + 2.0 * examples.whole, (0.1 + examples.error) * (1 + examples.whole))
    chances[from_tables] *= settings.table_share / chances[from_tables].sum()
    chances[~from_tables] *= (1 - settings.table_share) / chances[~from_tables].sum()
    return chances / chances.sum()


def fit_network(inputs: Array, examples: Examples, settings: Settings, rng: Rng) -> list[Array]:
    """AdamW, with a learning rate that falls in a line to 0."""
    widths = [inputs.shape[1], settings.width, settings.width, OUTPUTS]
    layers = [rng.normal(0, fan_in**-0.5, (fan_in + 1, fan_out)) for fan_in, fan_out in pairwise(widths)]
    layers[-1] *= 0.1
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    draws = rng.choice(len(inputs), (settings.steps, settings.batch), p=draw_chances(examples, settings))
    for step, rows in enumerate(draws, start=1):
        fed = [inputs[rows] + rng.uniform(-1, 1, (len(rows), widths[0])) * settings.input_noise * np.sqrt(3)]
        for layer in layers[:-1]:
            fed.append(activate(affine(fed[-1], layer)))
        gradient = output_gradient(affine(fed[-1], layers[-1]), examples.where(rows), settings)
        rate = settings.learning_rate * min(step / 100, 1 - step / settings.steps)
        for layer, below, mean, square in reversed(list(zip(layers, fed, means, squares, strict=True))):
            by_layer = np.vstack([below.T @ gradient, gradient.sum(axis=0)])
            if layer is not layers[0]:
                # The rectifier's slope, in terms of its output a, is a² / (a² + 1/4).
                gradient = gradient @ layer[:-1].T * (below**2 / (below**2 + 0.25))
            mean += 0.1 * (by_layer - mean)
            square += 0.01 * (by_layer**2 - square)
            layer -= rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            layer[:-1] *= 1 - rate * settings.decay
    return layers


def fit_prior(examples: Examples, settings: Settings) -> Prior:
    lowest, highest = np.quantile(examples.features, [0.0005, 0.9995], axis=0)
    features = examples.features.clip(lowest, highest)
    center, scale = features.mean(axis=0), features.std(axis=0).clip(0.3)
    inputs = (features - center) / scale
    networks = [fit_network(inputs, examples, settings, np.random.default_rng(k)) for k in range(settings.networks)]
    first, second, last = map(np.stack, zip(*networks, strict=True))
    return Prior(center, scale, lowest, highest, first, second, last, stretch=np.ones(2))
