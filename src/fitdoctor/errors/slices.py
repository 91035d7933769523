"""Slices: rules that are proposed on one half of the rows, and confirmed on the other."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import replace
from scipy.special import gammaincc, gammaln, logsumexp, ndtr

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.types import Array, BoolArray, FloatArray, IntArray
from fitdoctor._data.descriptions import some_rows
from fitdoctor.errors.inputs import EncodedPredictions, InputRows
from fitdoctor.errors.sampling import SampleDesign
from fitdoctor.errors.slice_search import LARGEST_SHARE, RuleSearch
from fitdoctor.errors.slice_variables import Variables, of_clusters, of_table

LEVEL = 0.05  # of significance, over all rules
LEAST_LIFT = 1.25  # times the error elsewhere; on many rows, smaller differences are real but not worth a look
LEAST_TABLE = 40  # rows
LEAST_GROUPS = 8  # under four groups on the confirming side can never reach the level
MOST_SEARCHED = 60_000  # rows, unless errors are rare; more would only sharpen the cuts
ENOUGH_ERRORS = 3_000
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


class _ConfirmedRule(NamedTuple):
    conditions: list[tuple[str, str]]  # each one's column, and its words
    inside: BoolArray
    p_value: float
    typical: FloatArray | None  # how well each row stands for the rule's cluster, where it has one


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
    features, design, losses, binary = rows.features, rows.design, predictions.losses, predictions.binary_losses
    if embeddings is None and (features is None or features.width == len(hidden)):
        return FoundSlices("Slices need the rows' columns, and none were given.")
    if len(losses) < LEAST_TABLE:
        return FoundSlices(f"Slices need at least {LEAST_TABLE} rows.")
    if design.groups is not None and design.groups.max() + 1 < LEAST_GROUPS:
        return FoundSlices(f"Slices are confirmed on other groups, which needs at least {LEAST_GROUPS} of them.")
    if not np.ptp(losses):
        return FoundSlices("Every row has the same error, so there are no slices.")
    images = [each for each in features.contents.media if each.kind == "image"] if features else []
    used, count = some_rows(len(losses), min((each.most for each in images), default=len(losses))), len(losses)
    if features and len(used) < count:
        features, design, losses = features.take(used), design.take(used), losses[used]
        embeddings = None if embeddings is None else embeddings[used]
    if features and images and embeddings is None:
        embeddings = images[0].fingerprints(features.values, np.arange(len(used)))

    searched, held_out = _halves(losses, design, binary, rng)
    for medium in features.contents.media if features else ():
        searched = searched[some_rows(len(searched), medium.most)]
    severity = _severity(losses[searched], binary)
    variables = of_table(features, searched, severity, hidden) if features else Variables([], [])
    if embeddings is not None:
        variables += of_clusters(embeddings, features, rows.index[used], searched, rng)
    if not variables.found:
        return FoundSlices("Slices need columns, texts, readable images or embeddings, and these rows have none.")
    binnings = [each.binning for each in variables.found]
    bins = [each.binning.bins(each.searched) for each in variables.found]
    rules = list(RuleSearch(binnings, bins, severity, binary, variables.screened).rules())
    confirmed, unexplained = [], held_out
    for rule in rules:
        values = {k: variables.found[k].values() for k in rule}
        meets = {k: taken[binnings[k].bins(values[k])] for k, taken in rule.items()}
        test = _RuleTest(losses[unexplained], design.take(unexplained), binary, len(rules))
        needed, p_value = test.confirm({k: marks[unexplained] for k, marks in meets.items()})
        if needed and (inside := np.all([meets[k] for k in needed], axis=0))[searched].mean() <= LARGEST_SHARE:
            unexplained = unexplained[~inside[unexplained]]
            words = [(binnings[k].name, binnings[k].describe(rule[k], values[k])) for k in needed]
            typical = next((each for k in needed if (each := variables.found[k].typical) is not None), None)
            confirmed.append(_ConfirmedRule(words, inside, p_value, typical))

    measured = list(_measured(confirmed, losses, design, binary))
    *others, last = dict.fromkeys(variables.scope)
    scope, apart = (
        f"{', '.join(others)} and {last}" if others else last,
        " from other groups" * (design.groups is not None),
    )
    how = f"Rules over {scope} were sought on {len(searched):,} rows and tested on {len(held_out):,} others{apart}."
    how += f" Their figures are estimated from those, for all {count:,}." * (len(used) < count)
    slices = [replace(each, rows=round(each.rows * count / len(used))) for each, _ in measured]
    return FoundSlices(how, slices, [used[_to_show(rule, losses)] for _, rule in measured])


def _to_show(rule: _ConfirmedRule, losses: FloatArray) -> IntArray:
    """A cluster is shown by its most typical rows, and any other slice by its worst."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(rule.inside))
    return rows[np.argsort(-(losses if rule.typical is None else rule.typical)[rows], kind="stable")]


