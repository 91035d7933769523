"""The compiled loop over batches. It serves training, evaluating a loss and checking a gradient."""

import math
from typing import NamedTuple

from fitdoctor._core.types import Array
from fitdoctor.models._engine.compiling import inlined, kernel
from fitdoctor.models._engine.layers import NetworkState, add, backward, forward, matrix_view
from fitdoctor.models._engine.losses import apply_weights, fill_losses
from fitdoctor.models._engine.optimizers import OptimizerState, step
from fitdoctor.models._engine.rows import Chunk

EVALUATE, DIFFERENTIATE, TRAIN = range(3)  # each does what the one before it does, and more


class Epoch(NamedTuple):
    """One pass over a set of rows, which may arrive in several chunks."""

    mode: int
    rows: int
    batch: int
    dropout: bool
    rate: float
    penalty: float  # λ / m
    accumulated: Array  # the gradient of the earlier blocks of an unfinished batch
    norms: Array  # receives each layer's gradient norm on the first batch, without the penalty


@inlined
def record_norms(net: NetworkState, norms: Array) -> None:
    for layer in range(len(norms)):
        gradient = net.gradient[net.starts[layer] : net.starts[layer + 1] - net.widths[layer + 1]]
        total = 0.0
        for i in range(gradient.size):
            total += 1.0 * gradient[i] * gradient[i]  # in float64, where an exploding gradient's square still fits
        norms[layer] = math.sqrt(total)


@inlined
def penalise(net: NetworkState, penalty: float) -> None:
    """Add the derivative of λ/(2m)·ΣW². Intercepts are left out."""
    factor = net.theta.dtype.type(penalty)
    for layer in range(len(net.widths) - 1):
        start, stop = net.starts[layer], net.starts[layer + 1] - net.widths[layer + 1]
        W, g = net.theta[start:stop], net.gradient[start:stop]
        for i in range(W.size):
            g[i] += factor * W[i]


@inlined
def copy(source: Array, target: Array) -> None:
    for i in range(source.size):
        target[i] = source[i]


@inlined
def finish_batch(net: NetworkState, optimizer: OptimizerState, epoch: Epoch, first_batch: bool) -> None:
    """Once `net.gradient` covers a whole batch: record its norms, add the penalty, and update the weights."""
    if first_batch:
        record_norms(net, epoch.norms)
    if epoch.penalty > 0:
        penalise(net, epoch.penalty)
    if epoch.mode == TRAIN:
        step(net.theta, net.gradient, epoch.rate, optimizer)


@kernel
def finish_threaded_batch(net: NetworkState, optimizer: OptimizerState, epoch: Epoch, first_batch: bool) -> None:
    """`finish_batch` for Python to call, once it has summed the threads' gradients."""
    finish_batch(net, optimizer, epoch, first_batch)


@kernel
def run_chunk(
    net: NetworkState, optimizer: OptimizerState, epoch: Epoch, offset: int, chunk: Chunk, losses: Array
) -> None:
    """Process the rows that begin at row `offset` of the epoch, and fill `losses` for them.

    A batch may span blocks and chunks. So memory and the wait for Ctrl-C stay small, whatever the batch size.
    """
    X, y, weights = chunk
    start = 0
    while start < len(X):
        batch_start = (offset + start) // epoch.batch * epoch.batch - offset
        batch_stop = min(batch_start + epoch.batch, epoch.rows - offset)
        stop = min(start + net.block, batch_stop, len(X))
        block = X[start:stop]
        z = forward(net, block, epoch.dropout)
        delta = matrix_view(net.deltas, net.unit_starts[len(net.widths) - 2], z.shape[0], z.shape[1])
        fill_losses(net.loss, z, y[start:stop], delta, losses[start:stop])
        apply_weights(weights[start:stop], batch_stop - batch_start, delta, losses[start:stop])
        if epoch.mode != EVALUATE:
            backward(net, block, epoch.dropout)
            if start > batch_start:
                add(net.gradient, epoch.accumulated)
            if stop < batch_stop:
                copy(net.gradient, epoch.accumulated)
            else:
                finish_batch(net, optimizer, epoch, offset + batch_start == 0)
        start = stop
