"""Splits that flatter a model: one person, or one stretch of time, on both sides."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fitdoctor._core.formatting import counted
from fitdoctor._core.results import Code, Finding
from fitdoctor._data.frames import column_names
from fitdoctor.checks.columns import ID_WORDS
from fitdoctor.checks.context import CheckContext, CodedColumn, RowSample
from fitdoctor.checks.explained import by_level, by_neighbours

GROUP_WORDS = {*ID_WORDS, "subject", "patient", "participant", "person", "user", "customer", "client", "account"}
GROUP_WORDS |= {"student", "speaker", "author", "household", "device", "session"}
GROUP_WORDS -= {"no", "nr", "number", "index"}  # as often a count or an amount
LEAST_NAMED_GROUPS, LEAST_UNNAMED_GROUPS = 10, 20  # fewer levels are a category, which new rows will share
LEAKED_SHARE = 0.1  # of the dev rows; where fewer share a group or a period with train, dev error is hardly changed
GROUP_EFFECT = 0.1  # of the target's variance, explained by a row's group
ORDERED_EFFECT = 0.5  # of that: where neighbouring numbers explain more, the column is an amount
FIXED_IN_GROUP, ALIKE_IN_GROUP = 0.98, 0.5  # of another column's variance, explained by the group
MOST_COMPARED_COLUMNS = 30
TIME_WORDS = {"time", "timestamp", "date", "datetime", "epoch", "ts"}
LEAST_TIMES = 10
PERIODS = 20
DRIFT = 0.02  # of the target's variance, explained by the period
AUTOCORRELATION = 0.2  # the correlation of one row's target with the next one's
STANDARD_ERRORS = 4  # which drift and autocorrelation must exceed
EPOCH_SECONDS = 1e8  # from 1973 on; a smaller "time" is a duration


def group_leaks(context: CheckContext) -> Iterator[Finding]:
    given = context.data.given
    if (name := given.roles.groups) is None:
        # In a panel, the same series on both sides is the aim.
        if given.roles.series is None and not context.flagged_columns(Code.UNDECLARED_SERIES):
            yield from _undeclared_groups(context.sample, context.time_column)
    elif given.dev is not None and isinstance(name, str | int) and name in column_names(given.dev[0]):
        train, dev = (pd.Series(np.asarray(X[name])) for X in (given.X, given.dev[0]))
        if (shared := dev.isin(train)).any():
            message = (
                f"{counted(int(shared.sum()), 'row')} of your dev set's {len(dev):,} share their {str(name)!r} with a "
                "training row, which flatters the model. Keep each group on one side."
            )
            yield Finding(Code.GROUP_LEAK.value, message, (str(name),), undermines=bool(shared.mean() >= LEAKED_SHARE))


def _undeclared_groups(sample: RowSample, time: str | None) -> Iterator[Finding]:
    shares = [(_group_effect(column, sample), column) for column in sample.columns if column.name != time]
    for share, column in sorted(shares, key=lambda pair: -pair[0]):
        if share >= GROUP_EFFECT and (column.name_words & GROUP_WORDS or _identifiable(column, sample)):
            message = (
                f"Rows with the same {column.name!r} are in both train and dev, and it explains {share:.0%} of "
                f"{sample.subject}'s variation. So dev error holds only for the {len(column.levels):,} values seen. "
                "If the model will meet new ones, split by this column (--group, or groups=)."
            )
            yield Finding(Code.GROUP_LEAK.value, message, (column.name,), undermines=True)
            return


def _group_effect(column: CodedColumn, sample: RowSample) -> float:
    """The share of the target's variance that a row's group explains, or 0 for a column that holds no groups."""
    least = LEAST_NAMED_GROUPS if column.name_words & GROUP_WORDS else LEAST_UNNAMED_GROUPS
    if len(column.levels) < least or not (column.kind == "category" or column.whole_numbers):
        return 0.0
    dev, train = column.codes[sample.in_dev], column.codes[~sample.in_dev]
    shared = np.isin(dev, train[train >= 0], kind="table").mean()
    if shared < LEAKED_SHARE or column.level_counts.max() > len(sample) / 3:
        return 0.0
    share = by_level(column.codes, sample.target)
    if column.kind == "number" and not column.name_words & GROUP_WORDS:
        # Ranges of an amount still explain the target. Group numbers in no order lose their meaning when pooled.
        by_ranges = max(by_neighbours(column.codes, sample.target), by_level(column.codes // 5, sample.target))
        return 0.0 if by_ranges > ORDERED_EFFECT * share else share
    return share


def _identifiable(column: CodedColumn, sample: RowSample) -> bool:
    """Whether the other columns tell the groups apart, as a person's age and voice do."""
    others = [other for other in sample.columns if other.kind == "number" or 1 < len(other.levels) < len(sample)]
    shares = []
    for other in [other for other in others if other is not column][:MOST_COMPARED_COLUMNS]:
        share = by_level(column.codes, other.codes.astype(float) if other.ordered else other.codes + 1)
        coarse = len(other.levels) < LEAST_NAMED_GROUPS or not other.ordered
        shares.append(min(share, ALIKE_IN_GROUP) if coarse else share)  # a region does not identify a town in it
    return bool(shares and (max(shares) >= FIXED_IN_GROUP or np.median(shares) > ALIKE_IN_GROUP))


