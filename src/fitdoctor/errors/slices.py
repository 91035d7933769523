"""Slices: rules under which a model's error is high."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import replace
from scipy.special import gammaincc, gammaln, logsumexp, ndtr, rel_entr

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.types import Array, BoolArray, FloatArray, IntArray
from fitdoctor.errors.inputs import EncodedPredictions, InputRows
from fitdoctor.errors.sampling import SampleDesign
from fitdoctor.errors.slice_rules import LEAST_LIFT, ConfirmedRule, find_rules
from fitdoctor.errors.slice_search import Totals

NEARLY_ALL = 0.9


class Slice(Struct, frozen=True, kw_only=True):
    """A short rule over columns, images or texts under which error is high."""

    rule: str
    columns: tuple[str, ...]
    rows: int
    error: Estimate
    error_elsewhere: Estimate  # of the rows in no slice
    ceiling: float  # how far overall error would fall if these rows were right
    ceiling_interval: tuple[float, float]
    p_value: float  # on rows that the search did not see, corrected for the number of rules


class FoundSlices(NamedTuple):
    how: str  # a sentence on how they were sought, or why they were not
    slices: Sequence[Slice] = ()  # strongest first
    rows: Sequence[IntArray] = ()  # of each slice, those that show it best first


def find_slices(
    rows: InputRows,
    predictions: EncodedPredictions,
    embeddings: Array | None,
    hidden: Collection[int],
    rng: np.random.Generator,
) -> FoundSlices:
    """No rule uses a `hidden` column."""
    binary = predictions.binary_losses
    how, used, (rules,) = find_rules(rows, predictions.losses, [_HighError(binary)], embeddings, hidden, rng)
    if not rules:
        return FoundSlices(how)
    losses, count = predictions.losses[used], len(rows.positions)
    measured = list(_measured(rules, losses, rows.design.take(used), binary))
    slices = [replace(each, rows=round(each.rows * count / len(used))) for each, _ in measured]
    return FoundSlices(how, slices, [used[_to_show(rule, losses)] for _, rule in measured])


def _to_show(rule: ConfirmedRule, losses: FloatArray) -> IntArray:
    """A cluster is shown by its most typical rows, and any other slice by its worst."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(rule.inside))
    return rows[np.argsort(-(losses if rule.typical is None else rule.typical)[rows], kind="stable")]


@dataclass(frozen=True)
class _HighError:
    binary: bool  # the losses are 0 or 1

    def severity(self, losses: FloatArray) -> FloatArray:
        """Ranks on an exponential scale (Savage's scores): the largest errors count most, but no one row decides."""
        return losses if self.binary else -np.log1p(-pd.Series(losses).rank().to_numpy() / (len(losses) + 1))

    def evidence(self, severity: FloatArray, rows: FloatArray, totals: Totals) -> FloatArray:
        """Of two means against one, where the slice's is the higher."""
        count, total, sums = len(severity), severity.sum(), totals(severity)
        mean, evidence = total / count, np.zeros(len(rows))
        higher = sums > rows * mean
        for size, part in ((rows[higher], sums[higher]), (count - rows[higher], total - sums[higher])):
            if self.binary:
                evidence[higher] += rel_entr(part, size * mean) + rel_entr(size - part, size * (1 - mean))
            else:
                evidence[higher] -= size * np.log(part / (size * mean))
        return evidence

    def p_value(self, inside: BoolArray, losses: FloatArray, severity: FloatArray, design: SampleDesign) -> float:
        if losses[inside].mean() <= LEAST_LIFT * losses[~inside].mean():
            return 1.0
        chance = _fisher(inside, severity) if self.binary else _savage(inside, severity)
        if design.groups is None:
            return chance
        # A score test whose units are the groups, so that a few bad groups do not pass for a rule.
        by_group = design.by_unit((inside - inside.mean()) * (severity - severity.mean()))
        return max(chance, float(ndtr(-by_group.sum() / (np.linalg.norm(by_group) or 1))))


def _fisher(inside: BoolArray, wrong: FloatArray) -> float:
    """The p-value of Fisher's exact test, without the slow import of scipy.stats."""

    def log_choices(whole: float, part: FloatArray | float) -> FloatArray:
        return gammaln(whole + 1) - gammaln(part + 1) - gammaln(whole - part + 1)

    rows, size, errors = len(wrong), inside.sum(), wrong.sum()
    as_many = np.arange(wrong[inside].sum(), min(size, errors) + 1)
    ways = log_choices(errors, as_many) + log_choices(rows - errors, size - as_many)
    return float(np.exp(logsumexp(ways) - log_choices(rows, size)))


def _savage(inside: BoolArray, severity: FloatArray) -> float:
    """The p-value of Savage's test, from a gamma distribution with the mean and variance of a shuffled sum."""
    rows, size = len(severity), inside.sum()
    mean, variance = size * severity.mean(), size * (rows - size) / (rows - 1) * severity.var()
    return float(gammaincc(mean**2 / variance, severity[inside].sum() * mean / variance))


def _measured(
    confirmed: Sequence[ConfirmedRule], losses: FloatArray, design: SampleDesign, binary: bool
) -> Iterator[tuple[Slice, ConfirmedRule]]:
    """Measured on all rows. A rule is dropped where a later one covers its rows with much the same error."""

    def mean(rows: SampleDesign, values: FloatArray) -> Estimate:
        return rows.share(values > 0) if binary else rows.mean_loss(values)

    def covers(wide: BoolArray, narrow: BoolArray) -> bool:
        return bool(wide[narrow].mean() > NEARLY_ALL and losses[narrow].mean() < LEAST_LIFT * losses[wide].mean())

    outside = ~np.any([each.inside for each in confirmed], axis=0)
    for index, (words, columns, inside, p_value, _) in enumerate(confirmed):
        error, elsewhere = (mean(design.take(rows), losses[rows]) for rows in (inside, outside))
        if error.value > elsewhere.value and not any(covers(later.inside, inside) for later in confirmed[index + 1 :]):
            ceiling = mean(design, losses * inside)
            measured = Slice(
                rule=words,
                columns=columns,
                rows=int(inside.sum()),
                error=error,
                error_elsewhere=elsewhere,
                ceiling=ceiling.value,
                ceiling_interval=(ceiling.low, ceiling.high),
                p_value=p_value,
            )
            yield measured, confirmed[index]
