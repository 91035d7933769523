"""The decision of least expected cost among several classes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import ArrayLike

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.types import Array, FloatArray, IntArray, Label
from fitdoctor._data.labels import Classes
from fitdoctor.errors.inputs import EncodedPredictions
from fitdoctor.errors.sampling import SampleDesign

STORED_NUMBERS = 10_000  # 27 KB of JSON
LEAST_STORED_ROWS = 200  # fewer would measure a cost too loosely to be worth storing


class ProbabilitySample(Struct, frozen=True, kw_only=True):
    """Enough rows to measure a cost matrix. Each field is a little-endian array."""

    proba: bytes  # float16, rows × classes
    true: bytes  # uint8
    weights: bytes | None  # float32
    groups: bytes | None  # uint16


class Decision(Struct, frozen=True, kw_only=True):
    """Each row gets the class whose expected cost is least."""

    classes: tuple[Label, ...]
    costs: tuple[tuple[float, ...], ...]  # true classes as rows
    cost: Estimate  # for each row
    likeliest_cost: Estimate  # of predicting the likeliest class
    saving: Estimate
    one_class: bool
    notes: tuple[str, ...]

    def predict(self, proba: ArrayLike) -> Array:
        """Each row's class, from `proba` with a column for each of `classes`, in that order."""
        given = np.asarray(proba, dtype=float)
        if given.shape[1:] != (len(self.classes),):
            raise InputError(f"proba has shape {given.shape}. Give a column for each of {len(self.classes)} classes.")
        return np.array(self.classes)[(given @ np.array(self.costs)).argmin(axis=1)]


def checked_costs(costs: pd.DataFrame | ArrayLike, labels: Sequence[Label]) -> FloatArray:
    """A pair, or a matrix in the order of the classes. A data frame is matched to them by its labels."""
    if isinstance(costs, pd.DataFrame) and not isinstance(costs.columns, pd.RangeIndex):
        classes = Classes(labels)
        if all(classes.find(name) is None for name in costs.index):
            raise InputError(
                f"The rows of the costs are not named for the classes, {listed(labels)}. In a file, put the true "
                "classes in a first column, and the predicted ones in a header."
            )
        rows, columns = ([classes.place(name, "The costs' class") for name in axis] for axis in costs.axes)
        costs = (
            costs.iloc[np.argsort(rows), np.argsort(columns)] if len({*rows}) == len({*columns}) == len(labels) else []
        )
    try:
        values = np.asarray(costs, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape not in ((2,), (len(labels),) * 2) or not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(
            "Costs are numbers from 0 upward: a false positive's and a false negative's, or a matrix with a row for "
            f"each true class and a column for each predicted one ({listed(labels)})."
        )
    return values


def as_pair(costs: FloatArray, positive: int) -> tuple[float, float]:
    """The costs of a false positive and a false negative."""
    if costs.ndim == 1:
        return float(costs[0]), float(costs[1])
    if costs.diagonal().any():
        raise InputError("With two classes a right answer must cost 0. Subtract its cost from its row of the matrix.")
    return float(costs[1 - positive, positive]), float(costs[positive, 1 - positive])


def least_cost(
    y_true: IntArray, proba: FloatArray, labels: Sequence[Label], costs: FloatArray, design: SampleDesign
) -> Decision:
    """The rule is not fitted to the rows, so all of them can measure it."""
    y_pred = (proba @ costs).argmin(axis=1)
    paid, paid_by_likeliest = costs[y_true, y_pred], costs[y_true, proba.argmax(axis=1)]
    saving, one_class, notes = design.mean(paid_by_likeliest - paid), bool(np.ptp(y_pred) == 0), []
    if one_class:
        notes.append(f"At these costs the decision predicts one class only: {listed([labels[y_pred[0]]])}.")
    if saving.high < 0:
        notes.append("The likeliest class costs less than this decision, so the probabilities need calibrating.")
    return Decision(
        classes=tuple(labels),
        costs=tuple(map(tuple, costs.tolist())),
        cost=design.mean_loss(paid),
        likeliest_cost=design.mean_loss(paid_by_likeliest),
        saving=saving,
        one_class=one_class,
        notes=tuple(notes),
    )


def probability_sample(
    predictions: EncodedPredictions, design: SampleDesign, rng: np.random.Generator
) -> ProbabilitySample | None:
    """None for two classes, which need no matrix, and for so many classes that too few rows would fit."""
    y_true, proba = predictions.y_true, predictions.proba
    if proba is None or proba.shape[1] <= 2 or (capacity := STORED_NUMBERS // proba.shape[1]) < LEAST_STORED_ROWS:
        return None
    kept = np.sort(rng.choice(len(y_true), min(capacity, len(y_true)), replace=False))
    part = design.take(kept)
    return ProbabilitySample(
        proba=proba[kept].astype("<f2").tobytes(),
        true=y_true[kept].astype("u1").tobytes(),
        weights=(part.weights / part.weights.max()).astype("<f4").tobytes() if np.ptp(part.weights) else None,
        groups=None if part.groups is None else part.groups.astype("<u2").tobytes(),
    )


def least_cost_on_sample(
    sample: ProbabilitySample | None, rows: int, labels: Sequence[Label], costs: FloatArray
) -> Decision:
    """For a saved analysis of `rows` rows, which holds only a sample of their probabilities."""
    if sample is None:
        raise InputError(
            f"A cost matrix needs the probabilities of all {len(labels)} classes, which this analysis "
            "does not hold. Analyse the predictions again, with a column for each class."
        )
    y_true = np.frombuffer(sample.true, "u1").astype(np.intp)
    weights = None if sample.weights is None else np.frombuffer(sample.weights, "<f4")
    groups = None if sample.groups is None else np.frombuffer(sample.groups, "<u2")
    proba = np.frombuffer(sample.proba, "<f2").reshape(len(y_true), -1).astype(float)
    decision = least_cost(y_true, proba, labels, costs, SampleDesign.of(len(y_true), weights, groups))
    note = f"Measured on the {len(y_true):,} of {rows:,} rows that were saved."
    return replace(decision, notes=(*decision.notes, note)) if len(y_true) < rows else decision
