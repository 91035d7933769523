"""Errors with their uncertainty.

Rows are pooled into bundles, and the bundles are resampled. Rows that depend on each other (one group, one
stretch of time) share a bundle. Errors on the same bundles are resampled alike, so differences are paired.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from fitdoctor.core.estimate import COVERAGE, Estimate, Z

Floats = NDArray[np.float64]
RESAMPLES = 1000
TAIL = (1 - COVERAGE) / 2


@dataclass(frozen=True, eq=False)
class Losses:
    """A model's loss on some rows."""

    sums: Floats  # of weighted losses, by bundle
    weights: Floats  # by bundle
    root: bool = False  # the error is the root of the mean loss

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        sums, weights = (np.concatenate(arrays) for arrays in zip(*((p.sums, p.weights) for p in parts), strict=True))
        return cls(sums, weights, parts[0].root)

    @cached_property
    def value(self) -> float:
        return float(self._error(self.sums.sum() / self.weights.sum()))

    @cached_property
    def resampled(self) -> Floats:
        return self._over(_counts(len(self.sums)))

    @cached_property
    def left_out(self) -> Floats:
        """The error on the bundles that each resample did not draw. NaN where it drew them all."""
        with np.errstate(invalid="ignore"):
            return self._over(_counts(len(self.sums)) == 0)

    @property
    def estimate(self) -> Estimate:
        return at_least_zero(self.interval(self.value, self.resampled))

    @property
    def standard_error(self) -> float:
        """In closed form, for where nothing is paired."""
        total = self.weights.sum()
        mean = self.sums.sum() / total
        spread = float(np.hypot.reduce(self.sums - mean * self.weights) / total * _widening(len(self.sums)))
        return spread / (2 * self.value) if self.root and self.value else spread

    def same_rows(self, other: Self) -> bool:
        """Whether the two can be paired."""
        return np.array_equal(self.weights, other.weights)

    def interval(self, value: float, resampled: Floats) -> Estimate:
        """For any figure that was worked out on resamples of these bundles."""
        tail = ndtr(-Z * _widening(len(self.sums)))
        low, high = np.quantile(resampled, [tail, 1 - tail])
        return Estimate(value, min(float(low), value), max(float(high), value))

    def _over(self, counts: NDArray[Any]) -> Floats:
        # einsum, unlike BLAS, adds in the same order on any number of cores.
        sums, weights = (np.einsum("rb,b->r", counts, column) for column in (self.sums, self.weights))
        return self._error(sums / weights)

    def _error(self, mean: Floats) -> Floats:
        return np.sqrt(mean) if self.root else mean


def at_least_zero(error: Estimate) -> Estimate:
    return Estimate(error.value, max(error.low, min(error.value, 0.0)), error.high)


@lru_cache(maxsize=4)
def _counts(bundles: int) -> Floats:
    """How often each resample draws each bundle."""
    return np.random.default_rng(0).multinomial(bundles, np.full(bundles, 1 / bundles), RESAMPLES).astype(float)


def _widening(bundles: int) -> float:
    """A bootstrap over few bundles is too narrow, by about the ratio of Student's interval to the normal one."""
    if bundles < 2:
        return 1.0
    return float(np.sqrt(bundles / (bundles - 1)) * stdtrit(bundles - 1, 1 - TAIL) / Z)
