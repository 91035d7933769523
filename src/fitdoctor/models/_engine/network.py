"""A network in memory: it allocates the arrays, and calls the compiled code on chunks short enough to interrupt."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from fitdoctor import optim
from fitdoctor._core.types import Array
from fitdoctor.models._engine.architecture import Activation, Architecture
from fitdoctor.models._engine.batches import DIFFERENTIATE, EVALUATE, TRAIN, Epoch, run_chunk
from fitdoctor.models._engine.blas import allowed_threads
from fitdoctor.models._engine.layers import NetworkState
from fitdoctor.models._engine.optimizers import initial_state
from fitdoctor.models._engine.rows import TrainingRows
from fitdoctor.models._engine.scaling import CHUNK_CELLS
from fitdoctor.models._engine.threads import ThreadedTrainer, worth_threading

BLOCK_ROWS = 512  # enough for BLAS to reach full speed
CALL_WORK = 2**29  # rows × parameters in one compiled call: about a tenth of a second, after which Ctrl-C is seen
STEP_WORK = 32  # an optimiser's step costs about as much as this many rows
SATURATED = 0.999  # beyond this, tanh's slope is under 0.2% of its peak


class Network:
    """Computes in the dtype of `theta`, and trains it in place. `penalty` is λ / m."""

    def __init__(
        self,
        architecture: Architecture,
        theta: Array,
        penalty: float = 0.0,
        optimizer: optim.Optimizer | None = None,
        dropout: Sequence[float] = (),
        seed: int = 0,
    ) -> None:
        self.architecture, self.theta, self.penalty = architecture, theta, penalty
        self._call_rows = max(1, min(CALL_WORK // theta.size, 16 * CHUNK_CELLS // architecture.widths[0]))
        self.block = min(BLOCK_ROWS, self._call_rows)
        unit_starts = [0, *accumulate(self.block * width for width in architecture.widths[1:])]
        keep = np.ones(len(architecture.widths) - 1)
        keep[: len(dropout)] -= dropout
        self._net = NetworkState(
            widths=np.array(architecture.widths, np.int64),
            starts=np.array(architecture.starts, np.int64),
            unit_starts=np.array(unit_starts, np.int64),
            activation=int(architecture.activation),
            loss=int(architecture.loss),
            block=self.block,
            keep=keep,
            rng_state=np.array([seed], np.uint64),
            theta=theta,
            gradient=np.zeros_like(theta),
            units=np.empty(unit_starts[-1], theta.dtype),
            deltas=np.empty(unit_starts[-1], theta.dtype),
            masks=np.empty(unit_starts[-1], theta.dtype),
        )
        self._optimizer = initial_state(optimizer or optim.SGD(), theta)
        self._accumulated = np.empty_like(theta)
        self._norms = np.zeros(len(keep))
        self._threads = allowed_threads()
        self._threaded: ThreadedTrainer | None = None

    def train_epoch(self, rows: TrainingRows, order: Array | None, batch: int, rate: float) -> float:
        """One step per batch. Returns the mean of the batches' losses, each measured before its step."""
        epoch = Epoch(TRAIN, len(rows), batch, True, rate, self.penalty, self._accumulated, self._norms)
        if not worth_threading(self._net, batch):
            return float(self._run(epoch, rows, order).sum()) / len(rows)
        self._threaded = self._threaded or ThreadedTrainer(self._net, self._optimizer, batch, self._threads)
        return float(self._threaded.train_epoch(epoch, rows, np.arange(len(rows)) if order is None else order).mean())

    def losses(self, rows: TrainingRows, mode: int = EVALUATE) -> Array:
        """Each row's weighted loss, without dropout or penalty."""
        epoch = Epoch(mode, len(rows), len(rows), False, 0.0, self.penalty, self._accumulated, self._norms)
        return self._run(epoch, rows)

    def loss(self, rows: TrainingRows, mode: int = EVALUATE) -> float:
        return float(self.losses(rows, mode).sum()) / len(rows)

    def gradient(self, rows: TrainingRows) -> Array:
        """The objective's gradient on all the rows, without dropout."""
        self.losses(rows, DIFFERENTIATE)
        return self._net.gradient.copy()

    def loss_and_norms(self, rows: TrainingRows) -> tuple[float, Array]:
        """The mean loss and each layer's gradient norm on all the rows, without dropout or penalty."""
        return self.loss(rows, DIFFERENTIATE), self.gradient_norms()

    def gradient_norms(self) -> Array:
        """Per layer, on the first batch of the latest epoch or gradient."""
        return self._norms.copy()

    def dead_shares(self, rows: TrainingRows) -> Array:
        """Per hidden layer, the share of units that pass no gradient on any of the rows."""
        alive = [np.zeros(width, bool) for width in self.architecture.widths[1:-1]]
        for span in self._blocks(len(rows)):
            block = rows.subset(np.arange(len(rows))[span])
            self.losses(block)
            for seen, units in zip(alive, self.units(len(block)), strict=False):
                seen |= _passes_gradient(units, self.architecture.activation).any(axis=0)
        return np.array([1 - seen.mean() for seen in alive])

    def units(self, rows: int) -> list[Array]:
        """Views of each layer's outputs on the latest block, which had this many rows."""
        return [
            self._net.units[start : start + rows * width].reshape(rows, width)
            for start, width in zip(self._net.unit_starts, self.architecture.widths[1:], strict=False)
        ]

    def _blocks(self, rows: int) -> Iterator[slice]:
        return (slice(start, start + self.block) for start in range(0, rows, self.block))

    def _run(self, epoch: Epoch, rows: TrainingRows, order: Array | None = None) -> Array:
        step = min(epoch.batch, self.block)
        steps_per_call = min(self._call_rows // (step + STEP_WORK), CHUNK_CELLS // (step * self.architecture.widths[0]))
        length = step * max(1, steps_per_call)
        losses = np.empty(epoch.rows)
        for offset in range(0, epoch.rows, length):
            span = slice(offset, offset + length)
            chunk = rows.chunk(span if order is None else order[span])
            run_chunk(self._net, self._optimizer, epoch, offset, chunk, losses[span])
        return losses


def _passes_gradient(units: Array, activation: Activation) -> Array:
    match activation:
        case Activation.RELU:
            return units > 0
        case Activation.LEAKY_RELU:
            return np.ones(units.shape, bool)
        case Activation.TANH:
            return np.abs(units) < SATURATED
        case Activation.SIGMOID:
            return np.abs(2 * units - 1) < SATURATED  # 2σ(z) − 1 = tanh(z/2)
