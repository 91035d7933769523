"""Rules that are proposed on one half of the rows, and confirmed on the other."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from fitdoctor._core.types import Array, BoolArray, FloatArray, IntArray
from fitdoctor._data.descriptions import some_rows
from fitdoctor.errors.inputs import InputRows
from fitdoctor.errors.sampling import SampleDesign
from fitdoctor.errors.slice_search import LARGEST_SHARE, RuleSearch, Totals
from fitdoctor.errors.slice_variables import Variables, of_clusters, of_table

LEVEL = 0.05  # of significance, over all rules
LEAST_LIFT = 1.25  # times the figure elsewhere; on many rows, smaller differences are real but not worth a look
LEAST_TABLE = 40  # rows
LEAST_GROUPS = 8  # under four groups on the confirming side can never reach the level
MOST_SEARCHED = 60_000  # rows, unless errors are rare; more would only sharpen the cuts
ENOUGH_ERRORS = 3_000


class Criterion(Protocol):
    """What makes a slice stand out, given a loss for each row or a change in it."""

    def severity(self, losses: FloatArray) -> FloatArray:
        """On a scale where no one row decides. The higher, the more a row belongs in a slice."""

    def evidence(self, severity: FloatArray, rows: FloatArray, totals: Totals) -> FloatArray:
        """As `RuleSearch` takes it."""

    def p_value(self, inside: BoolArray, losses: FloatArray, severity: FloatArray, design: SampleDesign) -> float:
        """The chance that luck alone makes the rows inside stand out so. 1 where it is too little to matter."""


class ConfirmedRule(NamedTuple):
    words: str
    columns: tuple[str, ...]
    inside: BoolArray
    p_value: float
    typical: FloatArray | None  # how well each row stands for the rule's cluster, where it has one


class FoundRules(NamedTuple):
    how: str  # a sentence on how they were sought, or why they were not
    used: IntArray  # the rows that `inside` is of: all of them, unless there are too many images to read
    rules: Sequence[Sequence[ConfirmedRule]]  # for each criterion, strongest first


def find_rules(
    rows: InputRows,
    losses: FloatArray,
    criteria: Sequence[Criterion],
    embeddings: Array | None,
    hidden: Collection[int],
    rng: np.random.Generator,
) -> FoundRules:
    """Each criterion is applied to the rows that the earlier ones' rules leave. No rule uses a `hidden` column."""
    features, design, count = rows.features, rows.design, len(losses)

    def none(reason: str) -> FoundRules:
        return FoundRules(reason, np.arange(count), [()] * len(criteria))

    if embeddings is None and (features is None or features.width == len(hidden)):
        return none("Slices need the rows' columns, and none were given.")
    if count < LEAST_TABLE:
        return none(f"Slices need at least {LEAST_TABLE} rows.")
    if design.groups is not None and design.groups.max() + 1 < LEAST_GROUPS:
        return none(f"Slices are confirmed on other groups, which needs at least {LEAST_GROUPS} of them.")
    if not np.ptp(losses):
        return none("Every row has the same error, so there are no slices.")
    images = [each for each in features.contents.media if each.kind == "image"] if features else []
    used = some_rows(count, min((each.most for each in images), default=count))
    if features and len(used) < count:
        features, design, losses = features.take(used), design.take(used), losses[used]
        embeddings = None if embeddings is None else embeddings[used]
    if features and images and embeddings is None:
        embeddings = images[0].fingerprints(features.values, np.arange(len(used)))

    searched, held_out = _halves(losses, design, rng)
    for medium in features.contents.media if features else ():
        searched = searched[some_rows(len(searched), medium.most)]
    severity = criteria[0].severity(losses[searched])
    variables = of_table(features, searched, severity, hidden) if features else Variables([], [])
    if embeddings is not None:
        variables += of_clusters(embeddings, features, rows.index[used], searched, rng)
    if not variables.found:
        return none("Slices need columns, texts, readable images or embeddings, and these rows have none.")
    finder = _RuleFinder(variables, losses, design, (searched, held_out), len(criteria))
    rules = [finder.confirmed(criterion) for criterion in criteria]

    *others, last = dict.fromkeys(variables.scope)
    scope = f"{', '.join(others)} and {last}" if others else last
    apart = " from other groups" * (design.groups is not None)
    how = f"Rules over {scope} were sought on {len(searched):,} rows and tested on {len(held_out):,} others{apart}."
    how += f" Their figures are estimated from those, for all {count:,}." * (len(used) < count)
    return FoundRules(how, used, rules)


class _RuleFinder:
    def __init__(
        self,
        variables: Variables,
        losses: FloatArray,
        design: SampleDesign,
        halves: tuple[IntArray, IntArray],
        criteria: int,  # which share the level
    ) -> None:
        self._variables, self._losses, self._design, self._criteria = variables, losses, design, criteria
        self._searched, self._held_out = halves
        self._bins = [each.binning.bins(each.searched) for each in variables.found]
        self._unexplained = np.ones(len(losses), bool)  # in no confirmed rule

    def confirmed(self, criterion: Criterion) -> list[ConfirmedRule]:
        found, left = self._variables.found, self._unexplained[self._searched]
        if not left.any():
            return []
        binnings, bins = [each.binning for each in found], [each[left] for each in self._bins]
        severity = criterion.severity(self._losses[self._searched[left]])
        rules = list(RuleSearch(binnings, bins, severity, criterion.evidence, self._variables.screened).rules())
        confirmed = []
        for rule in rules:
            if not len(rows := self._held_out[self._unexplained[self._held_out]]):
                break
            values = {k: found[k].values() for k in rule}
            meets = {k: taken[binnings[k].bins(values[k])] for k, taken in rule.items()}
            test = _RuleTest(criterion, self._losses[rows], self._design.take(rows), len(rules) * self._criteria)
            needed, p_value = test.confirm({k: marks[rows] for k, marks in meets.items()})
            if (
                needed
                and (inside := np.all([meets[k] for k in needed], axis=0))[self._searched].mean() <= LARGEST_SHARE
            ):
                self._unexplained &= ~inside
                words = " and ".join(binnings[k].describe(rule[k], values[k]) for k in needed)
                columns = tuple(dict.fromkeys(binnings[k].name for k in needed))
                typical = next((each for k in needed if (each := found[k].typical) is not None), None)
                confirmed.append(ConfirmedRule(words, columns, inside, p_value, typical))
        return confirmed


class _RuleTest:
    """Tests a rule on rows that the search did not see. `rules` share the level."""

    def __init__(self, criterion: Criterion, losses: FloatArray, design: SampleDesign, rules: int) -> None:
        self._criterion, self._losses, self._design, self._rules = criterion, losses, design, rules
        self._severity = criterion.severity(losses)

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
        if inside.all() or not inside.any():
            return 1.0
        return self._rules * self._criterion.p_value(inside, self._losses, self._severity, self._design)


def _halves(losses: FloatArray, design: SampleDesign, rng: np.random.Generator) -> tuple[IntArray, IntArray]:
    binary = np.isin(losses, (-1, 0, 1)).all()  # of wrong classes, or of a change in them
    half = design.folds(2, losses > (0 if binary else np.median(losses)), rng)
    searched = np.flatnonzero(half == 0)
    most = max(MOST_SEARCHED, int(ENOUGH_ERRORS / np.abs(losses).mean()) if binary and losses.any() else 0)
    if len(searched) > most:
        searched = np.sort(rng.choice(searched, most, replace=False))
    return searched, np.flatnonzero(half == 1)
