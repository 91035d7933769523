"""What is known of one fit, whether it succeeded or failed."""

from dataclasses import dataclass, field

from fitdoctor._core.bootstrap import Losses
from fitdoctor._core.training import TrainingTrace
from fitdoctor._core.types import FloatArray, IntArray

UNLIKE_SCALES = 10  # a ratio of standard deviations from which standardising is worth a try


@dataclass(frozen=True)
class Inputs:
    """The matrix that reached the model after its preprocessing."""

    width: int
    sparse: bool = False
    min_std: float = 1.0  # of its columns
    max_std: float = 1.0
    extremes: tuple[str, ...] = ()  # the columns with the largest and the smallest, where they have names
    variance: float = 1.0  # of all its cells together

    @property
    def unscaled(self) -> bool:
        """Whether the columns are far from each other's scale, or from 1."""
        return max(self.max_std, 1.0) >= UNLIKE_SCALES * min(self.min_std, 1.0)


@dataclass(frozen=True)
class Fit:
    """One model, fitted and scored once."""

    train: Losses
    dev: Losses
    train_dev: Losses | None
    seconds: float
    inputs: Inputs
    hit_iteration_limit: bool = False
    trace: TrainingTrace | None = None
    scoring_seconds: float = 0.0  # the part of `seconds` that a final fit does not need
    dev_outputs: FloatArray | None = None  # as `Predictions.outputs` gives them, where they were asked for
    dev_labels: IntArray | None = None  # the position of each predicted class, which need not be the likeliest
    warnings: tuple[str, ...] = ()  # the model's own
    by_labels: bool = False  # it gave no probabilities, and so was scored by the metric for labels


@dataclass(frozen=True)
class Failure:
    message: str
    diverged: bool = False
    trace: TrainingTrace | None = None
    inputs: Inputs | None = None  # where the fit got past its preprocessing
    unscorable: bool = False  # it was fitted, but the metric is undefined for its predictions
    unreadable: bool = False  # it was fitted, but what it returns is not predictions
    error: Exception | None = field(default=None, compare=False)  # where the user's own model raised it
