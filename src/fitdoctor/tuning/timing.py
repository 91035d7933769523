"""How long a fit will take: each learner's own formula, corrected by the fits timed so far."""

from collections import defaultdict
from collections.abc import Hashable
from statistics import mean, median
from typing import NamedTuple

from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._learners import Cost, Learner, Problem

CAUTION = 1.5  # for a kind of model not yet timed, since cores are slower when all are busy


class _Timing(NamedTuple):
    ratio: float  # of the time that training took to the formula's
    scoring_seconds: float


class Timings:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._by_learner: dict[Hashable, _Timing] = {}
        self._by_kind: dict[Hashable, list[_Timing]] = defaultdict(list)
        self._costs: dict[tuple[Hashable, int], Cost] = {}

    def record(self, learner: Learner, evaluation: Evaluation) -> None:
        cost, scoring = self.nominal(learner, evaluation.rows), mean(fit.scoring_seconds for fit in evaluation.fits)
        training = mean(fit.seconds for fit in evaluation.fits) - scoring
        self._by_learner[learner.key] = timing = _Timing(training / cost.seconds, scoring)
        self._by_kind[cost.kind].append(timing)

    def nominal(self, learner: Learner, rows: int) -> Cost:
        """No clock enters, so it can bound a search reproducibly."""
        if (learner.key, rows) not in self._costs:
            self._costs[learner.key, rows] = learner.cost(self._problem, rows)
        return self._costs[learner.key, rows]

    def training_seconds(self, learner: Learner, rows: int) -> float:
        return self.nominal(learner, rows).seconds * self._timing(learner, rows).ratio

    def seconds(self, learner: Learner, rows: int) -> float:
        """To train it and score it on one fold."""
        return self.training_seconds(learner, rows) + self._timing(learner, rows).scoring_seconds

    def _timing(self, learner: Learner, rows: int) -> _Timing:
        if learner.key in self._by_learner:
            return self._by_learner[learner.key]
        if alike := self._by_kind.get(self.nominal(learner, rows).kind):
            return _Timing(median(each.ratio for each in alike), median(each.scoring_seconds for each in alike))
        return _Timing(max(CAUTION, median([CAUTION, *(each.ratio for each in self._by_learner.values())])), 0.0)
