"""A curve from a file: errors by training size, or by epoch as Keras, Lightning and others log them."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._io.reading.table import FileTable
from fitdoctor._io.typed_figures import read_figure
from fitdoctor.logs import columns
from fitdoctor.logs.columns import CurveAxis, MetricColumns
from fitdoctor.logs.hints import LogHints
from fitdoctor.logs.scores import LOSS_WORDS, SCORE_WORDS, find_scale
from fitdoctor.logs.series import FEWEST_EPOCHS, EpochErrors, EpochLog, EpochRows, SizeLog

LARGEST_FIGURE = 1e150  # a figure past this counts as infinite, since sums and squares of it would overflow
# Unlike in a table of data, "nan" in a log is a result. Keras writes NA for an epoch without validation.
GAPS = ("", "na", "n/a", "#n/a", "null", "none", "-", "?")
SAVED_INDEX = ("column1", "Unnamed: 0")  # the reader's and pandas' names for a first column that has none


def read_log(table: FileTable, hints: LogHints) -> EpochLog | SizeLog:
    """`table` has its cells as they are written."""
    cells = _cells(table)
    for role in ("size", "epoch", "train", "dev"):
        if given := getattr(hints, role):
            if cells[name := table.column(given)].isna().all():
                raise InputError(f"Column {name!r} of {table.name} is empty. Name one that holds figures.")
            hints = replace(hints, **{role: name})  # type: ignore[arg-type]
    cells = cells.dropna(axis=1, how="all")
    axis = _axis(cells, hints)
    pair, notes = _metric_columns(cells, axis, hints)
    if axis.column is not None and axis.unit is None:
        return _by_size(cells, axis.column, pair, hints, notes)
    # A run too short to judge by epoch may have been validated within its epochs.
    step = columns.counter_of(list(cells.columns), "step")
    if step and axis.column not in (None, step) and hints.epoch is None and len(pair.dev) == 1:
        validated = cells.dropna(subset=pair.dev[0])
        if validated[axis.column].nunique(dropna=False) < FEWEST_EPOCHS <= validated[step].nunique(dropna=False):
            axis = CurveAxis(step, "step")
            pair, notes = _metric_columns(cells, axis, hints)
            notes.append("The log has few epochs, so it was read by step.")
    return _by_epoch(cells, axis, pair, hints, notes)


def _cells(table: FileTable) -> pd.DataFrame:
    """Every cell as text, or missing for a gap. The index counts rows from 1."""
    cells = table.frame.fillna("").set_axis(pd.RangeIndex(1, len(table.frame) + 1))
    cells = cells.apply(lambda column: column.mask(column.str.lower().isin(GAPS))).dropna(how="all")
    if cells.empty:
        raise InputError(f"{table.name} has no rows. It needs a header line, then a line for each epoch or size.")
    return cells


def _numbers(column: pd.Series, *, whole: bool = False) -> pd.Series:
    """The figures of a column, without its gaps."""
    filled = column.dropna()
    try:
        figures = filled.astype(object).astype(float)
    except ValueError:
        where = f"Column {column.name!r} in row"
        figures = pd.Series({row: read_figure(cell, f"{where} {row}", whole=whole) for row, cell in filled.items()})
    return figures.mask(figures.abs() > LARGEST_FIGURE, math.inf)


def _axis(cells: pd.DataFrame, hints: LogHints) -> CurveAxis:
    if hints.size and hints.epoch:
        raise InputError("A curve runs by size or by epoch. Give --size or --epoch, and not both.")
    if hints.size:
        return CurveAxis(hints.size, None)
    if hints.epoch:
        return CurveAxis(hints.epoch, columns.unit_of(hints.epoch))
    # A column that never changes is a setting of the run, unless nothing else can be the axis.
    axis = columns.find_axis([name for name in cells if cells[name].nunique() > 1])
    return axis if axis.column else columns.find_axis(list(cells.columns))


def _metric_columns(cells: pd.DataFrame, axis: CurveAxis, hints: LogHints) -> tuple[MetricColumns, list[str]]:
    if hints.train and hints.dev:
        if hints.train == hints.dev:
            raise InputError(f"--train and --dev both name {hints.dev!r}. Give each its own column.")
        train, dev = (columns.metric_of(name).split() for name in (hints.train, hints.dev))
        shared = " ".join(word for word in dev if word in {*train, *LOSS_WORDS, *SCORE_WORDS})
        return MetricColumns(columns.metric_of(hints.metric or shared), (hints.train,), (hints.dev,)), []
    final = _final_figures(cells) if axis.unit else set()
    names = [name for name in cells if name != axis.column and name not in final]
    pairs = columns.find_pairs(names, per_step=axis.unit == "step", repeats=axis.unit is None)
    if hints.train and not pairs:
        train_metric = columns.metric_of(hints.train)
        pairs = {train_metric: MetricColumns(train_metric, (hints.train,), tuple(columns.held_out_columns(names)))}
    named = hints.train or hints.dev
    metric = hints.metric or (named if named and columns.metric_of(named) in pairs else None)
    pair = columns.choose_pair(pairs, metric, list(cells.columns))
    pair = replace(pair, train=(hints.train,)) if hints.train else pair
    pair = replace(pair, dev=(hints.dev,)) if hints.dev else pair
    if not pair.dev and not hints.metric and (unmatched := columns.held_out_columns(names)):
        raise InputError(
            f"No dev column matches {listed(pair.train)}. Choose from {listed(unmatched)} with --dev COL, "
            f"or read train alone with --metric {pair.metric!r}."
        )
    notes = [f"Read {listed(pair.train)} as train" + (f" and {listed(pair.dev)} as dev." if pair.dev else ".")]
    if not metric and (others := [name for name, other in pairs.items() if name != pair.metric and other.dev]):
        notes[0] += f" --metric reads another: {listed(others)}."
    return pair, notes


def _final_figures(cells: pd.DataFrame) -> set[str]:
    """Columns filled once in a long run, such as a final test or the mean loss of the whole run. They are no curves."""
    once = {name for name in cells if cells[name].count() == 1} if len(cells) >= FEWEST_EPOCHS else set()
    return once - set(columns.held_out_columns(list(cells.columns)))


def _by_epoch(cells: pd.DataFrame, axis: CurveAxis, pair: MetricColumns, hints: LogHints, notes: list[str]) -> EpochLog:
    for flag, names in (("--train", pair.train), ("--dev", pair.dev)):
        if len(names) > 1:
            raise InputError(f"Each of {listed(names)} could be the {flag[2:]} column. Choose one with {flag} COL.")
    unit = axis.unit or "epoch"
    if axis.column:
        _refuse_mixed_models(cells, axis.column)
    else:
        notes.append("No column counts epochs or rows, so each row was taken for an epoch. --size COL names sizes.")
    logged = _numbers(cells[pair.train[0]])
    if pair.metric != "loss" and (loss := columns.find_pairs(list(cells), per_step=False, repeats=False).get("loss")):
        # Accuracy stays finite when the weights are not, so only the loss shows it.
        losses = _numbers(cells[loss.train[0]])
        logged = logged.mask(logged.index.isin(losses.index[~np.isfinite(losses)]))
    rows = EpochRows(_epochs(cells, axis), logged, _numbers(cells[pair.dev[0]]) if pair.dev else logged[:0], unit)
    train, dev = rows.series()
    scale = find_scale(pair.metric, train.errors, dev.errors, hints.higher_is_better, by_size=False)
    reference, reference_note = scale.reference(hints.reference, dev.errors)
    return EpochLog(
        metric=scale.metric,
        reference=reference,
        notes=tuple(filter(None, [*notes, scale.note, reference_note, *rows.notes])),
        unit=unit,
        train=EpochErrors(train.epochs, scale.errors(train.errors)),
        dev=EpochErrors(dev.epochs, scale.errors(dev.errors)),
    )


def _epochs(cells: pd.DataFrame, axis: CurveAxis) -> pd.Series:
    column = axis.column or next((name for name in SAVED_INDEX if name in cells), None)
    if column is None:
        return pd.Series(np.arange(1.0, len(cells) + 1), cells.index)
    # Lightning leaves the epoch out of rows that are logged with a step of their own.
    return _counts(cells[column]).reindex(cells.index).ffill().bfill()


def _counts(column: pd.Series) -> pd.Series:
    counts = _numbers(column, whole=True)
    if len(wrong := counts[~np.isfinite(counts)]):
        raise InputError(f"Column {column.name!r} in row {wrong.index[0]} is {wrong.iloc[0]}. It must be a count.")
    return counts


def _by_size(cells: pd.DataFrame, size: str, pair: MetricColumns, hints: LogHints, notes: list[str]) -> SizeLog:
    if len(pair.train) != len(pair.dev):
        raise InputError(
            f"A curve by size needs a dev column for each train column, and has {listed([*pair.train, *pair.dev])}. "
            "Name one of each with --train COL and --dev COL."
        )
    _refuse_mixed_models(cells, size)
    sizes = cells[size].dropna()
    if len(dotted := sizes[sizes.str.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+")]):
        raise InputError(
            f"Column {size!r} in row {dotted.index[0]} is {dotted.iloc[0]!r}, where the point could group "
            "thousands. Write sizes as plain whole numbers of rows."
        )
    sizes = _counts(sizes)
    repeats = (
        pd.DataFrame({"size": sizes, "train": _numbers(cells[train]), "dev": _numbers(cells[dev])})
        for train, dev in zip(pair.train, pair.dev, strict=True)
    )
    points = pd.concat(repeats, ignore_index=True)
    usable = points[np.isfinite(points).all(axis=1)]
    if usable.empty:
        raise InputError("No row has a size and a finite train and dev figure. Put all three on each row.")
    if left_out := len(points) - len(usable):
        notes.append(f"Left out {left_out:,} of {len(points):,} measurements, for a missing or non-finite figure.")
    wide = usable.assign(repeat=usable.groupby("size").cumcount()).pivot(index="size", columns="repeat")
    train, dev = wide["train"].to_numpy(float), wide["dev"].to_numpy(float)
    scale = find_scale(pair.metric, train.ravel(), dev.ravel(), hints.higher_is_better, by_size=True)
    reference, reference_note = scale.reference(hints.reference, dev)
    return SizeLog(
        metric=scale.metric,
        reference=reference,
        notes=tuple(filter(None, [*notes, scale.note, reference_note])),
        sizes=wide.index.to_numpy(float),
        train=scale.errors(train),
        dev=scale.errors(dev),
    )


def _refuse_mixed_models(cells: pd.DataFrame, axis: str) -> None:
    """Rows at one point of the axis are averaged, which would blend the curves of different models."""
    for name in cells:
        words = set(columns.words_of(name))
        names_curves = words & columns.CURVE_WORDS and words <= columns.CURVE_WORDS | {"name", "id"}
        if names_curves and cells[name].groupby(cells[axis], dropna=False).nunique().max() > 1:
            curves = listed(cells[name].dropna().unique())
            raise InputError(f"The file holds several curves: column {name!r} has {curves}. Keep the rows of one.")
