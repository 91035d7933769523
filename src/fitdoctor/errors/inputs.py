"""Checks the user's true values and predictions, settles the task, and encodes the classes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted, figure
from fitdoctor._core.types import Array, BoolArray, FloatArray, IntArray, Label, TableLike, Task
from fitdoctor._data.alignment import index_order_notes
from fitdoctor._data.frames import column_names
from fitdoctor._data.labels import Classes, classes_of_columns, default_positive
from fitdoctor._data.table import Role, checked_weights, exact_numbers_as_floats
from fitdoctor._data.target import MOST_CODED_CLASSES, check_magnitude, checked_task
from fitdoctor.errors.features import FeatureTable
from fitdoctor.errors.sampling import SampleDesign

LARGEST = 1e70  # the variance of a squared error must stay finite
ROUNDING = 1e-6  # by which a probability may stray from 0 to 1
MOST_SPARSE_CLASSES = 1000  # with more, and under two rows to each, the target is an ID or free text
SHAPE_HINTS = {"predicted": " Pass probabilities as proba=."}
EXACT_SHARE = 1 / 3  # predictions of amounts are seldom exact this often


@dataclass(frozen=True, eq=False)
class InputRows:
    """The usable rows, with their values as the user gave them."""

    y_true: pd.Series
    y_pred: pd.Series | None
    proba: pd.DataFrame | None
    features: FeatureTable | None
    design: SampleDesign
    positions: IntArray  # in the input, of which some rows may have been left out
    index: pd.Index
    given: int  # rows in the input
    notes: tuple[str, ...]

    def take(self, rows: IntArray) -> Self:
        if len(rows) == len(self.positions):
            return self
        y_true, y_pred, proba, features = (
            None if each is None else each.take(rows) for each in (self.y_true, self.y_pred, self.proba, self.features)
        )
        design, positions, index = self.design.take(rows), self.positions[rows], self.index[rows]
        return type(self)(y_true, y_pred, proba, features, design, positions, index, self.given, self.notes)


@dataclass(frozen=True, eq=False)
class EncodedPredictions:
    """`y_true` and `y_pred` are amounts in regression. In classification they and `positive` index `classes`."""

    y_true: Array
    y_pred: Array
    notes: tuple[str, ...]
    classes: tuple[Label, ...] = ()
    positive: int | None = None
    proba: FloatArray | None = None  # rows × classes
    scores: FloatArray | None = None  # of the positive class
    # Where a row may have several labels. The classes are then the sets of them that occur.
    by_label: Mapping[Label, "EncodedPredictions"] = field(default_factory=dict)

    @property
    def residuals(self) -> FloatArray:
        return self.y_true - self.y_pred

    @property
    def losses(self) -> FloatArray:
        if self.by_label:
            return np.sum([each.y_true != each.y_pred for each in self.by_label.values()], axis=0) / len(self.by_label)
        return (self.y_true != self.y_pred).astype(float) if self.classes else self.residuals**2

    @property
    def binary_losses(self) -> bool:
        return bool(self.classes) and not self.by_label

    @property
    def is_positive(self) -> BoolArray:
        return self.y_true == self.positive


def usable_rows(
    y: ArrayLike, predicted: ArrayLike | None, proba: ArrayLike | None, X: TableLike | None, weights: Role, groups: Role
) -> InputRows:
    """Rows are matched by position. Those that lack a value are left out, with a note."""
    if predicted is None and proba is None:
        raise InputError("There is nothing to compare with the target. Give predictions, probabilities or both.")
    y_true = exact_numbers_as_floats(_column(y, "y", None))
    count = len(y_true)
    y_pred = None if predicted is None else exact_numbers_as_floats(_column(predicted, "predicted", count))
    table = None if proba is None else _proba_table(proba, count)
    features = None if X is None else FeatureTable.of(X, count)
    weights, groups = _role(weights, "sample_weight", features, count), _role(groups, "groups", features, count)
    design = SampleDesign.of(count, checked_weights(weights), groups)
    index, index_notes = _index(count, y=y, X=X, predicted=predicted, proba=proba)
    gaps = {
        "no true value": y_true.isna(),
        "no prediction": y_pred is not None and y_pred.isna(),
        "no probability": table is not None and table.isna().any(axis=1),
        "a weight of 0": design.weights == 0,
    }
    kept, gap_notes = _without_gaps(count, gaps)
    rows = InputRows(
        y_true, y_pred, table, features, design, np.arange(count), index, count, (*gap_notes, *index_notes)
    )
    rows = rows.take(kept)
    y_pred = None if rows.y_pred is None else rows.y_pred.infer_objects()
    return replace(rows, y_true=rows.y_true.infer_objects(), y_pred=y_pred)


def _column(values: pd.Series | ArrayLike, name: str, count: int | None) -> pd.Series:
    column: pd.Series = values.iloc[:, 0] if isinstance(values, pd.DataFrame) and values.shape[1] == 1 else values
    if not isinstance(column, pd.Series):
        array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if array.ndim == 0 or array.size != len(array):
            hint = SHAPE_HINTS.get(name, "") if array.ndim else ""
            raise InputError(f"{name} has shape {array.shape}. Give one column, with a value for each row.{hint}")
        column = pd.Series(array.reshape(-1))
    if not len(column):
        raise InputError(f"{name} is empty. Give a value for each row.")
    if count is not None and len(column) != count:
        raise InputError(f"{name} has {len(column):,} values, but y has {count:,}. Give one for each row.")
    return column.infer_objects() if isinstance(column.dtype, np.dtype) else column.astype(object)


def _proba_table(proba: pd.DataFrame | ArrayLike, count: int) -> pd.DataFrame:
    """Its columns keep their names, where they had any."""
    try:
        values = np.asarray(proba.astype(float) if isinstance(proba, pd.Series | pd.DataFrame) else proba, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The probabilities must be numbers ({error}). Correct or empty those values.") from None
    if values.ndim not in (1, 2) or len(values) != count or not values.size:
        raise InputError(f"proba has shape {values.shape}, but y has {count:,} values. Give a row for each.")
    if np.isinf(values).any():
        raise InputError("The probabilities hold infinite values. Correct or empty those.")
    name = getattr(proba, "name", None)
    return pd.DataFrame(values.reshape(count, -1), columns=column_names(proba) or ([name] if name else None))


def _role(role: Role, name: str, features: FeatureTable | None, count: int) -> pd.Series | None:
    if role is None:
        return None
    if isinstance(role, str | int):
        if features is None:
            raise InputError(f"{name}={role!r} names a column, but there is no X. Pass an array instead.")
        role = features.column(features.index_of(role, name))
    column = _column(role, name, count)
    if missing := int(column.isna().sum()):
        raise InputError(f"{name} is missing in {missing:,} of the rows. Fill those in, or drop them.")
    return column


def _index(count: int, **inputs: object) -> tuple[pd.Index, list[str]]:
    """The first index that does more than number the rows."""
    plain = pd.RangeIndex(count)
    indexes = {name: each.index for name, each in inputs.items() if isinstance(each, pd.Series | pd.DataFrame)}
    custom = {name: index for name, index in indexes.items() if not index.equals(plain)}
    first = [*custom.values(), *indexes.values(), plain][0]
    if all(index.equals(first) for index in custom.values()):
        return first, list(index_order_notes(inputs))
    return first, [f"The indexes of {' and '.join(custom)} differ. Rows were matched by position."]


def _without_gaps(count: int, gaps: dict[str, pd.Series | BoolArray | bool]) -> tuple[IntArray, list[str]]:
    usable, reasons = np.ones(count, bool), []
    for reason, gap in gaps.items():
        if (lost := usable & np.asarray(gap)).any():
            reasons.append(f"{counted(int(lost.sum()), 'row')} with {reason}")
            usable &= ~lost
    if not usable.any():
        raise InputError(f"No row can be used: there are {', '.join(reasons)}. Fill those in.")
    return np.flatnonzero(usable), [f"Left out {', '.join(reasons)}."] if reasons else []


def encoded(
    rows: InputRows, task: Task | None, classes: ArrayLike | None, positive: Label | None
) -> EncodedPredictions:
    notes: list[str] = []
    task = checked_task(task)
    if any(each is not None for each in (rows.proba, classes, positive)):
        if task == "regression":
            raise InputError("Regression has no probabilities and no positive class. Give only the predictions.")
    elif task is None:
        task, notes = _infer_task(rows.y_true, rows.y_pred)
    if task == "regression":
        check_magnitude(y_true := _amounts(rows.y_true, "target"))
        return EncodedPredictions(y_true, _amounts(rows.y_pred, "predictions"), tuple(notes))
    if classes is not None and not pd.api.types.is_list_like(classes):
        raise InputError(f"classes must list the classes, as a model's classes_ does, not be {classes!r}.")
    return _encode_classes(rows, None if classes is None else list(cast("Iterable[object]", classes)), positive, notes)


def _infer_task(y_true: pd.Series, y_pred: pd.Series) -> tuple[Task, list[str]]:
    if _has_fractions(y_true) or _has_fractions(y_pred):
        if y_true.nunique() == 2 and not _has_fractions(y_true) and y_pred.between(0, 1).all():
            return "classification", []  # which refuses the fractions, and advises to pass them as probabilities
        return "regression", []
    if y_true.dtype.kind in "mM":
        return "regression", []
    if y_true.dtype.kind not in "iuf" or (distinct := y_true.nunique()) <= 2:
        return "classification", []
    numbers = f"The target's {distinct:,} whole numbers"
    exact = np.mean(y_true.to_numpy() == y_pred.to_numpy())
    few = distinct <= MOST_CODED_CLASSES
    if (few and y_pred.isin(y_true).all()) or (exact >= EXACT_SHARE and (few or distinct <= len(y_true) / 2)):
        return "classification", [f"{numbers} are taken as classes. For amounts, set the task to regression."]
    return "regression", [f"{numbers} are taken as amounts. For classes, set the task to classification."]


def _has_fractions(column: pd.Series | None) -> bool:
    return column is not None and column.dtype.kind == "f" and bool((column % 1 != 0).any())


def _amounts(column: pd.Series, name: str) -> FloatArray:
    if column.dtype.kind in "mM":
        raise InputError(f"There are dates or durations in the {name}. Convert them to numbers, such as days.")
    amounts = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, copy=True)
    if (bad := ~(np.abs(amounts) < LARGEST)).any():
        raise InputError(
            f"Regression needs finite numbers under {LARGEST:g}, but found {listed(column[bad].unique())} in the "
            f"{name}. Correct or empty those values."
        )
    return amounts


def _encode_classes(
    rows: InputRows, declared: list[object] | None, positive_label: Label | None, notes: list[str]
) -> EncodedPredictions:
    seen, table = _seen_labels(rows.y_true, rows.y_pred, declared is not None), rows.proba
    names = column_names(table)
    single_score = len(names) == 1 and (declared is None or len(declared) > 1)
    if names and not single_score:
        if declared is None:
            declared, note = classes_of_columns(names, len(names), Classes(*seen))
            notes = [*notes, note] if note else notes
        if not len(declared) == len(Classes(declared)) == len(names):
            raise InputError(f"proba has {len(names)} columns for the classes {listed(declared)}. Name each once.")
    classes = Classes(*seen, declared or [])
    if len(classes) == 1:  # the rows happen to hold one class of a pair
        other = [positive_label] if positive_label is not None and classes.find(positive_label) is None else []
        classes = Classes(classes.labels, other or ([0, 1] if classes.labels[0] in (0, 1) else []))
    labels, y_true = tuple(classes.labels), classes.codes(rows.y_true)
    positive = None if positive_label is None else classes.place(positive_label, "The positive class")
    if positive is None and len(labels) == 2:
        positive = default_positive(classes, y_true, names[0] if single_score else None, single_score)
    proba = scores = None
    if table is not None and single_score:
        scores = table.to_numpy()[:, 0].copy()
        proba = _proba_from_scores(scores, labels, positive, has_predictions=rows.y_pred is not None)
    elif table is not None:
        check_probabilities(table.to_numpy(), "Convert them, with a softmax if they are logits.")
        proba, columns = np.zeros((len(y_true), len(labels))), classes.codes(pd.Series(declared))
        proba[:, columns] = table.to_numpy().clip(0, 1)
        scores = None if positive is None else proba[:, positive]
        if absent := [labels[code] for code in np.setdiff1d(y_true, columns)]:
            notes = [*notes, f"There is no probability for {listed(absent)}, so it was taken as 0."]
    # Without predictions there are probabilities, or else an error was raised above.
    y_pred = _likeliest(cast(FloatArray, proba), positive) if rows.y_pred is None else classes.codes(rows.y_pred)
    return EncodedPredictions(y_true, y_pred, tuple(notes), labels, positive, proba, scores)


def _seen_labels(y_true: pd.Series, y_pred: pd.Series | None, classes_declared: bool) -> list[list[object]]:
    if _has_fractions(y_true):
        raise InputError("The target holds fractions, which are not classes. For regression, give only predictions.")
    if _has_fractions(y_pred):
        raise InputError(
            "The predictions hold fractions, which are not classes. Give them as probabilities (proba=, --proba), "
            "or set the task to regression."
        )
    seen = [list(column.unique()) for column in (y_true, y_pred) if column is not None]
    if len(seen[0]) > max(MOST_SPARSE_CLASSES, len(y_true) / 2):
        raise InputError(
            f"The target has {len(seen[0]):,} classes in {len(y_true):,} rows, so most have a single row. "
            "Choose another target, or set the task to regression if these are amounts."
        )
    apart = [Classes(labels).labels for labels in seen]
    if not classes_declared and len(apart) == 2 and len(Classes(*seen)) == sum(map(len, apart)) > 2:
        raise InputError(
            f"The predicted classes ({listed(apart[1])}) are not the target's ({listed(apart[0])}). "
            "Spell them alike in both."
        )
    return seen


def _proba_from_scores(
    scores: FloatArray, labels: tuple[Label, ...], positive: int | None, has_predictions: bool
) -> FloatArray | None:
    """From the positive class's column. None where it is only a score, which is allowed beside predictions."""
    if positive is None or (len(labels) != 2 and not has_predictions):
        raise InputError(
            f"One column of probabilities suits two classes, but the rows hold {listed(labels)}. "
            "Give a column for each class, named after it, or give predictions too and name the positive class."
        )
    if has_predictions and not (len(labels) == 2 and _are_probabilities(scores)):
        return None
    check_probabilities(scores, "Convert them, or give predictions too to use them as scores.")
    return np.column_stack([1 - scores, scores] if positive else [scores, 1 - scores]).clip(0, 1)


def _likeliest(proba: FloatArray, positive: int | None) -> IntArray:
    """Of two classes, a tie goes to the negative one."""
    if positive is None or proba.shape[1] != 2:
        return proba.argmax(axis=1)
    return np.where(proba[:, positive] > proba[:, 1 - positive], positive, 1 - positive)


def _are_probabilities(values: FloatArray) -> bool:
    return bool(values.min() >= -ROUNDING and values.max() <= 1 + ROUNDING)


def check_probabilities(values: FloatArray, fix: str) -> None:
    if not _are_probabilities(values):
        span = f"{figure(values.min())} to {figure(values.max())}"
        raise InputError(f"Probabilities lie from 0 to 1, but these run from {span}. {fix}")
