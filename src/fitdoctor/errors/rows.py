"""Ranks the rows, worst first, finds those whose labels are likely wrong, and picks the few that are stored."""

from collections.abc import Hashable, Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec import Struct

from fitdoctor._core.formatting import counted
from fitdoctor._core.types import FloatArray, IntArray
from fitdoctor._data.thumbnails import thumbnail
from fitdoctor.errors.features import NamedColumns
from fitdoctor.errors.inputs import EncodedPredictions, InputRows
from fitdoctor.errors.pictures import lost_image_notes, thumbnails_of
from fitdoctor.errors.regression import prediction_bands
from fitdoctor.errors.stored_columns import StoredColumn, StoredIndex, stored_columns, stored_index

KEPT_ROWS = 100  # as many as the method asks a person to read
KEPT_COLUMNS = 30
KEPT_TEXT = 500_000  # characters; long texts are stored whole, so fewer of them are
LEAST_KEPT = 10
STORED_SUSPECTS = 1000
SHOWN_SUSPECTS = 20
ODDS = 5  # by which another class must beat the label
UNUSUAL = 0.2  # times the label's mean probability in its class, so that a class that is merely hard is spared
CONVINCING = 0.6  # times the rival's mean probability in its own class, so that a row like no class is spared
FAR = 5  # times the residual that nine in ten similar predictions stay under: 8 standard deviations of normal noise
ROWS_PER_SCALE = 100


class WorstRows(Struct, frozen=True, kw_only=True):
    """Worst first."""

    positions: tuple[int, ...]  # in the input, from 0
    ceilings: tuple[float, ...]  # each row's part of the overall error
    index: StoredIndex
    outcome: tuple[StoredColumn, ...]  # true, predicted, and probabilities or the residual
    features: tuple[StoredColumn, ...]
    images: tuple[str, ...] = ()  # for each row a path, or a data URL for an array; empty where it has none
    thumbnails: tuple[str, ...] = ()  # of the errors' paths, since files move; empty where there is none
    model: str = ""  # a fingerprint that tells models with the same predictions apart; empty in older files


class Suspects(Struct, frozen=True, kw_only=True):
    """Rows whose labels are likely wrong, likeliest first."""

    count: int  # the rows below are the first of these
    index: StoredIndex
    outcome: tuple[StoredColumn, ...]  # of the first few


