"""Stops a candidate after its first folds, where those show that it cannot win."""

import math

from fitdoctor._data.splits import outside_commonest
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.gains import relative_gain

# Dev rows. Quick models get more, since their validation curves are drawn from these folds.
FIRST_ROWS_IF_COSTLY, FIRST_ROWS = 200, 400
WORTH_ADDING = 0.01  # of dev error, for one more feature, change or member; a smaller lead is as good as a tie
LEAST_RARE_ROWS = 30  # outside the commonest class; an interval from fewer is too sure


def first_folds(evaluator: Evaluator, costly: bool) -> int:
    share = outside_commonest(evaluator.dev_y, evaluator.task)
    rows = max(FIRST_ROWS_IF_COSTLY if costly else FIRST_ROWS, LEAST_RARE_ROWS / max(share, 1e-9))
    return min(evaluator.full.folds, math.ceil(rows * evaluator.full.folds / len(evaluator.dev_rows)))


def cannot_win(candidate: Evaluation, rival: Evaluation, by: float = 0.0) -> bool:
    """Whether a gain of that share on the rival, who has at least the same folds, is ruled out."""
    return relative_gain(candidate, rival.on_first(len(candidate.fits))).high < by
