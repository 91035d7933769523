"""Steps along many directions at once, so that the cores stay busy, and along each for as long as it pays."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Protocol, TypeVar

from fitdoctor._core.measurements import Failure
from fitdoctor._learners import Direction, Learner

PROGRESS = 0.005  # the fall in error that earns a further step
SETBACK = 0.04  # the rise that ends a patient direction


class Scored(Protocol):
    @property
    def error(self) -> float: ...


Step = tuple[Direction, Learner]
ScoredStep = TypeVar("ScoredStep", bound=Scored)


def walk(
    starts: Mapping[Direction, float],
    evaluate: Callable[[Sequence[Step]], Sequence[ScoredStep | Failure | None]],
    *,
    start_diverged: bool,
    costly_progress: float = PROGRESS,
    exhaustive: bool = False,
) -> list[ScoredStep]:
    """The steps that were evaluated. `starts` has the dev error from which each direction sets out.

    With `exhaustive`, a direction that is not costly is followed to its end.
    """
    taken, lowest, scored = dict.fromkeys(starts, 0), dict(starts), []
    while taken:
        steps = [(d, learner) for d, done in taken.items() for learner in d.candidates[done : done + _stride(d)]]
        goes_on = {}
        for (direction, _), result in zip(steps, evaluate(steps), strict=True):
            if result is None or isinstance(result, Failure):
                # Where the start diverged too, a larger change may be the one that trains.
                goes_on[direction] = result is not None and result.diverged and start_diverged
                continue
            scored.append(result)
            bar = 1 + SETBACK if direction.patient else 1 - (costly_progress if direction.costly else PROGRESS)
            goes_on[direction] = result.error < bar * lowest[direction] or (exhaustive and not direction.costly)
            lowest[direction] = min(lowest[direction], result.error)
        taken = {direction: taken[direction] + _stride(direction) for direction, goes in goes_on.items() if goes}
    return scored


def half_step(direction: Direction) -> Direction:
    """For a penalty whose best value is already near."""
    name = direction.hyperparameter
    assert name is not None
    here, there = direction.start.params[name], direction.candidates[0].params[name]
    if not (isinstance(here, Real) and isinstance(there, Real) and 0 < float(here) < math.inf):
        return direction
    between = float(f"{math.sqrt(float(here) * float(there)):.1g}")
    return replace(direction, candidates=(direction.start.with_params({name: between}),))


def _stride(direction: Direction) -> int:
    """How many steps are taken at once."""
    if direction.shares_solver:
        return 4 if direction.costly else len(direction.candidates)
    # A second step fills the cores and the validation curve. Tuning the penalties of other changes needs neither.
    retuning = direction.is_penalty and direction.hyperparameter is None
    return 1 if direction.costly or retuning else 2
