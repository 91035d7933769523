"""Slices where the second model is worse than the first, and those where it gains most."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from scipy.special import ndtr

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.margins import MIN_GAIN
from fitdoctor._core.types import BoolArray, FloatArray
from fitdoctor.errors import InputRows, SampleDesign, Totals, find_rules

EXTREME = 0.99  # the quantile at which changes are capped, so that no one row makes a slice
LEAST_LIFT = 1.25  # times the change elsewhere


class ChangedSlice(Struct, frozen=True, kw_only=True):
    """A short rule under which the error changed unlike elsewhere."""

    rule: str
    columns: tuple[str, ...]
    rows: int
    before: Estimate
    after: Estimate
    gain: Estimate
    p_value: float  # on rows that the search did not see, corrected for the number of rules


@dataclass(frozen=True)
class ChangedSlices:
    how: str
    worse: Sequence[ChangedSlice] = ()
    better: Sequence[ChangedSlice] = ()


def changed_slices(
    rows: InputRows, before: FloatArray, after: FloatArray, hidden: Collection[int], seed: int
) -> ChangedSlices:
    """`before` and `after` are each row's loss."""
    if np.array_equal(before, after):
        return ChangedSlices("No row's loss changed, so there are no slices.")
    least = MIN_GAIN * float(before.mean())
    criteria = [_Change(1, least), _Change(-1, least)]
    how, used, found = find_rules(rows, after - before, criteria, None, hidden, np.random.default_rng(seed))
    sides: list[list[ChangedSlice]] = [[], []]
    for side, criterion, rules in zip(sides, criteria, found, strict=True):
        for rule in rules:
            inside = used[rule.inside]
            design = rows.design.take(inside)
            measured = ChangedSlice(
                rule=rule.words,
                columns=rule.columns,
                rows=round(len(inside) * len(before) / len(used)),
                before=design.mean_loss(before[inside]),
                after=design.mean_loss(after[inside]),
                gain=design.mean(before[inside] - after[inside]),
                p_value=rule.p_value,
            )
            side += [measured] * (criterion.sign * measured.gain.value < 0)
    return ChangedSlices(how, *sides)


@dataclass(frozen=True)
class _Change:
    """A slice must change in this direction, and by more than the other rows do."""

    sign: int  # 1 for a rise in loss
    least: float  # a smaller change does not matter

    def severity(self, losses: FloatArray) -> FloatArray:
        cap = np.quantile(np.abs(losses[losses != 0]), EXTREME) if losses.any() else 0.0
        return np.clip(self.sign * losses, -cap, cap)

    def evidence(self, severity: FloatArray, rows: FloatArray, totals: Totals) -> FloatArray:
        """Half a squared z score, by the slice's own spread, since changes vary more where errors are large."""
        excess = severity - max(float(severity.mean()), 0)
        sums, squares = totals(excess), totals(excess**2)
        return np.divide(sums**2, 2 * squares, out=np.zeros(len(rows)), where=(sums > 0) & (squares > 0))

    def p_value(self, inside: BoolArray, losses: FloatArray, severity: FloatArray, design: SampleDesign) -> float:
        within, elsewhere = (self.sign * np.average(losses[k], weights=design.weights[k]) for k in (inside, ~inside))
        if within <= max(self.least, LEAST_LIFT * elsewhere):
            return 1.0
        share, mean = (np.average(each, weights=design.weights) for each in (inside, severity))
        scores = inside * severity, (inside - share) * (severity - mean)
        by_unit = [design.by_unit(design.weights * each) for each in scores]
        return max(float(ndtr(-each.sum() / (np.linalg.norm(each) or 1))) for each in by_unit)
