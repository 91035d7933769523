"""A job on its way to a worker and back. Tables and folds travel apart from it, once for each worker."""

import io
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Protocol

import cloudpickle

from fitdoctor.core.errors import cause_of
from fitdoctor.data.table import Table
from fitdoctor.measure.fitting import Job, Outcome, run_job
from fitdoctor.measure.splits import Fold

# A job changes what all threads share: warning filters, stdout and thread limits.
_one_job_at_a_time = threading.RLock()


@dataclass(frozen=True)
class Undelivered:
    """The job or its outcomes cannot cross between processes."""

    reason: str
    missing_module: str | None = None


class Died:
    """The worker was lost in the middle of the job."""


Reply = list[Outcome] | Undelivered | Died


class CrewLostError(Exception):
    """No worker is left, and none will come."""


@dataclass(frozen=True, eq=False)
class Errand:
    job: bytes
    shared: list[Table | Fold]


class Crew(Protocol):
    """Workers that each do one errand at a time."""

    def has_room(self, most: int) -> bool:
        """Whether one of `most` workers is ready for an errand."""

    def send(self, errand: Errand) -> None: ...

    def collect(self, seconds: float) -> Iterator[tuple[Errand, Reply]]:
        """Waits that long at most for something to happen."""

    def recall(self) -> None:
        """Give up the errands that are under way."""


def errand_for(job: Job, by_value: set[str]) -> Errand:
    """`by_value` names modules that the workers cannot import, so their code goes along."""
    shared: list[Table | Fold] = []

    class Packer(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if not isinstance(part, Table | Fold):
                return None
            if part not in shared:
                shared.append(part)
            return shared.index(part)

    stream = io.BytesIO()
    with ExitStack() as stack:
        for name in by_value - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        Packer(stream).dump(job)
    return Errand(stream.getvalue(), shared)


def run_alone(job: Job) -> list[Outcome]:
    with _one_job_at_a_time:
        return run_job(job)


def perform(packed: bytes, shared: Callable[[int], Any]) -> bytes | Undelivered:
    """On the worker."""

    class Unpacker(pickle.Unpickler):
        persistent_load = staticmethod(shared)

    try:
        return cloudpickle.dumps(run_alone(Unpacker(io.BytesIO(packed)).load()))
    except MemoryError:
        raise
    except Exception as error:  # never a fit's: those come back as outcomes
        return undelivered(error)


def unpacked(answer: bytes | Undelivered) -> Any:
    try:
        return pickle.loads(answer) if isinstance(answer, bytes) else answer
    except Exception as error:
        return undelivered(error)


def undelivered(error: Exception) -> Undelivered:
    return Undelivered(cause_of(error), error.name if isinstance(error, ModuleNotFoundError) else None)
