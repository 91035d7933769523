"""The loop over epochs: shuffling, decay, early stopping and the watch for divergence."""

import math
from dataclasses import dataclass, field

import numpy as np

from fitdoctor.models._engine.architecture import Array
from fitdoctor.models._engine.lanes import one_blas_thread
from fitdoctor.models._engine.network import Network
from fitdoctor.models._engine.plan import Plan
from fitdoctor.models._engine.rows import Rows

PROBE_ROWS = 1_024  # the sample on which health is measured, so that its cost does not grow with the table
RUNAWAY = 1e6  # a loss this many times its start has diverged; a spike that training recovers from stays far lower
PROGRESS = 1e-3  # a smaller relative fall in the held-out loss does not renew the patience


@dataclass
class Run:
    """What happened. The lists have one entry per finished epoch."""

    initial_loss: float
    first_gradient_norms: Array
    last_gradient_norms: Array = field(default_factory=lambda: np.empty(0))
    dead_shares: Array = field(default_factory=lambda: np.empty(0))
    train_loss: list[float] = field(default_factory=list)
    held_out_loss: list[float] = field(default_factory=list)
    learning_rate: list[float] = field(default_factory=list)
    gradient_norms: list[Array] = field(default_factory=list)
    stopped_early: bool = False
    diverged: bool = False


class EarlyStopping:
    """Remembers the parameters with the lowest held-out loss, and counts the epochs without progress."""

    def __init__(self, theta: Array, patience: int) -> None:
        self.best_theta, self.patience = theta.copy(), patience
        self.best_loss = self.milestone = math.inf
        self.waited = 0

    def should_stop(self, loss: float, theta: Array) -> bool:
        if loss < self.best_loss:
            self.best_loss, self.best_theta[:] = loss, theta
        if loss < self.milestone * (1 - PROGRESS):
            self.milestone, self.waited = loss, 0
        else:
            self.waited += 1
        return self.waited >= self.patience


def train(
    network: Network,
    rows: Rows,
    held_out: Rows | None,
    plan: Plan,
    *,
    penalty: float,
    constant_loss: float,
    rng: np.random.Generator,
) -> Run:
    """Train `network` in place. `penalty` is λ / m."""
    batch = plan.batch_for(len(rows))
    probe = rows if len(rows) <= PROBE_ROWS else rows.subset(rng.choice(len(rows), PROBE_ROWS, replace=False))
    stopping = EarlyStopping(network.theta, plan.patience_for(len(rows)))
    with one_blas_thread():
        run = Run(*network.loss_and_norms(probe))
        limit = RUNAWAY * max(run.initial_loss, constant_loss, 1.0)

        def bounded(loss: float) -> bool:
            return math.isfinite(loss) and loss <= limit and bool(np.isfinite(network.theta).all())

        for epoch in range(plan.epochs):
            rate = plan.rate_after(epoch)
            order = rng.permutation(len(rows)) if batch < len(rows) else None
            loss = network.train_epoch(rows, order, batch, rate, penalty)
            if any(plan.dropout):  # the batches met a thinned network, whose loss is higher than the whole one's
                loss = network.loss(probe)
            if not bounded(loss):
                run.diverged = True
                return run
            run.train_loss.append(loss)
            run.learning_rate.append(rate)
            run.gradient_norms.append(network.gradient_norms())
            if held_out is not None:
                run.held_out_loss.append(network.loss(held_out))
                if stopping.should_stop(run.held_out_loss[-1], network.theta):
                    run.stopped_early = True
                    break

        if math.isfinite(stopping.best_loss):
            network.theta[:] = stopping.best_theta
        final_loss, run.last_gradient_norms = network.loss_and_norms(probe)
        run.diverged = not bounded(final_loss)  # no batch has met the last step's result
        run.dead_shares = network.dead_shares(probe)
    return run
