"""Work that will be asked for later, and can fill the time in which a worker or this process would be idle."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from fitdoctor._parallel.job import Job, Outcome

Plan = Callable[[], Sequence[Job]]  # the jobs that it needs next, given the outcomes so far; none once it is done
Result = TypeVar("Result")


class Later(Generic[Result]):
    """Work that is done once, when it is first called."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work, self.done = work, False

    def __call__(self) -> Result:
        if not self.done:
            self._result, self.done = self._work(), True
        return self._result


@dataclass(eq=False)
class _Planned:
    plan: Plan
    after: Later[Any] | None
    waiting: deque[Job] = field(default_factory=deque)
    running: set[Hashable] = field(default_factory=set)
    ended: bool = False


class WorkAhead:
    """Hands out the next jobs of some plans, and keeps their outcomes until they are asked for.

    Each job is a single fit, so that it has the same digits whenever it is made.
    """

    def __init__(self, may_send: Callable[[Job], bool]) -> None:
        self.outcomes: dict[Hashable, Outcome] = {}  # until they are asked for
        self._may_send = may_send
        self._plans: list[_Planned] = []
        self._asked_for: set[Hashable] = set()

    @contextmanager
    def following(self, plan: Plan, after: Later[Any] | None = None) -> Iterator[None]:
        """The innermost plan comes first, since its fits will be needed first."""
        self._plans.insert(0, planned := _Planned(plan, after))
        try:
            yield
        finally:
            self._plans.remove(planned)

    def asked_for(self, jobs: Sequence[Job]) -> None:
        keys = {key for job in jobs for key in job.keys}
        self._asked_for |= keys
        for planned in self._plans:
            planned.running -= keys

    def has_job(self) -> bool:
        return any(map(self._has_job, self._plans))

    def waiting_jobs(self) -> list[Job]:
        return [job for planned in self._plans if self._has_job(planned) for job in planned.waiting]

    def take_job(self) -> Job:
        planned = next(filter(self._has_job, self._plans))
        planned.running.update((job := planned.waiting.popleft()).keys)
        return job

    def finish(self, job: Job, outcomes: Sequence[Outcome]) -> None:
        self.outcomes.update(zip(job.keys, outcomes, strict=True))
        for planned in self._plans:
            planned.running -= set(job.keys)

    def give_up(self) -> None:
        """After any trouble, fits are made when they are asked for, where it can be handled and reported."""
        for planned in self._plans:
            planned.ended = True

    def _has_job(self, planned: _Planned) -> bool:
        if planned.after and not planned.after.done:
            return False
        if not (planned.ended or planned.waiting or planned.running):
            units = [unit for job in planned.plan() for unit in job.units()]
            planned.waiting.extend(sorted(units, key=lambda unit: -unit.expected_seconds))
            planned.ended = not units or not all(len(unit.keys) == 1 and self._may_send(unit) for unit in units)
        while planned.waiting and planned.waiting[0].keys[0] in self._asked_for:
            planned.waiting.popleft()
        return bool(planned.waiting) and not planned.ended
