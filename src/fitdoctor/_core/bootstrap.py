"""Errors with their uncertainty.

A block bootstrap: rows are pooled into blocks, and the blocks are resampled.
Rows that depend on each other (one group, one
stretch of time) share a block. Errors on the same blocks are resampled alike, so differences are paired.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from scipy.special import ndtr, stdtrit

from fitdoctor._core.estimate import COVERAGE, Estimate, Z
from fitdoctor._core.types import FloatArray

RESAMPLES = 1000
TAIL = (1 - COVERAGE) / 2


@dataclass(frozen=True, eq=False)
class Losses:
    """A model's loss on some rows."""

    sums: FloatArray  # of weighted losses, by block
    weights: FloatArray  # by block
    root: bool = False  # the error is the root of the mean loss
    seed_error: float = 0.0  # the standard error, as a share of the error, that comes of the training seeds

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        sums, weights = (np.concatenate(arrays) for arrays in zip(*((p.sums, p.weights) for p in parts), strict=True))
        return cls(sums, weights, parts[0].root, max(part.seed_error for part in parts))

    @classmethod
    def mean(cls, runs: Sequence[Self], seed_error: float) -> Self:
        """Of one model's losses on the same rows, with several seeds."""
        return cls(np.mean([run.sums for run in runs], axis=0), runs[0].weights, runs[0].root, seed_error)

    @cached_property
    def value(self) -> float:
        return float(self._error(self.sums.sum() / self.weights.sum()))

    @cached_property
    def resampled(self) -> FloatArray:
        if not self.seed_error:
            return self._over(drawn=True)
        rng = np.random.default_rng(zlib.crc32(self.sums.tobytes()))  # each model has luck of its own
        return self._over(drawn=True) * np.exp(self.seed_error * rng.standard_normal(RESAMPLES))

    @cached_property
    def out_of_bag(self) -> FloatArray:
        """The error on the blocks that each resample did not draw. NaN where it drew them all."""
        with np.errstate(invalid="ignore"):
            return self._over(drawn=False)

    @property
    def estimate(self) -> Estimate:
        return at_least_zero(self.interval(self.value, self.resampled))

    @property
    def standard_error(self) -> float:
        """In closed form, for where nothing is paired."""
        total = self.weights.sum()
        mean = self.sums.sum() / total
        spread = float(np.hypot.reduce(self.sums - mean * self.weights) / total * _widening(len(self.sums)))
        spread = spread / (2 * self.value) if self.root and self.value else spread
        return math.hypot(spread, self.seed_error * self.value)

    def same_rows(self, other: Self) -> bool:
        """Whether the two can be paired."""
        return np.array_equal(self.weights, other.weights)

    def interval(self, value: float, resampled: FloatArray) -> Estimate:
        """For any figure that was worked out on resamples of these blocks."""
        tail = ndtr(-Z * _widening(len(self.sums)))
        low, high = np.quantile(resampled, [tail, 1 - tail])
        return Estimate(value, min(float(low), value), max(float(high), value))

    def _over(self, drawn: bool) -> FloatArray:
        return self._error(_totals(self.sums, drawn) / _weight_totals(self.weights.tobytes(), drawn))

    def _error(self, mean: FloatArray) -> FloatArray:
        return np.sqrt(mean) if self.root else mean


def at_least_zero(error: Estimate) -> Estimate:
    return Estimate(error.value, max(error.low, min(error.value, 0.0)), error.high)


def _totals(by_block: FloatArray, drawn: bool) -> FloatArray:
    # Short dot products, unlike one matrix product, add in the same order on any number of cores.
    return np.asarray(np.vecdot(_counts(len(by_block), drawn), by_block))


@lru_cache(maxsize=16)
def _weight_totals(weights: bytes, drawn: bool) -> FloatArray:
    """Every model on the same rows has the same."""
    return _totals(np.frombuffer(weights), drawn)


@lru_cache(maxsize=8)
def _counts(blocks: int, drawn: bool) -> FloatArray:
    """How often each resample draws each block, or else 1 for each block that it leaves out."""
    if not drawn:
        return (_counts(blocks, True) == 0).astype(float)
    drawn_blocks = np.random.default_rng(0).integers(blocks, size=(RESAMPLES, blocks))
    return np.array([np.bincount(each, minlength=blocks) for each in drawn_blocks], dtype=float)


def _widening(blocks: int) -> float:
    """A bootstrap over few blocks is too narrow, by about the ratio of Student's interval to the normal one."""
    if blocks < 2:
        return 1.0
    return float(np.sqrt(blocks / (blocks - 1)) * stdtrit(blocks - 1, 1 - TAIL) / Z)
