"""What tuning yields."""

from typing import Any

from msgspec import Struct

from fitdoctor.core.error_analysis import ErrorRecord
from fitdoctor.core.estimate import Estimate
from fitdoctor.core.results import FORMAT_VERSION, Finding, Task
from fitdoctor.core.thresholds import Label


class Step(Struct, frozen=True, kw_only=True):
    """A change that tuning made, why, and the dev error after it."""

    kind: str  # "start", "blend", or a remedy's kind
    title: str
    detail: str  # the model's settings after the change
    reason: str
    dev: Estimate
    gain: Estimate | None = None  # the fall in dev error as a share of it, less the luck of picking the best


class TunedThreshold(Struct, frozen=True):
    """The returned model predicts `positive` where that class's probability is above `value`."""

    positive: Label
    value: float
    goal: str
    metrics: dict[str, Estimate]  # precision, recall and F1 on the test rows, or else cross-fitted on dev


class TuningRecord(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    model: Any  # never in JSON
    steps: tuple[Step, ...]
    test: Estimate | None  # None only where no test rows could be set aside or scored; a note says why
    threshold: TunedThreshold | None
    findings: tuple[Finding, ...]
    errors: ErrorRecord | None  # on the dev rows
    target: str
    task: Task
    metric: str
    columns: tuple[str, ...]  # that the model takes, in order; empty where X had no names
    text_columns: tuple[str, ...]
    missing: dict[str, float]  # the share of each column that has gaps
    test_rows: int
    trained_rows: int  # of the final model
    models_tried: int
    notes: tuple[str, ...]  # fallbacks and skipped steps
    call: str  # the command or the Python that repeats it
    versions: dict[str, str]

    @property
    def dev(self) -> Estimate:
        return self.steps[-1].dev
