"""True values beside a model's predictions, checked."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted, figure
from fitdoctor._core.types import FloatArray, IntArray, Label
from fitdoctor._data.frames import column_names
from fitdoctor._data.labels import Classes, classes_of_columns, default_positive
from fitdoctor._data.target import MOST_CODED_CLASSES, checked_task
from fitdoctor.errors.features import Features

LARGEST = 1e70  # the variance of a squared error must stay finite
ROUNDING = 1e-6  # by which a probability may stray from 0 to 1
MOST_SPARSE_CLASSES = 1000  # with more, and under two rows to each, the target is an ID or free text
SHAPE_HINTS = {"y": " For one-hot labels, pass y.argmax(axis=1).", "predicted": " Pass probabilities as proba=."}
EXACT_SHARE = 1 / 3  # predictions of amounts seldom hit them exactly this often


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions:
    """In classification, `true` and `predicted` hold places in `classes`."""

    true: Any
    predicted: Any
    classes: tuple[Label, ...] = ()
    positive: int | None = None
    proba: FloatArray | None = None  # rows × classes
    scores: FloatArray | None = None  # of the positive class
    weights: FloatArray | None
    groups: IntArray | None
    positions: IntArray  # in the input, of which some rows may have been left out
    index: pd.Index
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def losses(self) -> FloatArray:
        return (self.true != self.predicted).astype(float) if self.classes else (self.true - self.predicted) ** 2


def checked_predictions(
    y: Any, predicted: Any, proba: Any, *, X: Any, task: Any, classes: Any, positive: Any, weights: Any, groups: Any
) -> tuple[Predictions, Features | None]:
    """Rows are matched by position. Those that lack a value are left out, with a note."""
    if predicted is None and proba is None:
        raise InputError("There is nothing to compare with the target. Give predictions, probabilities or both.")
    true = _column(y, "y", None)
    count = len(true)
    said = None if predicted is None else _column(predicted, "predicted", count)
    matrix = None if proba is None else _matrix(proba, count)
    features = None if X is None else Features.of(X, count)
    weights, groups = _role(weights, "sample_weight", features, count), _role(groups, "groups", features, count)
    weights = None if weights is None else _weights(weights)
    index, index_notes = _index(count, y=y, X=X, predicted=predicted, proba=proba)
    kept, gap_notes = _usable(true, said, matrix, weights)
    if len(kept) < count:
        true, said, matrix, weights, groups, features = (
            None if each is None else each.take(kept) for each in (true, said, matrix, weights, groups, features)
        )
    true, said = true.infer_objects(), None if said is None else said.infer_objects()
    task, task_notes = _task(checked_task(task), true, said, [proba, classes, positive])
    rows = Predictions(
        true=true,
        predicted=said,
        weights=None if weights is None else weights.to_numpy(),
        groups=None if groups is None else pd.factorize(groups)[0],
        positions=kept,
        index=index[kept],
        notes=(*gap_notes, *index_notes, *task_notes),
    )
    if task == "regression":
        return replace(rows, true=_amounts(true, "target"), predicted=_amounts(said, "predictions")), features
    return _with_classes(rows, matrix, classes, positive), features


def _column(values: Any, name: str, count: int | None) -> pd.Series:
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series):
        array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if array.ndim == 0 or array.size != len(array):
            hint = SHAPE_HINTS.get(name, "") if array.ndim else ""
            raise InputError(f"{name} has shape {array.shape}. Give one column, with a value for each row.{hint}")
        values = pd.Series(array.reshape(-1))
    if not len(values):
        raise InputError(f"{name} is empty. Give a value for each row.")
    if count is not None and len(values) != count:
        raise InputError(f"{name} has {len(values):,} values, but y has {count:,}. Give one for each row.")
    return values.infer_objects() if isinstance(values.dtype, np.dtype) else values.astype(object)


def _matrix(proba: Any, count: int) -> pd.DataFrame:
    """Its columns keep their names, where they had any."""
    try:
        pandas = isinstance(proba, pd.Series | pd.DataFrame)
        values = proba.astype(float).to_numpy() if pandas else np.asarray(proba, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The probabilities must be numbers ({error}). Correct or empty those values.") from None
    if values.ndim not in (1, 2) or len(values) != count or not values.size:
        raise InputError(f"proba has shape {values.shape}, but y has {count:,} values. Give a row for each.")
    if np.isinf(values).any():
        raise InputError("The probabilities hold infinite values. Correct or empty those.")
    name = getattr(proba, "name", None)
    return pd.DataFrame(values.reshape(count, -1), columns=column_names(proba) or ([name] if name else None))


def _role(role: Any, name: str, features: Features | None, count: int) -> pd.Series | None:
    if role is None:
        return None
    if isinstance(role, str | int):
        if features is None:
            raise InputError(f"{name}={role!r} names a column, but there is no X. Pass an array instead.")
        role = features.column(features.place(role, name))
    column = _column(role, name, count)
    if missing := int(column.isna().sum()):
        raise InputError(f"{name} is missing in {missing:,} of the rows. Fill those in, or drop them.")
    return column


def _weights(column: pd.Series) -> pd.Series:
    weights = pd.to_numeric(column, errors="coerce").astype(float)
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(f"Weights must be numbers from 0 upward, but one is {listed(column[bad][:1])}.")
    return weights


def _index(count: int, **inputs: Any) -> tuple[pd.Index, list[str]]:
    """The first index that is more than a count of the rows."""
    plain = pd.RangeIndex(count)
    indexes = {name: each.index for name, each in inputs.items() if isinstance(each, pd.Series | pd.DataFrame)}
    own = {name: index for name, index in indexes.items() if not index.equals(plain)}
    first = next(iter(own.values()), next(iter(indexes.values()), plain))
    if all(index.equals(first) for index in own.values()):
        return first, []
    return first, [f"The indexes of {' and '.join(own)} differ. Rows were matched by position."]


def _usable(true: pd.Series, said: Any, matrix: Any, weights: Any) -> tuple[IntArray, list[str]]:
    gaps = {
        "no true value": true.isna(),
        "no prediction": None if said is None else said.isna(),
        "no probability": None if matrix is None else matrix.isna().any(axis=1),
        "a weight of 0": None if weights is None else weights == 0,
    }
    usable, reasons = np.ones(len(true), bool), []
    for reason, gap in gaps.items():
        if gap is not None and (lost := usable & gap.to_numpy()).any():
            reasons.append(f"{counted(int(lost.sum()), 'row')} with {reason}")
            usable &= ~lost
    if not usable.any():
        raise InputError(f"No row can be used: there are {', '.join(reasons)}. Fill those in.")
    return np.flatnonzero(usable), [f"Left out {', '.join(reasons)}."] if reasons else []


def _task(task: str | None, true: pd.Series, said: Any, class_arguments: list[Any]) -> tuple[str, list[str]]:
    if any(each is not None for each in class_arguments):
        if task == "regression":
            raise InputError("Regression has no probabilities and no positive class. Give only the predictions.")
        return "classification", []
    if task:
        return task, []
    if _has_fractions(true) or _has_fractions(said):
        if true.nunique() == 2 and not _has_fractions(true) and said.between(0, 1).all():
            return "classification", []  # where the fractions are refused with advice
        return "regression", []
    if true.dtype.kind in "mM":
        return "regression", []
    if true.dtype.kind not in "iuf" or (values := true.nunique()) <= 2:
        return "classification", []
    numbers = f"The target's {values:,} whole numbers"
    exact = np.mean(true.to_numpy() == said.to_numpy())
    few = values <= MOST_CODED_CLASSES
    if (few and said.isin(true).all()) or (exact >= EXACT_SHARE and (few or values <= len(true) / 2)):
        return "classification", [f"{numbers} are taken as classes. For amounts, set the task to regression."]
    return "regression", [f"{numbers} are taken as amounts. For classes, set the task to classification."]


def _has_fractions(column: pd.Series | None) -> bool:
    return column is not None and column.dtype.kind == "f" and bool((column % 1 != 0).any())


def _amounts(column: Any, name: str) -> FloatArray:
    if column.dtype.kind in "mM":
        raise InputError(f"There are dates or durations in the {name}. Convert them to numbers, such as days.")
    amounts = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, copy=True)
    if (bad := ~(np.abs(amounts) < LARGEST)).any():
        raise InputError(
            f"Regression needs finite numbers under {LARGEST:g}, but found {listed(column[bad].unique())} in the "
            f"{name}. Correct or empty those values."
        )
    return amounts


def _with_classes(rows: Predictions, matrix: pd.DataFrame | None, given: Any, positive: Any) -> Predictions:
    if given is not None and not pd.api.types.is_list_like(given):
        raise InputError(f"classes must list the classes, as a model's classes_ does, not be {given!r}.")
    seen = _seen_labels(rows, given)
    lone = matrix is not None and matrix.shape[1] == 1 and (given is None or len(given) > 1)
    notes, named = list(rows.notes), [] if given is None else list(given)
    if matrix is not None and not lone:
        if given is None:
            named, note = classes_of_columns(list(matrix.columns), matrix.shape[1], Classes(*seen))
            notes += [note] if note else []
        if not len(named) == len(Classes(named)) == matrix.shape[1]:
            raise InputError(f"proba has {matrix.shape[1]} columns for the classes {listed(named)}. Name each once.")
    classes = Classes(*seen, named)
    if len(classes) == 1:  # the rows happen to hold one class of a pair
        other = [positive] if positive is not None and classes.find(positive) is None else []
        classes = Classes(classes.labels, other or ([0, 1] if classes.labels[0] in (0, 1) else []))
    true = classes.codes(rows.true)
    place = None if positive is None else classes.place(positive, "The positive class")
    if place is None and len(classes) == 2:
        place = default_positive(classes, true, matrix.columns[0] if matrix is not None and lone else None, lone)
    said = None if rows.predicted is None else classes.codes(rows.predicted)
    rows = replace(rows, true=true, predicted=said, classes=tuple(classes.labels), positive=place, notes=tuple(notes))
    if matrix is None:
        return rows
    if lone:
        return _with_scores(rows, matrix.to_numpy()[:, 0].copy())
    return _with_probabilities(rows, matrix.to_numpy(), classes.codes(named))


def _seen_labels(rows: Predictions, given: Any) -> list[list[Any]]:
    if _has_fractions(rows.true):
        raise InputError("The target holds fractions, which are not classes. For regression, give only predictions.")
    if _has_fractions(rows.predicted):
        raise InputError(
            "The predictions hold fractions, which are not classes. Give them as probabilities (proba=, --proba), "
            "or set the task to regression."
        )
    seen = [list(column.unique()) for column in (rows.true, rows.predicted) if column is not None]
    if len(seen[0]) > max(MOST_SPARSE_CLASSES, len(rows) / 2):
        raise InputError(
            f"The target has {len(seen[0]):,} classes in {len(rows):,} rows, so most have a single row. "
            "Choose another target, or set the task to regression if these are amounts."
        )
    apart = [Classes(labels) for labels in seen]
    if given is None and len(apart) == 2 and len(Classes(*seen)) == sum(map(len, apart)) > 2:
        raise InputError(
            f"The predicted classes ({listed(apart[1].labels)}) are not the target's ({listed(apart[0].labels)}). "
            "Spell them alike in both."
        )
    return seen


def _with_scores(rows: Predictions, scores: FloatArray) -> Predictions:
    """One column, for the positive class."""
    if rows.positive is None or (len(rows.classes) != 2 and rows.predicted is None):
        raise InputError(
            f"One column of probabilities suits two classes, but the rows hold {listed(rows.classes)}. "
            "Give a column for each class, named after it, or give predictions too and name the positive class."
        )
    if len(rows.classes) == 2 and _are_probabilities(scores):
        pair = np.column_stack([1 - scores, scores])
        rows = _with_probabilities(rows, pair, np.array([1 - rows.positive, rows.positive]))
    elif rows.predicted is None:
        raise InputError(f"{_not_probabilities(scores)} Convert them, or give predictions too to use them as scores.")
    return replace(rows, scores=scores)


def _with_probabilities(rows: Predictions, given: FloatArray, places: IntArray) -> Predictions:
    if not _are_probabilities(given):
        raise InputError(f"{_not_probabilities(given)} Convert them, with a softmax if they are logits.")
    proba = np.zeros((len(rows), len(rows.classes)))
    proba[:, places] = given.clip(0, 1)
    scores = None if rows.positive is None else proba[:, rows.positive]
    said = proba.argmax(axis=1) if rows.predicted is None else rows.predicted
    if rows.predicted is None and rows.positive is not None and len(rows.classes) == 2:
        said = np.where(proba[:, rows.positive] > proba[:, 1 - rows.positive], rows.positive, 1 - rows.positive)
    absent = [rows.classes[place] for place in np.setdiff1d(rows.true, places)]
    notes = [f"There is no probability for {listed(absent)}, so it was taken as 0."] if absent else []
    return replace(rows, predicted=said, proba=proba, scores=scores, notes=(*rows.notes, *notes))


def _are_probabilities(values: FloatArray) -> bool:
    return bool(values.min() >= -ROUNDING and values.max() <= 1 + ROUNDING)


def _not_probabilities(values: FloatArray) -> str:
    return f"Probabilities lie from 0 to 1, but these run from {figure(values.min())} to {figure(values.max())}."
