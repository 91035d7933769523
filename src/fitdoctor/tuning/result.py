"""What tuning yields. This is also its stored format: fields may be added with defaults, but not changed."""

from pathlib import Path
from typing import Any, Self

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.results import FORMAT_VERSION, Finding, storable
from fitdoctor._core.types import Label, StrPath, Task
from fitdoctor._data.schema import Schema
from fitdoctor._io import json_results
from fitdoctor._io.reading.conventions import Conventions
from fitdoctor._learners import holds_function
from fitdoctor._report.html import framed
from fitdoctor.errors import ErrorAnalysis
from fitdoctor.tuning.report import plain_tuning, tuning_page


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
    metrics: dict[str, Estimate]  # precision, recall, F1 and any cost, on the test rows or else cross-fitted on dev


class Candidate(Struct, frozen=True, kw_only=True):
    name: str
    detail: str  # its settings, where they differ from the defaults or from the user's model
    dev: Estimate
    weight: float  # in the returned model
    behind: Estimate | None  # the share of its dev error that the winner removes; None for the winner itself


class Winner(Struct, frozen=True, kw_only=True):
    description: str
    code: str  # it makes the model unfitted, and without a threshold; empty where no code can


class Tuning(Struct, frozen=True, kw_only=True):
    """What `tune` returns. Print it for a summary. In a notebook it shows itself as the report.

    Attributes
    ----------
    model : estimator
        Fitted, and takes the same raw columns as X.
    steps : tuple
        The changes that led to it, each with its `title`, `reason` and `dev` error.
    winner : object
        Its `description` in words, and the `code` that makes it.
    leaderboard : tuple
        Every model tried, with its `name`, `detail`, `dev` error, `weight` in the winner, and how far it is `behind`.
    settings : dict or None
        The settings that were changed, where the model is yours with nothing else changed.
    dev, test : Estimate
        Its errors. Quote `test`, since those rows decided nothing.
    threshold : object or None
        Its `value` and `metrics`, where a required recall or precision, or costs, were given.
    label_thresholds : tuple
        Likewise for each of several labels to a row. `positive` is the label.
    findings, errors, notes
        As in a `Diagnosis`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> fitdoctor.tune(X, y, "knn").save("model.skops")
    []
    >>> fitdoctor.load_model("model.skops").predict(X[:2])
    array([0, 0])
    """

    format_version: int = FORMAT_VERSION
    model: Any  # an estimator, or None once stored; msgspec decodes no protocol
    steps: tuple[Step, ...]
    test: Estimate | None  # None only where no test rows could be set aside or scored; a note says why
    threshold: TunedThreshold | None
    findings: tuple[Finding, ...]
    errors: ErrorAnalysis | None  # on the dev rows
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
    settings: dict[str, Any] | None = None
    label_thresholds: tuple[TunedThreshold, ...] = ()
    winner: Winner | None = None  # None in older files
    leaderboard: tuple[Candidate, ...] = ()
    _schema: Schema | UnsetType | None = UNSET  # for the model file; JSON leaves it out

    @property
    def dev(self) -> Estimate:
        return self.steps[-1].dev

    def save(self, path: StrPath) -> list[str]:
        """Write a `.html` report, the figures as `.json`, or under any other name the model.

        `load_model` and `fitdoctor predict` open the model. This returns the types that they will need to trust.
        """
        file = Path(path)
        if file.suffix.lower() in json_results.SUFFIXES:
            json_results.save(file, self, tuning_page)
            return []
        return self._save_model(file)

    def _save_model(self, file: Path, conventions: Conventions | None = None) -> list[str]:
        if holds_function(self.model):
            raise InputError(
                "What a training function returns cannot be saved safely here. Save `model.trained_` with your own "
                "framework, or train again with `settings`. The figures can be saved as .json or .html."
            )
        from fitdoctor.models.saving import TrainingColumns, save_model  # skops takes a second to import

        inputs = TrainingColumns(
            columns=self.columns,
            text_columns=self.text_columns,
            missing=self.missing,
            conventions=conventions,
            schema=self._schema or None,
        )
        return save_model(file, self.model, inputs)

    def __repr__(self) -> str:
        return plain_tuning(self)

    def _repr_html_(self) -> str:
        return framed(tuning_page(self), "Tuning")

    def _without_estimators(self) -> Self:
        return replace(self, model=None, settings=storable(self.settings), _schema=UNSET)
