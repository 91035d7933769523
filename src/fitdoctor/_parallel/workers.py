"""Worker processes on this machine. Each has an executor to itself, so that its death touches no other's fit."""

import gc
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import joblib
from joblib.externals.loky import ProcessPoolExecutor

from fitdoctor._parallel.fingerprint import is_library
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

IDLE_SECONDS = 300  # workers wait this long for the next run, since they take a second or two to start
PARENT_CHECK_SECONDS = 0.5
MOST_FAILED_STARTS = 3  # in a row
JOBS_MODULE = "fitdoctor._evaluation.jobs"
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
ENVIRONMENT = dict.fromkeys(THREAD_LIMITS, "1") | {
    "PYTHONFAULTHANDLER": "",  # a crash is reported as a finding, so it needs no dump on the terminal
    # A waiting OpenMP thread soon sleeps. By default it spins on, and on a busy machine a fit then crawls.
    "GOMP_SPINCOUNT": "1000",
    # glibc keeps this much freed memory. Getting it from the system again can be a third of a small fit's time.
    "MALLOC_MMAP_THRESHOLD_": str(2**24),
    "MALLOC_TRIM_THRESHOLD_": str(2**25),
}

_idle: list["Worker"] = []  # between runs
_STARTED = time.time()
_loaded: dict[str, SharedData] = {}  # in a worker: this run's tables and folds, by their files


class Worker:
    def __init__(self) -> None:
        self._executor = ProcessPoolExecutor(
            1, timeout=IDLE_SECONDS, initializer=_initialize, initargs=(os.getpid(),), env=ENVIRONMENT
        )
        self.owner = os.getpid()
        self.job: SerializedJob | None = None
        self.call(_clear_loaded)

    def call(self, function: Callable[..., bytes | Unsendable | None], *arguments: object) -> None:
        self.called_at = time.monotonic()
        with _ctrl_c_blocked():
            try:
                self.future: Future[Any] = self._executor.submit(function, *arguments)
            except BrokenExecutor as error:
                self.future = Future()
                self.future.set_exception(error)

    @property
    def ready(self) -> bool:
        return self.job is None and self.future.done() and not self.future.exception()

    def kill(self) -> None:
        while not (self.future.running() or self.future.done()):  # loky trips over a call that it has yet to pick up
            time.sleep(0.001)
        self._executor.shutdown(kill_workers=True)


class LocalExecutor:
    def __init__(self) -> None:
        self._workers: list[Worker] = []
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._files: dict[SharedData, str | Unsendable] = {}
        self._unsent: list[tuple[SerializedJob, Reply]] = []
        self._failed_starts = 0

    def is_warm(self, count: int) -> bool:
        """Whether that many workers need not be started."""
        return len(self._workers) + sum(map(_still_running, _idle)) >= count

    def has_room(self, max_workers: int) -> bool:
        if self._failed_starts >= MOST_FAILED_STARTS * max_workers:
            raise ExecutorLostError("Worker processes do not start")
        while len(self._workers) < max_workers:
            try:
                self._workers.append(_reuse_idle_worker() or Worker())
            except OSError as error:
                raise ExecutorLostError(f"Worker processes do not start ({error.strerror})") from error
        return any(worker.ready for worker in self._workers)

    def suits(self, affinity: int) -> bool:
        return self._workers[affinity % len(self._workers)].ready

    def submit(self, job: SerializedJob) -> None:
        files = [self._file(part) for part in job.shared]
        if refusal := next((file for file in files if isinstance(file, Unsendable)), None):
            self._unsent.append((job, refusal))
            return
        first = job.affinity % len(self._workers)
        worker = next(each for each in (*self._workers[first:], *self._workers) if each.ready)
        worker.job = job
        worker.call(_run, job.pickled, files, sys.path, Path.cwd())

    def collect(self, seconds: float) -> Iterator[tuple[SerializedJob, Reply]]:
        if not self._unsent:
            wait([worker.future for worker in self._workers if not worker.ready], seconds, FIRST_COMPLETED)
        while self._unsent:
            yield self._unsent.pop()
        for worker in [worker for worker in self._workers if worker.future.done()]:
            job, worker.job = worker.job, None
            if worker.future.exception():
                self._kill(worker)
                self._failed_starts += job is None
            if job:
                self._failed_starts = 0
                yield job, WorkerDied() if worker.future.exception() else deserialize(worker.future.result())

    def cancel(self) -> None:
        self._unsent.clear()
        for worker in [worker for worker in self._workers if worker.job]:
            if worker.future.done() and not worker.future.exception():
                worker.job = None
            else:
                self._kill(worker)

    def close(self, kill_workers: bool) -> None:
        self.cancel()
        for worker in reversed(self._workers):  # so that the next run takes them in the same order
            worker.call(_clear_loaded)
            _idle.append(worker)
        self._workers = []
        while kill_workers and (idle := _reuse_idle_worker()):
            idle.kill()
        if self._folder:
            self._folder.cleanup()
        self._folder, self._files = None, {}

    def _kill(self, worker: Worker) -> None:
        self._workers.remove(worker)
        worker.kill()

    def _file(self, part: SharedData) -> str | Unsendable:
        """Workers map the file into memory, and so share one copy of its arrays."""
        if part not in self._files:
            try:
                self._folder = self._folder or tempfile.TemporaryDirectory(
                    prefix=_folder_prefix(os.getpid()), ignore_cleanup_errors=True
                )
                (self._files[part],) = joblib.dump(part, Path(self._folder.name, str(len(self._files))))
            except Exception as error:
                self._files[part] = Unsendable.because_of(error)
        return self._files[part]


def _still_running(worker: Worker) -> bool:
    return worker.owner == os.getpid() and time.monotonic() - worker.called_at < IDLE_SECONDS


def _reuse_idle_worker() -> Worker | None:
    with suppress(IndexError):
        while (worker := _idle.pop()).owner != os.getpid():
            pass  # a forked process must leave its parent's workers alone
        worker.call(_check_code)  # one that died while idle fails here too, and no fit gets the blame
        return worker
    return None


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A new process inherits the block, so Ctrl-C cannot reach it even while it starts."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # loky would start it, and that lifts the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _folder_prefix(parent: int) -> str:
    return f"fitdoctor-{parent}-"


def _initialize(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what stops
    if sys.platform != "win32":  # where an orphan keeps its parent's id
        threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    gc.disable()  # modules are no garbage, and each search through them takes as long as a small fit
    import_module(JOBS_MODULE)  # or else loky would count it as a leak of memory, and replace this worker
    gc.freeze()
    gc.enable()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(PARENT_CHECK_SECONDS)
    for folder in Path(tempfile.gettempdir()).glob(f"{_folder_prefix(parent)}*"):
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _run(job: bytes, files: list[str], import_path: list[str], folder: Path) -> bytes | Unsendable:
    def load(position: int) -> SharedData:
        if (file := files[position]) not in _loaded:
            _loaded[file] = joblib.load(file, mmap_mode="r")
        return _loaded[file]

    sys.path[:] = import_path  # either may have changed since this worker started
    os.chdir(folder)
    return run_serialized(job, load)


def _clear_loaded() -> None:
    _loaded.clear()


def _check_code() -> None:
    """Between two runs the user may have edited and reloaded a module, which this worker would go on using."""
    for name, module in list(sys.modules.items()):
        file = None if is_library(name) else getattr(module, "__file__", None)
        if file and Path(file).is_file() and Path(file).stat().st_mtime > _STARTED:
            raise ImportError(f"{name} has changed")
