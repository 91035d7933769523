"""The models that tuning has evaluated, the one in the lead, and the time that its final fits will need."""

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from fitdoctor._core.formatting import percent
from fitdoctor._core.measurements import Failure
from fitdoctor._core.remedies import RemedyKind, switch_to
from fitdoctor._data.dataset import Dataset
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.gains import corrected_gain
from fitdoctor._learners import Learner, Problem
from fitdoctor._search.additions import LEAST_SECONDS, find_additions
from fitdoctor.tuning.result import Step
from fitdoctor.tuning.timing import Timings

MOST_FINAL_SHARE = 0.5  # of the budget; final fits that would take longer get fewer rows
LEAST_FINAL_SHARE, LEAST_FINAL_SECONDS = 0.15, 0.3  # saving less is not worth any rows
FINAL_MARGIN = 1.1  # cores seldom finish together, and fitted models have to travel back
PLANNED_SHARE = 0.85  # of the time left: a batch that overruns is stopped, and its work is lost
RESERVED_SHARE = 0.8  # of the final fits' time; a search that overruns less is made up for with fewer members or rows
SAFE_SECONDS = 2.0  # to spare, for estimates that are wrong
MOST_ADDED_CELLS = 200_000_000  # of a matrix with added terms, unless the table itself is about as large
CAUSES = {"bias": "The model had too much bias. ", "variance": "The model had too much variance. "}


@dataclass(frozen=True, eq=False)
class Entry:
    learner: Learner
    evaluation: Evaluation

    @property
    def error(self) -> float:
        return self.evaluation.error


