"""Slices: rules found on one part of the rows, and confirmed on the other."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.formatting import counted
from fitdoctor._core.types import FloatArray, IntArray
from fitdoctor._data.columns import as_numbers
from fitdoctor.errors.features import Features
from fitdoctor.errors.records import Slice
from fitdoctor.errors.sampling import Sampling
from fitdoctor.errors.slice_conditions import binning_of
from fitdoctor.errors.slice_search import LARGEST_SHARE, LEAST_ROWS, Mask, RuleSearch
from fitdoctor.errors.slice_trial import LEAST_LIFT, SliceTrial, badness_of

LEAST_TABLE = 40  # rows
LEAST_GROUPS = 8  # under four groups on the confirming side can never reach the level
MOST_SEARCHED = 60_000  # rows, unless errors are rare; more would only sharpen the cuts
ENOUGH_ERRORS = 3_000
MOST_COLUMNS = 100  # of a wider table, a quick screen picks this many
NEARLY_ALL = 0.9


class _Confirmed(NamedTuple):
    words: dict[str, str]  # by column
    inside: Mask
    p_value: float


def find_slices(
    features: Features | None,
    losses: FloatArray,
    sampling: Sampling,
    *,
    binary: bool,
    hidden: Collection[int],
    rng: np.random.Generator,
) -> tuple[tuple[Slice, ...], str]:
    """Strongest first, and a sentence on how they were sought. `binary` losses are 0 or 1."""
    if features is None or features.width == len(hidden):
        return (), "Slices need the rows' columns, and none were given."
    if obstacle := _obstacle(losses, sampling):
        return (), obstacle
    searched, others = _halves(losses, sampling, binary, rng)
    badness, part = badness_of(losses[searched], binary), features.take(searched)
    places = _promising(part, badness, hidden)
    binnings = [binning_of(features.name(place), part.column(place), LEAST_ROWS) for place in places]
    bins = [binning.bins(part.column(place)) for binning, place in zip(binnings, places, strict=True)]
    rules = list(RuleSearch(binnings, bins, badness, binary).rules())
    confirmed, unexplained = [], others
    for rule in rules:
        meets = {k: taken[binnings[k].bins(features.column(places[k]))] for k, taken in rule.items()}
        trial = SliceTrial(losses[unexplained], sampling.take(unexplained), binary, len(rules))
        needed, p_value = trial.confirm({k: marks[unexplained] for k, marks in meets.items()})
        if needed and (inside := np.all([meets[k] for k in needed], axis=0))[searched].mean() <= LARGEST_SHARE:
            unexplained = unexplained[~inside[unexplained]]
            words = {binnings[k].name: binnings[k].describe(rule[k], features.column(places[k])) for k in needed}
            confirmed.append(_Confirmed(words, inside, p_value))
    columns = counted(features.width - len(hidden), "column")
    if len(places) < features.width - len(hidden):
        columns = f"the most promising {len(places)} of {columns}"
    apart = "" if sampling.groups is None else " from other groups"
    return tuple(_measured(confirmed, losses, sampling, binary)), (
        f"Rules over {columns} were sought on {len(searched):,} rows and tested on {len(others):,} others{apart}."
    )


def _measured(confirmed: list[_Confirmed], losses: FloatArray, sampling: Sampling, binary: bool) -> Iterator[Slice]:
    """On all rows. A rule gives way to a later one that takes its rows and has much the same error."""

    def mean(rows: Sampling, values: FloatArray) -> Estimate:
        return rows.share(values > 0) if binary else rows.mean_loss(values)

    def covers(wide: Mask, narrow: Mask) -> bool:
        return bool(wide[narrow].mean() > NEARLY_ALL and losses[narrow].mean() < LEAST_LIFT * losses[wide].mean())

    outside = ~np.any([each.inside for each in confirmed], axis=0)
    for place, (words, inside, p_value) in enumerate(confirmed):
        error, elsewhere = (mean(sampling.take(rows), losses[rows]) for rows in (inside, outside))
        if error.value > elsewhere.value and not any(covers(later.inside, inside) for later in confirmed[place + 1 :]):
            ceiling = mean(sampling, losses * inside)
            yield Slice(
                rule=" and ".join(words.values()),
                columns=tuple(words),
                rows=int(inside.sum()),
                error=error,
                error_elsewhere=elsewhere,
                ceiling=ceiling.value,
                ceiling_interval=(ceiling.low, ceiling.high),
                p_value=p_value,
            )


def _obstacle(losses: FloatArray, sampling: Sampling) -> str | None:
    if len(losses) < LEAST_TABLE:
        return f"Slices need at least {LEAST_TABLE} rows."
    if sampling.groups is not None and sampling.groups.max() + 1 < LEAST_GROUPS:
        return f"Slices are confirmed on other groups, which needs at least {LEAST_GROUPS} of them."
    return None if np.ptp(losses) else "Every row has the same error, so there are no slices."


def _halves(
    losses: FloatArray, sampling: Sampling, binary: bool, rng: np.random.Generator
) -> tuple[IntArray, IntArray]:
    half = sampling.folds(2, losses > (0 if binary else np.median(losses)), rng)
    searched = np.flatnonzero(half == 0)
    most = max(MOST_SEARCHED, int(ENOUGH_ERRORS / losses.mean()) if binary else 0)
    if len(searched) > most:
        searched = np.sort(rng.choice(searched, most, replace=False))
    return searched, np.flatnonzero(half == 1)


def _promising(part: Features, badness: FloatArray, hidden: Collection[int]) -> list[int]:
    """Of a wide table, the columns whose high, extreme or missing values go most with error."""
    places = np.setdiff1d(np.arange(part.width), list(hidden))
    if len(places) <= MOST_COLUMNS:
        return places.tolist()
    excess = badness - badness.mean()
    if part.is_sparse:
        promise = _association((part.values != 0).astype(float), excess)[places]
    else:
        promise = np.array([_promise(part.column(place), excess) for place in places])
    return np.sort(places[np.argsort(-promise, kind="stable")[:MOST_COLUMNS]]).tolist()


def _promise(column: pd.Series, excess: FloatArray) -> float:
    if column.dtype.kind not in "biuf":
        bins = binning_of("", column, LEAST_ROWS).bins(column)
        return float(_association(bins[:, None] == np.unique(bins), excess).max())
    values = as_numbers(column)
    cuts = np.sort(values)[[len(values) // 10, len(values) // 2, -len(values) // 10]]
    return float(_association(np.column_stack([values[:, None] > cuts, np.isnan(values)]), excess).max())


def _association(marks: Any, excess: FloatArray) -> FloatArray:
    """For each column of marks, in proportion to the z score of the marked rows' error."""
    count = marks.sum(axis=0)
    spread = count * (len(excess) - count)
    return np.abs(marks.T @ excess) / np.sqrt(np.maximum(spread, 1)) * (count >= LEAST_ROWS)
