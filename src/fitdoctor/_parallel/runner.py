"""The one place where jobs are run: on every core, within the budget, and whatever goes wrong."""

import math
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from typing import Self, TypeVar

from joblib import parallel_config

from fitdoctor._core.exceptions import Interrupted
from fitdoctor._core.formatting import counted
from fitdoctor._core.measurements import Failure
from fitdoctor._core.results import Code, Finding
from fitdoctor._core.types import StrPath
from fitdoctor._parallel.ahead import Later, WorkAhead
from fitdoctor._parallel.backends import active_backend
from fitdoctor._parallel.cache import Cache
from fitdoctor._parallel.cluster import DaskExecutor
from fitdoctor._parallel.ctrl_c import CtrlC
from fitdoctor._parallel.job import Job, Outcome
from fitdoctor._parallel.progress import Progress
from fitdoctor._parallel.schedule import QueuedJob, Schedule
from fitdoctor._parallel.serialization import (
    Executor,
    ExecutorLostError,
    Reply,
    Unsendable,
    WorkerDied,
    serialize,
)
from fitdoctor._parallel.workers import LocalExecutor

# Workers take a second or two to start, so small jobs run in this process until they have cost this long.
SECONDS_BEFORE_WORKERS = 0.3
SECONDS_TO_START_WORKERS = 2.5
SECONDS_TO_SEND = 0.03  # a table to workers that are running already
QUICK_SECONDS = 2.0  # a longer job goes to a worker, where it can be stopped
BUDGET_FOR_FITS = 0.95  # the rest is for judging them
POLL_SECONDS = 0.1  # between looks at Ctrl-C and the clock
WORKER_DIED = Failure("its process died, from a crash or for lack of memory")
IDLE_THREADS = (
    "Each Dask worker makes one fit at a time, whatever its threads. To use every core, start them with "
    "--nthreads 1 and --nworkers set to the cores."
)

Result = TypeVar("Result")
OnFit = Callable[[Hashable, Outcome], None]
Finished = Iterator[tuple[Job, list[Outcome]]]


