"""A network in memory: owns the arrays, and feeds the compiled code in pieces short enough to interrupt."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from fitdoctor import optim
from fitdoctor.models._engine.architecture import Activation, Architecture, Array
from fitdoctor.models._engine.lanes import Lanes, allowed_threads, one_blas_thread, worth_slicing
from fitdoctor.models._engine.layers import Net, infer
from fitdoctor.models._engine.rows import CHUNK_CELLS, Matrix, Rows, Scale
from fitdoctor.models._engine.sweep import DIFFERENTIATE, MEASURE, TRAIN, Pass, sweep
from fitdoctor.models._engine.updates import fresh_rule

BLOCK_ROWS = 512  # enough for BLAS to reach full speed
CALL_WORK = 2**29  # rows × parameters in one compiled call: about a tenth of a second, after which Ctrl-C is seen
STEP_WORK = 32  # an optimiser's step costs about as much as this many rows
SATURATED = 0.999  # beyond this, tanh's slope is under 0.2% of its peak


class Network:
    """Computes in the dtype of `theta`, and trains it in place."""

    def __init__(
        self,
        shape: Architecture,
        theta: Array,
        *,
        optimizer: optim.Optimizer | None = None,
        dropout: Sequence[float] = (),
        seed: int = 0,
    ) -> None:
        self.shape, self.theta = shape, theta
        self._call_rows = max(1, min(CALL_WORK // theta.size, 16 * CHUNK_CELLS // shape.widths[0]))
        block = min(BLOCK_ROWS, self._call_rows)
        unit_starts = [0, *accumulate(block * width for width in shape.widths[1:])]
        keep = np.ones(len(shape.widths) - 1)
        keep[: len(dropout)] -= dropout
        self._net = Net(
            widths=np.array(shape.widths, np.int64),
            starts=np.array(shape.starts, np.int64),
            unit_starts=np.array(unit_starts, np.int64),
            activation=int(shape.activation),
            loss=int(shape.loss),
            block=block,
            keep=keep,
            counter=np.array([seed], np.uint64),
            theta=theta,
            gradient=np.zeros_like(theta),
            units=np.empty(unit_starts[-1], theta.dtype),
            deltas=np.empty(unit_starts[-1], theta.dtype),
            masks=np.empty(unit_starts[-1], theta.dtype),
        )
        self._rule = fresh_rule(optimizer or optim.SGD(), theta)
        self._carried = np.empty_like(theta)
        self._norms = np.zeros(len(keep))
        self._threads = allowed_threads()
        self._lanes: Lanes | None = None

    def train_epoch(self, rows: Rows, order: Array | None, batch: int, rate: float, penalty: float) -> float:
        """One step per batch. Returns the mean of the losses that the batches met."""
        job = Pass(TRAIN, len(rows), batch, True, rate, penalty, self._carried, self._norms)
        if not worth_slicing(self._net, batch):
            return float(self._run(job, rows, order).sum()) / len(rows)
        self._lanes = self._lanes or Lanes(self._net, self._rule, batch, self._threads)
        return float(self._lanes.train_epoch(job, rows, np.arange(len(rows)) if order is None else order).mean())

    def losses(self, rows: Rows) -> Array:
        """Each row's weighted loss, without dropout or penalty."""
        return self._run(Pass(MEASURE, len(rows), len(rows), False, 0.0, 0.0, self._carried, self._norms), rows)

    def loss(self, rows: Rows) -> float:
        return float(self.losses(rows).sum()) / len(rows)

    def gradient(self, rows: Rows, penalty: float = 0.0) -> Array:
        """The objective's gradient on all the rows, without dropout."""
        self._run(Pass(DIFFERENTIATE, len(rows), len(rows), False, 0.0, penalty, self._carried, self._norms), rows)
        return self._net.gradient.copy()

    def loss_and_norms(self, rows: Rows) -> tuple[float, Array]:
        """The mean loss and each layer's gradient norm on all the rows, without dropout or penalty."""
        job = Pass(DIFFERENTIATE, len(rows), len(rows), False, 0.0, 0.0, self._carried, self._norms)
        return float(self._run(job, rows).sum()) / len(rows), self.gradient_norms()

    def gradient_norms(self) -> Array:
        """Per layer, on the first batch of the latest epoch or gradient."""
        return self._norms.copy()

    def outputs(self, X: Matrix, scale: Scale) -> Array:
        """Predictions for regression, logits for classification."""
        outputs = np.empty((X.shape[0], self.shape.widths[-1]), self.theta.dtype)
        with one_blas_thread():
            for span in self._blocks(X.shape[0]):
                block = scale.apply(X[span], self.theta.dtype)
                infer(self._net, block, False)
                outputs[span] = self.units(len(block))[-1]
        return outputs

    def dead_shares(self, rows: Rows) -> Array:
        """Per hidden layer, the share of units that pass no gradient on any of the rows."""
        alive = [np.zeros(width, bool) for width in self.shape.widths[1:-1]]
        for span in self._blocks(len(rows)):
            block = rows.subset(np.arange(len(rows))[span])
            self.losses(block)
            for seen, units in zip(alive, self.units(len(block)), strict=False):
                seen |= _responds(units, self.shape.activation).any(axis=0)
        return np.array([1 - seen.mean() for seen in alive])

    @property
    def block(self) -> int:
        return self._net.block

    def units(self, rows: int) -> list[Array]:
        """Views of each layer's outputs on the latest block, which had this many rows."""
        return [
            self._net.units[start : start + rows * width].reshape(rows, width)
            for start, width in zip(self._net.unit_starts, self.shape.widths[1:], strict=False)
        ]

    def _blocks(self, rows: int) -> Iterator[slice]:
        return (slice(start, start + self.block) for start in range(0, rows, self.block))

    def _run(self, job: Pass, rows: Rows, order: Array | None = None) -> Array:
        unit = min(job.batch, self.block)
        affordable = min(self._call_rows // (unit + STEP_WORK), CHUNK_CELLS // (unit * self.shape.widths[0]))
        length = unit * max(1, affordable)
        losses = np.empty(job.rows)
        for offset in range(0, job.rows, length):
            span = slice(offset, offset + length)
            sweep(self._net, self._rule, job, offset, *rows.chunk(span if order is None else order[span]), losses[span])
        return losses


def _responds(units: Array, activation: Activation) -> Array:
    match activation:
        case Activation.RELU:
            return units > 0
        case Activation.LEAKY_RELU:
            return np.ones(units.shape, bool)
        case Activation.TANH:
            return np.abs(units) < SATURATED
        case Activation.SIGMOID:
            return np.abs(2 * units - 1) < SATURATED  # 2σ(z) − 1 = tanh(z/2)