class RankedRows:
    """All rows of an analysis."""

    def __init__(self, rows: InputRows, predictions: EncodedPredictions, in_slices: list[str]) -> None:
        self.predictions, self.design = predictions, rows.design
        self._features, self._positions, self._index = rows.features, rows.positions, rows.index
        self.order, self.suspects = _worst_first(predictions), _suspects(predictions)
        self.model = _fingerprint_of_scores(predictions)
        table = rows.features
        self._names = [table.name(index) for index in range(table.width)] if table and not table.is_sparse else []
        shown = table.shown.place if table and table.shown else None
        # Of a wide table, the images or texts and the slices' columns are stored, then the leftmost others.
        optional = [index != shown and name not in in_slices for index, name in enumerate(self._names)]
        self._kept_columns = sorted(np.argsort(optional, kind="stable")[:KEPT_COLUMNS].tolist())

    def worst_frame(self, count: int) -> pd.DataFrame:
        rows = self.order[:count]
        return side_by_side(self._outcome(rows), self._columns(rows, range(len(self._names))), self._index[rows])

    def worst_to_keep(self, requested: int | None) -> tuple[WorstRows, list[str]]:
        """The rows to store, and notes on what they leave out."""
        rows, notes = self.order[: KEPT_ROWS if requested is None else requested], []
        texts = stored_columns(each for each in self._columns(rows, self._kept_columns) if each[1].dtype.kind == "O")
        lengths = np.sum([[len(str(value)) for value in column.values] for column in texts], axis=0)
        if requested is None and texts and lengths.sum() > KEPT_TEXT:
            count = max(LEAST_KEPT, int((lengths.cumsum() <= KEPT_TEXT).sum()))
            notes.append(f"The texts are long, so the report holds only the worst {counted(count, 'row')}.")
            rows = rows[:count]
        if len(self._names) > KEPT_COLUMNS:
            notes.append(f"The report's worst rows show {KEPT_COLUMNS} of the {len(self._names):,} columns.")
        worst = self._stored(rows)
        return worst, [*notes, *lost_image_notes(worst)]

    def worst_at(self, positions: IntArray) -> WorstRows:
        return self._stored(self.order[np.isin(self._positions[self.order], positions)])

    def suspect_labels(self) -> list[Hashable]:
        return [] if self.suspects is None else self._index[self.suspects].tolist()

    def stored_suspects(self) -> Suspects | None:
        if (rows := self.suspects) is None:
            return None
        index, outcome = self._index[rows[:STORED_SUSPECTS]], self._outcome(rows[:SHOWN_SUSPECTS])
        return Suspects(count=len(rows), index=stored_index(index), outcome=stored_columns(outcome))

    def _stored(self, rows: IntArray) -> WorstRows:
        weights = self.design.weights
        medium = self._features.shown if self._features else None
        images = (
            medium.items(self._features.values, rows) if self._features and medium and medium.kind == "image" else []
        )
        ceilings = tuple((self.predictions.losses[rows] * weights[rows] / weights.sum()).tolist())
        sources = tuple(str(each) if isinstance(each, Path) else thumbnail(each) for each in images)
        return WorstRows(
            positions=tuple(self._positions[rows].tolist()),
            ceilings=ceilings,
            index=stored_index(self._index[rows]),
            outcome=stored_columns(self._outcome(rows)),
            features=stored_columns(self._columns(rows, self._kept_columns)),
            images=sources,
            thumbnails=thumbnails_of(sources, ceilings),
            model=self.model,
        )

    def _columns(self, rows: IntArray, indices: Sequence[int]) -> NamedColumns:
        return self._features.take(rows).columns(indices) if self._features else []

    def _outcome(self, rows: IntArray) -> NamedColumns:
        predictions = self.predictions
        y_true, y_pred, labels = predictions.y_true[rows], predictions.y_pred[rows], pd.Series(predictions.classes)
        if predictions.classes:
            columns = {"true": labels.to_numpy()[y_true], "predicted": labels.to_numpy()[y_pred]}
        else:
            columns = {"true": y_true, "predicted": y_pred, "residual": y_true - y_pred}
        if predictions.proba is not None:
            columns |= {"p_true": predictions.proba[rows, y_true], "p_predicted": predictions.proba[rows, y_pred]}
        elif predictions.scores is not None:
            columns["score"] = predictions.scores[rows]
        elif (p_true := _p_true_by_label(predictions, rows)) is not None:
            worst = pd.Series(list(predictions.by_label)).to_numpy()[p_true.argmin(axis=0)]
            columns |= {"worst_label": worst, "p_true": p_true.min(axis=0)}
        return [(name, pd.Series(values)) for name, values in columns.items()]


def side_by_side(outcome: NamedColumns, features: NamedColumns, index: pd.Index) -> pd.DataFrame:
    """A column of X is renamed where the outcome has one of the same name."""
    taken = [name for name, _ in outcome]
    names = taken + [f"{name} (X)" if name in taken else name for name, _ in features]
    frame = pd.DataFrame({k: column.array for k, (_, column) in enumerate([*outcome, *features])})
    return frame.set_axis(names, axis=1).set_axis(index)


def fingerprint(content: bytes) -> str:
    """The letter in front keeps a spreadsheet from taking it for a number."""
    return "m" + sha256(content).hexdigest()[:15]


