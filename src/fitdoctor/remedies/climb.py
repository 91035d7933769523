"""The method's loop within one family: one change at a time, each decided by dev error."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from fitdoctor.core.measurements import Failure, Topic
from fitdoctor.models.linear import LinearModel
from fitdoctor.remedies.contest import Candidate, Contest
from fitdoctor.remedies.directions import Direction, finer_penalties, within_family
from fitdoctor.remedies.families import family_of
from fitdoctor.remedies.recipe import Recipe
from fitdoctor.remedies.search import PROGRESS, SETBACK

PENALTY_KINDS = ("more_regularization", "less_regularization", "dropout")
LEAST_PENALTY_GAIN = 0.0005  # a penalty adds no complexity, so it needs to gain little


@dataclass(frozen=True)
class Move:
    direction: Direction
    to: Candidate
    halves: tuple["Move", "Move"] | None = None  # where it changes the structure and then the penalty

    @property
    def topic(self) -> Topic:
        return self.direction.topic


class Climb:
    """`on_fit` is called after each batch of fits."""

    def __init__(self, contest: Contest, start: Candidate, on_fit: Callable[[], None] = lambda: None) -> None:
        self.contest, self.current, self._on_fit = contest, start, on_fit
        self._useful: set[Topic] | None = None  # after a round, only the changes that helped are tried again

    def change_structure(self) -> bool:
        """Take the best change of features or size. False where none helps."""
        directions = [
            direction
            for direction in self._directions(self.current.recipe, penalties=False)
            if self._useful is None or direction.topic in self._useful
        ]
        bar = self.current.error
        if family_of(self.current.recipe.origin.core.estimator).linear:
            # New terms look useless under the old penalty, so every structure competes at its best one.
            moves = self._walk(dict.fromkeys(directions, bar), to_the_end=True)
            best = self._best_penalties([self.current, *(move.to for move in moves)])
            bar = best[self.current].to.error if self.current in best else bar
            moves = [replace(m, to=best[m.to].to, halves=(m, best[m.to])) if m.to in best else m for m in moves]
        else:
            moves = self._walk(dict.fromkeys(directions, bar))
        self._useful = {move.topic for move in moves if move.to.error < (1 - PROGRESS) * bar}
        return self._take(moves, (1 - PROGRESS) * bar)

    def change_penalty(self) -> None:
        """In whole steps, then in half steps."""
        for finer in (False, True):
            directions = self._directions(self.current.recipe, penalties=True)
            if finer:
                halves = (finer_penalties(direction) for direction in directions if direction.is_penalty)
                directions = [replace(each, topic=replace(each.topic, title="Refine the penalty")) for each in halves]
            error = self.current.error
            self._take(self._walk(dict.fromkeys(directions, error)), (1 - LEAST_PENALTY_GAIN) * error)

    def _take(self, moves: Sequence[Move], bar: float) -> bool:
        best = min(moves, key=lambda move: move.to.error, default=None)
        if best is None or best.to.error >= bar:
            return False
        if best.halves and best.halves[0].to.error < self.contest.leader.error:
            structure, penalty = best.halves
            self.contest.offer(structure.topic, structure.to, [(m.halves or (m,))[0].to for m in moves])
            topic = penalty.topic
        else:
            topic = replace(best.topic, title=best.topic.title + ", and change the penalty to suit" * bool(best.halves))
        self.current = best.to
        self.contest.offer(topic, best.to, [move.to for move in moves])
        return True

    def _directions(self, recipe: Recipe, penalties: bool) -> list[Direction]:
        directions = within_family(recipe, self.contest.problem)
        return [each for each in directions if (each.is_penalty or each.topic.kind in PENALTY_KINDS) == penalties]

    def _best_penalties(self, candidates: Sequence[Candidate]) -> dict[Candidate, Move]:
        """For each candidate that another penalty improves."""
        owners = {direction: each for each in candidates for direction in self._directions(each.recipe, penalties=True)}
        moves = self._walk({direction: owner.error for direction, owner in owners.items()})
        better = (move for move in moves if move.to.error < owners[move.direction].error)
        return {owners[move.direction]: move for move in sorted(better, key=lambda move: -move.to.error)}

    def _walk(self, starts: Mapping[Direction, float], to_the_end: bool = False) -> list[Move]:
        """Step along all directions at once, each for as long as it improves on the error at its start."""
        walked, lowest, moves = dict.fromkeys(starts, 0), dict(starts), []
        while walked:
            steps = [(d, recipe) for d, done in walked.items() for recipe in d.recipes[done : done + _stride(d)]]
            going = {}
            for (direction, _), found in zip(steps, self.contest.measure([r for _, r in steps]), strict=True):
                # Where the start diverged too, a larger change may be the one that trains.
                going[direction] = isinstance(found, Failure) and found.diverged and self._start_diverged
                if isinstance(found, Candidate):
                    moves.append(Move(direction, found))
                    bar = (1 + SETBACK if direction.patient else 1 - PROGRESS) * lowest[direction]
                    going[direction] = found.error < bar or (to_the_end and not direction.costly)
                    lowest[direction] = min(lowest[direction], found.error)
            walked = {d: walked[d] + _stride(d) for d, goes in going.items() if goes}
            self._on_fit()
        return moves

    @property
    def _start_diverged(self) -> bool:
        return self.current.recipe.code in self.contest.failures


def _stride(direction: Direction) -> int:
    """How many steps are taken at once. A linear model's penalties share their work."""
    if direction.is_penalty and isinstance(direction.start.origin.core.estimator, LinearModel):
        return 4 if direction.costly else len(direction.recipes)
    return 1 if direction.costly else 2
