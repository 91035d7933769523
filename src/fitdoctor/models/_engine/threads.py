"""A large batch's gradient on several cores.

BLAS's own threads would make the result depend on their number, and they spin while waiting, which is several
times slower than one thread on a busy machine. So BLAS keeps to one thread. A batch is cut into fixed slices
instead, and their gradients are added in a fixed order.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fitdoctor._core.types import Array
from fitdoctor.models._engine.batches import DIFFERENTIATE, Epoch, finish_threaded_batch, run_chunk
from fitdoctor.models._engine.layers import NetworkState
from fitdoctor.models._engine.optimizers import OptimizerState
from fitdoctor.models._engine.rows import TrainingRows

SLICE_ROWS = 256  # with fewer, the products lose speed and adding the gradients starts to count
SLICE_WORK = 2**24  # rows × parameters; under this, handing a slice to a thread costs too large a share


def worth_threading(net: NetworkState, batch: int) -> bool:
    length = min(SLICE_ROWS, net.block)
    return batch >= 2 * length and length * net.theta.size >= SLICE_WORK


class ThreadedTrainer:
    """Trains on several threads. They share the parameters, and each has separate working memory."""

    def __init__(self, net: NetworkState, optimizer: OptimizerState, batch: int, threads: int) -> None:
        self._net, self._optimizer, self._length = net, optimizer, min(SLICE_ROWS, net.block)
        per_thread = ("rng_state", "gradient", "units", "deltas", "masks")
        self._thread_states = [
            net._replace(**{name: getattr(net, name).copy() for name in per_thread})
            for _ in range(min(threads, batch // self._length))
        ]
        self._seeds = np.random.default_rng(net.rng_state)

    def train_epoch(self, epoch: Epoch, rows: TrainingRows, order: Array) -> Array:
        """One step per batch. Returns each row's loss."""
        losses, total = np.empty(epoch.rows), self._net.gradient
        with ThreadPoolExecutor(len(self._thread_states)) as pool:
            for start in range(0, epoch.rows, epoch.batch):
                batch = slice(start, start + epoch.batch)
                total.fill(0)
                for gradient in self._gradients(pool, epoch, rows, order[batch], losses[batch]):
                    total += gradient
                finish_threaded_batch(self._net, self._optimizer, epoch, start == 0)
        return losses

    def _gradients(
        self, pool: ThreadPoolExecutor, epoch: Epoch, rows: TrainingRows, batch: Array, losses: Array
    ) -> Iterator[Array]:
        """Each slice's part of the batch's gradient, in order."""

        def differentiate(net: NetworkState, start: int, seed: int) -> Array:
            span = slice(start, start + self._length)
            X, y, weights = rows.chunk(batch[span])
            share = len(y) / len(batch)
            part = epoch._replace(mode=DIFFERENTIATE, rows=len(y), batch=len(y), penalty=0.0, norms=np.empty(0))
            net.rng_state[0] = seed
            run_chunk(net, self._optimizer, part, 0, (X, y, weights * share), losses[span])
            losses[span] /= share
            return net.gradient

        starts = range(0, len(batch), self._length)
        seeds = self._seeds.integers(2**63, size=len(starts))
        for first in range(0, len(starts), len(self._thread_states)):
            yield from pool.map(differentiate, self._thread_states, starts[first:], seeds[first:])