def time_leaks(context: CheckContext) -> Iterator[Finding]:
    sample, time = context.sample, context.time_column
    if context.data.given.roles.time is not None:
        if time and any(column.name == time and _overlaps(column, sample) for column in sample.columns):
            message = f"By {time!r}, your dev rows do not all come after the training rows. Cut both at one date."
            yield Finding(Code.TIME_LEAK.value, message, (time,), undermines=True)
    elif names := tuple(c.name for c in sample.columns if _is_time(c) and _overlaps(c, sample) and _drifts(c, sample)):
        message = (
            f"T{sample.subject[1:]} changes with {names[0]!r}, and the model trains on rows later than those it is "
            "scored on. If it must predict the future, split by this column (--time, or time=)."
        )
        yield Finding(Code.TIME_LEAK.value, message, names, undermines=True)


def _is_time(column: CodedColumn) -> bool:
    if len(column.levels) < LEAST_TIMES:
        return False
    if column.kind != "number" or not column.name_words & TIME_WORDS:
        return column.kind == "date"
    digits = str(int(np.nan_to_num(column.levels[0])))
    is_date = len(digits) == 8 and digits.startswith(("19", "20"))  # as in 20240331
    return is_date or column.levels[0] >= EPOCH_SECONDS or "timestamp" in column.name_words


def _overlaps(column: CodedColumn, sample: RowSample) -> bool:
    dev = column.codes[sample.in_dev]
    return bool(((dev >= 0) & (dev < column.codes[~sample.in_dev].max())).mean() >= LEAKED_SHARE)


def _drifts(column: CodedColumn, sample: RowSample) -> bool:
    """Whether the target drifts over the periods, or each row is like the one before it."""
    rows, target = len(sample), sample.target
    periods = np.where(column.codes < 0, -1, column.codes * PERIODS // len(column.levels))
    if by_level(periods, target) > max(DRIFT, STANDARD_ERRORS * np.sqrt(2 * PERIODS) / rows):
        return True
    # Rows of one date may stand sorted by their target, so they are paired at random.
    order = np.lexsort((np.random.default_rng(0).random(rows), column.codes))
    pairs = np.argsort(order) // 2
    correlation = (1 + by_level(pairs, target)) / 2  # predicting a row by its partner errs by 2(1 − r)
    return bool(correlation > max(AUTOCORRELATION, STANDARD_ERRORS * np.sqrt(2 / rows)))
