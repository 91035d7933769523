"""Two seeds of one model differ. This measures that spread by repeating fits, and puts it into the intervals."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from fitdoctor._core.bootstrap import TAIL, Losses
from fitdoctor._core.estimate import Z
from fitdoctor._core.formatting import percent
from fitdoctor._core.measurements import Failure
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._learners import Learner

ASSUMED_SPREAD = 0.05  # where no fit could be repeated; usual for a small network
ROUNDING = 1e-9  # runs that differ by less are one run
WIDEST = 1.0  # a standard error in log error; past it an interval says nothing either way


class Seeds:
    """On one dev set. Spreads are standard deviations of log error, and so about shares of the error."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._runs: dict[Hashable, list[Evaluation]] = {}
        self._latest: dict[Hashable, Learner] = {}
        self._steady: set[Hashable] = set()  # another seed gave, or would give, the same
        self.failures: list[tuple[str, Failure]] = []

    def runs(self, learner: Learner, first: Evaluation) -> list[Evaluation]:
        return self._runs.setdefault(learner.key, [first])

    def is_steady(self, learner: Learner) -> bool:
        return learner.key in self._steady

    def repeat(self, learner: Learner, first: Evaluation, diverged: Evaluation | None = None) -> bool:
        """False where there is nothing to gain, or no fit left. `diverged` stands in for a run that does."""
        runs, latest = self.runs(learner, first), self._latest.get(learner.key, learner)
        self._latest[learner.key] = reseeded = latest.reseeded()
        if reseeded.key == learner.key or self.is_steady(learner):
            self._steady.add(learner.key)
            return False
        self._evaluator.expect(reseeded, first.rows, first.fits[0].seconds)
        (result,) = self._evaluator.evaluate([(reseeded, first.fidelity)])
        if isinstance(result, Failure):
            self.failures.append((f"{learner.detail or 'your model'} with another seed", result))
            result = diverged if result.diverged else None
        if result is not None:
            if np.allclose(result.dev.sums, first.dev.sums, rtol=ROUNDING, atol=0):
                self._steady.add(learner.key)
            runs.append(result)
        return result is not None

    @property
    def spread(self) -> float:
        squares, freedom = self._pooled()
        return math.sqrt(squares / freedom) if freedom else 0.0 if self._steady else ASSUMED_SPREAD

    def luck(self, seeds: Sequence[int], chance: float) -> float:
        """The share of its error that a model gains by seeds alone with that chance. `seeds` counts both sides'."""
        standard_error = self.spread * math.sqrt(sum(1 / count for count in seeds))
        return 1 - math.exp(-self._quantile(chance) * standard_error)

    def mean(self, runs: Sequence[Evaluation]) -> Evaluation:
        """Its intervals include the seeds' spread, and how little is known of that."""
        error = min(self.spread / math.sqrt(len(runs)) * self._quantile(TAIL) / Z, WIDEST)
        fits = [run.fits[0] for run in runs]
        train_dev = [fit.train_dev for fit in fits if fit.train_dev]
        mean = replace(
            fits[0],
            train=Losses.mean([fit.train for fit in fits], error),
            dev=Losses.mean([fit.dev for fit in fits], error),
            train_dev=Losses.mean(train_dev, error) if train_dev else None,
        )
        return Evaluation((mean,), runs[0].rows)

    def note(self, learner: Learner) -> str | None:
        if self._pooled()[1]:
            return f"Another seed moves dev error by about {percent(self.spread, 1)}. The intervals include that."
        if not self._steady:
            return f"No fit was repeated, so the intervals assume that seeds move dev error by {ASSUMED_SPREAD:.0%}."
        if learner.traits.function:
            return "A repeated fit gave the same result, so the intervals hold no spread between seeds."
        return None

    def _pooled(self) -> tuple[float, int]:
        """The sum of squares about each model's mean, and its degrees of freedom."""
        varied = [np.array([run.error for run in runs]) for key, runs in self._runs.items() if key not in self._steady]
        logs = [np.log(errors) if errors.all() else errors / (errors.mean() or 1) for errors in varied]
        return sum(float(np.var(each)) * len(each) for each in logs), sum(len(each) - 1 for each in logs)

    def _quantile(self, chance: float) -> float:
        """One repeat counts as two, since Student's t would otherwise call even a gain of 90% luck."""
        freedom = self._pooled()[1]
        return float(stdtrit(max(freedom, 2) if freedom else 1e6, 1 - chance))
