"""Orders of rows in which every beginning is a fair sample, and blocks of rows that vary together."""

from functools import reduce

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._core.types import IntArray, Task
from fitdoctor._data.columns import as_numbers, as_words, kind_of
from fitdoctor._data.frames import as_frame, take_rows
from fitdoctor._data.several_labels import columns_of
from fitdoctor._data.table import Table

QUANTILE_STRATA = 10  # of a regression target
MOST_LEVELS = 250  # a column with more names its rows, and no small subset could hold them
TIME_BLOCKS = 40  # neighbours in time have like errors, so long stretches are resampled whole


def strata_of(table: Table, rows: IntArray, task: Task) -> IntArray:
    """Each row's class, the rarest numbered 0, or its target's quantile. Of several labels, its rarest decides."""
    y = table.y[rows]
    if y.ndim == 2:
        unusual = y != (y.mean(axis=0) > 0.5)
        by_rarity = unusual[:, np.argsort(unusual.sum(axis=0), kind="stable")]
        return np.where(by_rarity.any(axis=1), by_rarity.argmax(axis=1), y.shape[1])
    if task == "regression":
        return np.searchsorted(np.quantile(y, np.linspace(0, 1, QUANTILE_STRATA + 1)[1:-1]), y)
    codes = pd.factorize(y, sort=True)[0]
    return np.argsort(np.argsort(np.bincount(codes), kind="stable"))[codes]


def units_of(table: Table, rows: IntArray, task: Task) -> tuple[IntArray, IntArray]:
    """What is dealt out whole: each row's unit (its group, or itself), and each unit's stratum."""
    strata = strata_of(table, rows, task)
    if table.groups is None:
        return np.arange(len(rows)), strata
    units = pd.factorize(table.groups[rows])[0]
    by_unit = pd.Series(strata).groupby(units)
    return units, (by_unit.median() if task == "regression" else by_unit.min()).to_numpy(dtype=np.intp)


def stratified_order(strata: IntArray, rng: np.random.Generator) -> IntArray:
    """A shuffle that spreads each stratum evenly, so that any run of it has the strata's true shares."""
    shuffled = rng.permutation(len(strata))
    strata = strata[shuffled]
    rank = pd.Series(strata).groupby(strata).cumcount().to_numpy()
    return shuffled[np.argsort((rank + rng.random(len(strata))) / np.bincount(strata)[strata])]


def curve_order(table: Table, rows: IntArray, task: Task, rng: np.random.Generator) -> IntArray:
    """The order in which a learning curve adds rows: the latest first, or stratified and a group at a time."""
    if table.time is not None:
        shuffled = rng.permutation(rows)
        ordered = shuffled[np.argsort(-table.time[shuffled], kind="stable")]
    else:
        units, strata = units_of(table, rows, task)
        place = np.argsort(stratified_order(strata, rng))
        ordered = rows[np.argsort(place[units] + rng.random(len(rows)))]
    if task == "regression":
        return ordered
    # Two rows of every class lead, since some models hold one back or need a spread.
    ranks = (pd.Series(ordered).groupby(column).cumcount().to_numpy() for column in columns_of(table.y[ordered]))
    return ordered[np.argsort(reduce(np.minimum, ranks, np.full(len(ordered), 2)), kind="stable")]


def with_every_level_first(table: Table, ordered: IntArray, task: Task, whole_numbers: bool) -> IntArray:
    """The same rows, led by the first of each class and of each category's levels, so that small subsets hold them.

    With `whole_numbers`, columns of few whole numbers count as categories too.
    """
    columns = list(map(pd.Series, columns_of(table.y[ordered]))) if task == "classification" else []
    if not sparse.issparse(table.X):
        for _, column in as_frame(take_rows(table.X, ordered)).items():
            kind = kind_of(column)
            if kind == "category" or (kind == "number" and whole_numbers and not (as_numbers(column) % 1 > 0).any()):
                columns.append(as_words(column))
    firsts = sorted((np.flatnonzero(~column.duplicated()) for column in columns), key=len)
    leading = [first for first in firsts if len(first) <= MOST_LEVELS]
    return ordered[pd.unique(np.concatenate([*leading, np.arange(len(ordered))]))]


def blocks_of(table: Table, rows: IntArray, most: int) -> IntArray:
    """A block for each of the rows, numbered from 0."""
    rng = np.random.default_rng(0)
    if table.groups is not None and len(groups := (coded := pd.factorize(table.groups[rows]))[1]) > 1:
        return rng.permutation(len(groups))[coded[0]] % most
    if table.time is not None:
        rank = np.argsort(np.argsort(table.time[rows], kind="stable"))
        return rank * min(most, TIME_BLOCKS, len(rows)) // len(rows)
    return rng.permutation(len(rows)) % most


def in_time_order(table: Table, rows: IntArray) -> IntArray:
    return rows if table.time is None else rows[np.argsort(table.time[rows], kind="stable")]