class Runner:
    """Entered around a whole run, it also shows progress, answers Ctrl-C, and clears up.

    With `user_code_here`, models that hold the user's own code stay in this process, where a debugger can reach them.
    """

    def __init__(
        self, n_jobs: int | None, budget: float | None, cache: StrPath | None = None, user_code_here: bool = False
    ) -> None:
        self._deadline = time.perf_counter() + BUDGET_FOR_FITS * budget if budget else math.inf
        self.budget = budget
        self.cache = None if cache is None else Cache(cache)
        self.progress = Progress()
        self.fits = 0
        self.max_rows = self.rows_left = math.inf  # to train on, over all fits
        self.reserved_seconds = 0.0  # at the end of the budget, for required fits
        self.interruption = lambda: Interrupted(self.interruption_message)  # what Ctrl-C raises
        self._backend, self._local = active_backend(n_jobs), LocalExecutor()
        self._cluster = DaskExecutor(self._backend.client) if self._backend.client else None
        self._max_on_cluster = n_jobs if n_jobs and n_jobs > 0 else sys.maxsize
        self.workers = min(self._cluster.size or 1, self._max_on_cluster) if self._cluster else self._backend.cores
        self._user_code_here = user_code_here
        self._avoids_workers = self.leaves_alone = False
        self._seconds_here = 0.0
        self._ctrl_c = CtrlC()
        self._notes = {"backend": self._backend.note}
        self._by_value: set[str] = set()
        self._deaths = self._fits_lost = 0
        self._meanwhile: deque[Callable[[], object]] = deque()
        self.ahead = WorkAhead(self._may_send_ahead)
        self._schedule = Schedule(self.ahead)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self._ctrl_c.watched())
            stack.enter_context(self.progress)
            if self._cluster or not self.leaves_alone:  # what runs here must not reach for a cluster
                stack.enter_context(parallel_config(backend="sequential"))
            stack.enter_context(warnings.catch_warnings())
            # loky replaces a worker whose memory has grown, as a large table makes it, and loses no fit by that.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            stack.callback(self._close)
            self._entered = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._ctrl_c.pressed |= isinstance(error, KeyboardInterrupt)
        self._ctrl_c.deferred = True
        self._entered.close()
        if self.interrupted and not isinstance(error, Interrupted):
            raise self.interruption() from None

    def limit_rows(self, rows: float) -> None:
        """All fits together may train on that many. Each is then reported in a line of its own."""
        self.max_rows = self.rows_left = rows
        self.progress = Progress(in_lines=True)

    def spend_rows(self, rows: int) -> bool:
        """Whether a fit on that many is within the limit. One from the cache counts, so that a resumed run is alike."""
        if affordable := rows <= self.rows_left:
            self.rows_left -= rows
        return affordable

    def leave_alone(self) -> None:
        """For a model that stays in this process: its own use of joblib is not touched. Call it before entering."""
        self.leaves_alone, self.progress = True, Progress(in_lines=True)
        if not self._cluster:
            self.workers = 1

    @property
    def cluster_size(self) -> int:
        """1 without a cluster."""
        return self.workers if self._cluster else 1

    def cores_for_each(self, jobs: int) -> int:
        """Of that many at once. A budget is planned from the time of fits on one core, so it gets no more."""
        return 1 if self._cluster or self.budget else max(1, self.workers // jobs)

    def avoid_workers(self) -> None:
        """For a budget too short to start them. Only what cannot be interrupted in this process still gets one."""
        self.workers, self._avoids_workers = 1, True

    def defer_ctrl_c(self) -> None:
        """From now on, Ctrl-C lets the caller go on without further fits, as a spent budget does."""
        self._ctrl_c.deferred = True

    @property
    def interrupted(self) -> bool:
        return self._ctrl_c.pressed

    @property
    def stopped_by(self) -> str:
        if self.interrupted:
            return "The run was interrupted"
        return "The fits ran out" if self.max_rows < math.inf and not self.budget else "The budget ran out"

    @property
    def interruption_message(self) -> str:
        done = f"Interrupted after {counted(self.fits, 'fit')}."
        if self.cache is None:
            return f"{done} No cache was named, so a new run starts afresh; with --cache DIR (cache=) it would resume."
        kept = self.cache.reused + self.cache.stored
        return f"{done} The cache in '{self.cache.folder}' keeps {kept:,}, so the same run resumes from there."

    @property
    def notes(self) -> list[str]:
        threads = [IDLE_THREADS] if self._cluster and self._cluster.has_idle_threads else []
        return [*filter(None, self._notes.values()), *threads, *(self.cache.notes if self.cache else ())]

    @property
    def findings(self) -> list[Finding]:
        """Of deaths that cost only time. A fit that is lost for good is a failure like any other."""
        if not self._deaths or self._fits_lost:
            return []
        message = (
            f"{counted(self._deaths, 'worker')} died, from a crash or for lack of memory, and the fits were made "
            "again one at a time. If that recurs, use fewer cores."
        )
        return [Finding(Code.FAILED_FIT.value, message)]

    @property
    def seconds_left(self) -> float:
        return self._deadline - self.reserved_seconds - time.perf_counter()

    @contextmanager
    def reserving(self, seconds: float) -> Iterator[None]:
        self.reserved_seconds += seconds
        yield
        self.reserved_seconds -= seconds

    @property
    def startup_seconds(self) -> float:
        """How long the next fits must wait for workers to start."""
        ready = self._cluster or self.workers == 1 or self._local.is_warm(self.workers)
        return 0.0 if ready else SECONDS_TO_START_WORKERS

    def prepare(self, work: Callable[[], None], seconds: float) -> None:
        """Work that fits wait for, done here unless it would outlast the budget. Ctrl-C ends it."""
        if not self.interrupted and (not seconds or seconds < self.seconds_left):
            try:
                with self.progress.paused(), self._ctrl_c.deferring(False):
                    work()
            except KeyboardInterrupt:
                self._ctrl_c.pressed = True
        if self.interrupted and not self._ctrl_c.deferred:
            raise self.interruption()

    def meanwhile(self, work: Callable[[], Result]) -> Later[Result]:
        """Work for this process, done when it next waits for workers, or else when its result is asked for.

        Under a budget the caller chooses the order, so it is always left until then.
        """
        once = Later(work)
        if not self.budget:
            self._meanwhile.append(once)
        return once

    def run(
        self, jobs: Sequence[Job], *, required: bool = False, last: bool = False, on_fit: OnFit = lambda *_: None
    ) -> dict[Hashable, Outcome]:
        """Each fit's outcome by its key, but for those that the budget or Ctrl-C left no time for.

        `required` jobs run whatever the time. No jobs follow the `last` ones, so workers may not be worth starting.
        """
        done: dict[Hashable, Outcome] = {}
        planned = sum(len(job.keys) for job in jobs)
        self.progress.plan(planned)
        with self._ctrl_c.deferring(True):
            made_ahead, jobs = self._schedule.claim(jobs)
            later = () if self.interrupted else self._through_cache(jobs, required, last)
            for job, outcomes in chain(made_ahead, later):
                done.update(zip(job.keys, outcomes, strict=True))
                self.fits += len(outcomes)
                self.progress.advance(len(outcomes))
                for key in job.keys:
                    on_fit(key, done[key])
        if self.interrupted and (not self._ctrl_c.deferred or (required and len(done) < planned)):
            raise self.interruption()
        return done

    def _may_send_ahead(self, job: Job) -> bool:
        """Under a budget the caller chooses the order. A cache must get every fit as it ends."""
        return self.workers > 1 and not (self.budget or self.cache or self._must_stay(job))

    def _through_cache(self, jobs: Sequence[Job], required: bool, last: bool) -> Finished:
        if self.cache is None:
            yield from self._dispatch(jobs, required, last)
            return
        uncached = []
        for job in jobs:
            missing: list[Hashable] = []
            for unit in job.units():
                if outcomes := self.cache.load(unit):
                    yield unit, outcomes
                else:
                    missing += unit.keys
            if missing:
                uncached.append(job.only(missing))
        for job, outcomes in self._dispatch(uncached, required, last):
            by_key = dict(zip(job.keys, outcomes, strict=True))
            for unit in job.units():
                self.cache.store(unit, [by_key[key] for key in unit.keys])
            yield job, outcomes

    def _dispatch(self, jobs: Sequence[Job], required: bool, last: bool) -> Finished:
        # Only a worker can be stopped in the middle of a fit, so under a budget even a lone job goes to one.
        alone = len(jobs) == 1 and (required or self.budget is None)
        seconds = sum(job.expected_seconds for job in jobs)
        sooner_here = last and bool(self.startup_seconds) and seconds < self.startup_seconds + seconds / self.workers
        hurried = sooner_here or self._avoids_workers
        away, at_once = [], len(jobs) + len(self._schedule.awaited)
        for job in jobs:
            if self._stays_here(job, alone, hurried):
                yield from self._run_here(job.with_cores(self.cores_for_each(at_once)), required)
            else:
                away.append(job.with_cores(self.cores_for_each(at_once + self._schedule.has_work_to_go_beside(job))))
        # Longest first, so that no core waits at the end. Under a budget the caller's order is the priority.
        if required or self.budget is None:
            away.sort(key=lambda job: -job.expected_seconds)
        queue = deque(map(QueuedJob, away))
        while (queue or self._schedule.awaited) and self._backend.can_start_workers:
            try:
                yield from self._run_in_workers(queue, required)
                return
            except ExecutorLostError as error:
                self._fall_back(error)
        for queued in queue:
            yield from self._run_here(queued.job, required)

    def _stays_here(self, job: Job, alone: bool, hurried: bool) -> bool:
        """In this process a crash would end the run, and Ctrl-C must wait for compiled code."""
        resources = job.resources
        if self._cluster:
            return False
        if self._must_stay(job) or (hurried and resources.interruptible):
            return True
        patience = SECONDS_BEFORE_WORKERS if self.startup_seconds else SECONDS_TO_SEND
        early = job.small and self._seconds_here + job.expected_seconds < patience
        safe = resources.interruptible and job.light and job.expected_seconds < QUICK_SECONDS
        # A worker may remember a part of a small job, and meanwhile the others can work ahead.
        alone &= not (job.small and self._seconds_here == math.inf)
        return (self.workers == 1 or alone or early) and safe

    def _must_stay(self, job: Job) -> bool:
        resources = job.resources
        return not self._cluster and (not resources.portable or (self._user_code_here and resources.user_code))

    def _run_here(self, job: Job, required: bool) -> Finished:
        if self.interrupted or not (required or job.expected_seconds < self.seconds_left):
            return
        started = time.perf_counter()
        try:
            with self._ctrl_c.deferring(False):
                outcomes = job.run()
        except KeyboardInterrupt:
            self._ctrl_c.pressed = True
        self._seconds_here += time.perf_counter() - started
        if not self.interrupted:
            yield job, outcomes

    def _run_in_workers(self, queue: deque[QueuedJob], required: bool) -> Finished:
        """Whatever stops it, `queue` then holds the jobs that are not done."""
        executor: Executor = self._cluster or self._local
        max_workers = self._max_on_cluster if self._cluster else self.workers
        schedule, self._seconds_here = self._schedule, math.inf
        try:
            while (queue or schedule.awaited) and not self.interrupted and (required or self.seconds_left > 0):
                while (self._cluster or schedule.may_start(queue)) and executor.has_room(max_workers):
                    if not (queued := schedule.take(queue, executor, in_order=bool(self.budget))):
                        break
                    if max_workers == 1 and not required and queued.job.expected_seconds > self.seconds_left:
                        continue
                    try:
                        serialized = serialize(queued.job, self._by_value)
                    except Exception as error:
                        yield from self._on_reply(queued, Unsendable.because_of(error), queue, required)
                        continue
                    schedule.running[serialized] = queued
                    executor.submit(serialized)
                # No job is handed out during that work, so the longest must be under way first.
                if self._meanwhile and max_workers > 1 and (not queue or len(schedule.awaited) >= max_workers):
                    self._meanwhile.popleft()()
                seconds = POLL_SECONDS if required else min(POLL_SECONDS, max(self.seconds_left, 0))
                for serialized, reply in executor.collect(seconds if queue or schedule.awaited else 0):
                    yield from self._on_reply(schedule.running.pop(serialized), reply, queue, required)
        finally:
            if queue or schedule.awaited:
                executor.cancel()
                queue.extendleft(schedule.awaited)
                schedule.running.clear()
                self.ahead.give_up()

    def _on_reply(self, queued: QueuedJob, reply: Reply, queue: deque[QueuedJob], required: bool) -> Finished:
        if queued.ahead:
            if isinstance(reply, list):
                self.ahead.finish(queued.job, reply)
            else:
                self._deaths += isinstance(reply, WorkerDied) and not self._cluster
                self.ahead.give_up()
        elif isinstance(reply, WorkerDied):
            yield from self._retry(queued, queue)
        elif not isinstance(reply, Unsendable):
            yield queued.job, reply
        elif (module := reply.missing_module) in sys.modules and module not in queued.sent_with:
            self._by_value.add(module)
            queue.appendleft(replace(queued, sent_with=(*queued.sent_with, module)))
        else:
            self._notes["unsendable"] = (
                f"The model or the data cannot be sent to workers ({reply.reason}), so one core did those fits."
            )
            yield from self._run_here(queued.job, required)

    def _retry(self, queued: QueuedJob, queue: deque[QueuedJob]) -> Finished:
        """The worker's death need not be the fits' fault, so each gets a second try. One that kills again is lost."""
        job = queued.job
        if self._cluster:
            self._notes["lost"] = "A Dask worker was lost, and its fits were sent again."
        else:
            self._deaths += 1
        if queued.retried and len(job.keys) == 1:
            self._fits_lost += 1
            yield job, [WORKER_DIED]
        else:
            parts = [job.only([key]) for key in job.keys] if queued.retried else job.units()
            queue.extend(replace(queued, job=part, retried=True) for part in parts)

    def _fall_back(self, error: ExecutorLostError) -> None:
        if self._cluster:
            self._notes["cluster"] = f"{error}, so this machine did the remaining fits."
            self._cluster, self.workers = None, self._backend.cores
        else:
            self._notes["workers"] = f"{error}, so one core did the remaining fits."
            self._backend, self.workers = replace(self._backend, can_start_workers=False), 1

    def _close(self) -> None:
        self._local.close(kill_workers=self.interrupted)
        if self._cluster:
            self._cluster.close()
