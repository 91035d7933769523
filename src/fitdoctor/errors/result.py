"""What an error analysis holds, and what can be done with it.

It and the structs within it are also the stored format: fields may be added with defaults, but not changed.
"""

import dataclasses
from collections.abc import Hashable, Mapping
from numbers import Integral, Real
from typing import Self, TypeVar

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import ArrayLike

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted
from fitdoctor._core.results import FORMAT_VERSION
from fitdoctor._core.types import Label, StrPath
from fitdoctor._io import json_results
from fitdoctor._report import html, layout
from fitdoctor.errors.classification import CLASS_METRICS, ClassQuality, ConfusionCells
from fitdoctor.errors.costs import Decision, ProbabilitySample, as_pair, checked_costs, least_cost, least_cost_on_sample
from fitdoctor.errors.gallery import Gallery
from fitdoctor.errors.page import errors_page
from fitdoctor.errors.regression import Residuals
from fitdoctor.errors.rows import RankedRows, Suspects, WorstRows, fingerprint, side_by_side
from fitdoctor.errors.several_labels import LabelThreshold
from fitdoctor.errors.slices import Slice
from fitdoctor.errors.stored_columns import restored_index
from fitdoctor.errors.summary import summary
from fitdoctor.errors.tags import Tag, measure_tags, read_tags
from fitdoctor.errors.thresholds import CONFIDENCE, Goal, ScoreTable, Threshold, threshold_from

Analysis = TypeVar("Analysis", bound="ErrorAnalysis")


