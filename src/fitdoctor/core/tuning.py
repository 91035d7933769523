"""What tuning yields."""

from typing import Any

from msgspec import Struct

from fitdoctor.core.estimate import Estimate
from fitdoctor.core.results import Task


class Step(Struct, frozen=True, kw_only=True):
    """A change that tuning made, why, and the dev error after it."""

    kind: str  # "start", "blend", or a remedy's kind
    title: str
    detail: str  # the model's settings after the change
    reason: str
    dev: Estimate
    gain: Estimate | None = None  # the fall in dev error as a share of it, less the luck of picking the best


class TuningRecord(Struct, frozen=True, kw_only=True):
    model: Any
    steps: tuple[Step, ...]
    test: Estimate | None  # None only where no test rows could be set aside or scored; a note says why
    task: Task
    metric: str
    columns: tuple[str, ...]  # that the model takes, in order; empty where X had no names
    text_columns: tuple[str, ...]
    test_rows: int
    trained_rows: int  # of the final model
    models_tried: int
    notes: tuple[str, ...]  # fallbacks and skipped steps

    @property
    def dev(self) -> Estimate:
        return self.steps[-1].dev
