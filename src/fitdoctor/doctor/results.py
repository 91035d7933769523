"""The results that users hold: the stored records, and what can be done with them."""

import os
import warnings
from numbers import Real
from typing import Any

from fitdoctor.core.errors import InputError
from fitdoctor.core.estimate import Estimate
from fitdoctor.core.results import CurveRecord, DiagnosisRecord, Remedy
from fitdoctor.doctor.error_results import ErrorAnalysis
from fitdoctor.judge.remedies import added_rows
from fitdoctor.report import html, stored, terminal
from fitdoctor.report.diagnosis_page import diagnosis_page


class Curve(CurveRecord, frozen=True, kw_only=True):
    def plot(self, ax: Any = None) -> Any:
        """Draw train and dev error with their intervals, and return the matplotlib axes."""
        from matplotlib import pyplot  # slow to import, and seldom needed

        from fitdoctor.report.plots import draw_curve

        return draw_curve(ax or pyplot.subplots()[1], self)


class Diagnosis(DiagnosisRecord, frozen=True, kw_only=True):
    curve: Curve
    validation_curves: tuple[Curve, ...]
    errors: ErrorAnalysis | None = None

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
        return added_rows(self, int(count))

    def rows_needed(self, error: float) -> int | None:
        """The training rows that would bring dev error down to `error`, or None where that is out of reach."""
        return self.outlook.rows_needed(error)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.json` file that `load` opens, or a `.html` report."""
        stored.save(path, self, diagnosis_page)

    def __repr__(self) -> str:
        return terminal.plain_summary(self)

    def _repr_html_(self) -> str:
        return html.framed(diagnosis_page(self), "Diagnosis")


def load(path: str | os.PathLike[str]) -> Diagnosis:
    """Open a diagnosis that was saved as JSON. Its remedies have their code, but no estimators."""
    return stored.from_json(path, Diagnosis)
