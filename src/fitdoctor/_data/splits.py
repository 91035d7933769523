"""Train, dev and test, with cross-validation folds where one dev set would be too small."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import counted
from fitdoctor._core.types import Array, IntArray, Task
from fitdoctor._data.ordering import curve_order, stratified_order, units_of
from fitdoctor._data.table import Table

HELD_SHARE = 0.2  # for dev and for test: 6:2:2
MOST_HELD_ROWS = 10_000  # enough for a tight estimate: 98:1:1 at a million rows
FOLDS = 5
LEAST_FIXED_DEV_ROWS = 2000  # a smaller dev set is too noisy, so dev rotates
LEAST_FIXED_DEV_GROUPS = 50  # and so is one of few groups, however many rows they hold
LEAST_FIXED_RARE_ROWS = 100  # and one with few rows outside the commonest class
LEAST_ROWS = 10  # fewer leave a fold under two rows to score
LEAST_ROWS_BESIDE_DEV = 4
LEAST_GROUPS = 3
LEAST_ROWS_FOR_TRAIN_DEV = 100  # on fewer it is only noise


@dataclass(frozen=True, eq=False)
class Fold:
    train: IntArray  # in the order that a learning curve adds them
    dev: IntArray
    train_dev: IntArray | None = None


@dataclass(frozen=True, eq=False)
class Split:
    table: Table
    dev_table: Table  # what the folds' dev rows are rows of
    folds: tuple[Fold, ...]
    test: IntArray  # no choice may depend on these
    description: str
    notes: tuple[str, ...] = ()
    added: int = 0  # the table's last rows, which are only ever trained on

    @property
    def has_user_dev(self) -> bool:
        return self.dev_table is not self.table

    @property
    def rows(self) -> int:
        return len(self.table) + len(self.dev_table) * self.has_user_dev


@dataclass(frozen=True)
class Plan:
    shuffle: bool = True  # the order in which a learning curve adds rows
    folds: bool = True  # dev may rotate, which a model that can be fitted only a few times cannot afford


DEFAULT_PLAN = Plan()


def split_rows(
    table: Table, task: Task, *, dev: Table | None, hold_out_test: bool, seed: int, plan: Plan = DEFAULT_PLAN
) -> Split:
    """Split the table. With a dev set of the user's own, the table is all for training."""
    shuffle = plan.shuffle
    rng = np.random.default_rng(seed)
    everything = np.arange(len(table))
    if dev is not None:
        order = curve_order(table, everything, task, rng) if shuffle else everything
        return Split(table, dev, (Fold(order, np.arange(len(dev))),), everything[:0], "your dev set")
    held = _rows_to_hold(table, task)
    notes: tuple[str, ...] = ()
    if table.time is not None:
        train, dev_rows, test = _by_time(table, table.time, held, held * hold_out_test, rng)
        pairs, description = [(train, dev_rows)], "by time"
        if lost := len(table) - len(train) - len(dev_rows) - len(test):
            notes = (
                f"{counted(lost, 'row')} went unused, so that no group and no time is on both sides of a split. "
                "To predict the future of the same groups, name them as series (--series, or series=) instead.",
            )
    else:
        pairs, test = _at_random(table, task, (held, held * hold_out_test), rng, plan.folds)
        description = f"{len(pairs)} folds" if len(pairs) > 1 else "shuffled"
    folds = tuple(Fold(curve_order(table, train, task, rng) if shuffle else train, rows) for train, rows in pairs)
    return Split(table, table, folds, test, description + ", by group" * (table.groups is not None), notes)


def with_train_dev(split: Split, task: Task, seed: int) -> Split:
    """Beside a dev set of the user's own, hold out part of train too. That tells variance from mismatch."""
    table, (fold, *_) = split.table, split.folds
    if not split.has_user_dev:
        return split
    rng, held = np.random.default_rng(seed), _rows_to_hold(table, task)
    train, train_dev = fold.train, fold.train[:0]
    if len(table) >= LEAST_ROWS_FOR_TRAIN_DEV and (table.groups is None or np.ptp(table.groups) > 0):
        if table.time is None:
            order, units, _ = _shuffled_units(table, task, rng)
            train, train_dev = (_rows_of(part, units) for part in _cut_end(order, np.bincount(units), held, keep=1))
        else:
            with suppress(InputError):
                train, train_dev, _ = _by_time(table, table.time, held, 0, rng)
    if not len(train_dev):
        note = "Too few training rows, groups or times to hold out train-dev, so mismatch cannot be told from variance."
        return replace(split, notes=(*split.notes, note))
    return replace(split, folds=(Fold(curve_order(table, train, task, rng), fold.dev, train_dev),))


