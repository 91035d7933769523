"""What an error analysis holds. This is also its stored format: fields may be added with defaults, but not changed."""

from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.results import FORMAT_VERSION
from fitdoctor._core.types import Label
from fitdoctor.errors.stored_columns import StoredColumn, StoredIndex, restored_index
from fitdoctor.errors.threshold_records import Decision, ProbabilitySample, ScoreTable, Threshold


class ClassQuality(Struct, frozen=True):
    label: Label
    rows: int
    precision: Estimate
    recall: Estimate
    f1: Estimate


class Cells(Struct, frozen=True):
    """The cells of a confusion matrix that are not empty. Classes are given by their place."""

    true: tuple[int, ...]
    predicted: tuple[int, ...]
    weight: tuple[float, ...]


class Residuals(Struct, frozen=True, kw_only=True):
    """True minus predicted values, summed up for plots."""

    sample: tuple[tuple[float, float], ...]  # a prediction and its residual
    bands: tuple[tuple[float, float, float, float], ...]  # a prediction, and the 5%, 50% and 95% residuals near it
    edges: tuple[float, ...]
    shares: tuple[float, ...]  # of the rows between edges; the outer two take those beyond


class Slice(Struct, frozen=True, kw_only=True):
    """A short rule over columns under which error is high."""

    rule: str
    columns: tuple[str, ...]
    rows: int
    error: Estimate
    error_elsewhere: Estimate  # of the rows in no slice
    ceiling: float  # how far overall error would fall if these rows were right
    ceiling_interval: tuple[float, float]
    p_value: float  # on rows that the search did not see, corrected for the number of rules


class WorstRows(Struct, frozen=True, kw_only=True):
    """Worst first."""

    positions: tuple[int, ...]  # in the input, from 0
    ceilings: tuple[float, ...]  # each row's part of the overall error
    index: StoredIndex
    outcome: tuple[StoredColumn, ...]  # true, predicted, and probabilities or the residual
    features: tuple[StoredColumn, ...]
    images: tuple[str, ...] = ()  # a path for each row; empty where it has none


class Suspects(Struct, frozen=True, kw_only=True):
    """Rows whose labels are likely wrong, likeliest first."""

    count: int  # the rows below are the first of these
    index: StoredIndex
    outcome: tuple[StoredColumn, ...]  # of the first few


class Tag(Struct, frozen=True, kw_only=True):
    name: str
    positions: tuple[int, ...]
    share: Estimate  # of the rows read
    ceiling: Estimate  # how far overall error would fall, if the unread errors are like those read
    least_ceiling: float  # from the tagged rows alone


class ErrorRecord(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    key: str  # a fingerprint of the true and predicted values, which tag files carry
    target: str
    rows: int
    weighted: bool
    error: Estimate  # the error rate, or the MSE; ceilings are on this scale
    metrics: dict[str, Estimate]
    classes: tuple[ClassQuality, ...] = ()  # empty in regression
    positive: Label | None = None  # None where precision, recall and F1 are means over classes
    cells: Cells | None = None
    scores: ScoreTable | None = None
    probabilities: ProbabilitySample | None = None
    chosen: Threshold | None = None
    decision: Decision | None = None
    residuals: Residuals | None = None
    slices: tuple[Slice, ...]
    slice_search: str  # how they were sought, or why they were not
    worst_rows: WorstRows
    suspect_rows: Suspects | None  # None where there are no probabilities to tell by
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
        return self._metric("accuracy")

    @property
    def precision(self) -> float | None:
        return self._metric("precision")

    @property
    def recall(self) -> float | None:
        return self._metric("recall")

    @property
    def f1(self) -> float | None:
        return self._metric("f1")

    @property
    def confusion(self) -> pd.DataFrame | None:
        """True classes as rows. It counts rows, or sums their weights."""
        if self.cells is None:
            return None
        matrix = np.zeros((len(self.classes),) * 2, dtype=float if self.weighted else int)
        matrix[self.cells.true, self.cells.predicted] = self.cells.weight
        return pd.DataFrame(matrix, pd.Index(self.labels, name="true"), pd.Index(self.labels, name="predicted"))

    @property
    def suspects(self) -> list[Any]:
        """The index labels of rows whose labels are likely wrong, likeliest first."""
        return restored_index(self.suspect_rows.index).tolist() if self.suspect_rows else []

    def _metric(self, name: str) -> float | None:
        return self.metrics[name].value if name in self.metrics else None
