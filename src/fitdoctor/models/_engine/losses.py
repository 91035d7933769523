"""Each row's loss, and its derivative with respect to the network's outputs z."""

import math

from fitdoctor._core.types import Array
from fitdoctor.models._engine.architecture import Loss
from fitdoctor.models._engine.compiling import inlined


@inlined
def squared(z: Array, y: Array, delta: Array, losses: Array) -> None:
    for row in range(len(z)):
        residual = z[row, 0] - y[row]
        losses[row] = 0.5 * residual * residual
        delta[row, 0] = residual


@inlined
def logistic(z: Array, y: Array, delta: Array, losses: Array) -> None:
    """log(1 + eᶻ) − yz, arranged so that the exponential cannot overflow."""
    for row in range(len(z)):
        logit = z[row, 0]
        odds = math.exp(-abs(logit))
        losses[row] = ((logit if logit > 0 else 0) - y[row] * logit) + math.log1p(odds)
        delta[row, 0] = (1 if logit > 0 else odds) / (1 + odds) - y[row]


@inlined
def softmax(z: Array, y: Array, delta: Array, losses: Array) -> None:
    """log Σeᶻ − z[y], with the largest logit taken out so that the exponentials cannot overflow."""
    classes = z.shape[1]
    for row in range(len(z)):
        top, total, label = z[row, 0], 0.0, int(y[row])
        for k in range(classes):
            top = z[row, k] if z[row, k] > top else top
        for k in range(classes):
            delta[row, k] = math.exp(z[row, k] - top)
            total += delta[row, k]
        losses[row] = math.log(total) + (top - z[row, label])
        for k in range(classes):
            delta[row, k] *= 1 / total
        delta[row, label] -= 1


@inlined
def fill_losses(loss: int, z: Array, y: Array, delta: Array, losses: Array) -> None:
    if loss == Loss.SQUARED.value:
        squared(z, y, delta, losses)
    elif loss == Loss.LOGISTIC.value:
        logistic(z, y, delta, losses)
    else:
        softmax(z, y, delta, losses)


@inlined
def apply_weights(weights: Array, batch_rows: int, delta: Array, losses: Array) -> None:
    """Weight each row's loss, and make `delta` the derivative of their mean over a batch."""
    for row in range(len(delta)):
        losses[row] *= weights[row]
        share = weights[row] / batch_rows
        for k in range(delta.shape[1]):
            delta[row, k] *= share
