"""Which columns differ between two sets of rows. Reads features only, never the target."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from fitdoctor._core.formatting import figure
from fitdoctor._core.results import Code, Finding
from fitdoctor._data.columns import as_dates, as_numbers, as_words, kind_of
from fitdoctor._data.dataset import Dataset
from fitdoctor._data.frames import as_frame, take_rows
from fitdoctor._data.table import Table
from fitdoctor.checks.checked import Checked

FALSE_ALARM = 0.005  # the chance that one distribution yields any shifted column
LEAST_DISTANCE = 0.1  # with rows enough, every column differs a little; this much is a tenth of the rows moved
MOST_ROWS = 20_000
MOST_SPARSE_COLUMNS = 300
LEAST_EXPECTED = 5  # rows of a level on the smaller side, for the chi-squared test to hold
MOST_REPORTED = 5


@dataclass(frozen=True)
class Shift:
    column: Any
    distance: float  # the share of rows that would have to move: Kolmogorov–Smirnov, or total variation
    chance: float
    before: str  # each side, in a few words
    after: str
    aim: float | dict[str, float] | None  # the second set's mean, or its shares of the levels


@dataclass(frozen=True)
class Shifts:
    train_dev: list[Shift]
    dev_test: list[Shift]

    def checked(self, data: Dataset) -> Checked:
        applies = {Code.SHIFTED_COLUMN: data.split.has_user_dev, Code.DEV_TEST_MISMATCH: data.test is not None}
        findings = [*shift_findings(self.train_dev), *dev_test_findings(self.dev_test)]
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


def shifted_columns(first: Table, second: Table, ignore: Collection[Any] = ()) -> list[Shift]:
    """Largest first."""
    frames = _frames(_sample(first.X), _sample(second.X))
    # Rows of one group are near copies, so the groups are what counts as evidence.
    # Where only the first set's groups are known, the second's are taken to be as large.
    group_size = 1.0 if first.groups is None else len(first) / len(np.unique(first.groups))
    one, two = (
        np.clip(len(t) / group_size if t.groups is None else len(np.unique(t.groups)), 1, MOST_ROWS)
        for t in (first, second)
    )
    pairs = zip(frames[0].items(), frames[1].items(), strict=True)
    shifts = [_shift(name, a, b, one * two / (one + two)) for (name, a), (_, b) in pairs if name not in ignore]
    real = [s for s in shifts if s.distance >= LEAST_DISTANCE and s.chance * len(shifts) < FALSE_ALARM]
    return sorted(real, key=lambda shift: -shift.distance)


def shift_findings(shifts: Sequence[Shift]) -> Iterator[Finding]:
    if shifts:
        message = f"Train and dev differ in {_told(shifts)}. Add training rows like the dev set's, or drop the cause."
        yield Finding(Code.SHIFTED_COLUMN.value, message, tuple(str(shift.column) for shift in shifts))


def dev_test_findings(shifts: Sequence[Shift]) -> Iterator[Finding]:
    if shifts:
        yield Finding(
            Code.DEV_TEST_MISMATCH.value,
            f"Dev and test differ in {_told(shifts)}. What wins on dev may lose on test: draw both from the rows "
            "that the model will meet in use.",
            tuple(str(shift.column) for shift in shifts),
        )


def _told(shifts: Sequence[Shift]) -> str:
    each = [f"{str(s.column)!r} ({s.before} against {s.after})" for s in shifts[:MOST_REPORTED]]
    return ", ".join(each) + (f" and {len(shifts) - MOST_REPORTED} more columns" if shifts[MOST_REPORTED:] else "")


def _sample(X: Any) -> Any:
    rows = X.shape[0]
    return X if rows <= MOST_ROWS else take_rows(X, np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False))


def _frames(first: Any, second: Any) -> list[pd.DataFrame]:
    if not (sparse.issparse(first) or sparse.issparse(second)):
        return [as_frame(first), as_frame(second)]
    both = [sparse.csr_array(X) for X in (first, second)]
    used = sum(np.bincount(X.indices, minlength=X.shape[1]) for X in both)
    fullest = np.argsort(-used, kind="stable")[:MOST_SPARSE_COLUMNS]
    return [pd.DataFrame(X[:, fullest].toarray(), columns=fullest.tolist()) for X in both]


def _shift(name: Any, first: pd.Series, second: pd.Series, evidence: float) -> Shift:
    kinds = {kind_of(column) for column in (first, second) if column.notna().any()}
    if kinds == {"number"}:
        a, b = (pd.Series(as_numbers(column)) for column in (first, second))
        aim = float(b.mean()) if np.isfinite(b.mean()) else None
        return Shift(name, *_by_order(a, b, evidence), *_amounts(a, b, "median "), aim)
    if kinds == {"date"}:
        a, b = as_dates(first), as_dates(second)
        days = [pd.Series(as_numbers(dates - pd.Timestamp(0))) for dates in (a, b)]
        return Shift(
            name, *_by_order(days[0], days[1], evidence), f"median {a.median()!s:.10}", f"{b.median()!s:.10}", None
        )
    if "text" in kinds:
        a, b = (as_words(column).str.len().astype(float) for column in (first, second))
        return Shift(name, *_by_order(a, b, evidence), *_amounts(a, b, "median length "), None)
    return _by_level(name, as_words(first), as_words(second), evidence)


def _by_order(first: pd.Series, second: pd.Series, evidence: float) -> tuple[float, float]:
    a, b = (np.sort(values.fillna(-np.inf).to_numpy()) for values in (first, second))
    pooled = np.concatenate([a, b])
    distance = float(np.abs(a.searchsorted(pooled, "right") / len(a) - b.searchsorted(pooled, "right") / len(b)).max())
    return distance, float(special.kolmogorov(distance * np.sqrt(evidence)))


def _amounts(first: pd.Series, second: pd.Series, label: str) -> tuple[str, str]:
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


def _by_level(name: Any, first: pd.Series, second: pd.Series, evidence: float) -> Shift:
    counts = pd.concat([first.value_counts(), second.value_counts()], axis=1).fillna(0).sort_index().astype(float)
    common = counts.sum(axis=1) / (len(first) + len(second)) * evidence >= LEAST_EXPECTED
    table = np.vstack([counts[common].to_numpy(), counts[~common].sum().to_numpy()])
    a, b = (table / table.sum(axis=0)).T
    pooled = table.sum(axis=1) / table.sum()
    seen = pooled > 0
    chance = special.chdtrc(max(seen.sum() - 1, 1), evidence * ((a - b)[seen] ** 2 / pooled[seen]).sum())
    levels = [str(level) for level in counts.index[common]]
    most = int(np.abs(a - b).argmax())
    level = "rare levels" if most == len(levels) else repr(levels[most]) if levels[most] else "missing"
    aim = {level: round(float(share), 3) for level, share in zip(levels, b, strict=False)}
    return Shift(name, float(np.abs(a - b).sum() / 2), float(chance), f"{a[most]:.0%} {level}", f"{b[most]:.0%}", aim)
