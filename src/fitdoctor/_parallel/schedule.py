"""Which jobs are under way in workers, and which may go next."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from fitdoctor._parallel.ahead import WorkAhead
from fitdoctor._parallel.job import Job, Outcome
from fitdoctor._parallel.serialization import Executor, SerializedJob

# Of a lone fit's time. Two threads save a third of that, and other work beside it saves half of its own.
WORTH_SHARING_CORES = 0.65


@dataclass(frozen=True, eq=False)
class QueuedJob:
    job: Job
    retried: bool = False  # after its worker died
    sent_with: tuple[str, ...] = ()  # modules that a worker lacked
    ahead: bool = False  # nobody waits for it yet
    queued_at: float = field(default_factory=time.perf_counter)


class Schedule:
    """Jobs that were started ahead stay under way from one batch to the next."""

    def __init__(self, ahead: WorkAhead) -> None:
        self.ahead = ahead
        self.running: dict[SerializedJob, QueuedJob] = {}

    def claim(self, jobs: Sequence[Job]) -> tuple[list[tuple[Job, list[Outcome]]], list[Job]]:
        """The fits that were made ahead, and the jobs still to start. Those under way are now waited for."""
        self.ahead.asked_for(jobs)
        under_way = {queued.job.keys[0]: sent for sent, queued in self.running.items()}
        made, to_start = [], []
        for job in jobs:
            left = list(job.keys)
            known = any(key in under_way or key in self.ahead.outcomes for key in left)
            for unit in (unit for unit in job.units() if len(unit.keys) == 1) if known else ():
                if (key := unit.keys[0]) in under_way:
                    self.running[under_way[key]] = QueuedJob(unit)
                elif key in self.ahead.outcomes:
                    made.append((unit, [self.ahead.outcomes.pop(key)]))
                else:
                    continue
                left.remove(key)
            to_start += [job.only(left) if known else job] if left else []
        return made, to_start

    @property
    def awaited(self) -> list[QueuedJob]:
        return [queued for queued in self.running.values() if not queued.ahead]

    def has_work_to_go_beside(self, job: Job) -> bool:
        if not job.takes_threads:
            return False
        ends = (each.queued_at + each.job.expected_seconds for each in self.running.values() if each.ahead)
        seconds = sum(max(0.0, end - time.perf_counter()) for end in ends)
        seconds += sum(each.expected_seconds for each in self.ahead.waiting_jobs())
        return seconds > WORTH_SHARING_CORES * job.expected_seconds

    def may_start(self, queue: deque[QueuedJob]) -> bool:
        """On this machine, a second try has the memory to itself, and OpenMP's threads crawl on a shared core."""
        together = [*islice(queue, 1), *self.running.values()]
        with_work_ahead = not queue or any(each.ahead for each in together)
        threaded = any(each.job.threads > 1 and each.job.resources.any_threads for each in together)
        return not self.running or not (any(each.retried for each in together) or (with_work_ahead and threaded))

    def take(self, queue: deque[QueuedJob], executor: Executor, in_order: bool) -> QueuedJob | None:
        """A job that suits a free worker goes first, unless it is so much shorter that the other would end late."""
        if not queue:
            return QueuedJob(self.ahead.take_job(), ahead=True) if self.ahead.has_job() else None
        in_order |= queue[0].retried or any(each.job.threads > 1 for each in queue)  # `may_start` saw only the first
        least = math.inf if in_order else queue[0].job.expected_seconds / 2
        others = (each for each in queue if each.job.expected_seconds >= least and not each.retried)
        queue.remove(queued := next((each for each in others if executor.suits(each.job.affinity)), queue[0]))
        return queued
