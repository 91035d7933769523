"""The models that tuning has measured, the one in the lead, and the time that its final fits will need."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from fitdoctor.core.measurements import Failure, Result, Topic
from fitdoctor.core.tuning import Step
from fitdoctor.judge.steps import step_to
from fitdoctor.measure.study import Study
from fitdoctor.remedies.costs import Costs
from fitdoctor.remedies.directions import Problem
from fitdoctor.remedies.recipe import Recipe

MOST_FINAL_SHARE = 0.5  # of the budget; final fits that would take longer get fewer rows
FINAL_MARGIN = 1.1  # cores seldom finish together, and fitted models have to travel back
PLANNED_SHARE = 0.85  # of the time left: a batch that overruns is stopped, and its work is lost
HELD_SHARE = 0.8  # of the final fits' time; a search that overruns less is made up for with fewer members or rows
SAFE_SECONDS = 2.0  # to spare, for estimates that are wrong
MOST_CELLS = 200_000_000  # of a matrix with added terms, unless the table itself is about as large


@dataclass(frozen=True, eq=False)
class Candidate:
    recipe: Recipe
    result: Result

    @property
    def error(self) -> float:
        return self.result.dev.value


class Contest:
    """`final_rows` has the size of each fit that the chosen model gets after the search."""

    def __init__(self, study: Study, problem: Problem, final_rows: Sequence[int]) -> None:
        self.study, self.problem, self.final_rows = study, problem, final_rows
        self.costs = Costs(problem)
        self.candidates: dict[str, Candidate] = {}
        self.failures: dict[str, tuple[Recipe, Failure]] = {}
        self.unreached: set[str] = set()
        self.too_wide: set[str] = set()
        self.steps: list[Step] = []
        self.allowance = math.inf  # without a budget: the nominal seconds that may still be spent
        self._kept_back = 0.0
        self._final_seconds = 0.0

    def begin(self, start: Candidate, reason: str) -> None:
        self.leader = start
        self.costs.record(start.recipe, start.result)
        step = Step(
            kind="start",
            title=f"Start with {start.recipe.origin.name}",
            detail=start.recipe.detail,
            reason=reason,
            dev=start.result.dev.estimate,
        )
        self.steps = [step]
        self.plan_final_fits([start.recipe])

    def offer(self, topic: Topic, best: Candidate, rivals: Sequence[Candidate]) -> None:
        """Take the step to `best`, if it beats the leader."""
        if best.error < self.leader.error:
            if best.recipe.origin.name != self.leader.recipe.origin.name:
                topic = switch_to(best)
            others = [each.result for each in rivals if each is not best]
            self.steps.append(step_to(topic, best.recipe.detail, best.result, others, self.leader.result))
            self.leader = best
            self._final_seconds = max(self._final_seconds, self._capped(self.final_seconds([best.recipe])))

    def measure(self, recipes: Sequence[Recipe], *, required: bool = False) -> list[Candidate | Failure | None]:
        """In the order of priority. None stands for a model that there was no time or memory for."""
        rung, runner = self.study.full, self.study.runner
        fresh = {r.code: r for r in recipes if r.code not in self.candidates and r.code not in self.failures}
        chosen = list(fresh.values()) if required else self._affordable(list(fresh.values()))
        seconds = {recipe: self.costs.seconds(recipe, rung.rows) for recipe in chosen}
        # Longest first, so that no core waits at the end. Where time may run out, quickest first, to lose the least.
        safe = self._on_the_clock([*seconds.values()] * rung.folds) + SAFE_SECONDS < self.seconds_to_search
        chosen.sort(key=seconds.__getitem__, reverse=safe and not runner.restart_seconds)
        for recipe in chosen:
            self.study.expect(recipe.entry, rung.rows, seconds[recipe])
        final_seconds = max([self._final_seconds, *(self._capped(self.final_seconds([each])) for each in chosen)])
        runner.held_back = HELD_SHARE * final_seconds
        results = self.study.measure([(recipe.entry, rung) for recipe in chosen], required=required)
        runner.held_back = 0.0
        for recipe, result in zip(chosen, results, strict=True):
            if isinstance(result, Result):
                self.candidates[recipe.code] = Candidate(recipe, result)
                self.costs.record(recipe, result)
            elif result is not None:
                self.failures[recipe.code] = recipe, result
        self.unreached = (self.unreached | set(fresh)) - {*self.candidates, *self.failures, *self.too_wide}
        failed = {code: failure for code, (_, failure) in self.failures.items()}
        return [self.candidates.get(recipe.code) or failed.get(recipe.code) for recipe in recipes]

    @contextmanager
    def keeping_back(self, share: float) -> Iterator[None]:
        """Leave a share of what remains to a later stage of the search."""
        timed = self.study.runner.budget is not None
        work = share * self.allowance if math.isfinite(self.allowance) else 0.0
        self._kept_back, self.allowance = (
            share * max(self.seconds_to_search, 0) if timed else 0.0,
            self.allowance - work,
        )
        yield
        self._kept_back, self.allowance = 0.0, self.allowance + work

    def plan_final_fits(self, recipes: Sequence[Recipe]) -> None:
        self._final_seconds = self._capped(self.final_seconds(recipes))

    def final_seconds(self, recipes: Sequence[Recipe], most_rows: Sequence[float] = ()) -> float:
        """On the clock, with the longest fits started first. `most_rows` limits each recipe's fits;
        where it leaves the refit no more rows than the first fit has, there is no refit.
        """
        limits = zip(recipes, most_rows or [math.inf] * len(recipes), strict=True)
        sizes = ((recipe, {int(min(rows, most)) for rows in self.final_rows}) for recipe, most in limits)
        fits = [self.costs.training_seconds(recipe, size) for recipe, distinct in sizes for size in distinct]
        return FINAL_MARGIN * self._on_the_clock(fits)

    @property
    def seconds_to_search(self) -> float:
        runner = self.study.runner
        return runner.seconds_left - runner.restart_seconds - self._final_seconds - self._kept_back

    def _capped(self, final_seconds: float) -> float:
        return min(final_seconds, MOST_FINAL_SHARE * (self.study.runner.budget or math.inf))

    def _on_the_clock(self, fits: Sequence[float]) -> float:
        cores = [0.0] * self.study.runner.workers
        for seconds in sorted(fits, reverse=True):
            cores[cores.index(min(cores))] += seconds
        return max(cores)

    def _affordable(self, recipes: Sequence[Recipe]) -> list[Recipe]:
        rung, chosen = self.study.full, []
        fits: list[float] = []
        for recipe in recipes:
            width, own = self.costs.width(recipe), self.problem.inputs.width
            if width > 2 * own and (width - own) * max(self.final_rows) > MOST_CELLS:
                self.too_wide.add(recipe.code)
            elif self.study.runner.budget is None:
                if (work := rung.folds * self.costs.nominal(recipe, rung.rows)) <= self.allowance:
                    self.allowance -= work
                    chosen.append(recipe)
            else:
                more = [*fits, *[self.costs.seconds(recipe, rung.rows)] * rung.folds]
                # A model is worth measuring only if there would be time to fit it in the end.
                shortfall = max(0.0, self._capped(self.final_seconds([recipe])) - self._final_seconds)
                if self._on_the_clock(more) <= PLANNED_SHARE * (self.seconds_to_search - shortfall):
                    fits = more
                    chosen.append(recipe)
        return chosen


def switch_to(candidate: Candidate) -> Topic:
    return Topic("other_family", f"Switch to {candidate.recipe.origin.name}", keeps_family=False)
