"""A job on its way to a worker and back. Tables and folds travel apart from it, once for each worker."""

import io
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Protocol

import cloudpickle

from fitdoctor._core.exceptions import cause_of
from fitdoctor._data.splits import Fold
from fitdoctor._data.table import Table
from fitdoctor._parallel.job import Job, Outcome

SharedData = Table | Fold


@dataclass(frozen=True, eq=False)
class SerializedJob:
    pickled: bytes
    shared: list[SharedData]
    affinity: int


@dataclass(frozen=True)
class Unsendable:
    """The job or its outcomes cannot cross between processes."""

    reason: str
    missing_module: str | None = None

    @classmethod
    def because_of(cls, error: Exception) -> "Unsendable":
        return cls(cause_of(error), error.name if isinstance(error, ModuleNotFoundError) else None)


class WorkerDied:
    """The worker was lost in the middle of the job."""


Reply = list[Outcome] | Unsendable | WorkerDied


class ExecutorLostError(Exception):
    """No worker is left, and none will come."""


class Executor(Protocol):
    """Workers that each run one job at a time."""

    def has_room(self, max_workers: int) -> bool:
        """Whether one of that many workers is ready for a job."""

    def suits(self, affinity: int) -> bool:
        """Whether a job with it would go to the worker that has had the others."""

    def submit(self, job: SerializedJob) -> None: ...

    def collect(self, seconds: float) -> Iterator[tuple[SerializedJob, Reply]]:
        """Waits that long at most for something to happen."""

    def cancel(self) -> None:
        """Give up the jobs that are under way."""


def serialize(job: Job, by_value: set[str]) -> SerializedJob:
    """`by_value` names modules that the workers cannot import, so their code goes along."""
    shared: list[SharedData] = []

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, part: object) -> int | None:
            if not isinstance(part, SharedData):
                return None
            if part not in shared:
                shared.append(part)
            return shared.index(part)

    stream = io.BytesIO()
    with ExitStack() as stack:
        for name in by_value - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        Pickler(stream).dump(job)
    return SerializedJob(stream.getvalue(), shared, job.affinity)


def run_serialized(job: bytes, shared: Callable[[int], SharedData]) -> bytes | Unsendable:
    """On the worker."""

    class Unpickler(pickle.Unpickler):
        persistent_load = staticmethod(shared)

    try:
        return cloudpickle.dumps(Unpickler(io.BytesIO(job)).load().run())
    except MemoryError:
        raise
    except Exception as error:  # never a fit's: those come back as outcomes
        return Unsendable.because_of(error)


def deserialize(message: bytes | Unsendable) -> Any:
    try:
        return pickle.loads(message) if isinstance(message, bytes) else message
    except Exception as error:
        return Unsendable.because_of(error)
