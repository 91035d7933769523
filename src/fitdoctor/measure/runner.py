"""The one place where fits are run: on every core, within the budget, and whatever goes wrong."""

import math
import pickle
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from multiprocessing import TimeoutError as WaitedTooLong
from typing import Self

from joblib import Parallel, delayed, effective_n_jobs

from fitdoctor.core.errors import Interrupted
from fitdoctor.core.figures import counted
from fitdoctor.core.measurements import Failure
from fitdoctor.measure.fitting import Job, Outcome, run_job
from fitdoctor.measure.progress import Progress

# Workers take a second or two to start, so small jobs run in this process until they have cost this long.
SECONDS_BEFORE_WORKERS = 0.3
SMALL_JOB_CELLS = 200_000
BUDGET_FOR_FITS = 0.95  # the rest is for judging them
SECONDS_TO_START_WORKERS = 2.5
SECONDS_THAT_WORKERS_IDLE = 300  # before joblib ends them
WORKER_DIED = Failure("its process died, most likely for lack of memory")


class Runner:
    _workers_used_at = -math.inf  # joblib keeps its workers between runs, so all runners share this

    def __init__(self, n_jobs: int | None, budget: float | None, started: float) -> None:
        self.workers: int = effective_n_jobs(-1 if n_jobs is None else n_jobs)
        self.budget = budget
        self.progress = Progress()
        self.notes: list[str] = []
        self.fits = 0
        self.held_back = 0.0  # seconds at the end of the budget that are kept for required fits
        self._deadline = started + BUDGET_FOR_FITS * budget if budget else math.inf
        self._seconds_here = 0.0
        self.interrupted = False
        self.winds_down = False
        self.farewell = lambda: Interrupted(self.account)

    def __enter__(self) -> Self:
        self.progress.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self.progress.__exit__()

    @property
    def account(self) -> str:
        return f"Interrupted after {counted(self.fits, 'fit')}."

    @property
    def stopped_by(self) -> str:
        return "The run was interrupted" if self.interrupted else "The budget ran out"

    @property
    def seconds_left(self) -> float:
        return self._deadline - self.held_back - time.perf_counter()

    @property
    def restart_seconds(self) -> float:
        """How long the next fits must wait for workers to start."""
        idle = time.perf_counter() - Runner._workers_used_at
        return SECONDS_TO_START_WORKERS if self.workers > 1 and idle > SECONDS_THAT_WORKERS_IDLE else 0.0

    def run(self, jobs: Sequence[Job], *, required: bool = False) -> list[list[Outcome] | None]:
        """Each job's outcomes, or None where the budget ran out first. Required jobs run whatever the time."""
        done: list[list[Outcome] | None] = [None] * len(jobs)
        self.progress.plan(sum(len(job.entries) * len(job.sizes) for job in jobs))
        for index, outcomes in self._outcomes(dict(enumerate(jobs)), required):
            done[index] = outcomes
            self.fits += len(outcomes)
            self.progress.advance(len(outcomes))
        return done

    def _outcomes(self, waiting: dict[int, Job], required: bool) -> Iterator[tuple[int, list[Outcome]]]:
        # Only a worker can be stopped in the middle of a fit, so under a budget even a lone job goes to one.
        alone = len(waiting) == 1 and (required or self.budget is None)
        finals = [job.expected_seconds if job.keeps_model else math.inf for job in waiting.values()]
        alone |= sum(finals) < self.restart_seconds
        for index, job in list(waiting.items()):
            if self.workers > 1 and not alone and not self._too_small_for_workers(job):
                break
            del waiting[index]
            if required or job.expected_seconds < self.seconds_left:
                started = time.perf_counter()
                yield index, run_job(job)
                self._seconds_here += time.perf_counter() - started
        if not waiting:
            return
        try:
            yield from self._in_workers(waiting, required)
        except pickle.PicklingError:
            self.workers = 1
            self.notes.append("The model or the data cannot be sent to other processes, so one core did all the fits.")
            yield from self._outcomes(waiting, required)
        except BrokenExecutor:
            for index, job in waiting.items():
                if (outcomes := self._one_at_a_time(job, required)) is not None:
                    yield index, outcomes

    def _too_small_for_workers(self, job: Job) -> bool:
        cells = job.sizes[-1] * job.scene.table.width
        return cells <= SMALL_JOB_CELLS and self._seconds_here + job.expected_seconds < SECONDS_BEFORE_WORKERS

    def _in_workers(self, waiting: dict[int, Job], required: bool) -> Iterator[tuple[int, list[Outcome]]]:
        """Takes each job out of `waiting` as it ends."""
        self._seconds_here = math.inf
        timed = self.budget is not None and not required
        if timed and self.seconds_left <= 0:
            return
        # Longest first, so that no core waits at the end. Under a budget the caller's order is the priority.
        order = list(waiting) if timed else sorted(waiting, key=lambda index: -waiting[index].expected_seconds)
        parallel = Parallel(
            self.workers, return_as="generator_unordered", batch_size=1, timeout=self.seconds_left if timed else None
        )
        try:
            for index, outcomes in parallel([delayed(_numbered)(index, waiting[index]) for index in order]):
                del waiting[index]
                Runner._workers_used_at = time.perf_counter()
                yield index, outcomes
                if timed:  # joblib's timeout starts again at each result
                    parallel.timeout = max(self.seconds_left, 0.0)
        except (WaitedTooLong, TimeoutError):
            Runner._workers_used_at = -math.inf  # joblib has stopped them

    def _one_at_a_time(self, job: Job, required: bool) -> list[Outcome] | None:
        """After a worker has died: find the fit that kills it, and keep the others."""
        try:
            return dict(self._in_workers({0: job}, required)).get(0)
        except BrokenExecutor:
            singles = [replace(job, entries=(entry,), sizes=(size,)) for size in job.sizes for entry in job.entries]
            if len(singles) == 1:
                return [WORKER_DIED]
            parts = [self._one_at_a_time(single, required) for single in singles]
            return None if None in parts else [part[0] for part in parts if part]


def _numbered(index: int, job: Job) -> tuple[int, list[Outcome]]:
    return index, run_job(job)
