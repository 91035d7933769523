"""The one compiled loop behind training, measuring a loss and checking a gradient."""

import math
from typing import NamedTuple

from fitdoctor.models._engine.architecture import Array
from fitdoctor.models._engine.compiling import kernel, piece
from fitdoctor.models._engine.layers import Net, add, backward, forward, matrix
from fitdoctor.models._engine.losses import score
from fitdoctor.models._engine.updates import Rule, step

MEASURE, DIFFERENTIATE, TRAIN = range(3)  # each does what the one before it does, and more


class Pass(NamedTuple):
    """One pass over a set of rows, which may arrive in several chunks."""

    goal: int
    rows: int
    batch: int
    dropout: bool
    rate: float
    penalty: float  # λ / m
    carried: Array  # the gradient of the earlier blocks of an unfinished batch
    norms: Array  # receives each layer's gradient norm on the first batch, without the penalty


@piece
def record_norms(net: Net, norms: Array) -> None:
    for layer in range(len(norms)):
        by_weight = net.gradient[net.starts[layer] : net.starts[layer + 1] - net.widths[layer + 1]]
        total = 0.0
        for i in range(by_weight.size):
            total += 1.0 * by_weight[i] * by_weight[i]  # in float64, where an exploding gradient's square still fits
        norms[layer] = math.sqrt(total)


@piece
def penalise(net: Net, penalty: float) -> None:
    """Add the derivative of λ/(2m)·ΣW². Intercepts are left out."""
    factor = net.theta.dtype.type(penalty)
    for layer in range(len(net.widths) - 1):
        start, stop = net.starts[layer], net.starts[layer + 1] - net.widths[layer + 1]
        W, g = net.theta[start:stop], net.gradient[start:stop]
        for i in range(W.size):
            g[i] += factor * W[i]


@piece
def copy(source: Array, target: Array) -> None:
    for i in range(source.size):
        target[i] = source[i]


@piece
def conclude(net: Net, rule: Rule, job: Pass, first_batch: bool) -> None:
    """What follows once `net.gradient` covers a whole batch."""
    if first_batch:
        record_norms(net, job.norms)
    if job.penalty > 0:
        penalise(net, job.penalty)
    if job.goal == TRAIN:
        step(net.theta, net.gradient, job.rate, rule)


@kernel
def finish(net: Net, rule: Rule, job: Pass, first_batch: bool) -> None:
    """Conclude a batch whose gradient was gathered from several threads."""
    conclude(net, rule, job, first_batch)


@kernel
def sweep(net: Net, rule: Rule, job: Pass, offset: int, X: Array, y: Array, weights: Array, losses: Array) -> None:
    """Work through the chunk that begins at row `offset` of the pass, and fill `losses` for its rows.

    A batch may span blocks and chunks. So memory and the wait for Ctrl-C stay small, whatever the batch size.
    """
    start = 0
    while start < len(X):
        batch_start = (offset + start) // job.batch * job.batch - offset
        batch_stop = min(batch_start + job.batch, job.rows - offset)
        stop = min(start + net.block, batch_stop, len(X))
        block = X[start:stop]
        z = forward(net, block, job.dropout)
        delta = matrix(net.deltas, net.unit_starts[len(net.widths) - 2], z.shape[0], z.shape[1])
        score(net.loss, z, y[start:stop], weights[start:stop], batch_stop - batch_start, delta, losses[start:stop])
        if job.goal != MEASURE:
            backward(net, block, job.dropout)
            if start > batch_start:
                add(net.gradient, job.carried)
            if stop < batch_stop:
                copy(net.gradient, job.carried)
            else:
                conclude(net, rule, job, offset + batch_start == 0)
        start = stop
