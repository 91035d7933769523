"""Further training rows, such as those that `label_next` chose. They are no fair sample, so they are never scored."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted
from fitdoctor._core.types import BoolArray, IntArray, Task
from fitdoctor._data.dataset import UserData
from fitdoctor._data.frames import as_frame
from fitdoctor._data.ordering import curve_order
from fitdoctor._data.splits import Split
from fitdoctor._data.table import Table, checked_other, time_ranks
from fitdoctor._data.target import for_task


def with_added_rows(split: Split, given: UserData, task: Task, seed: int) -> Split:
    """Dev and test keep their rows, so errors before and after can be compared."""
    if given.add is None:
        return split
    added, left_out = checked_other(given.add, "add", split.table, given.roles)
    added = for_task(added, task)
    if task == "classification" and not added.labels and (new := set(added.y) - set(split.table.y)):
        raise InputError(
            f"The added rows have the classes {listed(sorted(new))}, which the other rows lack. Correct the spelling, "
            "or put some such rows among the others, so that dev has them too."
        )
    table, notes = _joined(split.table, added, given)
    rows, rng = np.arange(len(split.table), len(table)), np.random.default_rng(seed)
    folds, used = [], np.zeros(len(rows), bool)
    for fold in split.folds:
        held_out = [split.test, fold.train_dev if split.has_user_dev else fold.dev]
        allowed = _apart_from(table, rows, np.concatenate([each for each in held_out if each is not None]))
        folds.append(replace(fold, train=curve_order(table, np.r_[fold.train, rows[allowed]], task, rng)))
        used |= allowed
    notes.insert(0, f"Added to training, and never to dev or test: {counted(int(used.sum()), 'row')}.")
    if left_out.no_target:
        notes[0] += f" Skipped, having no target yet: {left_out.no_target:,}."
    if not used.all():
        why = "share a group with held-out rows" if table.time is None else "are not from before the held-out rows"
        notes.append(f"No fit that is scored saw {(~used).sum():,} of the added rows, which {why}.")
    dev_table = split.dev_table if split.has_user_dev else table
    return replace(
        split, table=table, dev_table=dev_table, folds=tuple(folds), notes=(*split.notes, *notes), added=len(rows)
    )


def _joined(table: Table, added: Table, given: UserData) -> tuple[Table, list[str]]:
    both, notes = replace(table.followed_by(added), labels=table.labels), []
    lacking = [role for role in ("groups", "time") if getattr(table, role) is not None and getattr(added, role) is None]
    if table.timeline is not None and added.timeline is not None and table.timeline.shape[1] > added.timeline.shape[1]:
        lacking.append("series")
    if lacking:
        raise InputError(f"The added rows have no {lacking[0]}. Name a column that they and the other rows have.")
    if table.weights is not None:
        weights = np.full(len(added), table.weights.mean()) if added.weights is None else added.weights
        both = replace(both, weights=np.r_[table.weights, weights])
        notes += ["The added rows have no weights, so each got the mean weight."] * (added.weights is None)
    if table.groups is not None and given.add is not None:
        parts = ((given.X, table), (given.add[0], added))
        names = [as_frame(X)[given.roles.groups].to_numpy(object)[part.positions] for X, part in parts]
        both = replace(both, groups=pd.factorize(np.concatenate(names))[0])
    if table.timeline is not None:
        timeline = pd.concat([table.timeline, added.timeline], ignore_index=True)
        both = replace(both, timeline=timeline, time=time_ranks(timeline["time"]))
    return both, notes


def _apart_from(table: Table, rows: IntArray, held_out: IntArray) -> BoolArray:
    """Which of the rows may be trained on, where those are scored."""
    allowed = np.ones(len(rows), bool)
    if table.groups is not None:
        allowed &= ~np.isin(table.groups[rows], table.groups[held_out])
    if table.time is not None and len(held_out):
        allowed &= table.time[rows] < table.time[held_out].min()
    return allowed
