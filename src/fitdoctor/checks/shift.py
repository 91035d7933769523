"""Which columns differ between two sets of rows. Reads features only, never the target."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special

from fitdoctor._core.formatting import figure
from fitdoctor._core.results import Code, Finding
from fitdoctor._core.types import ColumnName, TableLike
from fitdoctor._data.columns import as_dates, as_numbers, as_words, kind_of
from fitdoctor._data.dataset import Dataset
from fitdoctor._data.frames import as_frame, take_rows
from fitdoctor._data.table import Table
from fitdoctor.checks.checked import Checked

FALSE_SHIFT_RATE = 0.005  # the probability that one distribution yields any shifted column
LEAST_DISTANCE = 0.1  # with rows enough, every column differs a little; this much is a tenth of the rows moved
MOST_COMPARED_ROWS = 20_000
COMPARED_SPARSE_COLUMNS = 300
LEAST_EXPECTED = 5  # rows of a level on the smaller side, for the chi-squared test to hold
MOST_LISTED_SHIFTS = 5


@dataclass(frozen=True)
class Shift:
    column: ColumnName
    distance: float  # the share of rows that would have to move: Kolmogorov–Smirnov, or total variation
    p_value: float
    before: str  # each side, in a few words
    after: str
    aim: float | dict[str, float] | None  # the second set's mean, or its shares of the levels


@dataclass(frozen=True)
class Shifts:
    train_dev: list[Shift]
    dev_test: list[Shift]

    def checked(self, data: Dataset) -> Checked:
        findings = []
        if self.train_dev:
            fix = "Add training rows like the dev set's, or drop the cause."
            findings.append(_finding(Code.SHIFTED_COLUMN, "Train and dev", self.train_dev, fix))
        if self.dev_test:
            fix = "What wins on dev may lose on test: draw both from the rows that the model will meet in use."
            findings.append(_finding(Code.DEV_TEST_MISMATCH, "Dev and test", self.dev_test, fix))
        applies = {Code.SHIFTED_COLUMN: data.split.has_user_dev, Code.DEV_TEST_MISMATCH: data.test is not None}
        return Checked(findings, {code for code, applied in applies.items() if applied})


def find_shifts(data: Dataset) -> Shifts:
    """Between train and dev, and between dev and test, where the user brought those sets."""
    split, time = data.split, data.given.roles.time
    ignore = [time] if isinstance(time, str | int) else []  # it is meant to differ
    train_dev = shifted_columns(split.table, split.dev_table, ignore) if split.has_user_dev else []
    if data.test is None:
        return Shifts(train_dev, [])
    dev = split.dev_table.take(np.concatenate([fold.dev for fold in split.folds]))
    return Shifts(train_dev, shifted_columns(dev, data.test, ignore))


def shifted_columns(first: Table, second: Table, ignore: Collection[ColumnName] = ()) -> list[Shift]:
    """Largest first."""
    frames = _frames(_sample(first.X), _sample(second.X))
    # Rows of one group are near copies, so the effective sample size counts groups.
    # Where only the first set's groups are known, the second's are taken to be as large.
    group_size = 1.0 if first.groups is None else len(first) / len(np.unique(first.groups))
    one, two = (
        np.clip(len(t) / group_size if t.groups is None else len(np.unique(t.groups)), 1, MOST_COMPARED_ROWS)
        for t in (first, second)
    )
    pairs = zip(frames[0].items(), frames[1].items(), strict=True)
    shifts = [_shift(name, a, b, one * two / (one + two)) for (name, a), (_, b) in pairs if name not in ignore]
    real = [s for s in shifts if s.distance >= LEAST_DISTANCE and s.p_value * len(shifts) < FALSE_SHIFT_RATE]
    return sorted(real, key=lambda shift: -shift.distance)


def _finding(code: Code, sets: str, shifts: Sequence[Shift], fix: str) -> Finding:
    columns = ", ".join(f"{str(s.column)!r} ({s.before} against {s.after})" for s in shifts[:MOST_LISTED_SHIFTS])
    more = f" and {len(shifts) - MOST_LISTED_SHIFTS} more columns" if shifts[MOST_LISTED_SHIFTS:] else ""
    return Finding(code.value, f"{sets} differ in {columns}{more}. {fix}", tuple(str(s.column) for s in shifts))


def _sample(X: TableLike) -> TableLike:
    if (rows := X.shape[0]) <= MOST_COMPARED_ROWS:
        return X
    return take_rows(X, np.random.default_rng(0).choice(rows, MOST_COMPARED_ROWS, replace=False))


def _frames(first: TableLike, second: TableLike) -> list[pd.DataFrame]:
    if not (sparse.issparse(first) or sparse.issparse(second)):
        return [as_frame(first), as_frame(second)]
    both = [sparse.csr_array(X) for X in (first, second)]
    used = sum(np.bincount(X.indices, minlength=X.shape[1]) for X in both)
    fullest = np.argsort(-used, kind="stable")[:COMPARED_SPARSE_COLUMNS]
    return [pd.DataFrame(X[:, fullest].toarray(), columns=fullest.tolist()) for X in both]


def _shift(name: ColumnName, first: pd.Series, second: pd.Series, n_effective: float) -> Shift:
    kinds = {kind_of(column) for column in (first, second) if column.notna().any()}
    if kinds == {"number"}:
        a, b = (pd.Series(as_numbers(column)) for column in (first, second))
        aim = float(b.mean()) if np.isfinite(b.mean()) else None
        return Shift(name, *_ks_test(a, b, n_effective), *_summaries(a, b, "median "), aim)
    if kinds == {"date"}:
        a, b = as_dates(first), as_dates(second)
        days = [pd.Series(as_numbers(dates - pd.Timestamp(0))) for dates in (a, b)]
        medians = f"median {a.median()!s:.10}", f"{b.median()!s:.10}"
        return Shift(name, *_ks_test(days[0], days[1], n_effective), *medians, None)
    if "text" in kinds:
        a, b = (as_words(column).str.len().astype(float) for column in (first, second))
        return Shift(name, *_ks_test(a, b, n_effective), *_summaries(a, b, "median length "), None)
    return _categorical_shift(name, as_words(first), as_words(second), n_effective)


def _ks_test(first: pd.Series, second: pd.Series, n_effective: float) -> tuple[float, float]:
    a, b = (np.sort(values.fillna(-np.inf).to_numpy()) for values in (first, second))
    pooled = np.concatenate([a, b])
    distance = float(np.abs(a.searchsorted(pooled, "right") / len(a) - b.searchsorted(pooled, "right") / len(b)).max())
    return distance, float(special.kolmogorov(distance * np.sqrt(n_effective)))


def _summaries(first: pd.Series, second: pd.Series, label: str) -> tuple[str, str]:
    """The figure that shows the difference: the share missing, the median, or the spread."""
    gaps = first.isna().mean(), second.isna().mean()
    if abs(gaps[0] - gaps[1]) >= LEAST_DISTANCE or max(gaps) == 1:
        return f"{gaps[0]:.0%} missing", f"{gaps[1]:.0%}"
    first, second = (values.replace([np.inf, -np.inf], np.nan) for values in (first, second))
    for words, statistic in ((label, "median"), ("mean ", "mean")):
        a, b = (float(np.nan_to_num(values.agg(statistic))) for values in (first, second))
        if abs(a - b) > LEAST_DISTANCE * first.std():
            return words + figure(a), figure(b)
    a, b = (float(np.nan_to_num(values.std())) for values in (first, second))
    return f"standard deviation {figure(a)}", figure(b)


def _categorical_shift(name: ColumnName, first: pd.Series, second: pd.Series, n_effective: float) -> Shift:
    counts = pd.concat([first.value_counts(), second.value_counts()], axis=1).fillna(0).sort_index().astype(float)
    common = counts.sum(axis=1) / (len(first) + len(second)) * n_effective >= LEAST_EXPECTED
    table = np.vstack([counts[common].to_numpy(), counts[~common].sum().to_numpy()])
    a, b = (table / table.sum(axis=0)).T
    pooled = table.sum(axis=1) / table.sum()
    seen = pooled > 0
    p_value = special.chdtrc(max(seen.sum() - 1, 1), n_effective * ((a - b)[seen] ** 2 / pooled[seen]).sum())
    levels = [str(level) for level in counts.index[common]]
    most = int(np.abs(a - b).argmax())
    level = "rare levels" if most == len(levels) else repr(levels[most]) if levels[most] else "missing"
    aim = {level: round(float(share), 3) for level, share in zip(levels, b, strict=False)}
    return Shift(name, float(np.abs(a - b).sum() / 2), float(p_value), f"{a[most]:.0%} {level}", f"{b[most]:.0%}", aim)
