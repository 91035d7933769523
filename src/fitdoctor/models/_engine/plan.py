"""How to train: checked settings, and the choices that depend on the number of rows."""

import math
from dataclasses import dataclass

import numpy as np

from fitdoctor import optim
from fitdoctor.models._engine.architecture import Activation, Array

FULL_BATCH_BELOW = 2_000
SMALLEST_BATCH, LARGEST_BATCH = 64, 1_024
STEPS_PER_EPOCH = 64  # what "auto" aims for between those limits
PATIENCE_EPOCHS, PATIENCE_STEPS = 20, 100  # a full batch takes one step an epoch, so epochs alone would be hasty
FEWEST_TO_HOLD_OUT = 50  # a smaller table cannot spare rows, and the loss on a handful would be noise


@dataclass(frozen=True)
class Plan:
    """None stands for "auto"."""

    hidden: tuple[int, ...]
    activation: Activation
    init: str | float
    l2: float
    dropout: tuple[float, ...]
    optimizer: optim.Optimizer
    learning_rate: float
    decay: optim.Decay | None
    batch_size: int | None
    epochs: int
    early_stopping: bool
    held_out: float
    patience: int | None
    normalize: bool
    dtype: str

    def rate_after(self, finished_epochs: int) -> float:
        return self.learning_rate * (self.decay.factor(finished_epochs) if self.decay else 1.0)

    def batch_for(self, rows: int) -> int:
        if self.batch_size is not None:
            return min(self.batch_size, rows)
        if rows < FULL_BATCH_BELOW:
            return rows
        return min(max(2 ** int(math.log2(rows / STEPS_PER_EPOCH)), SMALLEST_BATCH), LARGEST_BATCH)

    def patience_for(self, rows: int) -> int:
        steps = math.ceil(rows / self.batch_for(rows))
        return self.patience or max(PATIENCE_EPOCHS, math.ceil(PATIENCE_STEPS / steps))

    def hold_out(self, strata: Array, rng: np.random.Generator) -> Array:
        """A mask of the rows for early stopping. Each stratum gives its share, and keeps a row to train on."""
        held = np.zeros(len(strata), bool)
        if not self.early_stopping or len(strata) < FEWEST_TO_HOLD_OUT:
            return held
        order = np.lexsort((rng.random(len(strata)), strata))
        quota = np.ceil(np.arange(len(strata) + 1) * self.held_out)
        held[order] = np.diff(quota) > 0
        held[order[np.diff(strata[order], append=np.inf) != 0]] = False
        return held
