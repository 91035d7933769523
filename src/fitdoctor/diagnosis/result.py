"""What a diagnosis holds. This is also its stored format: fields may be added with defaults, but not changed."""

import warnings
from numbers import Real
from typing import TYPE_CHECKING, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.results import FORMAT_VERSION, Finding, Remedy, Verdict
from fitdoctor._core.training import TrainingTrace
from fitdoctor._core.types import Array, FloatArray, StrPath, Task
from fitdoctor._io import json_results
from fitdoctor._report.html import framed
from fitdoctor.diagnosis.differences import Difference
from fitdoctor.diagnosis.page import diagnosis_page
from fitdoctor.diagnosis.summary import plain_summary
from fitdoctor.errors import ErrorAnalysis
from fitdoctor.forecast import Forecast, LabelCost, added_rows, label_cost

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Point(Struct, frozen=True):
    x: int | float | str | bool | None
    train: Estimate
    dev: Estimate


class Curve(Struct, frozen=True, kw_only=True):
    """Train and dev error against the number of training rows, or against one hyperparameter.

    Attributes
    ----------
    x, train, dev : ndarray
        The sizes or the hyperparameter's values, and the two errors at each.
    points : tuple
        The same, with each error as an `Estimate` that has its 90% interval.
    setting : str or None
        The hyperparameter's name, or None on a learning curve.
    findings : tuple of Finding
        Among them the fits that failed, whose points are left out.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(200, random_state=0)
    >>> curve = fitdoctor.learning_curve(X, y, "linear", sizes=[20, 100])
    >>> bool(curve.dev[1] < curve.dev[0])
    True
    """

    metric: str
    points: tuple[Point, ...]
    setting: str | None = None
    current: int | None = None  # which point is the user's own model
    caveat: str = ""
    findings: tuple[Finding, ...] = ()

    @property
    def x(self) -> Array:
        values = [point.x for point in self.points]
        return np.array(values, dtype=None if all(isinstance(x, int | float) for x in values) else object)

    @property
    def train(self) -> FloatArray:
        return np.array([point.train.value for point in self.points])

    @property
    def dev(self) -> FloatArray:
        return np.array([point.dev.value for point in self.points])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw train and dev error with their intervals, and return the matplotlib axes."""
        from matplotlib import pyplot  # slow to import, and seldom needed

        from fitdoctor.diagnosis.plots import draw_curve

        return draw_curve(ax or pyplot.subplots()[1], self)


class Surface(Struct, frozen=True):
    """What one model predicts on the grid: amounts, the second class's probability, or a class's position."""

    title: str
    values: tuple[float, ...]  # the first column's steps are the outer ones


class DecisionSurface(Struct, frozen=True, kw_only=True):
    """A model of one or two columns, before and after the remedy."""

    columns: tuple[str, ...]
    grid: tuple[tuple[float, ...], ...]  # the steps of each column
    points: tuple[tuple[float, ...], ...]  # some training rows, by column
    targets: tuple[float, ...]  # theirs: amounts, or positions in `classes`
    classes: tuple[str, ...]
    surfaces: tuple[Surface, ...]


class Run(Struct, frozen=True, kw_only=True):
    """How a diagnosis was made."""

    model: str
    target: str
    rows: int
    columns: int
    items: str = ""  # "image" or "text", where a row is nothing else
    train_rows: int
    unused_rows: int = 0  # further training rows, which the budget left out
    train_dev_rows: int
    dev_rows: int  # of all the folds together
    test_rows: int
    folds: int
    split: str
    seed: int
    fits: int
    versions: dict[str, str]
    call: str  # the command or the Python that repeats it


class Diagnosis(Struct, frozen=True, kw_only=True):
    """What `diagnose` returns. Print it for a summary. In a notebook it shows itself as the report.

    Attributes
    ----------
    verdict : Verdict
        What limits the model. `reason` gives the evidence in a sentence or two.
    reference, train, train_dev, dev, baseline : Estimate
        The error ladder, from the best possible error up to that of a constant prediction. `train_dev` is None
        unless you gave a dev set. With time, `baseline` is the best of the constant, the last value and the same
        season before, and `baseline_rule` names it.
    remedies : tuple of Remedy
        Every change that was considered, best first.
    findings : tuple of Finding
        Problems with the data or the training. `passed` has the codes of the checks that found none.
    curve, validation_curves : Curve, tuple of Curve
        The learning curve, and a curve for each hyperparameter that was varied.
    errors : ErrorAnalysis or None
        Where the model errs on the dev rows.
    notes : tuple of str
        Fallbacks and skipped steps.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(200, random_state=0)
    >>> diagnosis = fitdoctor.diagnose(X, y)
    >>> diagnosis.remedies[0].gain.value > diagnosis.more_rows(1000).gain.value
    True
    """

    format_version: int = FORMAT_VERSION
    verdict: Verdict
    reason: str
    task: Task
    metric: str
    train: Estimate
    train_dev: Estimate | None = None
    dev: Estimate
    baseline: Estimate
    baseline_rule: str | None = None  # the naive forecast that reached it; None for the constant prediction
    reference: Estimate
    reference_model: str | None  # the model that reached it, so an upper bound; None where the user stated it
    remedies: tuple[Remedy, ...]
    findings: tuple[Finding, ...]
    passed: tuple[str, ...]
    curve: Curve
    validation_curves: tuple[Curve, ...]
    outlook: Forecast
    training: TrainingTrace | None = None
    errors: ErrorAnalysis | None = None  # None only where a note says why
    picture: DecisionSurface | None = None
    differences: tuple[Difference, ...] = ()
    cut: tuple[str, ...] = ()  # those notes that say what the budget or Ctrl-C left undone
    asked_rows: Remedy | None = None  # the answers to --more-rows and --target-error
    asked_cost: LabelCost | None = None
    notes: tuple[str, ...]
    run: Run

    def forecast(self, n: float) -> Estimate:
        """The dev error of this model with n training rows. It warns where that is past what was calibrated."""
        error = self.outlook.at(n)
        if caveat := self.outlook.caveat_at(n):
            warnings.warn(caveat, stacklevel=2)
        return error

    def more_rows(self, count: int) -> Remedy:
        """What that many further training rows would gain. `print` it for a sentence."""
        if not isinstance(count, Real) or not float(count).is_integer() or count < 1:
            raise InputError(f"Cannot add {count!r} rows. Give a whole number, 1 or more.")
        rows, dev = self.run.train_rows + self.run.unused_rows, self.dev
        dev = self.outlook.at(rows) if self.run.unused_rows else dev
        return added_rows(self.outlook, dev, rows, int(count), self.metric, self.verdict)

    def rows_needed(self, error: float) -> int | None:
        """The training rows that would bring dev error down to `error`, or None where that is out of reach."""
        return self.outlook.rows_needed(error)

    def label_cost(self, error: float, price: float | None = None) -> LabelCost:
        """The further `rows` that would bring dev error down to `error`, with `fewest` and `most`, and their `cost`."""
        return label_cost(self.outlook, self.metric, self.run.train_rows + self.run.unused_rows, error, price)

    def save(self, path: StrPath) -> None:
        """Write a `.json` file that `load` opens, or a `.html` report."""
        json_results.save(path, self, diagnosis_page)

    def __repr__(self) -> str:
        return plain_summary(self)

    def _repr_html_(self) -> str:
        return framed(diagnosis_page(self), "Diagnosis")

    def _without_estimators(self) -> Self:
        return replace(self, remedies=tuple(remedy._storable() for remedy in self.remedies))


def load(path: StrPath) -> Diagnosis:
    """Open a diagnosis that was saved as JSON.

    Parameters
    ----------
    path : str or path
        A file written by `Diagnosis.save` or by `fitdoctor diagnose --json`.

    Returns
    -------
    Diagnosis
        Its remedies have their code, but no estimators.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(200, random_state=0)
    >>> fitdoctor.diagnose(X, y).save("diagnosis.json")
    >>> fitdoctor.load("diagnosis.json").run.rows
    200
    """
    return json_results.from_json(path, Diagnosis)
