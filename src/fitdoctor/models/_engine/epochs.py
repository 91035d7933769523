"""The loop over epochs: shuffling, decay, early stopping and detecting divergence."""

import math

import numpy as np

from fitdoctor._core.types import Array
from fitdoctor.models._engine.blas import one_blas_thread
from fitdoctor.models._engine.history import TrainingHistory
from fitdoctor.models._engine.network import Network
from fitdoctor.models._engine.rows import TrainingRows
from fitdoctor.models._engine.settings import TrainingSettings

SAMPLE_ROWS = 1_024  # the sample on which health is measured, so that its cost does not grow with the table
DIVERGED_RATIO = (
    1e6  # a loss this many times its start has diverged; a spike that training recovers from stays far lower
)
PROGRESS = 1e-3  # a smaller relative fall in the held-out loss does not count as progress


class EarlyStopping:
    """Remembers the parameters with the lowest held-out loss, and counts the epochs without progress."""

    def __init__(self, theta: Array, patience: int) -> None:
        self.best_theta, self.patience = theta.copy(), patience
        self.best_loss = self.loss_to_beat = math.inf
        self.waited = 0

    def should_stop(self, loss: float, theta: Array) -> bool:
        if loss < self.best_loss:
            self.best_loss, self.best_theta[:] = loss, theta
        if loss < self.loss_to_beat * (1 - PROGRESS):
            self.loss_to_beat, self.waited = loss, 0
        else:
            self.waited += 1
        return self.waited >= self.patience


def train(
    network: Network,
    rows: TrainingRows,
    held_out: TrainingRows | None,
    settings: TrainingSettings,
    constant_loss: float,
    rng: np.random.Generator,
) -> TrainingHistory:
    """Train `network` in place."""
    batch = settings.batch_for(len(rows))
    sample = rows if len(rows) <= SAMPLE_ROWS else rows.subset(rng.choice(len(rows), SAMPLE_ROWS, replace=False))
    stopping = EarlyStopping(network.theta, settings.patience_for(len(rows)))
    with one_blas_thread():
        history = TrainingHistory(constant_loss, *network.loss_and_norms(sample))
        limit = DIVERGED_RATIO * max(history.initial_loss, constant_loss, 1.0)

        def bounded(loss: float) -> bool:
            return math.isfinite(loss) and loss <= limit and bool(np.isfinite(network.theta).all())

        for epoch in range(settings.epochs):
            rate = settings.rate_after(epoch)
            order = rng.permutation(len(rows)) if batch < len(rows) else None
            loss = network.train_epoch(rows, order, batch, rate)
            if any(settings.dropout):  # dropout raises the batches' losses, so measure the loss without it
                loss = network.loss(sample)
            if not bounded(loss):
                history.diverged = True
                return history
            history.train_loss.append(loss)
            history.learning_rate.append(rate)
            history.gradient_norms.append(network.gradient_norms())
            if held_out is not None:
                history.held_out_loss.append(network.loss(held_out))
                if stopping.should_stop(history.held_out_loss[-1], network.theta):
                    history.stopped_early = True
                    break

        if math.isfinite(stopping.best_loss):
            network.theta[:] = stopping.best_theta
        final_loss, history.last_gradient_norms = network.loss_and_norms(sample)
        history.diverged = not bounded(final_loss)  # no batch was evaluated after the last step
        history.dead_shares = network.dead_shares(sample)
    return history
