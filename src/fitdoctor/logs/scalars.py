"""What every tracker's log becomes: named series over steps, and then one table with a column for each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError, listed, suggestion
from fitdoctor.logs import columns
from fitdoctor.logs.series import FEWEST_EPOCHS, not_superseded, numbered, restarts_of

Scalar = tuple[str, float, str]  # the series' name, the step, and the figure as text
CLOSING = "train_runtime"  # the Hugging Face Trainer logs it when training is over


@dataclass(frozen=True)
class LogTable:
    cells: pd.DataFrame  # text, or missing for a gap; the index counts rows from 1
    name: str
    files: tuple[Path, ...]
    notes: tuple[str, ...] = ()
    axis: str | None = None  # set where the table was built from series


@dataclass(frozen=True)
class Scalars:
    points: pd.DataFrame  # name, step and value, in the order of logging
    name: str
    files: tuple[Path, ...]
    notes: tuple[str, ...] = ()
    counter: str = "step"  # what the log calls its steps


def points_of(scalars: Iterable[Scalar]) -> pd.DataFrame:
    return pd.DataFrame(scalars, columns=["name", "step", "value"])


def choose_run(runs: Sequence[str], wanted: str | None, source: str) -> str:
    if wanted is None and len(runs) > 1:
        raise InputError(f"{source} holds {len(runs):,} runs: {listed(runs)}. Choose one with --run NAME.")
    if wanted is not None and wanted not in runs:
        raise InputError(f"{source} has no run {wanted!r}. {suggestion(wanted, runs)}")
    return runs[0] if wanted is None else wanted


def joined(parts: Sequence[Scalars]) -> Scalars:
    """Trackers export one chart to a file, and a resumed run often gets a folder of its own."""
    if len({columns.unit_of(part.counter) for part in parts}) > 1:
        raise InputError(f"The logs run along {listed(part.counter for part in parts)}. Export all with one x axis.")
    names = [part.name for part in parts]
    return replace(
        parts[0],
        points=pd.concat(map(_with_side_of_file, parts), ignore_index=True),
        name=", ".join(names),
        files=tuple(file for part in parts for file in part.files),
        notes=(f"Joined {listed(names)} as one run.", *dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _with_side_of_file(part: Scalars) -> pd.DataFrame:
    """The 'loss' of val.csv is not that of train.csv."""
    names, side = part.points["name"], columns.side_of(Path(part.name).stem)
    if side not in columns.SIDES or any(
        columns.side_of(name) for name in names.unique() if not columns.is_counter(name)
    ):
        return part.points
    return part.points.assign(
        name=names.map({name: name if columns.is_counter(name) else f"{side}/{name}" for name in names.unique()})
    )


def as_table(scalars: Scalars) -> LogTable:
    """A row for each step, and further rows where a series has several figures at one step."""
    points, counter, notes = scalars.points, scalars.counter, list(scalars.notes)
    points = points[points["name"] != counter].reset_index(drop=True)
    if points.empty:
        raise InputError(f"{scalars.name} holds no figures yet. Give a log in which the loss was recorded a few times.")
    points = _in_sequence(_during_training(points, notes), notes)
    points["repeat"] = points.groupby(["name", "step"]).cumcount()
    cells = points.pivot(index=["step", "repeat"], columns="name", values="value")[points["name"].unique()]
    cells.insert(0, counter, cells.index.get_level_values("step").map(repr))
    cells = cells.set_axis(pd.RangeIndex(1, len(cells) + 1))
    _unmask_nan(cells, notes)
    return LogTable(cells, scalars.name, scalars.files, tuple(notes), _axis(cells, counter))


def _during_training(points: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """An evaluation after training gets the last step, but is often of the best checkpoint, or of the test set."""
    same_step = points["step"].diff().ne(0).cumsum()
    after = points["name"].str.endswith(CLOSING).groupby(same_step).cummax()
    if columns.held_out_columns(list(points["name"][after].unique())):
        notes.append("The evaluation after training was left out, since it may be of another checkpoint.")
    return points if after.all() else points[~after]


def _in_sequence(points: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Each series keeps its own count, which a restart sets back."""
    if points["step"].nunique() == 1 and points["name"].value_counts().max() >= FEWEST_EPOCHS:
        notes.append("The figures were logged without steps, so they were numbered in order, from 0.")
        return points.assign(step=points.groupby("name").cumcount())
    kept, went_back = [], []
    for name, steps in points.groupby("name")["step"]:
        kept.append(not_superseded(steps, restarts := restarts_of(steps)).to_numpy())
        if not columns.is_counter(str(name)):  # which each of several charts may hold
            went_back.extend(restarts.index[-1:])
    if went_back:
        step = numbered(points["step"][min(went_back)])
        notes.append(f"The run was restarted: its count goes back to {step}. Later figures replaced earlier ones.")
    return points.loc[np.sort(np.concatenate(kept))].copy()


def _unmask_nan(cells: pd.DataFrame, notes: list[str]) -> None:
    """The Trainer filters NaN out of its loss, which then reads 0. Its gradient norm still shows it."""
    for loss, norm in (("loss", "grad_norm"), ("train/loss", "train/grad_norm")):
        if loss in cells and norm in cells:
            masked = pd.to_numeric(cells[loss], errors="coerce").eq(0) & cells[norm].isin(["nan", "NaN", "inf"])
            if masked.any():
                cells.loc[masked, loss] = "nan"
                notes.append("A loss of 0 beside a gradient norm that is not finite was read as NaN.")


def _axis(cells: pd.DataFrame, counter: str) -> str:
    """Epochs, if they were logged and validation came at the end of each. Fractions of one are then rounded up."""
    if columns.unit_of(counter) == "epoch" or not (epoch := columns.counter_of(list(cells.columns), "epoch")):
        return counter
    epochs = pd.to_numeric(cells[epoch], errors="coerce")
    held_out = columns.held_out_columns(list(cells.columns))
    validated = (epochs[cells[held_out].notna().any(axis=1)] if held_out else epochs).dropna()
    if validated.nunique() < FEWEST_EPOCHS or (validated % 1).any():
        return counter
    cells[epoch] = np.ceil(epochs).map(repr, na_action="ignore")
    return epoch