class Leaderboard:
    """`final_rows` has the size of each fit that the chosen model gets after the search."""

    def __init__(self, evaluator: Evaluator, problem: Problem, final_rows: Sequence[int]) -> None:
        self.evaluator, self.runner, self.problem, self.final_rows = evaluator, evaluator.runner, problem, final_rows
        self.timings = Timings(problem)
        self.entries: dict[Hashable, Entry] = {}  # these four are by the learner's key
        self.failures: dict[Hashable, tuple[Learner, Failure]] = {}
        self.unreached: set[Hashable] = set()
        self.too_wide: set[Hashable] = set()
        self.steps: list[Step] = []
        self.allowance = math.inf  # without a budget: the nominal seconds that may still be spent
        self._later_stage_seconds = self._final_seconds = 0.0

    @property
    def best(self) -> Entry:
        """It becomes the leader only once it is offered."""
        return min(self.entries.values(), key=lambda entry: entry.error)

    def begin(self, start: Entry, reason: str) -> None:
        self.leader, learner, dev = start, start.learner, start.evaluation.dev.estimate
        self.timings.record(learner, start.evaluation)
        self.steps = [
            Step(kind="start", title=f"Start with {learner.name}", detail=learner.detail, reason=reason, dev=dev)
        ]
        self.plan_final_fits([learner])

    def offer(self, kind: RemedyKind, best: Entry, rivals: Sequence[Entry]) -> None:
        """Take the step to `best`, if it beats the leader."""
        if best.error < self.leader.error:
            if best.learner.name != self.leader.learner.name:
                kind = switch_to(best.learner.name)
            others = [each.evaluation for each in rivals if each is not best]
            self.steps.append(step_to(kind, best.learner.detail, best.evaluation, others, self.leader.evaluation))
            self.leader = best
            self._final_seconds = max(self._final_seconds, self._capped_final_seconds([best.learner]))

    def search_features(self, data: Dataset, entry: Entry, learn_metric: bool = True) -> None:
        """Among those that explain this model's errors. From now on they are candidates for every model."""
        if self._seconds_to_search > LEAST_SECONDS:
            self.runner.progress.stage("New features")
            found = find_additions(data, self.evaluator, entry.learner, entry.evaluation, learn_metric).found
            self.problem = replace(self.problem, additions=found)

    def evaluate(self, learners: Sequence[Learner], *, required: bool = False) -> list[Entry | Failure | None]:
        """In the order of priority. None stands for a model that there was no time or memory for."""
        full, runner = self.evaluator.full, self.runner
        new = {each.key: each for each in learners if each.key not in self.entries and each.key not in self.failures}
        chosen = list(new.values()) if required else self._affordable(list(new.values()))
        seconds = {learner.key: self.timings.seconds(learner, full.rows) for learner in chosen}
        # Longest first, so that no core waits at the end. Where time may run out, quickest first, to lose the least.
        safe = self._wall_seconds([*seconds.values()] * full.folds) + SAFE_SECONDS < self._seconds_to_search
        chosen.sort(key=lambda learner: seconds[learner.key], reverse=safe and not runner.startup_seconds)
        for learner in chosen:
            self.evaluator.expect(learner, full.rows, seconds[learner.key])
        final_seconds = max([self._final_seconds, *(self._capped_final_seconds([each]) for each in chosen)])
        runner.reserved_seconds = RESERVED_SHARE * final_seconds
        results = self.evaluator.evaluate([(learner, full) for learner in chosen], required=required)
        runner.reserved_seconds = 0.0
        for learner, result in zip(chosen, results, strict=True):
            if isinstance(result, Evaluation):
                self.entries[learner.key] = Entry(learner, result)
                self.timings.record(learner, result)
            elif result is not None:
                self.failures[learner.key] = learner, result
        self.unreached = (self.unreached | set(new)) - {*self.entries, *self.failures, *self.too_wide}
        failed = {key: failure for key, (_, failure) in self.failures.items()}
        return [self.entries.get(learner.key) or failed.get(learner.key) for learner in learners]

    @contextmanager
    def reserving(self, share: float) -> Iterator[None]:
        """Leave a share of what remains to a later stage of the search."""
        work = share * self.allowance if math.isfinite(self.allowance) else 0.0
        self._later_stage_seconds = 0.0 if self.runner.budget is None else share * max(self._seconds_to_search, 0)
        self.allowance -= work
        yield
        self._later_stage_seconds, self.allowance = 0.0, self.allowance + work

    def plan_final_fits(self, learners: Sequence[Learner]) -> None:
        self._final_seconds = self._capped_final_seconds(learners)

    def final_seconds(self, learners: Sequence[Learner], max_rows: Sequence[float] = ()) -> float:
        """On the clock, once the workers are ready."""
        return FINAL_MARGIN * self._wall_seconds(self._final_fits(learners, max_rows))

    def final_seconds_from_now(self, learners: Sequence[Learner], max_rows: Sequence[float] = ()) -> float:
        """Where a batch overran, its workers were stopped, and this process alone may be sooner than new ones."""
        here = FINAL_MARGIN * sum(self._final_fits(learners, max_rows))
        return min(here, self.runner.startup_seconds + self.final_seconds(learners, max_rows))

    def _final_fits(self, learners: Sequence[Learner], max_rows: Sequence[float]) -> list[float]:
        """Seconds. Where `max_rows` leaves a refit no more rows than the first fit has, there is no refit."""
        limits = zip(learners, max_rows or [math.inf] * len(learners), strict=True)
        sizes = ((learner, {int(min(rows, most)) for rows in self.final_rows}) for learner, most in limits)
        return [self.timings.training_seconds(learner, size) for learner, distinct in sizes for size in distinct]

    @property
    def seconds_for_final_fits(self) -> float:
        """A search that ran to the end of the budget leaves them some past it, since each row matters more."""
        left = self.runner.seconds_left
        return max(left, min(left, 0) + LEAST_FINAL_SHARE * (self.runner.budget or 0), LEAST_FINAL_SECONDS)

    @property
    def _seconds_to_search(self) -> float:
        return self.runner.seconds_left - self.runner.startup_seconds - self._final_seconds - self._later_stage_seconds

    def _capped_final_seconds(self, learners: Sequence[Learner]) -> float:
        return min(self.final_seconds(learners), MOST_FINAL_SHARE * (self.runner.budget or math.inf))

    def _wall_seconds(self, fits: Sequence[float]) -> float:
        """With the longest fits started first."""
        cores = [0.0] * self.runner.workers
        for seconds in sorted(fits, reverse=True):
            cores[cores.index(min(cores))] += seconds
        return max(cores)

    def _affordable(self, learners: Sequence[Learner]) -> list[Learner]:
        (folds, rows), width, chosen = self.evaluator.full, self.problem.inputs.width, []
        fits: list[float] = []
        for learner in learners:
            cost = self.timings.nominal(learner, rows)
            if cost.width > 2 * width and (cost.width - width) * max(self.final_rows) > MOST_ADDED_CELLS:
                self.too_wide.add(learner.key)
            elif self.runner.budget is None:
                if folds * cost.seconds <= self.allowance:
                    self.allowance -= folds * cost.seconds
                    chosen.append(learner)
            else:
                more = [*fits, *[self.timings.seconds(learner, rows)] * folds]
                # A model is worth evaluating only if there would be time to fit it in the end.
                extra_final_seconds = max(0.0, self._capped_final_seconds([learner]) - self._final_seconds)
                if self._wall_seconds(more) <= PLANNED_SHARE * (self._seconds_to_search - extra_final_seconds):
                    fits = more
                    chosen.append(learner)
        return chosen


def step_to(kind: RemedyKind, detail: str, best: Evaluation, rivals: Sequence[Evaluation], before: Evaluation) -> Step:
    gain = corrected_gain(best, rivals, before)
    shares = f"{percent(gain.value, 1)} ({percent(gain.low, 1)} to {percent(gain.high, 1)})"
    if gain.low > 0:
        reason = f"{CAUSES.get(kind.cures or '', '')}This gains {shares}."
    else:
        reason = f"The lowest dev error was taken, but may be luck. On new rows, expect a gain of {shares}."
    return Step(kind=kind.name, title=kind.title, detail=detail, reason=reason, dev=best.dev.estimate, gain=gain)
