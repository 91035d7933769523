"""Series from tables that are laid out in another way than with a column for each."""

import json
from collections.abc import Iterator

import pandas as pd

from fitdoctor._core.exceptions import InputError
from fitdoctor.logs import columns
from fitdoctor.logs.cells import counts, numbers, refuse_grouping_points
from fitdoctor.logs.scalars import CLOSING, LogTable, Scalar, Scalars, choose_run, points_of

RUN_NAMES, RUN_IDS = ("run", "run name", "group"), ("run id", "run uuid")
SERIES_NAMES = ("metric", "metric name", "key", "tag", "name")
SPLIT_NAMES = ("split", "phase", "stage", "subset")
BANDS = ("__MIN", "__MAX")  # Weights & Biases adds these for each line of a chart
SHORT_ID = 8  # characters, which tell apart runs of one name


def exported_scalars(table: LogTable, run: str | None) -> Scalars | None:
    """None for an ordinary table."""
    cells, step = table.cells, _counter(table.cells)
    if "log_history" in cells:
        return Scalars(points_of(_trainer_history(table)), table.name, table.files, table.notes)
    if any(" - " in name and name.endswith(BANDS) for name in cells):
        return _chart(table, run)
    if (
        step
        and (value := _column(cells, "value", "metric value"))
        and not columns.find_pairs(list(cells), per_step=False, repeats=False)
    ):
        is_long = _column(cells, *SERIES_NAMES) or _column(cells, "wall time")
        return _long(table, step, value, run) if is_long else None
    return None


def column_scalars(table: LogTable, step: str | None = None) -> Scalars:
    """Each column of an ordinary table as a series."""
    if not (step := step or _counter(table.cells)):
        raise InputError(f"{table.name} has no column of steps or epochs, so it cannot be joined to another log.")
    figures = table.cells.drop(columns=step).assign(**{step: _steps(table.cells[step])})
    points = pd.concat(
        pd.DataFrame({"name": name, "step": figures[step], "value": figures[name]}).dropna() for name in figures
    )
    return Scalars(points, table.name, table.files, table.notes, step)


def one_run(table: LogTable, run: str | None) -> LogTable:
    """The rows of one run, where a column names runs."""
    cells = table.cells
    name, identifier = _column(cells, *RUN_NAMES), _column(cells, *RUN_IDS)
    if not (column := name or identifier):
        return table
    runs = cells[column].fillna("")
    if name and identifier:
        ids = cells[identifier].fillna("")
        runs = runs.mask(ids.groupby(runs).transform("nunique") > 1, runs + "-" + ids.str[:SHORT_ID])
    run = choose_run(list(runs.unique()), run, table.name)
    return LogTable(cells[runs == run], table.name, table.files, (*table.notes, f"Read the run {run!r}."))


def _trainer_history(table: LogTable) -> Iterator[Scalar]:
    """The table is trainer_state.json as one row, with the history as JSON in one cell."""
    try:
        for record in json.loads(table.cells["log_history"].iloc[-1]):
            for name in sorted(record, key=lambda name: name != CLOSING):
                if isinstance(record[name], int | float | str):
                    yield name, float(record["step"] if "step" in record else record["epoch"]), str(record[name])
    except (ValueError, TypeError, LookupError, OverflowError):
        raise InputError(
            f"The log_history of {table.name} is no list of records that each have a step. "
            "Give trainer_state.json as the Trainer wrote it."
        ) from None


def _chart(table: LogTable, run: str | None) -> Scalars:
    """The x axis, then a column named 'RUN - METRIC' for each line."""
    parts = {name: name.rpartition(" - ") for name in table.cells if " - " in name and not name.endswith(BANDS)}
    if not (step := _counter(table.cells[[name for name in table.cells if " - " not in name]])):
        raise InputError(f"The chart in {table.name} has no steps. Export it with steps or epochs as x axis.")
    run = choose_run(list(dict.fromkeys(owner for owner, _, _ in parts.values())) or [""], run, table.name)
    names = {name: metric for name, (owner, _, metric) in parts.items() if owner == run and metric != step}
    cells = table.cells[[step, *names]].rename(columns=names)
    return column_scalars(LogTable(cells, table.name, table.files, (*table.notes, f"Read the run {run!r}.")), step)


def _long(table: LogTable, step: str, value: str, run: str | None) -> Scalars:
    """A row for each figure. TensorBoard's download has one series, which only the file's name tells."""
    table = one_run(table, run)
    cells = table.cells
    if time := _column(cells, "timestamp", "wall time"):
        cells = cells.sort_values(time, key=lambda times: pd.to_numeric(times, errors="coerce"), kind="stable")
    names = cells[key] if (key := _column(cells, *SERIES_NAMES)) else table.files[0].stem
    if split := _column(cells, *SPLIT_NAMES):
        names = (cells[split] + "/").fillna("") + names
    figures = cells[value].str.removeprefix("'")  # MLflow's guard against formulas, before a minus sign
    numbers(figures)  # so that a bad cell is named by its row in the file
    points = pd.DataFrame({"name": names, "step": _steps(cells[step]), "value": figures}, index=cells.index)
    return Scalars(points.dropna(), table.name, table.files, table.notes, step)


def _steps(column: pd.Series) -> pd.Series:
    if columns.unit_of(str(column.name)) != "epoch":  # which may be a fraction
        refuse_grouping_points(column, "steps as plain whole numbers")
    return counts(column)


def _counter(cells: pd.DataFrame) -> str | None:
    """The finest that the table has."""
    return next(filter(None, (columns.counter_of(list(cells), unit) for unit in columns.EPOCH_UNITS[::-1])), None)


def _column(cells: pd.DataFrame, *usual: str) -> str | None:
    spelt = {" ".join(columns.words_of(name)): name for name in cells}
    return next((spelt[name] for name in usual if name in spelt), None)
