"""How a piece of work may be run."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import lru_cache
from io import StringIO
from threading import RLock
from typing import Self

from threadpoolctl import ThreadpoolController

from fitdoctor._core.threads import CORES

# A job changes what all threads share: warning filters, stdout and thread limits.
_one_job_at_a_time = RLock()


@dataclass(frozen=True, kw_only=True)
class Resources:
    portable: bool = True  # it may go to a worker. Otherwise it runs in the caller's process, unless on a cluster.
    one_thread: bool = True  # so that workers can fill the cores, and sums are the same on any machine
    any_threads: bool = False  # more OpenMP threads make it faster, and change no digit
    quiet: bool = True  # what it prints is dropped, since dozens of fits would repeat it
    read_only: bool = False  # it never writes to its input, so it needs no copy of the rows
    user_code: bool = False  # it holds the user's own code, which a debugger can reach only in the caller's process
    interruptible: bool = False  # it returns to Python often, so that Ctrl-C works without a worker to kill

    @classmethod
    def shared_by(cls, parts: Iterable[Self]) -> Self:
        """What holds for work that has all these parts."""
        parts = list(parts)
        return cls(
            portable=all(part.portable for part in parts),
            one_thread=all(part.one_thread for part in parts),
            any_threads=all(part.any_threads for part in parts),
            quiet=all(part.quiet for part in parts),
            read_only=all(part.read_only for part in parts),
            user_code=any(part.user_code for part in parts),
            interruptible=all(part.interruptible for part in parts),
        )

    @contextmanager
    def applied(self, cores: int = 1) -> Iterator[None]:
        """`cores` are those that no other job needs meanwhile."""
        with _one_job_at_a_time, ExitStack() as stack:
            if self.one_thread:
                limits = {"blas": 1, "openmp": cores if self.any_threads else 1}
                stack.enter_context(_thread_pools(len(sys.modules)).limit(limits=limits))
                stack.callback(CORES.reset, CORES.set(cores))
            if self.quiet:
                stack.enter_context(redirect_stdout(StringIO()))
            yield


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them takes longer than a small fit. A further library comes only with a further module."""
    return ThreadpoolController()
