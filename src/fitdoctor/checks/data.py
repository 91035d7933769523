"""Runs the checks of the data on a split."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.results import Code, Finding
from fitdoctor._core.types import IntArray
from fitdoctor._data.dataset import Dataset
from fitdoctor._data.frames import as_frame, column_names
from fitdoctor._data.splits import Split
from fitdoctor._data.table import Roles
from fitdoctor.checks import columns, counts, split_leaks
from fitdoctor.checks import duplicates as copies
from fitdoctor.checks.checked import Checked
from fitdoctor.checks.fits import missing_target
from fitdoctor.checks.sample import Column, Sample
from fitdoctor.checks.target_leak import target_leaks
from fitdoctor.models.relevance import most_relevant

MOST_ROWS, MOST_CELLS, LEAST_ROWS = 20_000, 2_000_000, 500  # of the sample, so that the checks cost under a second
MOST_SPARSE_COLUMNS = 50


def check_data(data: Dataset, metric: str, dev_rows: IntArray, error: Estimate) -> Checked:
    """`dev_rows` are those that were scored, and `error` is the model's on them."""
    roles, X, dev = data.given.roles, data.given.X, data.given.dev
    split, task = data.split, data.task
    sample, time = _sample(data), str(roles.time) if isinstance(roles.time, str | int) else None
    found: dict[Code, list[Finding]] = {}
    if not sparse.issparse(split.table.X):  # there, empty columns and codes are the rule
        target = Column.of(data.target, pd.Series(sample.y)) if task == "regression" else None
        found[Code.CONSTANT_COLUMN] = [*columns.constant_columns(list(_constant(split, sample)))]
        found[Code.ID_COLUMN] = [*columns.id_columns(sample, time)]
        found[Code.SENTINEL_VALUE] = [*columns.sentinel_values(sample.columns, target)]
        found[Code.GROUP_LEAK] = [*_group_leaks(sample, roles, X, dev, time)]
        found[Code.TIME_LEAK] = [] if roles.time is not None and not time else [*split_leaks.time_leaks(sample, time)]
    explained = {time or "", *_named(found, Code.GROUP_LEAK)}
    found[Code.TARGET_LEAK] = [*target_leaks(sample, explained)]
    found[Code.DUPLICATE_ROWS] = [*_duplicates(data, _named(found, Code.ID_COLUMN))]
    if task == "classification":
        train, scored = split.table.y[split.folds[0].train], split.dev_table.y[split.folds[0].dev]
        y, never_trained = np.concatenate([train, scored]), pd.Index(scored).difference(pd.Index(train), sort=False)
        found[Code.IMBALANCE] = [*counts.imbalance(y, metric, data.target)]
        found[Code.RARE_CLASS] = [*counts.rare_classes(y, never_trained, data.target)]
    groups = None if split.dev_table.groups is None else len(np.unique(split.dev_table.groups[dev_rows]))
    found[Code.SMALL_DEV_SET] = [*counts.small_dev_set(len(dev_rows), groups, error)]
    found[Code.MISSING_TARGET] = [*missing_target(data.unlabelled)]
    return Checked([finding for each in found.values() for finding in each], set(found))


def _named(found: dict[Code, list[Finding]], code: Code) -> set[str]:
    return {name for finding in found.get(code, ()) for name in finding.columns}


def _sample(data: Dataset) -> Sample:
    split, task, rng = data.split, data.task, np.random.default_rng(data.seed)
    fold, is_sparse = split.folds[0], sparse.issparse(split.table.X)
    most = np.clip(MOST_CELLS // (MOST_SPARSE_COLUMNS if is_sparse else split.table.width), LEAST_ROWS, MOST_ROWS)
    dev = split.dev_table.take(_some(fold.dev, most // 4, rng))
    train = split.table.take(_some(fold.train, most - len(dev), rng))
    if is_sparse:
        kept = most_relevant(train.X, train.y, task, MOST_SPARSE_COLUMNS)
        frames = [pd.DataFrame(sparse.csr_array(part.X)[:, kept].toarray(), columns=kept) for part in (train, dev)]
    else:
        frames = [as_frame(train.X), as_frame(dev.X)]
    frame = pd.concat([frames[0], frames[1].set_axis(frames[0].columns, axis=1)], ignore_index=True)
    rows = len(split.table) + len(split.dev_table) * (split.dev_table is not split.table)
    return Sample(frame, np.concatenate([train.y, dev.y]), task, np.arange(len(frame)) >= len(train), rows)


def _some(rows: IntArray, most: int, rng: np.random.Generator) -> IntArray:
    return np.sort(rows if len(rows) <= most else rng.choice(rows, most, replace=False))


def _constant(split: Split, sample: Sample) -> Iterator[str]:
    """The sample only proposes, since a rare flag may be set in none of its rows."""
    if places := [k for k, column in enumerate(sample.columns) if columns.is_constant(column)]:
        whole = as_frame(split.table.X)
        yield from (sample.columns[k].name for k in places if columns.is_constant(Column.of(k, whole.iloc[:, k])))


def _group_leaks(sample: Sample, roles: Roles, X: Any, dev: Any, time: str | None) -> Iterator[Finding]:
    if (name := roles.groups) is None:
        yield from split_leaks.group_leaks(sample, time)
    elif dev is not None and isinstance(name, str | int) and name in column_names(dev[0]):
        yield from split_leaks.shared_groups(str(name), *(pd.Series(np.asarray(part[name])) for part in (X, dev[0])))


def _duplicates(data: Dataset, ids: set[str]) -> Iterator[Finding]:
    """A copy has a new identifier as often as not, so those columns are left out."""
    split = data.split

    def shares(rng: np.random.Generator | None) -> dict[str, float]:
        train = copies.fingerprints(split.table.X, ids, rng)
        dev = train if split.dev_table is split.table else copies.fingerprints(split.dev_table.X, ids, rng)
        found = {}
        if data.test is not None:  # by its features alone
            found["test"] = copies.copied_share([(train, copies.fingerprints(data.test.X, ids, rng))])
        if rng is None:  # a target that follows from the columns would agree by chance too
            train, dev = copies.with_target(train, split.table.y), copies.with_target(dev, split.dev_table.y)
        return {"dev": copies.copied_share([(train[fold.train], dev[fold.dev]) for fold in split.folds])} | found

    if max((seen := shares(None)).values()) >= copies.NOTABLE:
        for part, by_chance in shares(np.random.default_rng(data.seed)).items():
            yield from copies.duplicate_rows(part, seen[part], by_chance)
