"""Which columns, images and texts differ between two sets of rows. Reads features only, never the target."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse, special

from fitdoctor._core.exceptions import listed
from fitdoctor._core.formatting import figure
from fitdoctor._core.results import Code, Finding
from fitdoctor._core.types import ColumnName, IntArray, TableLike
from fitdoctor._data.columns import as_dates, as_numbers, as_words, kind_of
from fitdoctor._data.dataset import Dataset
from fitdoctor._data.descriptions import Contents, Medium, as_rows, some_rows
from fitdoctor._data.frames import take_rows
from fitdoctor._data.table import Table
from fitdoctor._data.text_measures import words_of
from fitdoctor.checks.checked import Checked
from fitdoctor.checks.media_shift import COMPARISONS, FOLLOWS, LEAST_CHANGE, commoner_words

FALSE_SHIFT_RATE = 0.005  # the probability that one distribution yields any shifted column
LEAST_DISTANCE = 0.1  # with rows enough, every column differs a little; this much is a tenth of the rows moved
MOST_COMPARED_ROWS = 20_000
MOST_COMPARED_ITEMS = {"image": 2000, "text": 5000}  # enough to confirm a distance of a tenth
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
    medium: Medium | None = None  # where `column` is no column of X, but describes its images or texts
    measure: str = ""  # that description, such as "sharpness" or "words"
    direction: int = 0  # 1 where it is higher in the second set, -1 where it is lower, and 0 for another spread
    words: tuple[str, ...] = ()  # that are much commoner in the second set

    def in_words(self, second: str = "dev") -> str:
        """For a description, such as "Dev images are blurrier"."""
        return f"{second.capitalize()} {self.subject} {self.comparison}"

    def figures(self, first: str = "train") -> str:
        statistic, _, before = self.before.replace("standard deviation", "spread of").rpartition(" ")
        return f"{f'{statistic} {self.measure} ' * bool(statistic)}{self.after}, against {before} in {first}"

    @property
    def subject(self) -> str:
        medium = self.medium
        return "rows" if medium is None else f"{medium.kind}s" + f" in {medium.name!r}" * (medium.name != medium.kind)

    @property
    def comparison(self) -> str:
        if self.words:
            return f"more often have words such as {listed(self.words)}"
        return COMPARISONS[self.measure][self.direction > 0] if self.direction else f"differ in {self.measure}"


@dataclass(frozen=True)
class Shifts:
    """Each list has the largest first."""

    train_dev: list[Shift]  # of real columns, which a remedy can drop or weight by
    described: list[Shift]  # from train to dev too, of the descriptions of images and texts
    dev_test: list[Shift]  # of both kinds
    compared: frozenset[Code]  # the checks that had anything to compare

    def checked(self, data: Dataset) -> Checked:
        findings = []
        if shifts := [*self.train_dev, *self.described]:
            fix = f"Add training rows like the dev set's{', or drop the cause' * bool(self.train_dev)}."
            findings.append(_finding(Code.SHIFTED_COLUMN, "train", "dev", shifts, fix))
        if self.dev_test:
            fix = "What wins on dev may lose on test: draw both from the rows that the model will meet in use."
            findings.append(_finding(Code.DEV_TEST_MISMATCH, "dev", "test", self.dev_test, fix))
        return Checked(findings, self.compared)


def find_shifts(data: Dataset) -> Shifts:
    """Between train and dev, and between dev and test, where the user brought those sets."""
    split, time = data.split, data.given.roles.time
    ignore = [time] if isinstance(time, str | int) else []  # it is meant to differ
    tests: dict[Code, list[Shift]] = {Code.SHIFTED_COLUMN: [], Code.DEV_TEST_MISMATCH: []}
    if split.has_user_dev:
        tests[Code.SHIFTED_COLUMN] = _tests(split.table, split.dev_table, ignore, data.contents)
    if data.test is not None:
        dev = split.dev_table
        dev = dev if sparse.issparse(dev.X) else replace(dev, X=as_rows(dev.X))
        dev = dev.take(np.concatenate([fold.dev for fold in split.folds]))
        tests[Code.DEV_TEST_MISMATCH] = _tests(dev, data.test, ignore, data.contents)
    train_dev, dev_test = map(_confirmed, tests.values())
    real, described = [s for s in train_dev if not s.medium], [s for s in train_dev if s.medium]
    return Shifts(real, described, dev_test, frozenset(code for code, made in tests.items() if made))


def shifted_columns(first: Table, second: Table, ignore: Collection[ColumnName] = ()) -> list[Shift]:
    """Largest first."""
    return _confirmed(_tests(first, second, ignore, Contents.of(first.X)))


def typical_rows(data: Dataset, shift: Shift, count: int) -> list[IntArray]:
    """Of train and of dev, for one of `Shifts.described`: items that stand for their set, and show the difference."""
    medium, sides = shift.medium, []
    assert medium is not None
    for is_dev, table in enumerate((data.split.table, data.split.dev_table)):
        frame, rows = as_rows(table.X), _compared_items(table, medium)
        values = medium.describe(frame, rows)["length" if shift.words else shift.measure]
        if shift.words:
            has_words = np.array([not words_of(text).isdisjoint(shift.words) for text in medium.items(frame, rows)])
            values = values[has_words == is_dev]
        # Where only some of the dev items differ, the median one may not.
        aim = values.quantile(0.5 + shift.direction * (1 - shift.distance) / 2 * (is_dev and not shift.words))
        sides.append(rows[(values.dropna() - aim).abs().nsmallest(count).index])
    return sides


def _tests(first: Table, second: Table, ignore: Collection[ColumnName], contents: Contents) -> list[Shift]:
    """One for each column and description, however little it differs."""
    # Rows of one group are near copies, so the effective sample size counts groups.
    # Where only the first set's groups are known, the second's are taken to be as large.
    group_size = 1.0 if first.groups is None else len(first) / len(np.unique(first.groups))
    units = [len(t) / group_size if t.groups is None else len(np.unique(t.groups)) for t in (first, second)]
    if sparse.issparse(first.X) or sparse.issparse(second.X):
        frames = _sparse_frames(*(take_rows(t.X, some_rows(len(t), MOST_COMPARED_ROWS)) for t in (first, second)))
    else:
        frames = [as_rows(t.X).iloc[some_rows(len(t), MOST_COMPARED_ROWS), contents.plain] for t in (first, second)]
    pairs, n_effective = zip(frames[0].items(), frames[1].items(), strict=True), _effective(units, frames)
    tests = [_shift(name, a, b, n_effective) for (name, a), (_, b) in pairs if name not in ignore]
    return tests + [test for medium in contents.media for test in _described(medium, first, second, units)]


def _effective(units: Sequence[float], samples: Sequence[Collection[object]]) -> float:
    one, two = (max(min(count, len(sample)), 1) for count, sample in zip(units, samples, strict=True))
    return one * two / (one + two)


def _compared_items(table: Table, medium: Medium) -> IntArray:
    return some_rows(len(table), MOST_COMPARED_ITEMS[medium.kind])


def _described(medium: Medium, first: Table, second: Table, units: Sequence[float]) -> Iterator[Shift]:
    sides = [(as_rows(table.X), _compared_items(table, medium)) for table in (first, second)]
    before, after = (medium.describe(*side) for side in sides)
    if medium.kind == "text":  # a missing text is an empty one
        before, after = (table.fillna({"length": 0}) for table in (before, after))
    for measure in before:
        a, b = before[measure].dropna(), after[measure].dropna()
        if len(a) and len(b):
            moves = b.median() - a.median(), b.mean() - a.mean()
            direction = next((int(np.sign(move)) for move in moves if abs(move) > LEAST_DISTANCE * a.std()), 0)
            distance, p_value = _ks_test(a, b, _effective(units, (a, b)))
            change = max(abs(b.mean() - a.mean()), abs(b.std() - a.std()) / 2)
            test = distance * (change >= LEAST_CHANGE.get(measure, 0)), p_value
            summaries = _summaries(a, b, "median ")
            yield Shift(medium.label(measure), *test, *summaries, float(b.mean()), medium, measure, direction)
    if medium.kind == "text":
        texts = [medium.items(*side) for side in sides]
        share = _effective(units, texts) / _effective([np.inf] * 2, texts)
        if found := commoner_words(texts[0], texts[1], share, FALSE_SHIFT_RATE):
            (a, b), words = found.shares, tuple(found.words)
            figures = b - a, found.p_value, f"{a:.0%}", f"{b:.0%}"
            yield Shift(medium.label("words"), *figures, None, medium, "words", 1, words)


def _confirmed(tests: list[Shift]) -> list[Shift]:
    real = [s for s in tests if s.distance >= LEAST_DISTANCE and s.p_value * len(tests) < FALSE_SHIFT_RATE]

    def follows(shift: Shift, cause: Shift) -> bool:
        sign = FOLLOWS.get(shift.measure, {}).get(cause.measure)
        return shift.medium == cause.medium and shift.direction * cause.direction == sign and shift.direction < 0

    return sorted((s for s in real if not any(follows(s, cause) for cause in real)), key=lambda s: -s.distance)


def _finding(code: Code, first: str, second: str, shifts: Sequence[Shift], fix: str) -> Finding:
    sentences, real = [], [s for s in shifts if not s.medium]
    for medium in dict.fromkeys(s.medium for s in shifts if s.medium):
        some = [s for s in shifts if s.medium == medium][:MOST_LISTED_SHIFTS]
        clauses = [f"{s.comparison} ({s.figures(first)})" for s in some]
        sentences.append(f"{second.capitalize()} {some[0].subject} {', and '.join(clauses)}.")
    if real:
        columns = ", ".join(f"{str(s.column)!r} ({s.before} against {s.after})" for s in real[:MOST_LISTED_SHIFTS])
        more = f" and {len(real) - MOST_LISTED_SHIFTS} more columns" if real[MOST_LISTED_SHIFTS:] else ""
        sentences.append(f"{first.capitalize()} and {second} differ in {columns}{more}.")
    texts = [s.medium.name for s in shifts if s.medium and s.medium.kind == "text"]
    names = dict.fromkeys([*(str(s.column) for s in shifts), *texts])
    return Finding(code.value, " ".join([*sentences, fix]), tuple(names))


def _sparse_frames(first: TableLike, second: TableLike) -> list[pd.DataFrame]:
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
