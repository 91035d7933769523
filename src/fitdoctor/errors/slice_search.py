"""Proposes rules whose rows stand out. slice_rules.py confirms them on other rows."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from fitdoctor._core.types import BoolArray, FloatArray, IntArray, Matrix
from fitdoctor._data.columns import as_numbers
from fitdoctor.errors.features import FeatureTable
from fitdoctor.errors.slice_conditions import Binning, binning_of

SliceRule = dict[int, BoolArray]  # for each of its columns, the bins that it takes
Conditions = tuple[int, ...]
Totals = Callable[[FloatArray], FloatArray]  # from a value for each row to its sum within each candidate slice
# From each row's severity and each candidate's size to its log likelihood ratio, or 0 where it does not stand out.
Evidence = Callable[[FloatArray, FloatArray, Totals], FloatArray]

LEAST_ROWS = 5  # of the searched rows; the other rows could not confirm a smaller slice
LARGEST_SHARE = 0.7  # a rule that takes more of the rows does not narrow the errors down
MOST_CONDITIONS = 3
MOST_RULES = 5
MOST_COLUMNS = 100  # of a wider table, a quick screen picks this many
BEAM = 4
TRIES_PER_COLUMN = 10  # neighbouring cuts are so alike that a column's conditions count as about this many
LEAST_GAIN = 0.05  # of a rule's evidence; on many rows, any further condition would beat chance


class RuleSearch:
    """A beam search on histograms, for rows of high `severity`."""

    def __init__(
        self, binnings: list[Binning], bins: list[IntArray], severity: FloatArray, evidence: Evidence, screened: int
    ) -> None:
        """`screened` counts the conditions that were tried in picking these."""
        self._sizes = [binning.size for binning in binnings]
        self._offsets = np.r_[0, np.cumsum(self._sizes)]
        conditions = [(column, *each) for column, binning in enumerate(binnings) for each in binning.conditions()]
        self._column, self._start, self._stop, self._excluded = np.array(conditions).T
        self._cells = np.column_stack(bins) + self._offsets[:-1]
        self._severity, self._evidence = severity, evidence
        self._chance = float(np.log(TRIES_PER_COLUMN * len(binnings) + screened))  # the best evidence on noise

    def rules(self) -> Iterator[SliceRule]:
        """Each is sought among the rows that the earlier ones leave."""
        for _ in range(MOST_RULES):
            if not np.ptp(self._severity) or not (conditions := self._best()):
                return
            rule: SliceRule = {}
            for condition in conditions:
                column = int(self._column[condition])
                rule[column] = self._taken(condition) & rule.get(column, True)
            yield rule
            rest = ~self._inside(conditions)
            self._cells, self._severity = self._cells[rest], self._severity[rest]

    def _best(self) -> Conditions:
        """A longer rule must beat a shorter one by more than chance would give."""
        beam: list[Conditions] = [()]
        best: Conditions = ()
        to_beat = self._chance
        for _ in range(MOST_CONDITIONS):
            longer = {tuple(sorted(rule)): evidence for short in beam for rule, evidence in self._extensions(short)}
            if not longer:
                break
            beam = sorted(longer, key=lambda rule: -longer[rule])[:BEAM]
            rule, evidence = self._refined(beam[0], longer[beam[0]])
            if evidence > to_beat:
                best, to_beat = rule, evidence
            to_beat += max(self._chance, LEAST_GAIN * to_beat)
        return best

    def _refined(self, rule: Conditions, evidence: float) -> tuple[Conditions, float]:
        """Each condition chosen again, now that the others are known."""
        for _ in range(len(rule) if len(rule) > 1 else 0):
            rule, evidence = next(self._extensions(rule[1:]), ((*rule[1:], rule[0]), evidence))
        return rule, evidence

    def _extensions(self, rule: Conditions) -> Iterator[tuple[Conditions, float]]:
        """The rule extended by the best further condition of each of the best few columns."""
        inside = self._inside(rule)
        cells = self._cells[inside].ravel()
        rows = self._totals(np.bincount(cells, minlength=self._offsets[-1]))
        eligible = (rows >= LEAST_ROWS) & (rows <= LARGEST_SHARE * len(inside)) & (rows < inside.sum())

        def totals(values: FloatArray) -> FloatArray:
            by_bin = np.bincount(cells, np.repeat(values[inside], len(self._sizes)), self._offsets[-1])
            return self._totals(by_bin)[eligible]

        evidence = np.zeros(len(rows))
        evidence[eligible] = self._evidence(self._severity, rows[eligible], totals)
        for _ in range(BEAM):
            if evidence[best := int(evidence.argmax())] > 0:
                yield (*rule, best), float(evidence[best])
            evidence[self._column == self._column[best]] = 0

    def _totals(self, by_bin: FloatArray | IntArray) -> FloatArray:
        running, offset = np.r_[0, by_bin.cumsum()], self._offsets[self._column]
        excluded = by_bin[offset + self._excluded] * (self._excluded >= 0)
        return running[offset + self._stop] - running[offset + self._start] - excluded

    def _taken(self, condition: int) -> BoolArray:
        bins = np.arange(self._sizes[self._column[condition]])
        return (bins >= self._start[condition]) & (bins < self._stop[condition]) & (bins != self._excluded[condition])

    def _inside(self, rule: Conditions) -> BoolArray:
        inside = np.ones(len(self._severity), bool)
        for condition in rule:
            column = self._column[condition]
            inside &= self._taken(condition)[self._cells[:, column] - self._offsets[column]]
        return inside


def screen_columns(features: FeatureTable, severity: FloatArray, places: list[int]) -> list[int]:
    """Of a wide table, the columns whose high, extreme or missing values go most with error."""
    columns = np.array(places, np.intp)
    if len(columns) <= MOST_COLUMNS:
        return columns.tolist()
    excess = severity - severity.mean()
    if features.is_sparse:
        strength = association((features.values != 0).astype(float), excess)[columns]
    else:
        strength = np.array([_best_association(features.column(index), excess) for index in columns])
    return np.sort(columns[np.argsort(-strength, kind="stable")[:MOST_COLUMNS]]).tolist()


def _best_association(column: pd.Series, excess: FloatArray) -> float:
    if column.dtype.kind not in "biuf":
        bins = binning_of("", column, LEAST_ROWS).bins(column)
        return float(association(bins[:, None] == np.unique(bins), excess).max())
    values = as_numbers(column)
    cuts = np.sort(values)[[len(values) // 10, len(values) // 2, -len(values) // 10]]
    return float(association(np.column_stack([values[:, None] > cuts, np.isnan(values)]), excess).max())


def association(marks: Matrix, excess: FloatArray) -> FloatArray:
    """For each column of marks, in proportion to the z score of the marked rows' error."""
    count = marks.sum(axis=0)
    spread = count * (len(excess) - count)
    return np.abs(marks.T @ excess) / np.sqrt(np.maximum(spread, 1)) * (count >= LEAST_ROWS)