class ErrorAnalysis(Struct, frozen=True, kw_only=True, dict=True):
    """What `analyze_errors` returns. Print it for a summary. In a notebook it shows itself as the report.

    Attributes
    ----------
    error : Estimate
        The error rate, or the MSE. With several labels to a row, the mean of their error rates (the Hamming loss).
        Ceilings are on this scale.
    metrics : dict of Estimate
        Accuracy, precision, recall and F1, whose values are also attributes; or MSE, RMSE, MAE and the mean residual.
    slices, tags : tuple
        Confirmed rules under which error is high, and the tags from `with_tags`. Each has its `ceiling`.
    chosen : Threshold or None
        The threshold that the summary and the report show.

    Examples
    --------
    >>> analysis = fitdoctor.analyze_errors([0, 0, 1, 0, 1, 1], proba=[0.1, 0.2, 0.7, 0.9, 0.8, 0.95])
    >>> analysis.worst(1).index.tolist()
    [3]
    >>> analysis.threshold(costs=(1, 5)).value
    0.4
    """

    format_version: int = FORMAT_VERSION
    key: str  # a fingerprint of the true and predicted values, which tag files carry
    target: str
    rows: int
    weighted: bool
    error: Estimate
    metrics: dict[str, Estimate]
    classes: tuple[ClassQuality, ...] = ()  # empty in regression
    positive: Label | None = None  # None where precision, recall and F1 are means over classes
    cells: ConfusionCells | None = None
    scores: ScoreTable | None = None
    probabilities: ProbabilitySample | None = None
    chosen: Threshold | None = None
    decision: Decision | None = None
    several_labels: bool = False  # a row may have several, and `classes` has each one's figures
    label_thresholds: tuple[LabelThreshold, ...] = ()  # of each of those, where there are probabilities
    residuals: Residuals | None = None
    slices: tuple[Slice, ...]
    slice_search: str  # how they were sought, or why they were not
    worst_rows: WorstRows
    suspect_rows: Suspects | None  # None where there are no probabilities to tell by
    gallery: Gallery | None = None  # where the rows have images or texts
    read: tuple[int, ...] = ()  # the positions of the rows that a person has read
    tags: tuple[Tag, ...] = ()
    notes: tuple[str, ...]

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    @property
    def labels(self) -> list[Label]:
        return [each.label for each in self.classes]

    @property
    def accuracy(self) -> float | None:
        return self.metrics["accuracy"].value if self.classes else None

    @property
    def precision(self) -> float | None:
        return self.metrics["precision"].value if self.classes else None

    @property
    def recall(self) -> float | None:
        return self.metrics["recall"].value if self.classes else None

    @property
    def f1(self) -> float | None:
        return self.metrics["f1"].value if self.classes else None

    @property
    def confusion(self) -> pd.DataFrame | None:
        """The confusion matrix, with true classes as rows. It counts rows, or sums their weights."""
        if self.cells is None:
            return None
        matrix = np.zeros((len(self.classes),) * 2, dtype=float if self.weighted else int)
        matrix[self.cells.true, self.cells.predicted] = self.cells.weight
        return pd.DataFrame(matrix, pd.Index(self.labels, name="true"), pd.Index(self.labels, name="predicted"))

    @property
    def per_class(self) -> pd.DataFrame | None:
        """Each class's rows, precision, recall and F1, with the ends of their 90% intervals.

        Each of several labels also has its `threshold`, and the three figures at it on rows that did not choose it.
        """
        table: dict[str, list[float]] = {"rows": [each.rows for each in self.classes]}
        for name in CLASS_METRICS:
            for suffix, end in (("", "value"), ("_low", "low"), ("_high", "high")):
                table[name + suffix] = [getattr(getattr(each, name), end) for each in self.classes]
        if chosen := [each.chosen for each in self.label_thresholds]:
            table["threshold"] = [each.value if each else np.nan for each in chosen]
            for name in CLASS_METRICS:
                table[f"{name}_at_threshold"] = [getattr(each, name) if each else np.nan for each in chosen]
        return pd.DataFrame(table, pd.Index(self.labels, name="class")) if self.classes else None

    @property
    def suspects(self) -> list[Hashable]:
        """The index labels of rows whose labels are likely wrong, likeliest first."""
        if self._all_rows:
            return self._all_rows.suspect_labels()
        return restored_index(self.suspect_rows.index).tolist() if self.suspect_rows else []

    def worst(self, k: int = 10) -> pd.DataFrame:
        """The `k` worst rows under their own index: the true and predicted values, then the columns of X."""
        if not isinstance(k, Integral) or k < 0:
            raise InputError(f"k must be a count of rows, not {k!r}.")
        if self._all_rows:
            return self._all_rows.worst_frame(k)
        kept = self.worst_rows
        if min(k, self.rows) > len(kept.positions):
            raise InputError(
                f"A saved analysis holds only its worst {counted(len(kept.positions), 'row')}. "
                f"Ask for fewer, or analyse the predictions again with keep={k}."
            )
        outcome = [(str(column.name), pd.Series(column.restored())) for column in kept.outcome]
        features = [(str(column.name), pd.Series(column.restored())) for column in kept.features]
        return side_by_side(outcome, features, restored_index(kept.index)).iloc[:k]

    def threshold(
        self,
        *,
        min_recall: float | None = None,
        min_precision: float | None = None,
        costs: ArrayLike | None = None,
        confidence: float = CONFIDENCE,
    ) -> Threshold | Decision | dict[Label, Threshold | None]:
        """The threshold for the best F1, or for a goal. Rows whose score is above its `value` are positive.

        `min_recall` and `min_precision` are met with a margin, so that new rows reach them with that `confidence`.
        `costs` are those of a false positive and a false negative, or a matrix with true classes as rows. With more
        than two classes a matrix gives a `Decision`, which has `predict(proba)` and `cost`. With several labels to a
        row, a dict has each label's threshold, or None where the label is too rare or cannot reach the goal.
        """
        goal = Goal(min_recall, min_precision, confidence=confidence)
        if not self.classes:
            raise InputError("Regression has no threshold. For classes, set the task to classification.")
        if not any(column.name in ("p_true", "score") for column in self.worst_rows.outcome):
            raise InputError("A threshold needs probabilities or scores. Give them with proba= or --proba.")
        if self.several_labels:
            return {each.label: each.chosen for each in self._label_thresholds(goal, costs)}
        costs = None if costs is None else checked_costs(costs, self.labels)
        if costs is not None and costs.ndim == 2 and len(self.classes) != 2:
            if min_recall is not None or min_precision is not None:
                raise InputError("A cost matrix cannot be combined with a required recall or precision. Choose one.")
            if (rows := self._all_rows) and (proba := rows.predictions.proba) is not None:
                return least_cost(rows.predictions.y_true, proba, self.labels, costs, rows.design)
            return least_cost_on_sample(self.probabilities, self.rows, self.labels, costs)
        if self.positive is None:
            raise InputError(
                f"A threshold parts one class from the rest, and the classes are {listed(self.labels)}. "
                "Name the positive class, or give a cost matrix."
            )
        pair = None if costs is None else as_pair(costs, self.labels.index(self.positive))
        return threshold_from(self.scores, dataclasses.replace(goal, costs=pair))

    def with_threshold(
        self,
        *,
        min_recall: float | None = None,
        min_precision: float | None = None,
        costs: ArrayLike | None = None,
        confidence: float = CONFIDENCE,
    ) -> Self:
        """A copy whose summary and report show the threshold for this goal. The arguments are those of `threshold`."""
        rule = self.threshold(min_recall=min_recall, min_precision=min_precision, costs=costs, confidence=confidence)
        goal = Goal(min_recall, min_precision, confidence=confidence)
        if isinstance(rule, dict):
            return updated(self, label_thresholds=self._label_thresholds(goal, costs))
        return updated(self, chosen=rule) if isinstance(rule, Threshold) else updated(self, decision=rule)

    def with_tags(self, path: StrPath) -> Self:
        """A copy with the tags in `path`, a CSV file that the report exported. Each tag gets its share and ceiling."""
        (read, tagged), worst = read_tags(path, self.key, self.worst_rows.model), self.worst_rows
        if self._all_rows:
            worst = replace(self._all_rows.worst_at(np.r_[worst.positions, read]), model=worst.model)
        if len(stray := np.setdiff1d(read, np.compress(np.array(worst.ceilings) > 0, worst.positions))):
            raise InputError(f"'{path}' has the rows {listed(stray)}, which are not among these errors. Remove them.")
        tags = measure_tags(tagged, pd.Series(worst.ceilings, worst.positions).loc[read], self.error.value)
        return updated(self, worst_rows=worst, read=tuple(sorted(read.tolist())), tags=tags)

    def save(self, path: StrPath) -> None:
        """Write to `path`: a `.json` file that `load_errors` opens, or a `.html` report."""
        json_results.save(path, self, errors_page)

    def __repr__(self) -> str:
        return layout.plain(summary(self))

    def _repr_html_(self) -> str:
        return html.framed(errors_page(self), "Error analysis")

    def _label_thresholds(self, goal: Goal, costs: ArrayLike | None) -> tuple[LabelThreshold, ...]:
        goal = dataclasses.replace(goal, costs=None if costs is None else as_pair(checked_costs(costs, [0, 1]), 1))
        return tuple(each.for_goal(goal) for each in self.label_thresholds)

    @property
    def _all_rows(self) -> RankedRows | None:
        """Kept outside the fields, so an analysis that was loaded from a file has none."""
        return vars(self).get("all_rows")


