"""Splits that flatter a model: one person, or one stretch of time, on both sides."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fitdoctor._core.formatting import counted
from fitdoctor._core.results import Code, Finding
from fitdoctor.checks.columns import ID_WORDS
from fitdoctor.checks.explained import by_level, by_neighbours
from fitdoctor.checks.sample import Column, Sample

GROUP_WORDS = {*ID_WORDS, "subject", "patient", "participant", "person", "user", "customer", "client", "account"}
GROUP_WORDS |= {"student", "speaker", "author", "household", "device", "session"}
GROUP_WORDS -= {"no", "nr", "number", "index"}  # as often a count or an amount
LEAST_NAMED_GROUPS, LEAST_GROUPS = 10, 20  # fewer levels are a category, which new rows will share
SHARED = 0.1  # of the dev rows; where fewer have kin in train, dev error is hardly changed
KINSHIP = 0.1  # of the target's variance, explained by a row's group
ORDERED = 0.5  # of that: where neighbouring numbers explain more, the column is an amount
FIXED, ALIKE = 0.98, 0.5  # of another column's variance, explained by the group: a trait, or a resemblance
MOST_COMPARED = 30  # columns
TIME_WORDS = {"time", "timestamp", "date", "datetime", "epoch", "ts"}
LEAST_TIMES = 10
PERIODS = 20
DRIFT = 0.02  # of the target's variance, explained by the period
MEMORY = 0.2  # the correlation of one row's target with the next one's
CHANCE = 4  # standard errors
EPOCH_SECONDS = 1e8  # from 1973 on; a smaller "time" is a duration


def group_leaks(sample: Sample, time: str | None) -> Iterator[Finding]:
    """For where the user named no groups."""
    kin = [(_kinship(column, sample), column) for column in sample.columns if column.name != time]
    for share, column in sorted(kin, key=lambda pair: -pair[0]):
        if share >= KINSHIP and (column.words & GROUP_WORDS or _recognisable(column, sample)):
            yield Finding(
                Code.GROUP_LEAK.value,
                f"Rows with the same {column.name!r} are in both train and dev, and it explains {share:.0%} of the "
                f"target's variation. So dev error holds only for the {len(column.levels):,} values seen. If the "
                "model will meet new ones, split by this column (--group, or groups=).",
                (column.name,),
                undermines=True,
            )
            return


def shared_groups(name: str, train: pd.Series, dev: pd.Series) -> Iterator[Finding]:
    """For groups that the user named, beside a dev set of their own."""
    if (shared := dev.isin(train)).any():
        yield Finding(
            Code.GROUP_LEAK.value,
            f"{counted(int(shared.sum()), 'row')} of your dev set's {len(dev):,} share their {name!r} with a training "
            "row, which flatters the model. Keep each group on one side.",
            (name,),
            undermines=bool(shared.mean() >= SHARED),
        )


def _kinship(column: Column, sample: Sample) -> float:
    """What a row's group says about its target, or 0 for a column that holds no groups."""
    least = LEAST_NAMED_GROUPS if column.words & GROUP_WORDS else LEAST_GROUPS
    if len(column.levels) < least or not (column.kind == "category" or column.whole_numbers):
        return 0.0
    dev, train = column.codes[sample.in_dev], column.codes[~sample.in_dev]
    if np.isin(dev, train[train >= 0], kind="table").mean() < SHARED or column.counts.max() > len(sample) / 3:
        return 0.0
    share = by_level(column.codes, sample.target)
    if column.kind == "number" and not column.words & GROUP_WORDS and _smooth_share(column, sample) > ORDERED * share:
        return 0.0
    return share


def _smooth_share(column: Column, sample: Sample) -> float:
    """What ranges of the numbers explain. Codes in no order lose their meaning when they are pooled."""
    return max(by_neighbours(column.codes, sample.target), by_level(column.codes // 5, sample.target))


def _recognisable(column: Column, sample: Sample) -> bool:
    """Whether the other columns tell the groups apart, as a person's age and voice do."""
    others = [other for other in sample.others(column) if 1 < len(other.levels) < len(sample) or other.kind == "number"]
    shares = []
    for other in others[:MOST_COMPARED]:
        ordered = other.kind in ("number", "date")
        share = by_level(column.codes, other.codes.astype(float) if ordered else other.codes + 1)
        # A town fixes its region, but a region does not single the town out.
        shares.append(min(share, ALIKE) if len(other.levels) < LEAST_NAMED_GROUPS or not ordered else share)
    return bool(shares and (max(shares) >= FIXED or np.median(shares) > ALIKE))


def time_leaks(sample: Sample, time: str | None) -> Iterator[Finding]:
    if time is not None:
        yield from (_overlap(column) for column in sample.columns if column.name == time and _mixed(column, sample))
        return
    names = tuple(c.name for c in sample.columns if _is_time(c) and _mixed(c, sample) and _follows(c, sample))
    if names:
        yield Finding(
            Code.TIME_LEAK.value,
            f"The target changes with {names[0]!r}, and the model trains on rows later than those it is scored on. "
            "If it must predict the future, split by this column (--time, or time=).",
            names,
            undermines=True,
        )


def _overlap(column: Column) -> Finding:
    message = f"By {column.name!r}, your dev rows do not all come after the training rows. Cut both at one date."
    return Finding(Code.TIME_LEAK.value, message, (column.name,), undermines=True)


def _is_time(column: Column) -> bool:
    if len(column.levels) < LEAST_TIMES:
        return False
    if column.kind != "number" or not column.words & TIME_WORDS:
        return column.kind == "date"
    digits = str(int(np.nan_to_num(column.levels[0])))
    is_date = len(digits) == 8 and digits.startswith(("19", "20"))  # as in 20240331
    return is_date or column.levels[0] >= EPOCH_SECONDS or "timestamp" in column.words


def _mixed(column: Column, sample: Sample) -> bool:
    dev = column.codes[sample.in_dev]
    return bool(((dev >= 0) & (dev < column.codes[~sample.in_dev].max())).mean() >= SHARED)


def _follows(column: Column, sample: Sample) -> bool:
    """Whether the target drifts over the periods, or each row is like the one before it."""
    rows, target = len(sample), sample.target
    periods = np.where(column.codes < 0, -1, column.codes * PERIODS // len(column.levels))
    if by_level(periods, target) > max(DRIFT, CHANCE * np.sqrt(2 * PERIODS) / rows):
        return True
    # Rows of one date may stand sorted by their target, so they are paired at random.
    order = np.lexsort((np.random.default_rng(0).random(rows), column.codes))
    pairs = np.argsort(order) // 2
    correlation = (1 + by_level(pairs, target)) / 2  # predicting a row by its partner errs by 2(1 − r)
    return bool(correlation > max(MEMORY, CHANCE * np.sqrt(2 / rows)))