class _RuleTest:
    """Tests a rule on rows that the search did not see. `rules` share the level. `binary` losses are 0 or 1."""

    def __init__(self, losses: FloatArray, design: SampleDesign, binary: bool, rules: int) -> None:
        self._losses, self._design, self._binary, self._rules = losses, design, binary, rules
        self._severity = _severity(losses, binary)

    def confirm(self, meets: dict[int, BoolArray]) -> tuple[list[int], float]:
        """The columns that the rule needs, or none where it fails, and its p-value."""
        needed = sorted(meets)
        inside = np.all(list(meets.values()), axis=0)
        if (p_value := self._p_value(inside)) > LEVEL:
            return [], p_value
        for column in needed.copy():
            wider = np.all([meets[k] for k in needed if k != column], axis=0)
            if len(needed) > 1 and self._is_needless(inside, wider) and (shorter := self._p_value(wider)) <= LEVEL:
                needed.remove(column)
                inside, p_value = wider, shorter
        return needed, p_value

    def _is_needless(self, inside: BoolArray, wider: BoolArray) -> bool:
        """Whether the rows that a condition excludes are more like those inside than like the rest."""
        if not (between := wider & ~inside).any():
            return True
        means = [self._severity[part].mean() for part in (between, inside, ~wider) if part.any()]
        return len(means) == 3 and bool(2 * means[0] > means[1] + means[2])

    def _p_value(self, inside: BoolArray) -> float:
        """The chance of so high an error inside by luck alone. 1 where the rise is too small to matter."""
        losses, severity = self._losses, self._severity
        if inside.all() or not inside.any() or losses[inside].mean() <= LEAST_LIFT * losses[~inside].mean():
            return 1.0
        chance = _fisher(inside, severity) if self._binary else _savage(inside, severity)
        if self._design.groups is not None:
            # A score test whose units are the groups, so that a few bad groups do not pass for a rule.
            by_group = self._design.by_unit((inside - inside.mean()) * (severity - severity.mean()))
            chance = max(chance, float(ndtr(-by_group.sum() / (np.linalg.norm(by_group) or 1))))
        return self._rules * chance


def _severity(losses: FloatArray, binary: bool) -> FloatArray:
    """Ranks on an exponential scale (Savage's scores): the largest errors count most, but no one row decides."""
    return losses if binary else -np.log1p(-pd.Series(losses).rank().to_numpy() / (len(losses) + 1))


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
    confirmed: list[_ConfirmedRule], losses: FloatArray, design: SampleDesign, binary: bool
) -> Iterator[tuple[Slice, _ConfirmedRule]]:
    """Measured on all rows. A rule is dropped where a later one covers its rows with much the same error."""

    def mean(rows: SampleDesign, values: FloatArray) -> Estimate:
        return rows.share(values > 0) if binary else rows.mean_loss(values)

    def covers(wide: BoolArray, narrow: BoolArray) -> bool:
        return bool(wide[narrow].mean() > NEARLY_ALL and losses[narrow].mean() < LEAST_LIFT * losses[wide].mean())

    outside = ~np.any([each.inside for each in confirmed], axis=0)
    for index, (words, inside, p_value, _) in enumerate(confirmed):
        error, elsewhere = (mean(design.take(rows), losses[rows]) for rows in (inside, outside))
        if error.value > elsewhere.value and not any(covers(later.inside, inside) for later in confirmed[index + 1 :]):
            ceiling = mean(design, losses * inside)
            measured = Slice(
                rule=" and ".join(phrase for _, phrase in words),
                columns=tuple(dict.fromkeys(name for name, _ in words)),
                rows=int(inside.sum()),
                error=error,
                error_elsewhere=elsewhere,
                ceiling=ceiling.value,
                ceiling_interval=(ceiling.low, ceiling.high),
                p_value=p_value,
            )
            yield measured, confirmed[index]


def _halves(
    losses: FloatArray, design: SampleDesign, binary: bool, rng: np.random.Generator
) -> tuple[IntArray, IntArray]:
    half = design.folds(2, losses > (0 if binary else np.median(losses)), rng)
    searched = np.flatnonzero(half == 0)
    most = max(MOST_SEARCHED, int(ENOUGH_ERRORS / losses.mean()) if binary else 0)
    if len(searched) > most:
        searched = np.sort(rng.choice(searched, most, replace=False))
    return searched, np.flatnonzero(half == 1)
