"""A curve from a file: errors by training size, or by epoch as Keras, Lightning and others log them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.types import FloatArray
from fitdoctor._io.reading.table import FileTable
from fitdoctor.logs import columns
from fitdoctor.logs.cells import log_cells, numbers
from fitdoctor.logs.columns import Axis, Pair
from fitdoctor.logs.epochs import EpochRows
from fitdoctor.logs.scores import LOSS_WORDS, SCORE_WORDS, find_reading
from fitdoctor.logs.series import EpochLog, Series, SizeLog

FEW_EPOCHS = 5  # a shorter run that is validated within its epochs is better read by step
SAVED_INDEX = ("column1", "Unnamed: 0")  # the reader's and pandas' names for a first column that has none


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user says of a log, where its names do not."""

    size: str | None = None
    epoch: str | None = None
    train: str | None = None
    dev: str | None = None
    metric: str | None = None
    higher_is_better: bool | None = None
    reference: str | None = None


def read_log(table: FileTable, hints: Hints) -> EpochLog | SizeLog:
    """`table` has its cells as they are written."""
    cells = log_cells(table)
    for role in ("size", "epoch", "train", "dev"):
        if given := getattr(hints, role):
            name: Any = table.column(given)
            if (cells[name] == "").all():
                raise InputError(f"Column {name!r} of {table.name} is empty. Name one that holds figures.")
            hints = replace(hints, **{role: name})
    cells = cells.loc[:, (cells != "").any()]
    axis = _axis(cells, hints)
    pair, notes = _pair(cells, axis, hints)
    if axis.unit is None:
        return _by_size(cells, axis, pair, hints, notes)
    step = columns.counter_of(list(cells.columns), "step")
    if step and axis.column not in (None, step) and hints.epoch is None and len(pair.dev) == 1:
        validated = cells[cells[pair.dev[0]] != ""]
        if validated[axis.column].nunique() < FEW_EPOCHS <= validated[step].nunique():
            axis = Axis(step, "step")
            pair, notes = _pair(cells, axis, hints)
            notes.append("The log has few epochs, so it was read by step.")
    return _by_epoch(cells, axis, pair, hints, notes)


def _axis(cells: pd.DataFrame, hints: Hints) -> Axis:
    if hints.size and hints.epoch:
        raise InputError("A curve runs by size or by epoch. Give --size or --epoch, and not both.")
    if hints.size:
        return Axis(hints.size, None)
    if hints.epoch:
        return Axis(hints.epoch, columns.unit_of(hints.epoch))
    # A column that never changes is a setting of the run, unless nothing else can be the axis.
    axis = columns.find_axis([name for name in cells if cells[name][cells[name] != ""].nunique() > 1])
    return axis if axis.column else columns.find_axis(list(cells.columns))


def _pair(cells: pd.DataFrame, axis: Axis, hints: Hints) -> tuple[Pair, list[str]]:
    if hints.train and hints.dev:
        if hints.train == hints.dev:
            raise InputError(f"--train and --dev both name {hints.dev!r}. Give each its own column.")
        train, dev = (columns.metric_of(name).split() for name in (hints.train, hints.dev))
        telling = " ".join(word for word in dev if word in {*train, *LOSS_WORDS, *SCORE_WORDS})
        return Pair(columns.metric_of(hints.metric or telling), (hints.train,), (hints.dev,)), []
    closing = _closing_figures(cells) if axis.unit else set()
    names = [name for name in cells if name != axis.column and name not in closing]
    pairs = columns.find_pairs(names, per_step=axis.unit == "step", repeats=axis.unit is None)
    if hints.train and not pairs:
        own = columns.metric_of(hints.train)
        pairs = {own: Pair(own, (hints.train,), tuple(columns.held_out_columns(names)))}
    named = hints.train or hints.dev
    metric = hints.metric or (named if named and columns.metric_of(named) in pairs else None)
    pair = columns.choose_pair(pairs, metric, list(cells.columns))
    pair = replace(
        pair, train=(hints.train,) if hints.train else pair.train, dev=(hints.dev,) if hints.dev else pair.dev
    )
    if not pair.dev and not hints.metric and (unmatched := columns.held_out_columns(names)):
        raise InputError(
            f"No dev column matches {listed(pair.train)}. Choose from {listed(unmatched)} with --dev COL, "
            f"or read train alone with --metric {pair.metric!r}."
        )
    notes = [f"Read {listed(pair.train)} as train" + (f" and {listed(pair.dev)} as dev." if pair.dev else ".")]
    if not metric and (others := [name for name, other in pairs.items() if name != pair.metric and other.dev]):
        notes[0] += f" --metric reads another: {listed(others)}."
    return pair, notes


def _closing_figures(cells: pd.DataFrame) -> set[str]:
    """Columns filled once in a long run, such as a final test or the mean loss of the whole run. They are no curves."""
    once = {name for name in cells if (cells[name] != "").sum() == 1} if len(cells) >= FEW_EPOCHS else set()
    return once - set(columns.held_out_columns(list(cells.columns)))


