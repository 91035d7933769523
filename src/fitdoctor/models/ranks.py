"""Scaling and rank features, which help kernel machines and networks to learn from numeric columns."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from fitdoctor._core.types import FloatArray, TableLike

QUANTILES = 101
SAMPLE = 20_000  # rows enough to place the quantiles
SOFT_LIMIT = 4.0  # standard deviations; past it a value grows as its logarithm, so that no outlier dominates
MOST_RAMPS = 200  # over all columns, since each costs a network as much as a column does


class AddRanks(TransformerMixin, BaseEstimator):
    """Standardise each numeric column and append its rank, encoded as up to `ramps` piecewise-linear features.

    A rank spreads out a skewed column, and ramps let a network bend sharply. 0/1 columns pass through.
    """

    def __init__(self, ramps: int = 1) -> None:
        self.ramps = ramps

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        sample = np.asarray(X, dtype=float)[:: 1 + len(X) // SAMPLE]
        self.amounts_ = np.flatnonzero(~np.isin(sample, (0, 1)).all(axis=0) & (np.ptp(sample, axis=0) > 0))
        numeric = sample[:, self.amounts_]
        self.centre_, self.spread_ = numeric.mean(axis=0), numeric.std(axis=0)
        self.quantiles_ = np.quantile(numeric, np.linspace(0, 1, QUANTILES), axis=0).T
        return self

    def transform(self, X: TableLike) -> FloatArray:
        values = np.array(X, dtype=float)
        numeric = values[:, self.amounts_]
        values[:, self.amounts_] = SOFT_LIMIT * np.arcsinh((numeric - self.centre_) / self.spread_ / SOFT_LIMIT)
        ramps = min(self.ramps, max(1, MOST_RAMPS // max(1, len(self.amounts_))))
        parts = [values]
        for column, quantiles in zip(numeric.T, self.quantiles_, strict=True):
            levels, first, ties = np.unique(quantiles, return_index=True, return_counts=True)
            ranks = np.interp(column, levels, (first + (ties - 1) / 2) / (QUANTILES - 1))
            parts.append(np.sqrt(12) * (np.clip(ramps * ranks[:, None] - np.arange(ramps), 0, 1) - 0.5))
        return np.hstack(parts)
