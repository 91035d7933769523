"""The method's loop within one family: one change at a time, each decided by dev error."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from fitdoctor._core.measurements import Failure
from fitdoctor._core.remedies import PENALTIES, RemedyKind
from fitdoctor._learners import Direction, Scope
from fitdoctor._search.walk import PROGRESS, Step, half_step, walk
from fitdoctor.tuning.leaderboard import Entry, Leaderboard

LEAST_PENALTY_GAIN = 0.0005  # a penalty adds no complexity, so it needs to gain little
SCOPES: tuple[Scope, ...] = ("family", "additions")
PENALTY_SHARE = 0.3  # of the time left, which changes of structure must leave over


@dataclass(frozen=True)
class _Move:
    direction: Direction
    to: Entry
    halves: tuple["_Move", "_Move"] | None = None  # where it changes the structure and then the penalty

    @property
    def kind(self) -> RemedyKind:
        return self.direction.kind

    @property
    def error(self) -> float:
        return self.to.error


def improve(
    board: Leaderboard, starts: Sequence[Entry], rounds: int, on_fits: Callable[[], None] = lambda: None
) -> None:
    """Change each model's structure for at most that many rounds, then its penalty. `on_fits` follows each batch."""
    searches = going = [_GreedySearch(board, start, on_fits) for start in starts]
    board.runner.progress.stage("Structure")
    with board.reserving(PENALTY_SHARE):
        for _ in range(rounds):
            going = [search for search in going if search.change_structure()]
    board.runner.progress.stage("Penalty")
    for search in searches:
        search.change_penalty()


class _GreedySearch:
    def __init__(self, board: Leaderboard, start: Entry, on_fits: Callable[[], None]) -> None:
        self._board, self._current, self._on_fits = board, start, on_fits
        self._useful: set[RemedyKind] | None = None  # after a round, only the changes that helped are tried again

    def change_structure(self) -> bool:
        """Take the best change of features or size. False where none helps."""
        current, useful = self._current, self._useful
        directions = [
            each for each in self._directions(current, penalties=False) if useful is None or each.kind in useful
        ]
        bar, linear = current.error, current.learner.traits.linear
        moves = self._walk(dict.fromkeys(directions, bar), exhaustive=linear)
        if linear:  # new terms look useless under the old penalty, so every structure competes at its best one
            best = self._best_penalties([current, *(move.to for move in moves)])
            bar = best[current].error if current in best else bar
            moves = [replace(m, to=best[m.to].to, halves=(m, best[m.to])) if m.to in best else m for m in moves]
        self._useful = {move.kind for move in moves if move.error < (1 - PROGRESS) * bar}
        return self._take_best(moves, (1 - PROGRESS) * bar)

    def change_penalty(self) -> None:
        """In whole steps, then in half steps."""
        for finer in (False, True):
            directions, error = self._directions(self._current, penalties=True), self._current.error
            if finer:
                halves = (half_step(direction) for direction in directions if direction.is_penalty)
                directions = [replace(each, kind=each.kind.titled("Refine the penalty")) for each in halves]
            self._take_best(self._walk(dict.fromkeys(directions, error)), (1 - LEAST_PENALTY_GAIN) * error)

    def _take_best(self, moves: Sequence[_Move], bar: float) -> bool:
        best = min(moves, key=lambda move: move.error, default=None)
        if best is None or best.error >= bar:
            return False
        if best.halves and best.halves[0].error < self._board.leader.error:
            structure, penalty = best.halves
            self._board.offer(structure.kind, structure.to, [(move.halves or (move,))[0].to for move in moves])
            kind = penalty.kind
        else:
            kind = best.kind.titled(best.kind.title + ", and change the penalty to suit" * bool(best.halves))
        self._current = best.to
        self._board.offer(kind, best.to, [move.to for move in moves])
        return True

    def _directions(self, start: Entry, penalties: bool) -> list[Direction]:
        directions = [each for scope in SCOPES for each in start.learner.candidates(self._board.problem, scope)]
        return [each for each in directions if (each.is_penalty or each.kind.name in PENALTIES) == penalties]

    def _best_penalties(self, entries: Sequence[Entry]) -> dict[Entry, _Move]:
        """For each entry that another penalty improves."""
        starts = {direction: entry for entry in entries for direction in self._directions(entry, penalties=True)}
        moves = self._walk({direction: start.error for direction, start in starts.items()})
        better = (move for move in moves if move.error < starts[move.direction].error)
        return {starts[move.direction]: move for move in sorted(better, key=lambda move: -move.error)}

    def _walk(self, starts: Mapping[Direction, float], exhaustive: bool = False) -> list[_Move]:
        def evaluate(steps: Sequence[Step]) -> list[_Move | Failure | None]:
            results = zip(steps, self._board.evaluate([learner for _, learner in steps]), strict=True)
            self._on_fits()
            return [_Move(direction, each) if isinstance(each, Entry) else each for (direction, _), each in results]

        diverged = self._current.learner.key in self._board.failures
        return walk(starts, evaluate, start_diverged=diverged, exhaustive=exhaustive)