def updated(analysis: Analysis, **fields: object) -> Analysis:
    """A copy with other values in some fields, which still holds all rows."""
    copy = replace(analysis, **fields)
    vars(copy).update(vars(analysis))
    return copy


def made_by(analysis: Analysis, name: str, params: Mapping[str, object]) -> Analysis:
    """A copy whose tags belong to this model, even if another one has the same scores, or has none."""
    # Other values may print their address in memory, which differs from run to run.
    plain = sorted((key, str(value)) for key, value in params.items() if isinstance(value, str | Real))
    model = fingerprint(repr([analysis.worst_rows.model, name, plain]).encode())
    return updated(analysis, worst_rows=replace(analysis.worst_rows, model=model))


def load_errors(path: StrPath) -> ErrorAnalysis:
    """Open an error analysis that was saved as JSON, or as a report.

    Parameters
    ----------
    path : str or path
        A saved error analysis, or a saved diagnosis or tuning that holds one. A report holds the same as its JSON.

    Returns
    -------
    ErrorAnalysis

    Examples
    --------
    >>> fitdoctor.analyze_errors([1.5, 2.0], [1.5, 3.0]).save("errors.json")
    >>> fitdoctor.load_errors("errors.json").error.value
    0.5
    """
    return json_results.from_json(path, ErrorAnalysis, errors_only=True)
