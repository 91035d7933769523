"""What fitting yields, and judging reads."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitdoctor.core.bootstrap import Losses, at_least_zero
from fitdoctor.core.estimate import Estimate, Z
from fitdoctor.core.results import Fault
from fitdoctor.core.training import TrainingTrace

UNLIKE_SCALES = 10  # a ratio from which standardising is worth a try


@dataclass(frozen=True)
class Inputs:
    """The matrix that reached a pipeline's last step."""

    width: int
    sparse: bool = False
    least_spread: float = 1.0  # standard deviations of its columns
    most_spread: float = 1.0
    extremes: tuple[str, ...] = ()  # the columns with the most and the least, where they have names
    variance: float = 1.0  # of all its cells together

    @property
    def unscaled(self) -> bool:
        """Whether the columns are far from each other's scale, or from 1."""
        return max(self.most_spread, 1.0) >= UNLIKE_SCALES * min(self.least_spread, 1.0)


@dataclass(frozen=True)
class Fit:
    """One model, fitted once."""

    train: Losses
    dev: Losses
    train_dev: Losses | None
    seconds: float
    inputs: Inputs
    hit_iteration_limit: bool = False
    trace: TrainingTrace | None = None


@dataclass(frozen=True)
class Failure:
    message: str
    diverged: bool = False
    trace: TrainingTrace | None = None
    inputs: Inputs | None = None  # where the fit got as far as the last step


@dataclass(frozen=True)
class Result:
    """One model at one training size, over some folds."""

    fits: tuple[Fit, ...]
    rows: int
    dev: Losses = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "dev", Losses.pooled([fit.dev for fit in self.fits]))

    @property
    def train(self) -> Estimate:
        # Folds share most of their training rows, so their mean is about as uncertain as any one of them.
        value = float(np.mean([fit.train.value for fit in self.fits]))
        margin = Z * float(np.mean([fit.train.standard_error for fit in self.fits]))
        return at_least_zero(Estimate(value, value - margin, value + margin))

    @property
    def dev_by_fold(self) -> list[float]:
        """Scaled so that their plain mean is the pooled error, which weighs folds by their size."""
        errors = [fit.dev.value for fit in self.fits]
        mean = float(np.mean(errors))
        return [error * self.dev.value / mean if mean else error for error in errors]

    @property
    def train_dev(self) -> Losses | None:
        return self.fits[0].train_dev


@dataclass(frozen=True)
class Topic:
    """A direction of change, such as a larger penalty."""

    kind: str
    title: str
    cures: Fault | None = None
    keeps_family: bool = True


@dataclass(frozen=True)
class Trial:
    """A changed model, beside the user's own on the same rows."""

    topic: Topic
    detail: str
    code: str
    estimator: Any
    result: Result
    own: Result

    @property
    def ratio(self) -> float:
        """Its dev error over the own model's."""
        own, changed = self.own.dev.value, self.result.dev.value
        if own > 0:
            return changed / own
        return 1.0 if changed <= own else np.inf
