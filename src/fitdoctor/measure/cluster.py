"""Fits on a Dask cluster. Dask is an extra, so it is imported only when a scheduler is named."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import cloudpickle
from joblib import parallel_config

from fitdoctor.core.errors import InputError
from fitdoctor.measure.errand import CrewLostError, Died, Errand, Reply, Undelivered, perform, undelivered, unpacked

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 20
WORKERLESS_SECONDS = 60  # long enough for a lost worker to be restarted
ROLL_CALL_SECONDS = 0.5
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


class ClusterCrew:
    """Each errand is tied to one worker. Left to itself, Dask would let one bad fit kill four workers in turn."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._held: dict[str, dict[Any, Any]] = {}  # by worker: the future of each table and fold that it has
        self._busy: dict[str, tuple[Errand, Any]] = {}
        self._returned: list[tuple[Errand, Reply]] = []
        self._news = threading.Event()
        self._demand: Any = None
        self._called_at = self._staffed_at = time.monotonic()
        self.has_idle_threads = False
        with suppress(CrewLostError):  # the first fit will tell
            self._call_roll()

    @property
    def size(self) -> int:
        return len(self._held)

    def has_room(self, most: int) -> bool:
        return len(self._busy) < min(most, len(self._held))

    def send(self, errand: Errand) -> None:
        address = next(address for address in self._held if address not in self._busy)
        held = self._held[address]
        try:
            for part in errand.shared:
                if part not in held:
                    held[part] = self._hand_over(part, address)
            shared = [held[part] for part in errand.shared]
            future = self._client.submit(_perform, errand.job, *shared, workers=[address], pure=False)
        except Exception as error:
            self._call_roll()
            self._returned.append((errand, undelivered(error) if address in self._held else Died()))
            return
        future.add_done_callback(lambda _: self._news.set())
        self._busy[address] = errand, future

    def collect(self, seconds: float) -> Iterator[tuple[Errand, Reply]]:
        self._news.wait(0 if self._returned else seconds)
        self._news.clear()
        failed = any(future.done() and future.status != "finished" for _, future in self._busy.values())
        if failed or time.monotonic() - self._called_at > ROLL_CALL_SECONDS:
            self._call_roll()
        while self._returned:
            yield self._returned.pop()
        for address, (errand, future) in list(self._busy.items()):
            if future.done() or address not in self._held:
                del self._busy[address]
                yield errand, self._reply(address, future)

    def recall(self) -> None:
        """Dask cannot stop a fit that has begun, so that runs to its end unheard."""
        self._busy.clear()  # a future that nobody holds is cancelled
        self._returned.clear()

    def close(self) -> None:
        self.recall()
        self._held, self._demand = {address: {} for address in self._held}, None

    def _hand_over(self, part: Any, address: str) -> Any:
        """As plain bytes: Dask's own way leaves arrays misaligned, which changes the last digits of sums."""
        packed = self._client.scatter(cloudpickle.dumps(part), workers=[address], hash=False, timeout=CONNECT_SECONDS)
        return self._client.submit(unpacked, packed, workers=[address], pure=False)

    def _reply(self, address: str, future: Any) -> Reply:
        if address in self._held and future.status == "finished":
            with suppress(*UNREACHABLE):
                return unpacked(future.result(timeout=CONNECT_SECONDS))
        self._held.pop(address, None)  # if it lives, the next roll call finds it
        return Died()

    def _call_roll(self) -> None:
        try:
            threads = self._client.nthreads() if self._client.status == "running" else None
        except UNREACHABLE:
            threads = None
        if threads is None:
            raise CrewLostError("The Dask scheduler was lost")
        self._held = {
            address: self._held.get(address, {}) for address in threads if address in self._held or self._suits(address)
        }
        self.has_idle_threads |= any(count > 1 for count in threads.values())
        self._called_at = time.monotonic()
        if self._held:
            self._staffed_at, self._demand = self._called_at, None
        elif self._called_at - self._staffed_at > WORKERLESS_SECONDS:
            raise CrewLostError(f"The Dask cluster had no workers for {WORKERLESS_SECONDS} seconds")
        elif self._demand is None:
            self._demand = self._client.submit(int, pure=False)  # an adaptive cluster starts workers for a task

    def _suits(self, address: str) -> bool:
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


def _perform(job: bytes, *shared: Any) -> bytes | Undelivered:
    return next((part for part in shared if isinstance(part, Undelivered)), None) or perform(job, shared.__getitem__)
