"""The one place where fits are run: on every core, within the budget, and whatever goes wrong."""

import math
import os
import sys
import time
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

from joblib import parallel_config

from fitdoctor.core.errors import Interrupted
from fitdoctor.core.figures import counted
from fitdoctor.core.measurements import Failure
from fitdoctor.core.results import Code, Finding
from fitdoctor.measure.backends import venue_for
from fitdoctor.measure.cache import Cache
from fitdoctor.measure.cluster import ClusterCrew
from fitdoctor.measure.ctrl_c import CtrlC
from fitdoctor.measure.errand import (
    Crew,
    CrewLostError,
    Died,
    Errand,
    Reply,
    Undelivered,
    errand_for,
    run_alone,
    undelivered,
)
from fitdoctor.measure.fitting import Job, Outcome
from fitdoctor.measure.pieces import Piece, whole_pieces
from fitdoctor.measure.placement import Placement
from fitdoctor.measure.progress import Progress
from fitdoctor.measure.workers import LocalCrew

# Workers take a second or two to start, so small jobs run in this process until they have cost this long.
SECONDS_BEFORE_WORKERS = 0.3
BUDGET_FOR_FITS = 0.95  # the rest is for judging them
SECONDS_TO_START_WORKERS = 2.5
GLANCE_SECONDS = 0.1  # between looks at Ctrl-C and the clock
WORKER_DIED = Failure("its process died, from a crash or for lack of memory")
IDLE_THREADS = (
    "Each Dask worker makes one fit at a time, whatever its threads. To use every core, start them with "
    "--nthreads 1 and --nworkers set to the cores."
)

Done = Iterator[tuple[Piece, list[Outcome]]]


