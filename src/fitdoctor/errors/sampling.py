"""Means and shares of weighted, grouped rows, with intervals in closed form."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from fitdoctor._core.bootstrap import TAIL
from fitdoctor._core.estimate import Estimate, Z
from fitdoctor._core.types import BoolArray, FloatArray, IntArray

WIDEST = 5.0  # in natural logarithms; an interval beyond this is no more informative


@dataclass(frozen=True, eq=False)
class SampleDesign:
    """How much each row counts, and which rows depend on each other."""

    weights: FloatArray
    groups: IntArray | None = None

    @classmethod
    def of(cls, count: int, weights: ArrayLike | None, groups: ArrayLike | None) -> Self:
        return cls(
            np.ones(count) if weights is None else np.asarray(weights, dtype=float),
            None if groups is None else pd.factorize(np.asarray(groups))[0],
        )

    def take(self, rows: IntArray | BoolArray) -> Self:
        return type(self)(self.weights[rows], None if self.groups is None else pd.factorize(self.groups[rows])[0])

    def by_unit(self, values: FloatArray) -> FloatArray:
        """Sums within each independent unit: a group, or else a row."""
        return values if self.groups is None else np.bincount(self.groups, values).astype(float)

    def margin(self, influence: FloatArray) -> float:
        """Half the width of a figure's interval, from each row's influence on it. 0 where there is one unit."""
        units = self.by_unit(influence)
        count = max(len(units), 2)
        return float(stdtrit(count - 1, 1 - TAIL) * np.sqrt(count / (count - 1) * np.square(units).sum()))

    def mean(self, values: FloatArray) -> Estimate:
        shares = self.weights / self.weights.sum()
        value = float((shares * values).sum())
        margin = self.margin(shares * (values - value))
        return Estimate(value, value - margin, value + margin)

    def mean_loss(self, losses: FloatArray) -> Estimate:
        """Losses are skewed, so the interval is symmetric on a logarithmic scale."""
        plain = self.mean(losses)
        factor = np.exp(min((plain.high - plain.value) / plain.value, WIDEST)) if plain.value else 1.0
        return Estimate(plain.value, float(plain.value / factor), float(plain.value * factor))

    def share(self, marked: BoolArray) -> Estimate:
        if not len(marked):
            return wilson(0.0, 0.0)
        return wilson(float(self.weights[marked].sum() / self.weights.sum()), self.effective_rows(marked))

    def effective_rows(self, marked: BoolArray) -> float:
        """The effective sample size for the share of marked rows (Korn and Graubard)."""
        shares = self.weights / self.weights.sum()
        at_most = 1 / float(np.square(shares).sum())
        if self.groups is None:
            return at_most
        if marked.all() or not marked.any() or not self.groups.any():
            return 1 / float(np.square(self.by_unit(shares)).sum())
        share = self.mean(marked.astype(float))
        return min(at_most, share.value * (1 - share.value) / max(share.standard_error**2, np.finfo(float).eps))

    def folds(self, count: int, strata: BoolArray, rng: np.random.Generator) -> IntArray:
        """A fold for each row. Groups stay whole, and each fold gets its share of the rows marked in `strata`."""
        marks = self.by_unit(strata.astype(float))
        shuffled = rng.permutation(len(marks))
        fold = np.empty(len(marks), np.intp)
        fold[shuffled[np.argsort(marks[shuffled] > 0, kind="stable")]] = np.arange(len(marks)) % count
        return fold if self.groups is None else fold[self.groups]


def wilson(share: float, rows: float) -> Estimate:
    """Wilson's interval, which stays sound at shares of 0 and 1."""
    if not rows:
        return Estimate(share, 0.0, 1.0)
    centre = (share * rows + Z**2 / 2) / (rows + Z**2)
    margin = Z * (max(share * (1 - share), 0) * rows + Z**2 / 4) ** 0.5 / (rows + Z**2)
    return Estimate(share, min(max(centre - margin, 0.0), share), max(min(centre + margin, 1.0), share))


def f1_from_jaccard(jaccard: Estimate) -> Estimate:
    """F1 is not a share of rows, but it rises with the Jaccard index TP / (TP + FP + FN), which is one."""
    return Estimate(*(2 * share / (1 + share) for share in (jaccard.value, jaccard.low, jaccard.high)))
