"""Fits on a Dask cluster. Dask is an extra, so it is imported only when a scheduler is named."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Any

import cloudpickle
from joblib import parallel_config

from fitdoctor._core.exceptions import InputError
from fitdoctor._parallel.serialization import (
    ExecutorLostError,
    Reply,
    SerializedJob,
    SharedData,
    Unsendable,
    WorkerDied,
    deserialize,
    run_serialized,
)

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 20
WORKERLESS_SECONDS = 60  # long enough for a lost worker to be restarted
REFRESH_SECONDS = 0.5
MUST_MATCH = ("fitdoctor", "scikit-learn")
UNREACHABLE = (OSError, CancelledError, KeyError)  # what Dask raises about a worker that has just gone


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Within it, fits go to the cluster at that address."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    for name in ("distributed", "distributed.client"):  # what they would log becomes a message or a note
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {scheduler!r}. "
            "Start one with `dask scheduler`, and give the address that it prints, such as tcp://HOST:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask cluster has no workers. Start some with: dask worker {scheduler}") from None
        with parallel_config(backend="dask", client=client):
            yield


class DaskExecutor:
    """Each job is tied to one worker. Left to itself, Dask would let one bad fit kill four workers in turn."""

    def __init__(self, client: "Client") -> None:
        self._client = client
        self._workers: dict[
            str, dict[SharedData, Future[SharedData]]
        ] = {}  # by worker: the future of each table and fold that it has
        self._busy: dict[str, tuple[SerializedJob, Future[bytes | Unsendable]]] = {}
        self._unsent: list[tuple[SerializedJob, Reply]] = []
        self._job_done = threading.Event()
        self._demand: Future[int] | None = None
        self._refreshed_at = self._had_workers_at = time.monotonic()
        self.has_idle_threads = False
        with suppress(ExecutorLostError):  # the first fit will tell
            self._refresh_workers()

    @property
    def size(self) -> int:
        return len(self._workers)

    def has_room(self, max_workers: int) -> bool:
        return len(self._busy) < min(max_workers, len(self._workers))

    def suits(self, affinity: int) -> bool:
        return True

    def submit(self, job: SerializedJob) -> None:
        address = next(address for address in self._workers if address not in self._busy)
        has = self._workers[address]
        try:
            for part in job.shared:
                if part not in has:
                    has[part] = self._scatter(part, address)
            shared = [has[part] for part in job.shared]
            future = self._client.submit(_run, job.pickled, *shared, workers=[address], pure=False)
        except Exception as error:
            self._refresh_workers()
            self._unsent.append((job, Unsendable.because_of(error) if address in self._workers else WorkerDied()))
            return
        future.add_done_callback(lambda _: self._job_done.set())
        self._busy[address] = job, future

    def collect(self, seconds: float) -> Iterator[tuple[SerializedJob, Reply]]:
        self._job_done.wait(0 if self._unsent else seconds)
        self._job_done.clear()
        failed = any(future.done() and future.status != "finished" for _, future in self._busy.values())
        if failed or time.monotonic() - self._refreshed_at > REFRESH_SECONDS:
            self._refresh_workers()
        while self._unsent:
            yield self._unsent.pop()
        for address, (job, future) in list(self._busy.items()):
            if future.done() or address not in self._workers:
                del self._busy[address]
                yield job, self._reply(address, future)

    def cancel(self) -> None:
        """Dask cannot stop a fit that has begun, so that runs to its end unheard."""
        self._busy.clear()  # a future that nobody holds is cancelled
        self._unsent.clear()

    def close(self) -> None:
        self.cancel()
        self._workers, self._demand = {address: {} for address in self._workers}, None

    def _scatter(self, part: SharedData, address: str) -> "Future[SharedData]":
        """As plain bytes: Dask's own way leaves arrays misaligned, which changes the last digits of sums."""
        packed = self._client.scatter(cloudpickle.dumps(part), workers=[address], hash=False, timeout=CONNECT_SECONDS)
        return self._client.submit(deserialize, packed, workers=[address], pure=False)

    def _reply(self, address: str, future: "Future[bytes | Unsendable]") -> Reply:
        if address in self._workers and future.status == "finished":
            with suppress(*UNREACHABLE):
                return deserialize(future.result(timeout=CONNECT_SECONDS))
        self._workers.pop(address, None)  # if it lives, the next refresh finds it
        return WorkerDied()

    def _refresh_workers(self) -> None:
        try:
            threads = self._client.nthreads() if self._client.status == "running" else None
        except UNREACHABLE:
            threads = None
        if threads is None:
            raise ExecutorLostError("The Dask scheduler was lost")
        self._workers = {
            address: self._workers.get(address, {})
            for address in threads
            if address in self._workers or self._versions_match(address)
        }
        self.has_idle_threads |= any(count > 1 for count in threads.values())
        self._refreshed_at = time.monotonic()
        if self._workers:
            self._had_workers_at, self._demand = self._refreshed_at, None
        elif self._refreshed_at - self._had_workers_at > WORKERLESS_SECONDS:
            raise ExecutorLostError(f"The Dask cluster had no workers for {WORKERLESS_SECONDS} seconds")
        elif self._demand is None:
            self._demand = self._client.submit(int, pure=False)  # an adaptive cluster starts workers for a task

    def _versions_match(self, address: str) -> bool:
        for name in MUST_MATCH:
            try:
                theirs = self._client.run(version, name, workers=[address])[address]
            except PackageNotFoundError:
                theirs = None
            except UNREACHABLE:
                return False
            if theirs != version(name):
                has = f"{name} {theirs}" if theirs else f"no {name}"
                raise InputError(f"The Dask worker at {address} has {has}. Install {name}=={version(name)} there.")
        return True


def _run(job: bytes, *shared: Any) -> bytes | Unsendable:
    return next((part for part in shared if isinstance(part, Unsendable)), None) or run_serialized(
        job, shared.__getitem__
    )
