"""A large batch's gradient on several cores.

BLAS's own threads would make the result depend on their number, and they spin while waiting, which is several
times slower than one thread on a busy machine. So BLAS keeps to one thread. A batch is cut into fixed slices
instead, and their gradients are added in a fixed order.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that the controller finds it)
from threadpoolctl import ThreadpoolController

from fitdoctor.models._engine.architecture import Array
from fitdoctor.models._engine.layers import Net
from fitdoctor.models._engine.rows import Rows
from fitdoctor.models._engine.sweep import DIFFERENTIATE, Pass, finish, sweep
from fitdoctor.models._engine.updates import Rule

SLICE_ROWS = 256  # with fewer, the products lose speed and adding the gradients starts to count
SLICE_WORK = 2**24  # rows × parameters; under this, handing a slice to a thread costs too large a share


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def allowed_threads() -> int:
    """As many as BLAS may use now, so that OMP_NUM_THREADS and joblib's limits hold here too."""
    return min((pool["num_threads"] for pool in _blas().info()), default=1)


def one_blas_thread() -> AbstractContextManager[object]:
    return _blas().limit(limits=1)


def worth_slicing(net: Net, batch: int) -> bool:
    length = min(SLICE_ROWS, net.block)
    return batch >= 2 * length and length * net.theta.size >= SLICE_WORK


class Lanes:
    """Working memory for each thread, around one shared theta."""

    def __init__(self, net: Net, rule: Rule, batch: int, threads: int) -> None:
        self._net, self._rule, self._length = net, rule, min(SLICE_ROWS, net.block)
        private = ("counter", "gradient", "units", "deltas", "masks")
        self._lanes = [
            net._replace(**{name: getattr(net, name).copy() for name in private})
            for _ in range(min(threads, batch // self._length))
        ]
        self._seeds = np.random.default_rng(net.counter)

    def train_epoch(self, job: Pass, rows: Rows, order: Array) -> Array:
        """One step per batch. Returns each row's loss."""
        losses, total = np.empty(job.rows), self._net.gradient
        with ThreadPoolExecutor(len(self._lanes)) as pool:
            for start in range(0, job.rows, job.batch):
                batch = slice(start, start + job.batch)
                total.fill(0)
                for gradient in self._gradients(pool, job, rows, order[batch], losses[batch]):
                    total += gradient
                finish(self._net, self._rule, job, start == 0)
        return losses

    def _gradients(
        self, pool: ThreadPoolExecutor, job: Pass, rows: Rows, batch: Array, losses: Array
    ) -> Iterator[Array]:
        """Each slice's part of the batch's gradient, in order."""

        def differentiate(lane: Net, start: int, seed: int) -> Array:
            span = slice(start, start + self._length)
            X, y, weights = rows.chunk(batch[span])
            share = len(y) / len(batch)
            alone = job._replace(goal=DIFFERENTIATE, rows=len(y), batch=len(y), penalty=0.0, norms=np.empty(0))
            lane.counter[0] = seed
            sweep(lane, self._rule, alone, 0, X, y, weights * share, losses[span])
            losses[span] /= share
            return lane.gradient

        starts = range(0, len(batch), self._length)
        seeds = self._seeds.integers(2**63, size=len(starts))
        for first in range(0, len(starts), len(self._lanes)):
            yield from pool.map(differentiate, self._lanes, starts[first:], seeds[first:])
