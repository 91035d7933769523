"""Advice on errors that were measured elsewhere. This is also its JSON: fields may be added, but not changed."""

from enum import StrEnum

from msgspec import Struct

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.results import FORMAT_VERSION, Finding, Remedy, Verdict
from fitdoctor._report import layout


class TrainingOutcome(StrEnum):
    """How a run of training went."""

    DIVERGED = "diverged"
    UNSTABLE = "unstable"
    OVERFITTING = "overfitting"
    STILL_FALLING = "still_falling"
    FLAT = "flat"
    HEALTHY = "healthy"


class Advice(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    verdict: Verdict | None
    reason: str
    remedies: tuple[Remedy, ...] = ()  # the cheapest to try come first
    not_worth_it: tuple[Remedy, ...] = ()
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()  # assumptions, and what the figures leave open


class Triage(Advice, frozen=True, kw_only=True):
    verdict: Verdict
    reference: float
    train: float
    train_dev: float | None
    dev: float

    def __repr__(self) -> str:
        from fitdoctor.logs.summary import summary, triage_outline  # which imports this module

        return layout.plain(summary(self, triage_outline(self)))


class SizeError(Struct, frozen=True):
    rows: int
    train: float
    dev: float


class SizeForecast(Struct, frozen=True):
    rows: int
    dev: Estimate


class SizeAdvice(Advice, frozen=True, kw_only=True):
    """From a curve by training size."""

    verdict: Verdict
    metric: str
    reference: float | None
    curve: tuple[SizeError, ...]
    forecasts: tuple[SizeForecast, ...]
    more_rows: Remedy


class EpochError(Struct, frozen=True):
    epoch: int | float  # as the log numbers it
    train: float | None  # None where it was not logged, or is not finite
    dev: float | None


class Stretch(Struct, frozen=True, array_like=True):
    """One point of a curve. In a long log it stands for several epochs, and has the mean and range of their errors."""

    epoch: float
    error: float
    low: float
    high: float


class EpochAdvice(Advice, frozen=True, kw_only=True):
    """From a curve by epoch. It has a verdict only where it overfits, or has settled and has a reference."""

    course: TrainingOutcome
    turning_point: int | float | None  # the last epoch before it overfits or gets worse, or the first that diverged
    unit: str  # what the log counts: "epoch", "step" and so on
    metric: str
    reference: float | None
    first: EpochError
    best: EpochError | None
    last: EpochError
    train_curve: tuple[Stretch, ...] | None = None  # None in older files
    dev_curve: tuple[Stretch, ...] | None = None
