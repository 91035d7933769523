"""The search for rules under which errors gather. It proposes; other rows must confirm."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from fitdoctor._core.types import FloatArray, IntArray
from fitdoctor.errors.slice_conditions import Binning

Mask = NDArray[np.bool_]
Rule = dict[int, Mask]  # for each of its columns, the bins that it takes
Conditions = tuple[int, ...]

LEAST_ROWS = 5  # of the searched rows; the other rows could not confirm a smaller slice
LARGEST_SHARE = 0.7  # a rule that takes more of the rows points nowhere
MOST_CONDITIONS = 3
MOST_RULES = 5
BEAM = 4
TRIES_PER_COLUMN = 10  # neighbouring cuts are so alike that a column's conditions count as about this many
LEAST_GAIN = 0.05  # of a rule's evidence; on many rows, any further condition would pass the bar of chance


class RuleSearch:
    """A beam search on histograms. `badness` is 0 or 1 for each row, or else exponentially distributed."""

    def __init__(self, binnings: list[Binning], bins: list[IntArray], badness: FloatArray, binary: bool) -> None:
        self._sizes = [binning.size for binning in binnings]
        self._offsets = np.r_[0, np.cumsum(self._sizes)]
        runs = [binning.conditions() for binning in binnings]
        self._column = np.repeat(np.arange(len(runs)), [len(run.start) for run in runs])
        self._start, self._stop, self._but = (np.concatenate(part) for part in zip(*runs, strict=True))
        self._cells = np.column_stack(bins) + self._offsets[:-1]
        self._badness, self._binary = badness, binary
        self._bar = float(np.log(TRIES_PER_COLUMN * len(binnings)))  # the evidence that chance gives the best condition

    def rules(self) -> Iterator[Rule]:
        """Each is sought among the rows that the earlier ones leave."""
        for _ in range(MOST_RULES):
            if not np.ptp(self._badness) or not (conditions := self._best()):
                return
            rule: Rule = {}
            for condition in conditions:
                column = int(self._column[condition])
                rule[column] = self._taken(condition) & rule.get(column, True)
            yield rule
            rest = ~self._inside(conditions)
            self._cells, self._badness = self._cells[rest], self._badness[rest]

    def _best(self) -> Conditions:
        """A longer rule must beat a shorter one by more than chance would give."""
        beam: list[Conditions] = [()]
        best: Conditions = ()
        to_beat = self._bar
        for _ in range(MOST_CONDITIONS):
            longer = {tuple(sorted(rule)): evidence for short in beam for rule, evidence in self._extensions(short)}
            if not longer:
                break
            beam = sorted(longer, key=lambda rule: -longer[rule])[:BEAM]
            rule, evidence = self._refined(beam[0], longer[beam[0]])
            if evidence > to_beat:
                best, to_beat = rule, evidence
            to_beat += max(self._bar, LEAST_GAIN * to_beat)
        return best

    def _refined(self, rule: Conditions, evidence: float) -> tuple[Conditions, float]:
        """Each condition chosen again, now that the others are known."""
        for _ in range(len(rule) if len(rule) > 1 else 0):
            rule, evidence = next(self._extensions(rule[1:]), ((*rule[1:], rule[0]), evidence))
        return rule, evidence

    def _extensions(self, rule: Conditions) -> Iterator[tuple[Conditions, float]]:
        """With the best further condition of each of the best few columns."""
        inside = self._inside(rule)
        cells, badness = self._cells[inside].ravel(), np.repeat(self._badness[inside], len(self._sizes))
        rows, sums = (self._totals(np.bincount(cells, each, self._offsets[-1])) for each in (None, badness))
        evidence = np.where(rows < inside.sum(), self._evidence(rows, sums), 0)
        for _ in range(BEAM):
            if evidence[best := int(evidence.argmax())] > 0:
                yield (*rule, best), float(evidence[best])
            evidence[self._column == self._column[best]] = 0

    def _totals(self, by_bin: Any) -> FloatArray:
        running, offset = np.r_[0, by_bin.cumsum()], self._offsets[self._column]
        return (
            running[offset + self._stop] - running[offset + self._start] - by_bin[offset + self._but] * (self._but >= 0)
        )

    def _evidence(self, rows: FloatArray, sums: FloatArray) -> FloatArray:
        """The log likelihood ratio of two means against one, where the slice's is the higher."""
        count, total = len(self._badness), self._badness.sum()
        mean, evidence = total / count, np.zeros(len(rows))
        fit = (rows >= LEAST_ROWS) & (rows <= LARGEST_SHARE * count) & (sums > rows * mean)
        for size, part in ((rows[fit], sums[fit]), (count - rows[fit], total - sums[fit])):
            if self._binary:
                evidence[fit] += rel_entr(part, size * mean) + rel_entr(size - part, size * (1 - mean))
            else:
                evidence[fit] -= size * np.log(part / (size * mean))
        return evidence

    def _taken(self, condition: int) -> Mask:
        bins = np.arange(self._sizes[self._column[condition]])
        return (bins >= self._start[condition]) & (bins < self._stop[condition]) & (bins != self._but[condition])

    def _inside(self, rule: Conditions) -> Mask:
        inside = np.ones(len(self._badness), bool)
        for condition in rule:
            column = self._column[condition]
            inside &= self._taken(condition)[self._cells[:, column] - self._offsets[column]]
        return inside