def check_enough_rows(table: Table, has_dev: bool) -> None:
    least = LEAST_ROWS_BESIDE_DEV if has_dev else LEAST_ROWS
    if len(table) < least:
        raise InputError(f"Too few rows: {len(table)} with a target, and at least {least} are needed. Collect more.")
    if not has_dev and table.groups is not None and (groups := len(np.unique(table.groups))) < LEAST_GROUPS:
        raise InputError(
            f"The rows form {counted(groups, 'group')}, but train, dev and test need one each. Use finer groups."
        )


def outside_commonest(y: Array, task: Task) -> float:
    """The share of rows that a constant gets wrong. They decide how much a dev set can tell."""
    if y.ndim == 2:
        return float((y != (y.mean(axis=0) > 0.5)).any(axis=1).mean())
    return 1.0 if task == "regression" else 1 - float(pd.Series(y).value_counts(normalize=True).max())


def _rows_to_hold(table: Table, task: Task) -> int:
    for_rare = 2 * LEAST_FIXED_RARE_ROWS / max(outside_commonest(table.y, task), 1 / len(table))
    return round(min(HELD_SHARE * len(table), max(MOST_HELD_ROWS, for_rare)))


def _at_random(
    table: Table, task: Task, held: tuple[int, int], rng: np.random.Generator, folds: bool
) -> tuple[list[tuple[IntArray, IntArray]], IntArray]:
    dev_size, test_size = held
    order, units, strata = _shuffled_units(table, task, rng)
    sizes = np.bincount(units)
    order, test = _cut_end(order, sizes, test_size, keep=2)
    train, dev = _cut_end(order, sizes, dev_size, keep=1)
    pairs = [(train, dev)]
    few_rare = dev_size * outside_commonest(table.y, task) < LEAST_FIXED_RARE_ROWS
    if folds and (dev_size < LEAST_FIXED_DEV_ROWS or len(dev) < LEAST_FIXED_DEV_GROUPS or few_rare):
        dealt = order[np.argsort(strata[order], kind="stable")]
        count = min(FOLDS, len(dealt))
        fold = np.arange(len(dealt)) % count
        pairs = [(dealt[fold != k], dealt[fold == k]) for k in range(count)]
    return [(_rows_of(train, units), _rows_of(dev, units)) for train, dev in pairs], _rows_of(test, units)


def _shuffled_units(table: Table, task: Task, rng: np.random.Generator) -> tuple[IntArray, IntArray, IntArray]:
    """The units in a stratified order, each row's unit, and each unit's stratum."""
    units, strata = units_of(table, np.arange(len(table)), task)
    order = stratified_order(strata, rng)
    if task == "classification":  # one unit of each class leads, and so is never held out
        order = order[np.argsort(pd.Series(strata[order]).duplicated().to_numpy(), kind="stable")]
    return order, units, strata


def _rows_of(chosen: IntArray, units: IntArray) -> IntArray:
    return np.flatnonzero(np.isin(units, chosen, kind="table"))


def _cut_end(order: IntArray, sizes: IntArray, rows: int, keep: int) -> tuple[IntArray, IntArray]:
    """Cut off the last units that come nearest to holding `rows` rows: at least one, and all but `keep` at most."""
    if not rows:
        return order, order[:0]
    count = min(int(np.abs(np.cumsum(sizes[order[::-1]]) - rows).argmin()) + 1, len(order) - keep)
    return order[:-count], order[-count:]


def _by_time(
    table: Table, time: IntArray, dev_size: int, test_size: int, rng: np.random.Generator
) -> tuple[IntArray, IntArray, IntArray]:
    part = _parts(np.arange(time.max() + 1), time, dev_size, test_size)
    if table.groups is not None:
        # Each group joins the part where it lies on average, and loses its rows from the other periods.
        groups = pd.factorize(table.groups)[0]
        shuffled = rng.permutation(groups.max() + 1)
        middle = np.bincount(groups, time) / np.bincount(groups)
        joined = _parts(shuffled[np.argsort(middle[shuffled], kind="stable")], groups, dev_size, test_size)
        part = np.where(part == joined, part, -1)
    train, dev, test = (np.flatnonzero(part == k) for k in range(3))
    if len(train) < LEAST_ROWS_BESIDE_DEV or len(dev) < 2:
        raise InputError(
            f"Splitting by time leaves {counted(len(train), 'row')} to train on and {len(dev)} for dev. "
            "Give finer times, more rows, or a dev set of your own."
        )
    return train, dev, test


def _parts(order: IntArray, units: IntArray, dev_size: int, test_size: int) -> IntArray:
    """0, 1 or 2 for each row: whether its unit falls to train, dev or test."""
    sizes = np.bincount(units, minlength=len(order))
    order = order[sizes[order] > 0]
    if len(order) < 2 + bool(test_size):
        raise InputError(
            f"The rows have only {counted(len(order), 'distinct time')}, too few to split. Give finer times."
        )
    order, test = _cut_end(order, sizes, test_size, keep=2)
    _, dev = _cut_end(order, sizes, dev_size, keep=1)
    part = np.zeros(len(sizes), np.intp)
    part[dev], part[test] = 1, 2
    return part[units]
