"""Where fits are few: the changes to make together, in the order in which the ladder suggests them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from fitdoctor._core import remedies
from fitdoctor._core.results import Fault
from fitdoctor._learners import Direction

Group = Literal["training", "size", "penalty"]


class Pull(NamedTuple):
    group: Group
    cures: Fault


TRAINING = {*remedies.BETTER_TRAINING, remedies.EARLY_STOPPING.name}
PENALTIES = {*remedies.PENALTIES, "augmentation"}
LONGER, BIGGER, LOOSER = (Pull(group, "bias") for group in get_args(Group))
SHORTER, SMALLER, TIGHTER = (Pull(group, "variance") for group in get_args(Group))

# Each row changes all the settings that pull those ways, or with "each", one setting at a time.
# A bigger network is seldom worse once it is regularised, so it comes before a smaller one on both sides.
ORDER: dict[Fault, Sequence[tuple[Sequence[Pull], Literal["all", "each"]]]] = {
    "bias": (
        ((LONGER, BIGGER, LOOSER), "all"),
        ((LONGER,), "all"),
        ((BIGGER,), "all"),
        ((TIGHTER,), "all"),
        ((LONGER,), "each"),
        ((LOOSER,), "all"),
        ((SHORTER,), "each"),
        ((BIGGER, TIGHTER), "all"),
        ((BIGGER, LOOSER, TIGHTER, SMALLER), "each"),
    ),
    "variance": (
        ((TIGHTER,), "all"),
        ((SHORTER,), "all"),
        ((SHORTER,), "each"),
        ((BIGGER,), "all"),
        ((LONGER,), "each"),
        ((TIGHTER,), "each"),
        ((BIGGER, TIGHTER), "all"),
        ((SMALLER,), "all"),
        ((LOOSER, BIGGER, SMALLER), "each"),
    ),
}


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

    @property
    def longest(self) -> int:
        return max(len(each.candidates) for each in self.directions)


def moves_of(directions: Sequence[Direction], fault: Fault) -> list[Move]:
    """Each once, the most promising first. What is no single hyperparameter takes turns with the rest."""
    unique = {move.name: move for move in _of_settings(directions, fault)}
    rest = [
        each for each in directions if not (pull := _pull(each)) or not each.hyperparameter or pull.cures == "mismatch"
    ]
    rest.sort(key=lambda each: (each.kind.cures != "mismatch", each.kind.cures != fault, _is_minor(each)))
    moves = list(unique.values())
    for place, direction in enumerate(rest):
        moves.insert(len(moves) if _is_minor(direction) else 2 * place + 1, Move((direction,)))
    return moves


def pulls(move: Move, pull: Pull) -> bool:
    return all(_pull(each) == pull for each in move.directions)


def _of_settings(directions: Sequence[Direction], fault: Fault) -> Iterator[Move]:
    for wanted, how in ORDER[fault]:
        chosen = [each for pull in wanted for each in directions if each.hyperparameter and _pull(each) == pull]
        if how == "each":
            yield from (Move((each,)) for each in chosen)
        elif chosen:
            yield Move(tuple({each.hyperparameter: each for each in chosen[::-1]}.values())[::-1])


def _is_minor(direction: Direction) -> bool:
    """A batch's size mostly repeats what the learning rate does."""
    return direction.kind.name == "batch_size"


def _pull(direction: Direction) -> Pull | None:
    name, cures = direction.kind.name, direction.kind.cures
    if cures is None or _is_minor(direction):
        return None
    return Pull("training" if name in TRAINING else "penalty" if name in PENALTIES else "size", cures)
