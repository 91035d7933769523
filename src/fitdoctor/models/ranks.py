"""Numbers in the forms that kernels and networks learn from best."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from fitdoctor._core.types import FloatArray

QUANTILES = 101
SAMPLE = 20_000  # rows enough to place the quantiles
SOFT_LIMIT = 4.0  # standard deviations; past it a value grows as its logarithm, so that no outlier dominates
MOST_RAMPS = 200  # over all columns, since each costs a network as much as a column does


class AddRanks(TransformerMixin, BaseEstimator):
    """Standardise each column of amounts and append its rank, cut into as many as `ramps` rising pieces.

    A rank spreads out a skewed column, and ramps let a network bend sharply. 0/1 columns pass through.
    """

    def __init__(self, ramps: int = 1) -> None:
        self.ramps = ramps

    def fit(self, X: Any, y: Any = None) -> Self:
        sample = np.asarray(X, dtype=float)[:: 1 + len(X) // SAMPLE]
        self.amounts_ = np.flatnonzero(~np.isin(sample, (0, 1)).all(axis=0) & (np.ptp(sample, axis=0) > 0))
        amounts = sample[:, self.amounts_]
        self.centre_, self.spread_ = amounts.mean(axis=0), amounts.std(axis=0)
        self.quantiles_ = np.quantile(amounts, np.linspace(0, 1, QUANTILES), axis=0).T
        return self

    def transform(self, X: Any) -> FloatArray:
        values = np.array(X, dtype=float)
        amounts = values[:, self.amounts_]
        values[:, self.amounts_] = SOFT_LIMIT * np.arcsinh((amounts - self.centre_) / self.spread_ / SOFT_LIMIT)
        ramps = min(self.ramps, max(1, MOST_RAMPS // max(1, len(self.amounts_))))
        parts = [values]
        for column, quantiles in zip(amounts.T, self.quantiles_, strict=True):
            levels, first, ties = np.unique(quantiles, return_index=True, return_counts=True)
            ranks = np.interp(column, levels, (first + (ties - 1) / 2) / (QUANTILES - 1))
            parts.append(np.sqrt(12) * (np.clip(ramps * ranks[:, None] - np.arange(ramps), 0, 1) - 0.5))
        return np.hstack(parts)
