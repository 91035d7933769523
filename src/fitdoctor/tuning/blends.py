"""The best blend of the leaderboard's models."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitdoctor._core.types import IntArray
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import DevPredictions, Evaluator
from fitdoctor._learners import sharpened
from fitdoctor._search.blends import Blender
from fitdoctor.tuning.leaderboard import Entry, Leaderboard

MOST_OF_A_FAMILY = 6  # more of one family add noise to the weights, and no diversity


@dataclass(frozen=True)
class Choice:
    """One model, or a blend."""

    members: list[Entry]
    weights: list[float]
    power: float = 1.0
    blended: Evaluation | None = None  # a blend's, on dev rows that had no say in its weights

    def dev_predictions(self, evaluator: Evaluator) -> DevPredictions | None:
        """None where the fits kept none."""
        if len(self.members) == 1:
            return evaluator.dev_predictions(self.members[0].evaluation)
        outputs = [np.asarray(member.evaluation.outputs) for member in self.members]
        return evaluator.predictions_from(sharpened(np.average(outputs, axis=0, weights=self.weights), self.power))


def best_blend(board: Leaderboard, seconds: float) -> tuple[Choice, Blender]:
    """`seconds` is the time that the members' final fits should keep to."""
    pool = list(_best_of_each_family(board))

    def overtime(members: IntArray) -> float:
        return board.final_seconds_from_now([pool[k].learner for k in members]) - seconds

    blender = Blender(board.evaluator, [entry.evaluation for entry in pool], overtime)
    mix, power = blender.choice()
    return Choice([pool[k] for k in mix.members], mix.weights.tolist(), power), blender


def _best_of_each_family(board: Leaderboard) -> Iterator[Entry]:
    taken: Counter[str] = Counter()
    for entry in sorted(board.entries.values(), key=lambda each: (each.error, each.learner.code)):
        taken[entry.learner.name] += 1
        if taken[entry.learner.name] <= MOST_OF_A_FAMILY:
            yield entry