def _fingerprint_of_scores(predictions: EncodedPredictions) -> str:
    """Part of the tag file's format. Single precision lets the values pass through a text file unchanged."""
    # The first class's probability follows from the others, and may or may not have been given.
    parts = predictions.by_label.values() or [predictions]
    scores = [each.scores if each.proba is None else each.proba[:, 1:] for each in parts]
    with np.errstate(over="ignore"):  # adding 0 turns a negative zero into a plain one
        return fingerprint(
            b"".join((each.astype("<f4") + np.float32(0)).tobytes() for each in scores if each is not None)
        )


def _worst_first(predictions: EncodedPredictions) -> IntArray:
    """Rows of equal loss go by the model's confidence, or else at random, so that the first are a fair sample.

    The order takes no seed, because a tag file must meet the same rows again.
    """
    if predictions.proba is not None:
        p_true, others = _split_proba(predictions.proba, predictions.y_true)
        confidence = others.max(axis=1) - p_true
    elif (scores := predictions.scores) is not None:
        confidence = np.where(predictions.is_positive, -1, 1) * (scores - np.median(scores))
    elif (by_label := _p_true_by_label(predictions, np.arange(len(predictions.y_true)))) is not None:
        confidence = -by_label.min(axis=0)
    else:
        confidence = np.zeros(len(predictions.y_true))
    shuffled = np.random.default_rng(0).permutation(len(confidence))
    return shuffled[np.lexsort((-confidence[shuffled], -predictions.losses[shuffled]))]


def _suspects(predictions: EncodedPredictions) -> IntArray | None:
    """Likeliest first. None for classes without probabilities."""
    if not predictions.classes:
        doubt = _outlying_residuals(np.abs(predictions.residuals), predictions.y_pred)
    elif predictions.proba is not None:
        doubt = _confident_disagreement(predictions.proba, predictions.y_true)
    elif scored := [(each.proba, each.y_true) for each in predictions.by_label.values() if each.proba is not None]:
        doubt = np.max([_confident_disagreement(*each) for each in scored], axis=0)
    else:
        return None
    doubted = np.flatnonzero(doubt)
    return doubted[np.argsort(-doubt[doubted], kind="stable")]


def _p_true_by_label(predictions: EncodedPredictions, rows: IntArray) -> FloatArray | None:
    """Labels × rows. None unless there are several labels, with probabilities."""
    found = [each.proba[rows, each.y_true[rows]] for each in predictions.by_label.values() if each.proba is not None]
    return np.array(found) if found else None


def _split_proba(proba: FloatArray, y_true: IntArray) -> tuple[FloatArray, FloatArray]:
    """The probability of each row's true class, and `proba` with those set to 0."""
    is_true = y_true[:, None] == np.arange(proba.shape[1])
    return proba[is_true], np.where(is_true, 0.0, proba)


def _confident_disagreement(proba: FloatArray, y_true: IntArray) -> FloatArray:
    """Each class is judged by its own usual confidence, as in confident learning (Northcutt, Jiang and Chuang)."""
    p_true, others = _split_proba(proba, y_true)
    usual = np.bincount(y_true, p_true, proba.shape[1]) / np.maximum(np.bincount(y_true, minlength=proba.shape[1]), 1)
    p_rival, rival = others.max(axis=1), others.argmax(axis=1)
    doubted = (p_rival > ODDS * p_true) & (p_true < UNUSUAL * usual[y_true]) & (p_rival > CONVINCING * usual[rival])
    return np.where(doubted, p_rival - p_true, 0.0)


def _outlying_residuals(sizes: FloatArray, y_pred: FloatArray) -> FloatArray:
    doubt = np.zeros(len(sizes))
    least = np.quantile(sizes, 0.9, method="lower")  # or a band that is nearly exact would doubt the smallest error
    for band in prediction_bands(y_pred, ROWS_PER_SCALE, np.random.default_rng(0)):
        if scale := max(least, np.quantile(sizes[band], 0.9, method="lower")):
            doubt[band] = sizes[band] / scale
    return np.where(doubt > FAR, doubt, 0.0)