def _by_epoch(cells: pd.DataFrame, axis: Axis, pair: Pair, hints: Hints, notes: list[str]) -> EpochLog:
    for flag, names in (("--train", pair.train), ("--dev", pair.dev)):
        if len(names) > 1:
            raise InputError(f"Each of {listed(names)} could be the {flag[2:]} column. Choose one with {flag} COL.")
    unit = axis.unit or "epoch"
    if axis.column:
        _refuse_mixed_models(cells, axis.column)
    else:
        notes.append("No column counts epochs or rows, so each row was taken for an epoch. --size COL names sizes.")
    logged = numbers(cells[pair.train[0]])
    if pair.metric != "loss" and (loss := columns.find_pairs(list(cells), per_step=False, repeats=False).get("loss")):
        # Accuracy stays finite when the weights are not, so only the loss shows it.
        losses = numbers(cells[loss.train[0]])
        logged = logged.mask(logged.index.isin(losses.index[~np.isfinite(losses)]))
    rows = EpochRows(_epochs(cells, axis), logged, numbers(cells[pair.dev[0]]) if pair.dev else logged[:0], unit)
    train, dev = rows.series()
    reading = find_reading(
        pair.metric, train.errors, dev.errors, by_size=False, higher_is_better=hints.higher_is_better
    )
    reference, reference_note = reading.reference(hints.reference, dev.errors)
    return EpochLog(
        metric=reading.metric,
        reference=reference,
        notes=tuple(filter(None, [*notes, reading.note, reference_note, *rows.notes])),
        unit=unit,
        train=Series(train.epochs, reading.errors(train.errors)),
        dev=Series(dev.epochs, reading.errors(dev.errors)),
    )


def _epochs(cells: pd.DataFrame, axis: Axis) -> pd.Series:
    column = axis.column or next((name for name in SAVED_INDEX if name in cells), None)
    if column is None:
        return pd.Series(np.arange(1.0, len(cells) + 1), cells.index)
    # Lightning leaves the epoch out of rows that are logged with a step of their own.
    return _counts(cells[column]).reindex(cells.index).ffill().bfill()


def _counts(column: pd.Series) -> pd.Series:
    counts = numbers(column, whole=True)
    if len(wrong := counts[~np.isfinite(counts)]):
        raise InputError(f"Column {column.name!r} in row {wrong.index[0]} is {wrong.iloc[0]}. It must be a count.")
    return counts


def _by_size(cells: pd.DataFrame, axis: Axis, pair: Pair, hints: Hints, notes: list[str]) -> SizeLog:
    assert axis.column is not None
    if len(pair.train) != len(pair.dev):
        raise InputError(
            f"A curve by size needs a dev column for each train column, and has {listed([*pair.train, *pair.dev])}. "
            "Name one of each with --train COL and --dev COL."
        )
    _refuse_mixed_models(cells, axis.column)
    if len(dotted := cells[axis.column][cells[axis.column].str.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+")]):
        raise InputError(
            f"Column {axis.column!r} in row {dotted.index[0]} is {dotted.iloc[0]!r}, where the point could group "
            "thousands. Write sizes as plain whole numbers of rows."
        )
    points = pd.concat(_repeats(cells, _counts(cells[axis.column]), pair), ignore_index=True)
    usable = points[np.isfinite(points).all(axis=1)]
    if usable.empty:
        raise InputError("No row has a size and a finite train and dev figure. Put all three on each row.")
    if left_out := len(points) - len(usable):
        notes.append(f"Left out {left_out:,} of {len(points):,} measurements, for a missing or non-finite figure.")
    wide = usable.assign(repeat=usable.groupby("size").cumcount()).pivot(index="size", columns="repeat")
    train: FloatArray = wide["train"].to_numpy(float)
    dev: FloatArray = wide["dev"].to_numpy(float)
    reading = find_reading(
        pair.metric, train.ravel(), dev.ravel(), by_size=True, higher_is_better=hints.higher_is_better
    )
    reference, reference_note = reading.reference(hints.reference, dev)
    return SizeLog(
        metric=reading.metric,
        reference=reference,
        notes=tuple(filter(None, [*notes, reading.note, reference_note])),
        sizes=wide.index.to_numpy(float),
        train=reading.errors(train),
        dev=reading.errors(dev),
    )


def _repeats(cells: pd.DataFrame, sizes: pd.Series, pair: Pair) -> Iterator[pd.DataFrame]:
    for train, dev in zip(pair.train, pair.dev, strict=True):
        yield pd.DataFrame({"size": sizes, "train": numbers(cells[train]), "dev": numbers(cells[dev])})


def _refuse_mixed_models(cells: pd.DataFrame, axis: str) -> None:
    """Rows at one point of the axis are averaged, which would blend the curves of different models."""
    for name in cells:
        words = set(columns.words_of(name))
        if words & columns.CURVE_WORDS and words <= columns.CURVE_WORDS | {"name", "id"}:
            named = cells[cells[name] != ""]
            if named[name].groupby(named[axis]).nunique().max() > 1:
                raise InputError(
                    f"The file holds several curves: column {name!r} has {listed(named[name].unique())}. "
                    "Keep the rows of one."
                )
