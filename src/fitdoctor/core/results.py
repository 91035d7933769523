"""What a diagnosis holds. This is also its stored format: fields may be added with defaults, but not changed."""

from enum import StrEnum
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from fitdoctor.core.error_analysis import ErrorRecord
from fitdoctor.core.estimate import Estimate
from fitdoctor.core.forecast import Forecast
from fitdoctor.core.training import TrainingTrace

FORMAT_VERSION = 1

Task = Literal["regression", "classification"]
Status = Literal["helps", "no_effect", "hurts", "forecast", "untested"]
Fault = Literal["bias", "variance", "mismatch"]


class Verdict(StrEnum):
    HIGH_BIAS = "high_bias"
    HIGH_VARIANCE = "high_variance"
    HIGH_BIAS_AND_VARIANCE = "high_bias_and_variance"
    GOOD_FIT = "good_fit"
    DATA_MISMATCH = "data_mismatch"
    NO_SIGNAL = "no_signal"
    INCONCLUSIVE = "inconclusive"


class Code(StrEnum):
    """The stable name of a kind of finding, gravest first."""

    TARGET_LEAK = "target_leak"
    GROUP_LEAK = "group_leak"
    TIME_LEAK = "time_leak"
    DUPLICATE_ROWS = "duplicate_rows"
    DIVERGED = "diverged"
    EXPLODING_GRADIENTS = "exploding_gradients"
    VANISHING_GRADIENTS = "vanishing_gradients"
    DEAD_UNITS = "dead_units"
    NOT_CONVERGED = "not_converged"
    UNSCALED_FEATURES = "unscaled_features"
    DEV_TEST_MISMATCH = "dev_test_mismatch"
    SHIFTED_COLUMN = "shifted_column"
    SENTINEL_VALUE = "sentinel_value"
    IMBALANCE = "imbalance"
    RARE_CLASS = "rare_class"
    SMALL_DEV_SET = "small_dev_set"
    ID_COLUMN = "id_column"
    CONSTANT_COLUMN = "constant_column"
    MISSING_TARGET = "missing_target"
    FAILED_FIT = "failed_fit"


# A model with one of these has not shown what it can do, so they come before the verdict.
TRAINING_FAULTS = frozenset(
    {Code.DIVERGED, Code.EXPLODING_GRADIENTS, Code.VANISHING_GRADIENTS, Code.DEAD_UNITS, Code.NOT_CONVERGED}
)


BETTER_TRAINING = frozenset(
    {"train_longer", "normalize_inputs", "learning_rate", "optimizer", "initialization", "training_bundle"}
)


class Finding(Struct, frozen=True):
    """Something about the data or the training that the user should know."""

    code: str
    message: str
    columns: tuple[str, ...] = ()
    undermines: bool = False  # the verdict may be wrong because of it


class Remedy(Struct, frozen=True, kw_only=True):
    """A change, and what it does to dev error."""

    kind: str
    status: Status
    title: str
    detail: str = ""  # the settings that were changed, or what to do
    cures: Fault | None = None
    gain: Estimate | None = None  # the fall in dev error
    keeps_family: bool = False
    caveat: str = ""  # where it was tested on less than the whole split
    code: str = ""
    estimator: Any = None  # never stored

    def __str__(self) -> str:
        return " ".join(filter(None, [f"{self.title} ({self.status.replace('_', ' ')}).", self.detail, self.caveat]))


class Point(Struct, frozen=True):
    x: int | float | str | bool | None
    train: Estimate
    dev: Estimate


class CurveRecord(Struct, frozen=True, kw_only=True):
    """Train and dev error against the number of training rows, or against one setting."""

    metric: str
    points: tuple[Point, ...]
    setting: str | None = None  # None on a learning curve
    current: int | None = None  # which point is the user's own model
    caveat: str = ""
    findings: tuple[Finding, ...] = ()

    @property
    def x(self) -> NDArray[Any]:
        values = [point.x for point in self.points]
        return np.array(values, dtype=None if all(isinstance(x, int | float) for x in values) else object)

    @property
    def train(self) -> NDArray[np.float64]:
        return np.array([point.train.value for point in self.points])

    @property
    def dev(self) -> NDArray[np.float64]:
        return np.array([point.dev.value for point in self.points])


class Surface(Struct, frozen=True):
    """What a model predicts on a picture's grid: amounts, the second class's probability, or a class's place."""

    title: str
    values: tuple[float, ...]  # the first column's steps are the outer ones


class Picture(Struct, frozen=True, kw_only=True):
    """A model of one or two columns, before and after the remedy."""

    columns: tuple[str, ...]
    grid: tuple[tuple[float, ...], ...]  # the steps of each column
    points: tuple[tuple[float, ...], ...]  # some training rows, by column
    targets: tuple[float, ...]  # theirs: amounts, or places in `classes`
    classes: tuple[str, ...]
    surfaces: tuple[Surface, ...]


class Run(Struct, frozen=True, kw_only=True):
    """How a diagnosis was made."""

    model: str
    target: str
    rows: int
    columns: int
    train_rows: int
    train_dev_rows: int
    dev_rows: int  # of all the folds together
    test_rows: int
    folds: int
    split: str
    seed: int
    fits: int
    versions: dict[str, str]
    call: str  # the command or the Python that repeats it


class DiagnosisRecord(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    verdict: Verdict
    reason: str
    task: Task
    metric: str
    train: Estimate
    train_dev: Estimate | None = None
    dev: Estimate
    baseline: Estimate
    reference: Estimate
    reference_model: str | None  # the model that reached it, so an upper bound; None where the user stated it
    remedies: tuple[Remedy, ...]
    findings: tuple[Finding, ...]
    passed: tuple[str, ...]  # the codes of the checks that applied and found nothing
    curve: CurveRecord
    validation_curves: tuple[CurveRecord, ...]
    outlook: Forecast
    training: TrainingTrace | None = None
    errors: ErrorRecord | None = None  # None only where a note says why
    picture: Picture | None = None
    notes: tuple[str, ...]  # fallbacks and skipped steps
    run: Run
