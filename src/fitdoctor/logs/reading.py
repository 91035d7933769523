"""A curve from a file: errors by training size, or by epoch as Keras, Lightning and others log them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._io.reading.names import column_named
from fitdoctor.logs import columns
from fitdoctor.logs.cells import counts, numbers, refuse_grouping_points
from fitdoctor.logs.columns import CurveAxis, MetricColumns
from fitdoctor.logs.hints import LogHints
from fitdoctor.logs.scalars import LogTable
from fitdoctor.logs.scores import LOSS_WORDS, SCORE_WORDS, find_scale
from fitdoctor.logs.series import FEWEST_EPOCHS, EpochErrors, EpochLog, EpochRows, SizeLog
from fitdoctor.logs.trend import Trend

SAVED_INDEX = ("column1", "Unnamed: 0")  # the reader's and pandas' names for a first column that has none


def read_log(table: LogTable, hints: LogHints) -> EpochLog | SizeLog:
    cells = table.cells
    for role in ("size", "epoch", "train", "dev"):
        if given := getattr(hints, role):
            if cells[name := column_named(given, cells.columns, table.name)].isna().all():
                raise InputError(f"Column {name!r} of {table.name} is empty. Name one that holds figures.")
            hints = replace(hints, **{role: name})  # type: ignore[arg-type]
    cells = cells.dropna(axis=1, how="all")
    axis = _axis(cells, hints, table.axis)
    pair, notes = _metric_columns(cells, axis, hints)
    if axis.column is not None and axis.unit is None:
        return _by_size(cells, axis.column, pair, hints, [*table.notes, *notes])
    # A run too short to judge by epoch may have been validated within its epochs.
    step = columns.counter_of(list(cells.columns), "step")
    if step and axis.column not in (None, step) and hints.epoch is None and (len(pair.dev) == 1 or pair.summed):
        validated = cells.dropna(subset=pair.dev[0])
        if validated[axis.column].nunique(dropna=False) < FEWEST_EPOCHS <= validated[step].nunique(dropna=False):
            axis = CurveAxis(step, "step")
            pair, notes = _metric_columns(cells, axis, hints)
            notes.append("The log has few epochs, so it was read by step.")
    return _by_epoch(replace(table, cells=cells), axis, pair, hints, [*table.notes, *notes])


def _axis(cells: pd.DataFrame, hints: LogHints, known: str | None) -> CurveAxis:
    if hints.size and hints.epoch:
        raise InputError("A curve runs by size or by epoch. Give --size or --epoch, and not both.")
    if hints.size:
        return CurveAxis(hints.size, None)
    if counter := hints.epoch or known:
        return CurveAxis(counter, columns.unit_of(counter))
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
    if pair.summed and named:
        raise InputError("The loss has several terms. Name one with --metric, or give both --train and --dev.")
    pair = replace(pair, train=(hints.train,)) if hints.train else pair
    pair = replace(pair, dev=(hints.dev,)) if hints.dev else pair
    if not pair.dev and not hints.metric and (unmatched := columns.held_out_columns(names)):
        raise InputError(
            f"No dev column matches {listed(pair.train)}. Choose from {listed(unmatched)} with --dev COL, "
            f"or read train alone with --metric {pair.metric!r}."
        )
    notes = [f"Read {listed(pair.train)} as train" + (f" and {listed(pair.dev)} as dev." if pair.dev else ".")]
    if pair.summed:
        notes = [f"Read the sum of {listed(pair.train)} as train, and of {listed(pair.dev)} as dev."]
    if not metric and (others := [name for name, other in pairs.items() if name != pair.metric and other.dev]):
        notes[0] += f" --metric reads another: {listed(others)}."
    return pair, notes


def _final_figures(cells: pd.DataFrame) -> set[str]:
    """Columns filled once in a long run, such as a final test or the mean loss of the whole run. They are no curves."""
    once = {name for name in cells if cells[name].count() == 1} if len(cells) >= FEWEST_EPOCHS else set()
    return once - set(columns.held_out_columns(list(cells.columns)))


def _by_epoch(table: LogTable, axis: CurveAxis, pair: MetricColumns, hints: LogHints, notes: list[str]) -> EpochLog:
    for flag, names in (("--train", pair.train), ("--dev", pair.dev)):
        if len(names) > 1 and not pair.summed:
            raise InputError(f"Each of {listed(names)} could be the {flag[2:]} column. Choose one with {flag} COL.")
    cells, unit = table.cells, axis.unit or "epoch"
    _refuse_list_of_runs(cells, axis.column)
    if axis.column:
        _refuse_mixed_models(cells, axis.column)
    else:
        notes.append("No column counts epochs or rows, so each row was taken for an epoch. --size COL names sizes.")
    logged, validated = _total(cells, pair.train), _total(cells, pair.dev)
    if pair.metric != "loss" and (loss := columns.find_pairs(list(cells), per_step=False, repeats=False).get("loss")):
        # Accuracy stays finite when the weights are not, so only the loss shows it.
        losses = numbers(cells[loss.train[0]])
        logged = logged.mask(logged.index.isin(losses.index[~np.isfinite(losses)]))
    rows = EpochRows(_epochs(cells, axis), logged, validated, unit)
    if table.axis:
        rows.align(named_by_epoch=any("epoch" in columns.words_of(name) for name in (*pair.train, *pair.dev)))
    if pair.summed:
        rows.dev = validated[validated != 0]  # Ultralytics writes 0 for an epoch without validation
        if rising := [
            name for name in pair.dev if _rises(replace(rows, dev=numbers(cells[name])[rows.dev.index], notes=[]))
        ]:
            notes.append(f"Taken alone, {listed(rising)} turned upward. --metric judges one term.")
    train, dev = rows.series()
    # A folder's name often repeats its tag, as in val_loss/loss.
    metric = " ".join(dict.fromkeys(pair.metric.split())) if table.axis else pair.metric
    scale = find_scale(metric, train.errors, dev.errors, hints.higher_is_better, by_size=False)
    reference, reference_note = scale.reference(hints.reference, dev.errors)
    return EpochLog(
        metric=scale.metric,
        reference=reference,
        notes=tuple(filter(None, [*notes, scale.note, reference_note, *rows.notes])),
        unit=rows.unit,
        by_batch=bool(table.axis) and rows.unit != "epoch",
        train=EpochErrors(train.epochs, scale.errors(train.errors)),
        dev=EpochErrors(dev.epochs, scale.errors(dev.errors)),
    )


def _total(cells: pd.DataFrame, names: tuple[str, ...]) -> pd.Series:
    """In the rows that have all of these columns."""
    filled = cells[list(names)].dropna()
    return sum(numbers(filled[name]) for name in names) if names else pd.Series(dtype=float)


def _rises(rows: EpochRows) -> bool:
    dev = Trend.of(rows.series()[1])
    return len(dev) >= FEWEST_EPOCHS and dev.rises


def _epochs(cells: pd.DataFrame, axis: CurveAxis) -> pd.Series:
    column = axis.column or next((name for name in SAVED_INDEX if name in cells), None)
    if column is None:
        return pd.Series(np.arange(1.0, len(cells) + 1), cells.index)
    # Lightning leaves the epoch out of rows that are logged with a step of their own.
    return counts(cells[column]).reindex(cells.index).ffill().bfill()


def _by_size(cells: pd.DataFrame, size: str, pair: MetricColumns, hints: LogHints, notes: list[str]) -> SizeLog:
    if len(pair.train) != len(pair.dev):
        raise InputError(
            f"A curve by size needs a dev column for each train column, and has {listed([*pair.train, *pair.dev])}. "
            "Name one of each with --train COL and --dev COL."
        )
    _refuse_mixed_models(cells, size)
    refuse_grouping_points(cells[size], "sizes as plain whole numbers of rows")
    sizes = counts(cells[size])
    repeats = (
        pd.DataFrame({"size": sizes, "train": numbers(cells[train]), "dev": numbers(cells[dev])})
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


def _refuse_list_of_runs(cells: pd.DataFrame, axis: str | None) -> None:
    """A tracker's table of runs has the last figures of each, which are no curve."""
    for run, beside in (("Run ID", "Run ID"), ("Name", "Runtime")):  # MLflow; Weights & Biases
        if {run, beside} <= set(cells) and cells[run].is_unique and not (axis and cells[axis].is_unique):
            raise InputError("The file has one row for each run, and no curve. Export the chart of the loss instead.")


def _refuse_mixed_models(cells: pd.DataFrame, axis: str) -> None:
    """Rows at one point of the axis are averaged, which would blend the curves of different models."""
    for name in cells:
        words = set(columns.words_of(name))
        names_curves = words & columns.CURVE_WORDS and words <= columns.CURVE_WORDS | {"name", "id"}
        if names_curves and cells[name].groupby(cells[axis], dropna=False).nunique().max() > 1:
            curves = listed(cells[name].dropna().unique())
            raise InputError(f"The file holds several curves: column {name!r} has {curves}. Keep the rows of one.")
