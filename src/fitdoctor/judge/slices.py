"""Slices: rules found on one part of the rows, and confirmed on the other."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaincc, gammaln, logsumexp, ndtr

from fitdoctor.core.bootstrap import Floats
from fitdoctor.core.error_analysis import Slice
from fitdoctor.core.estimate import Estimate
from fitdoctor.core.figures import counted
from fitdoctor.core.rows import Rows
from fitdoctor.data.columns import as_numbers
from fitdoctor.data.features import Features
from fitdoctor.judge.sampling import Sampling
from fitdoctor.judge.slice_conditions import binning_of
from fitdoctor.judge.slice_search import LEAST_ROWS, Mask, RuleSearch

LEVEL = 0.05  # over all rules
LEAST_LIFT = 1.25  # times the error elsewhere; on many rows, smaller differences are real but not worth a look
LEAST_TABLE = 40  # rows
LEAST_GROUPS = 8  # under four groups on the confirming side can never reach the level
MOST_SEARCHED = 60_000  # rows, unless errors are rare; more would only sharpen the cuts
ENOUGH_ERRORS = 3_000
MOST_COLUMNS = 100


def find_slices(
    features: Features | None,
    losses: Floats,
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
    badness, part = _badness(losses[searched], binary), features.take(searched)
    places = _promising(part, badness, hidden)
    binnings = [binning_of(features.name(place), part.column(place), LEAST_ROWS) for place in places]
    bins = [binning.bins(part.column(place)) for binning, place in zip(binnings, places, strict=True)]
    rules = list(RuleSearch(binnings, bins, badness, binary).rules())
    slices, unexplained = [], others

    def measure(rows: Sampling, values: Floats) -> Estimate:
        return rows.share(values > 0) if binary else rows.mean_loss(values)

    for rule in rules:
        inside = np.all([taken[binnings[k].bins(features.column(places[k]))] for k, taken in rule.items()], axis=0)
        p_value = len(rules) * _p_value(inside[unexplained], losses[unexplained], sampling.take(unexplained), binary)
        if p_value <= LEVEL:
            unexplained = unexplained[~inside[unexplained]]
            ceiling = measure(sampling, losses * inside)
            found = Slice(
                rule=" and ".join(binnings[k].describe(rule[k], features.column(places[k])) for k in sorted(rule)),
                columns=tuple(binnings[k].name for k in sorted(rule)),
                rows=int(inside.sum()),
                error=measure(sampling.take(inside), losses[inside]),
                error_elsewhere=measure(sampling.take(~inside), losses[~inside]),
                ceiling=ceiling.value,
                ceiling_interval=(ceiling.low, ceiling.high),
                p_value=p_value,
            )
            slices += [found] if found.error.value > found.error_elsewhere.value else []
    columns = counted(features.width - len(hidden), "column")
    if len(places) < features.width - len(hidden):
        columns = f"the most promising {len(places)} of {columns}"
    apart = "" if sampling.groups is None else " from other groups"
    return tuple(slices), (
        f"Rules over {columns} were sought on {len(searched):,} rows and tested on {len(others):,} others{apart}."
    )


def _obstacle(losses: Floats, sampling: Sampling) -> str | None:
    if len(losses) < LEAST_TABLE:
        return f"Slices need at least {LEAST_TABLE} rows."
    if sampling.groups is not None and sampling.groups.max() + 1 < LEAST_GROUPS:
        return f"Slices are confirmed on other groups, which needs at least {LEAST_GROUPS} of them."
    return None if np.ptp(losses) else "Every row has the same error, so there are no slices."


def _halves(losses: Floats, sampling: Sampling, binary: bool, rng: np.random.Generator) -> tuple[Rows, Rows]:
    half = sampling.folds(2, losses > (0 if binary else np.median(losses)), rng)
    searched = np.flatnonzero(half == 0)
    most = max(MOST_SEARCHED, int(ENOUGH_ERRORS / losses.mean()) if binary else 0)
    if len(searched) > most:
        searched = np.sort(rng.choice(searched, most, replace=False))
    return searched, np.flatnonzero(half == 1)


def _badness(losses: Floats, binary: bool) -> Floats:
    """Ranks on an exponential scale (Savage's scores): the largest errors count most, but no one row decides."""
    return losses if binary else -np.log1p(-pd.Series(losses).rank().to_numpy() / (len(losses) + 1))


def _promising(part: Features, badness: Floats, hidden: Collection[int]) -> list[int]:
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


def _promise(column: pd.Series, excess: Floats) -> float:
    if column.dtype.kind not in "biuf":
        bins = binning_of("", column, LEAST_ROWS).bins(column)
        return float(_association(bins[:, None] == np.unique(bins), excess).max())
    values = as_numbers(column)
    cuts = np.sort(values)[[len(values) // 10, len(values) // 2, -len(values) // 10]]
    return float(_association(np.column_stack([values[:, None] > cuts, np.isnan(values)]), excess).max())


def _association(marks: Any, excess: Floats) -> Floats:
    """For each column of marks, in proportion to the z score of the marked rows' error."""
    count = marks.sum(axis=0)
    spread = count * (len(excess) - count)
    return np.abs(marks.T @ excess) / np.sqrt(np.maximum(spread, 1)) * (count >= LEAST_ROWS)


def _p_value(inside: Mask, losses: Floats, sampling: Sampling, binary: bool) -> float:
    """The chance of so high an error inside, were the rule blind. 1 where the difference is too small to matter."""
    if inside.all() or not inside.any() or losses[inside].mean() <= LEAST_LIFT * losses[~inside].mean():
        return 1.0
    badness = _badness(losses, binary)
    by_rows = _fisher(inside, badness) if binary else _savage(inside, badness)
    if sampling.groups is None:
        return by_rows
    # A score test whose units are the groups, so that a few bad groups do not pass for a rule.
    by_group = sampling.by_unit((inside - inside.mean()) * (badness - badness.mean()))
    return max(by_rows, float(ndtr(-by_group.sum() / np.linalg.norm(by_group))))


def _fisher(inside: Mask, wrong: Floats) -> float:
    def log_choices(whole: Any, part: Any) -> Any:
        return gammaln(whole + 1) - gammaln(part + 1) - gammaln(whole - part + 1)

    rows, size, errors = len(wrong), inside.sum(), wrong.sum()
    as_many = np.arange(wrong[inside].sum(), min(size, errors) + 1)
    ways = log_choices(errors, as_many) + log_choices(rows - errors, size - as_many)
    return float(np.exp(logsumexp(ways) - log_choices(rows, size)))


def _savage(inside: Mask, badness: Floats) -> float:
    """A gamma distribution with the mean and variance that the sum has under shuffling."""
    rows, size = len(badness), inside.sum()
    mean, variance = size * badness.mean(), size * (rows - size) / (rows - 1) * badness.var()
    return float(gammaincc(mean**2 / variance, badness[inside].sum() * mean / variance))
