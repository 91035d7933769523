"""The decision of least expected cost among several classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.types import FloatArray, IntArray, Label
from fitdoctor._data.labels import Classes
from fitdoctor.errors.inputs import Predictions
from fitdoctor.errors.sampling import Sampling
from fitdoctor.errors.threshold_records import Decision, ProbabilitySample

STORED_NUMBERS = 10_000  # 27 KB of JSON
LEAST_STORED_ROWS = 200  # fewer would measure a cost too loosely to be worth their room


def checked_costs(costs: Any, labels: Sequence[Label]) -> FloatArray:
    """A pair as it is, and a matrix in the order of the classes. A data frame's own labels count."""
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
    true: IntArray, proba: FloatArray, labels: Sequence[Label], costs: FloatArray, sampling: Sampling
) -> Decision:
    """The rule takes nothing from the rows, so all of them measure it."""
    decided = (proba @ costs).argmin(axis=1)
    paid, plainly = costs[true, decided], costs[true, proba.argmax(axis=1)]
    saving, one_class, notes = sampling.mean(plainly - paid), bool(np.ptp(decided) == 0), []
    if one_class:
        notes.append(f"At these costs the decision predicts one class only: {listed([labels[decided[0]]])}.")
    if saving.high < 0:
        notes.append("The likeliest class costs less than this decision, so the probabilities need calibrating.")
    return Decision(
        classes=tuple(labels),
        costs=tuple(map(tuple, costs.tolist())),
        cost=sampling.mean_loss(paid),
        likeliest_cost=sampling.mean_loss(plainly),
        saving=saving,
        one_class=one_class,
        notes=tuple(notes),
    )


def probability_sample(rows: Predictions, sampling: Sampling, rng: np.random.Generator) -> ProbabilitySample | None:
    """None where two classes need no matrix, or there are too many to store rows enough."""
    true, proba = rows.true, rows.proba
    if proba is None or proba.shape[1] <= 2 or (room := STORED_NUMBERS // proba.shape[1]) < LEAST_STORED_ROWS:
        return None
    kept = np.sort(rng.choice(len(true), min(room, len(true)), replace=False))
    part = sampling.take(kept)
    return ProbabilitySample(
        proba=proba[kept].astype("<f2").tobytes(),
        true=true[kept].astype("u1").tobytes(),
        weights=(part.weights / part.weights.max()).astype("<f4").tobytes() if np.ptp(part.weights) else None,
        groups=None if part.groups is None else part.groups.astype("<u2").tobytes(),
    )


def unpacked(sample: ProbabilitySample) -> tuple[IntArray, FloatArray, Sampling]:
    true = np.frombuffer(sample.true, "u1").astype(np.intp)
    weights = None if sample.weights is None else np.frombuffer(sample.weights, "<f4")
    groups = None if sample.groups is None else np.frombuffer(sample.groups, "<u2")
    proba = np.frombuffer(sample.proba, "<f2").reshape(len(true), -1).astype(float)
    return true, proba, Sampling.of(len(true), weights, groups)
