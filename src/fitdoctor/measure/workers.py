"""Worker processes on this machine. Each has an executor to itself, so that its death touches no other's fit."""

import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import joblib
from joblib.externals.loky import ProcessPoolExecutor

from fitdoctor.measure.errand import CrewLostError, Died, Errand, Reply, Undelivered, perform, undelivered, unpacked
from fitdoctor.measure.fingerprint import is_library

IDLE_SECONDS = 300  # workers wait this long for the next run, since they take a second or two to start
PARENT_CHECK_SECONDS = 0.5
MOST_FAILED_STARTS = 3  # in a row
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# A crash is reported as a finding, so it needs no dump on the terminal.
ENVIRONMENT = dict.fromkeys(THREAD_LIMITS, "1") | {"PYTHONFAULTHANDLER": ""}

_resting: list["Worker"] = []  # between runs
_STARTED = time.time()
_loaded: dict[str, Any] = {}  # in a worker: this run's tables and folds, by their files


class Worker:
    def __init__(self) -> None:
        self._executor = ProcessPoolExecutor(
            1, timeout=IDLE_SECONDS, initializer=_settle_in, initargs=(os.getpid(),), env=ENVIRONMENT
        )
        self.owner = os.getpid()
        self.errand: Errand | None = None
        self.ask(_forget)

    def ask(self, *call: Any) -> None:
        self.asked_at = time.monotonic()
        with _ctrl_c_blocked():
            try:
                self.answer: Future[Any] = self._executor.submit(*call)
            except BrokenExecutor as error:
                self.answer = Future()
                self.answer.set_exception(error)

    @property
    def ready(self) -> bool:
        return self.errand is None and self.answer.done() and not self.answer.exception()

    def kill(self) -> None:
        while not (self.answer.running() or self.answer.done()):  # loky trips over a call that it has yet to pick up
            time.sleep(0.001)
        self._executor.shutdown(kill_workers=True)


class LocalCrew:
    def __init__(self) -> None:
        self._workers: list[Worker] = []
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._files: dict[Any, str | Undelivered] = {}
        self._returned: list[tuple[Errand, Reply]] = []
        self._failed_starts = 0

    def is_warm(self, count: int) -> bool:
        """Whether that many workers need not be started."""
        return len(self._workers) + sum(map(_still_running, _resting)) >= count

    def has_room(self, most: int) -> bool:
        if self._failed_starts >= MOST_FAILED_STARTS * most:
            raise CrewLostError("Worker processes do not start")
        while len(self._workers) < most:
            try:
                self._workers.append(_woken() or Worker())
            except OSError as error:
                raise CrewLostError(f"Worker processes do not start ({error.strerror})") from error
        return any(worker.ready for worker in self._workers)

    def send(self, errand: Errand) -> None:
        files = [self._file(part) for part in errand.shared]
        if refusal := next((file for file in files if isinstance(file, Undelivered)), None):
            self._returned.append((errand, refusal))
            return
        worker = next(worker for worker in self._workers if worker.ready)
        worker.errand = errand
        worker.ask(_perform, errand.job, files, sys.path)

    def collect(self, seconds: float) -> Iterator[tuple[Errand, Reply]]:
        if not self._returned:
            wait([worker.answer for worker in self._workers if not worker.ready], seconds, FIRST_COMPLETED)
        while self._returned:
            yield self._returned.pop()
        for worker in [worker for worker in self._workers if worker.answer.done()]:
            errand, worker.errand = worker.errand, None
            if worker.answer.exception():
                self._dismiss(worker)
                self._failed_starts += errand is None
            if errand:
                self._failed_starts = 0
                yield errand, Died() if worker.answer.exception() else unpacked(worker.answer.result())

    def recall(self) -> None:
        self._returned.clear()
        for worker in [worker for worker in self._workers if worker.errand]:
            self._dismiss(worker)

    def close(self, for_good: bool) -> None:
        self.recall()
        for worker in self._workers:
            worker.ask(_forget)
            _resting.append(worker)
        self._workers = []
        while for_good and (resting := _woken()):
            resting.kill()
        if self._folder:
            self._folder.cleanup()
        self._folder, self._files = None, {}

    def _dismiss(self, worker: Worker) -> None:
        self._workers.remove(worker)
        worker.kill()

    def _file(self, part: Any) -> str | Undelivered:
        """Workers map the file into memory, and so share one copy of its arrays."""
        if part not in self._files:
            try:
                self._folder = self._folder or tempfile.TemporaryDirectory(
                    prefix=_folder_prefix(os.getpid()), ignore_cleanup_errors=True
                )
                (self._files[part],) = joblib.dump(part, Path(self._folder.name, str(len(self._files))))
            except Exception as error:
                self._files[part] = undelivered(error)
        return self._files[part]


def _still_running(worker: Worker) -> bool:
    return worker.owner == os.getpid() and time.monotonic() - worker.asked_at < IDLE_SECONDS


def _woken() -> Worker | None:
    with suppress(IndexError):
        while (worker := _resting.pop()).owner != os.getpid():
            pass  # a forked process must leave its parent's workers alone
        worker.ask(_check_code)  # one that died while resting fails here too, and no fit gets the blame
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


def _settle_in(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what stops
    if sys.platform != "win32":  # where an orphan keeps its parent's id
        threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(PARENT_CHECK_SECONDS)
    for folder in Path(tempfile.gettempdir()).glob(f"{_folder_prefix(parent)}*"):
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _perform(job: bytes, files: list[str], import_path: list[str]) -> bytes | Undelivered:
    def load(position: int) -> Any:
        if (file := files[position]) not in _loaded:
            _loaded[file] = joblib.load(file, mmap_mode="r")
        return _loaded[file]

    sys.path[:] = import_path  # it may have grown since this worker started
    return perform(job, load)


def _forget() -> None:
    _loaded.clear()


def _check_code() -> None:
    """Between two runs the user may have edited and reloaded a module, which this worker would go on using."""
    for name, module in list(sys.modules.items()):
        file = None if is_library(name) else getattr(module, "__file__", None)
        if file and Path(file).is_file() and Path(file).stat().st_mtime > _STARTED:
            raise ImportError(f"{name} has changed")
