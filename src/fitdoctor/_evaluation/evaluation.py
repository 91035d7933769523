"""A model's errors over the folds."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fitdoctor._core.bootstrap import Losses, at_least_zero
from fitdoctor._core.estimate import Estimate, Z
from fitdoctor._core.formatting import counted
from fitdoctor._core.measurements import Fit
from fitdoctor._core.results import Fault
from fitdoctor._core.types import FloatArray

OVERFIT_GAP = 0.35  # of dev error; with train error further under it, variance is the likelier fault


class Fidelity(NamedTuple):
    """How much of the split a model is evaluated on."""

    folds: int
    rows: int


@dataclass(frozen=True)
class Evaluation:
    """One model at one training size, with a fit for each fold."""

    fits: tuple[Fit, ...]
    rows: int

    @cached_property
    def dev(self) -> Losses:
        return Losses.pooled([fit.dev for fit in self.fits])

    @property
    def error(self) -> float:
        """On dev."""
        return self.dev.value

    @property
    def train(self) -> Estimate:
        # Folds share most of their training rows, so their mean is about as uncertain as any one of them.
        value = float(np.mean([fit.train.value for fit in self.fits]))
        margin = Z * float(np.mean([fit.train.standard_error for fit in self.fits]))
        return at_least_zero(Estimate(value, value - margin, value + margin))

    @property
    def train_dev(self) -> Losses | None:
        return self.fits[0].train_dev

    @property
    def likelier_fault(self) -> Fault:
        unseen = (self.train_dev or self.dev).value
        return "variance" if unseen - self.train.value > OVERFIT_GAP * unseen else "bias"

    @property
    def dev_by_fold(self) -> list[float]:
        """Scaled so that their plain mean is the pooled error, which weighs folds by their size."""
        errors = [fit.dev.value for fit in self.fits]
        mean = float(np.mean(errors))
        return [error * self.error / mean if mean else error for error in errors]

    @property
    def outputs(self) -> FloatArray | None:
        """For the folds' dev rows, in their order. None where the fits kept none."""
        kept = [fit.dev_outputs for fit in self.fits if fit.dev_outputs is not None]
        return np.vstack(kept) if len(kept) == len(self.fits) else None

    def on_first(self, folds: int) -> "Evaluation":
        return self if folds == len(self.fits) else Evaluation(self.fits[:folds], self.rows)

    @property
    def fidelity(self) -> Fidelity:
        return Fidelity(len(self.fits), self.rows)


def shortfall(used: Fidelity, full: Fidelity) -> str:
    """As in "2 of 5 folds and 100 of 400 training rows". Empty where nothing was left out."""
    folds = [f"{used.folds} of {full.folds} folds"] * (used.folds < full.folds)
    rows = [f"{used.rows:,} of {counted(full.rows, 'training row')}"] * (used.rows < full.rows)
    return " and ".join(folds + rows)