class Runner:
    """Entered around a whole run, it also shows progress, answers Ctrl-C, and clears up.

    With `own_code_here`, models that hold the user's own code stay in this process, where a debugger can reach them.
    """

    def __init__(
        self,
        n_jobs: int | None,
        budget: float | None,
        started: float,
        cache: str | os.PathLike[str] | None = None,
        own_code_here: bool = False,
    ) -> None:
        self.budget = budget
        self.cache = None if cache is None else Cache(cache)
        self.progress = Progress()
        self.fits = 0
        self.held_back = 0.0  # seconds at the end of the budget that are kept for required fits
        self.farewell = lambda: Interrupted(self.account)
        self._venue, self._local = venue_for(n_jobs), LocalCrew()
        self._cluster = ClusterCrew(self._venue.client) if self._venue.client else None
        self._most_on_cluster = n_jobs if n_jobs and n_jobs > 0 else sys.maxsize
        self.workers = min(self._cluster.size or 1, self._most_on_cluster) if self._cluster else self._venue.cores
        self._own_code_here = own_code_here
        self._deadline = started + BUDGET_FOR_FITS * budget if budget else math.inf
        self._seconds_here = 0.0
        self._ctrl_c = CtrlC()
        self._notes = {"venue": self._venue.note}
        self._by_value: set[str] = set()
        self._deaths = self._fits_lost = 0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self._ctrl_c.watched())
            stack.enter_context(self.progress)
            stack.enter_context(parallel_config(backend="sequential"))  # what runs here must not reach for a cluster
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
            raise self.farewell() from None

    @property
    def interrupted(self) -> bool:
        return self._ctrl_c.pressed

    @property
    def winds_down(self) -> bool:
        """Whether Ctrl-C lets the caller go on without further fits, as a spent budget does."""
        return self._ctrl_c.deferred

    @winds_down.setter
    def winds_down(self, value: bool) -> None:
        self._ctrl_c.deferred = value

    @property
    def stopped_by(self) -> str:
        return "The run was interrupted" if self.interrupted else "The budget ran out"

    @property
    def account(self) -> str:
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
        return self._deadline - self.held_back - time.perf_counter()

    @property
    def restart_seconds(self) -> float:
        """How long the next fits must wait for workers to start."""
        ready = self._cluster or self.workers == 1 or self._local.is_warm(self.workers)
        return 0.0 if ready else SECONDS_TO_START_WORKERS

    def run(self, jobs: Sequence[Job], *, required: bool = False) -> list[list[Outcome] | None]:
        """Each job's outcomes, or None where the budget or Ctrl-C came first. Required jobs run whatever the time."""
        pieces, done = whole_pieces(jobs), dict[int, Outcome]()
        self.progress.plan(sum(len(piece.slots) for piece in pieces))
        with self._ctrl_c.deferring(True):
            for piece, outcomes in self._outcomes(pieces, required):
                done.update(zip(piece.slots, outcomes, strict=True))
                self.fits += len(outcomes)
                self.progress.advance(len(outcomes))
        results = [[done[k] for k in p.slots] if done.keys() >= set(p.slots) else None for p in pieces]
        if self.interrupted and (not self.winds_down or (required and None in results)):
            raise self.farewell()
        return results

    def _outcomes(self, pieces: Sequence[Piece], required: bool) -> Done:
        if self.interrupted:
            return
        if self.cache is None:
            yield from self._fitted(pieces, required)
            return
        missing = []
        for piece in pieces:
            known: set[int] = set()
            for unit in piece.units():
                if outcomes := self.cache.load(unit.job):
                    known.update(unit.slots)
                    yield unit, outcomes
            if len(known) < len(piece.slots):
                missing.append(piece.without(known))
        for piece, outcomes in self._fitted(missing, required):
            by_slot = dict(zip(piece.slots, outcomes, strict=True))
            for unit in piece.units():
                self.cache.store(unit.job, [by_slot[slot] for slot in unit.slots])
            yield piece, outcomes

    def _fitted(self, pieces: Sequence[Piece], required: bool) -> Done:
        # Only a worker can be stopped in the middle of a fit, so under a budget even a lone job goes to one.
        alone = len(pieces) == 1 and (required or self.budget is None)
        finals = sum(piece.job.expected_seconds if piece.job.keeps_model else math.inf for piece in pieces)
        # A budget may have left too little time to start workers.
        hurried = finals < self.restart_seconds or self.workers < self._venue.cores
        away = []
        for piece in pieces:
            if self._stays_here(piece.job, alone, hurried):
                yield from self._here(piece, required)
            else:
                away.append(piece)
        # Longest first, so that no core waits at the end. Under a budget the caller's order is the priority.
        if required or self.budget is None:
            away.sort(key=lambda piece: -piece.job.expected_seconds)
        waiting = deque(away)
        while waiting and self._venue.can_start_workers:
            try:
                yield from self._in_workers(waiting, required)
                return
            except CrewLostError as error:
                self._retreat(error)
        for piece in waiting:
            yield from self._here(piece, required)

    def _stays_here(self, job: Job, alone: bool, hurried: bool) -> bool:
        if self._cluster:
            return False
        place = Placement(job)
        if (self._own_code_here and place.has_own_code) or (hurried and place.tame):
            return True
        early = place.small and self._seconds_here + job.expected_seconds < SECONDS_BEFORE_WORKERS
        return (self.workers == 1 or alone or early) and place.safe

    def _here(self, piece: Piece, required: bool) -> Done:
        if self.interrupted or not (required or piece.job.expected_seconds < self.seconds_left):
            return
        started = time.perf_counter()
        try:
            with self._ctrl_c.deferring(False):
                outcomes = run_alone(piece.job)
        except KeyboardInterrupt:
            self._ctrl_c.pressed = True
        self._seconds_here += time.perf_counter() - started
        if not self.interrupted:
            yield piece, outcomes

    def _in_workers(self, waiting: deque[Piece], required: bool) -> Done:
        """Whatever stops it, `waiting` then holds the pieces that are not done."""
        crew: Crew = self._cluster or self._local
        most = self._most_on_cluster if self._cluster else self.workers
        sent: dict[Errand, Piece] = {}
        self._seconds_here = math.inf
        try:
            while (waiting or sent) and not self.interrupted and (required or self.seconds_left > 0):
                while waiting and self._may_join(waiting[0], sent) and crew.has_room(most):
                    piece = waiting.popleft()
                    if most == 1 and not required and piece.job.expected_seconds > self.seconds_left:
                        continue
                    try:
                        errand = errand_for(piece.job, self._by_value)
                    except Exception as error:
                        yield from self._answered(piece, undelivered(error), waiting, required)
                        continue
                    sent[errand] = piece
                    crew.send(errand)
                seconds = GLANCE_SECONDS if required else min(GLANCE_SECONDS, max(self.seconds_left, 0))
                for errand, reply in crew.collect(seconds if waiting or sent else 0):
                    yield from self._answered(sent.pop(errand), reply, waiting, required)
        finally:
            crew.recall()
            waiting.extendleft(sent.values())

    def _may_join(self, piece: Piece, sent: dict[Errand, Piece]) -> bool:
        """A second try has this machine's memory to itself."""
        return bool(self._cluster) or not sent or not any(each.retried for each in (piece, *sent.values()))

    def _answered(self, piece: Piece, reply: Reply, waiting: deque[Piece], required: bool) -> Done:
        if isinstance(reply, Died):
            yield from self._after_death(piece, waiting)
        elif not isinstance(reply, Undelivered):
            yield piece, reply
        elif (module := reply.missing_module) in sys.modules and module not in piece.sent_with:
            self._by_value.add(module)
            waiting.appendleft(replace(piece, sent_with=(*piece.sent_with, module)))
        else:
            self._notes["undelivered"] = (
                f"The model or the data cannot be sent to workers ({reply.reason}), so one core did those fits."
            )
            yield from self._here(piece, required)

    def _after_death(self, piece: Piece, waiting: deque[Piece]) -> Done:
        """The fits may be innocent, so each gets a second try. One that kills again is the only one lost."""
        if self._cluster:
            self._notes["lost"] = "A Dask worker was lost, and its fits were sent again."
        else:
            self._deaths += 1
        if not piece.retried:
            waiting.extend(replace(piece, retried=True).units())
        elif len(piece.slots) > 1:
            waiting.extend(piece.singles())
        else:
            self._fits_lost += 1
            yield piece, [WORKER_DIED]

    def _retreat(self, error: CrewLostError) -> None:
        if self._cluster:
            self._notes["cluster"] = f"{error}, so this machine did the remaining fits."
            self._cluster, self.workers = None, self._venue.cores
        else:
            self._notes["workers"] = f"{error}, so one core did the remaining fits."
            self._venue, self.workers = replace(self._venue, can_start_workers=False), 1

    def _close(self) -> None:
        self._local.close(for_good=self.interrupted)
        if self._cluster:
            self._cluster.close()
