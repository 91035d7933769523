"""Decision rules, and the summaries of scores that they are chosen from. These are stored formats."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import Label


class ScoreTable(Struct, frozen=True, kw_only=True):
    """The weight of the rows whose score is above each cut and not above the next, by fold."""

    cuts: tuple[float, ...]  # rising; every score is above the first, and none is above the last
    positives: tuple[tuple[float, ...], ...]
    negatives: tuple[tuple[float, ...], ...]
    # The weight that tells as much as one independent row. Groups and uneven weights raise it.
    positive_unit: float
    negative_unit: float

    def above(self) -> NDArray[np.float64]:
        """True and false positives at each cut: folds × 2 × cuts."""
        between = np.stack([self.positives, self.negatives], axis=1)
        return np.pad(between[..., ::-1].cumsum(axis=2)[..., ::-1], ((0, 0), (0, 0), (0, 1)))


class ProbabilitySample(Struct, frozen=True, kw_only=True):
    """Rows enough to measure a cost matrix. Each field is a little-endian array."""

    proba: bytes  # float16, rows × classes
    true: bytes  # uint8
    weights: bytes | None  # float32
    groups: bytes | None  # uint16


class Threshold(Struct, frozen=True, kw_only=True):
    """Rows whose score is above `value` are positive. The metrics are from rows that did not choose it."""

    value: float
    goal: str
    metrics: dict[str, Estimate]  # precision, recall, f1, and cost (for each row) where costs were given
    one_class: bool  # it gives all rows, or nearly all, the same class
    notes: tuple[str, ...]

    @property
    def precision(self) -> float:
        return self.metrics["precision"].value

    @property
    def recall(self) -> float:
        return self.metrics["recall"].value

    @property
    def f1(self) -> float:
        return self.metrics["f1"].value


class Decision(Struct, frozen=True, kw_only=True):
    """Each row gets the class whose expected cost is least."""

    classes: tuple[Label, ...]
    costs: tuple[tuple[float, ...], ...]  # true classes as rows
    cost: Estimate  # for each row
    likeliest_cost: Estimate  # of predicting the likeliest class
    saving: Estimate
    one_class: bool
    notes: tuple[str, ...]

    def predict(self, proba: Any) -> NDArray[Any]:
        """From probabilities with a column for each of `classes`, in that order."""
        given = np.asarray(proba, dtype=float)
        if given.shape[1:] != (len(self.classes),):
            raise InputError(f"proba has shape {given.shape}. Give a column for each of {len(self.classes)} classes.")
        return np.array(self.classes)[(given @ np.array(self.costs)).argmin(axis=1)]
