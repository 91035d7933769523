"""Where fits are few: the changes to make together, in the order in which the ladder suggests them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple, get_args

from fitdoctor._core import remedies
from fitdoctor._core.results import Fault
from fitdoctor._learners import Direction, Learner

Group = Literal["training", "size", "penalty"]


class Pull(NamedTuple):
    group: Group
    cures: Fault


TRAINING = {*remedies.BETTER_TRAINING, remedies.EARLY_STOPPING.name}
PENALTIES = {*remedies.PENALTIES, remedies.AUGMENTATION.name}
LONGER, BIGGER, LOOSER = (Pull(group, "bias") for group in get_args(Group))
SHORTER, SMALLER, TIGHTER = (Pull(group, "variance") for group in get_args(Group))

# Each row changes all the settings that pull those ways, or with "each", one setting at a time.
# "steadier" trains as far in smaller steps: a lower learning rate for more epochs.
# A bigger network is seldom worse once it is regularised, so it comes before a smaller one on both sides.
ORDER: dict[Fault, Sequence[tuple[Sequence[Pull], Literal["all", "each", "steadier"]]]] = {
    "bias": (
        ((LONGER, BIGGER, LOOSER), "all"),
        ((LONGER,), "all"),
        ((BIGGER,), "all"),
        ((), "steadier"),
        ((LONGER,), "each"),
        ((TIGHTER,), "all"),
        ((LOOSER,), "all"),
        ((SHORTER,), "each"),
        ((TIGHTER, BIGGER, LOOSER, SMALLER), "each"),
    ),
    "variance": (
        ((SHORTER,), "all"),
        ((TIGHTER,), "all"),
        ((TIGHTER,), "each"),
        ((), "steadier"),
        ((BIGGER,), "all"),
        ((SHORTER,), "each"),
        ((LONGER,), "each"),
        ((SMALLER,), "all"),
        ((LOOSER, BIGGER, SMALLER), "each"),
    ),
}
SETBACK = 8  # the places that a move drops in the order, once it has failed
LARGE_GAIN = 0.25  # a joint move that gains less is taken apart next


@dataclass(frozen=True, eq=False)
class Move:
    directions: tuple[Direction, ...]

    @property
    def name(self) -> frozenset[object]:
        """The same for the same change, from whichever model it starts."""
        return frozenset((each.kind, each.hyperparameter) for each in self.directions)

    @property
    def side(self) -> Fault | None:
        """The fault that it cures, where all its parts agree."""
        sides = {each.kind.cures for each in self.directions}
        return sides.pop() if len(sides) == 1 else None

    def candidates(self, length: int) -> list[Learner]:
        """One for each direction. Beside more epochs, size and the rate lag a step: one is dear, the other risky."""
        longer = any(each.kind.name == remedies.TRAIN_LONGER.name for each in self.directions)
        lagging = [_pull(each) == BIGGER or each.kind == remedies.HIGHER_RATE for each in self.directions]
        lengths = [max(1, length - (longer and lags)) for lags in lagging]
        return [each.candidates[:steps][-1] for each, steps in zip(self.directions, lengths, strict=True)]

    @property
    def longest(self) -> int:
        return max(len(each.candidates) for each in self.directions)


class Experience:
    """What the fits so far say against each move. It sets them back in the order."""

    def __init__(self) -> None:
        self._against: defaultdict[object, float] = defaultdict(float)  # by a move's name, or a setting and a side

    def ordered(self, moves: Sequence[Move]) -> list[Move]:
        def place(numbered: tuple[int, Move]) -> float:
            number, move = numbered
            parts = [self._against[each.hyperparameter or each.kind, each.kind.cures] for each in move.directions]
            return number + SETBACK * (self._against[move.name] + fmean(parts))

        return [move for _, move in sorted(enumerate(moves), key=place)]

    def failed(self, move: Move) -> None:
        """Which part of a joint move was at fault is not known, so each takes a share."""
        self._against[move.name] += 1
        for each in move.directions:
            self._against[each.hyperparameter or each.kind, each.kind.cures] += 1 / len(move.directions)

    def gained(self, move: Move, share: float) -> None:
        for key in self._against if share > LARGE_GAIN / 4 else ():  # they were learnt on quite another model
            self._against[key] /= 2
        self._against[move.name] = float(len(move.directions) > 1 and (share < LARGE_GAIN or pulls(move, TIGHTER)))
        for each in move.directions:
            back = "bias" if each.kind.cures == "variance" else "variance"
            self._against[each.hyperparameter or each.kind, back] += 1 / len(move.directions)


def moves_of(directions: Sequence[Direction], fault: Fault) -> list[Move]:
    """Each once, the most promising first. What is no single hyperparameter takes turns with the rest."""
    unique = {move.name: move for move in _of_settings(directions, fault)}
    rest = [
        each for each in directions if not (pull := _pull(each)) or not each.hyperparameter or pull.cures == "mismatch"
    ]
    rest.sort(key=lambda each: (each.kind.cures != "mismatch", each.kind.cures != fault, _is_minor(each)))
    moves = list(unique.values())
    for place, direction in enumerate(rest):
        turn = 0 if direction.kind == remedies.IMAGES_LIKE_DEV else 2 * place + 1  # its cause has been measured
        moves.insert(len(moves) if _is_minor(direction) else turn, Move((direction,)))
    return moves


def pulls(move: Move, pull: Pull) -> bool:
    return all(_pull(each) == pull for each in move.directions)


def _of_settings(directions: Sequence[Direction], fault: Fault) -> Iterator[Move]:
    for wanted, how in ORDER[fault]:
        chosen = [each for pull in wanted for each in directions if each.hyperparameter and _pull(each) == pull]
        if how == "steadier":
            yield from _steadier(directions)
        elif how == "each":
            yield from (Move((each,)) for each in chosen)
        elif chosen:
            yield Move(tuple({each.hyperparameter: each for each in chosen[::-1]}.values())[::-1])


def _steadier(directions: Sequence[Direction]) -> Iterator[Move]:
    slower = [each for each in directions if each.kind == remedies.SLOWER_RATE]
    longer = [each for each in directions if each.kind == remedies.TRAIN_LONGER and each.hyperparameter]
    if slower and longer:
        yield Move((*slower, *longer))


def _is_minor(direction: Direction) -> bool:
    """A batch's size mostly repeats what the learning rate does."""
    return direction.kind.name == remedies.SMALLER_BATCHES.name


def _pull(direction: Direction) -> Pull | None:
    name, cures = direction.kind.name, direction.kind.cures
    if cures is None or _is_minor(direction):
        return None
    return Pull("training" if name in TRAINING else "penalty" if name in PENALTIES else "size", cures)
