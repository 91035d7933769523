"""How much of some rows' residual one feature explains. A search asks this of thousands."""

import numpy as np
from scipy import sparse

from fitdoctor._core.types import BoolArray, FloatArray, IntArray
from fitdoctor.models.features import Feature

ROWS_PER_BIN, LEAST_BINS, MOST_BINS = 80, 6, 16
PRIOR_ROWS = 10  # pull a bin's mean residual toward 0


class ResidualSample:
    """The arrays are rows × outputs. Only the rows that choose have a say."""

    def __init__(self, residuals: FloatArray, curvature: FloatArray, outputs: FloatArray, chooses: BoolArray) -> None:
        self._curvature, self._outputs, self._chooses = curvature, outputs, chooses
        self._gradient, self._hessian = residuals * chooses[:, None], curvature * chooses[:, None]
        self._prior = PRIOR_ROWS * curvature.mean() - self._hessian  # and a row leaves itself out of its bin
        self._squares = np.vdot(self._gradient, self._gradient)
        self._bins = int(np.clip(chooses.sum() // ROWS_PER_BIN, LEAST_BINS, MOST_BINS))
        self._edges = np.arange(1, self._bins) * len(chooses) // self._bins

    def correction(self, feature: Feature, values: FloatArray) -> FloatArray:
        """How the feature would move the outputs."""
        if feature.reads != "targets":
            return self.by_bins(values)
        # Its values are predictions themselves. What they share with the model's is no news.
        return less_line(values, self._outputs, self._chooses)

    def by_bins(self, values: FloatArray) -> FloatArray:
        """A Newton step for each quantile bin."""
        bins = (np.sort(values)[self._edges, None] < values).sum(axis=0, dtype=np.int8).astype(np.intp)
        bins[np.isnan(values)] = self._bins
        gradient, hessian = (_sums(bins, each).take(bins, axis=0) for each in (self._gradient, self._hessian))
        return self._curvature * (gradient - self._gradient) / (hessian + self._prior)

    def explained(self, correction: FloatArray) -> float:
        """The share of the squared residual that the best multiple of the correction removes."""
        step = correction * self._chooses[:, None]
        share = np.maximum(np.vdot(step, self._gradient), 0) ** 2 / np.vdot(step, step) / self._squares
        return float(share) if np.isfinite(share) else 0.0


def less_line(values: FloatArray, outputs: FloatArray, fitted_on: BoolArray) -> FloatArray:
    """What a straight line in the outputs leaves of the values."""
    values, outputs = (each - each[fitted_on].mean(axis=0) for each in (values, outputs))
    slope = np.sum(values[fitted_on] * outputs[fitted_on]) / (np.sum(outputs[fitted_on] ** 2) or 1.0)
    return values - slope * outputs


def _sums(bins: IntArray, values: FloatArray) -> FloatArray:
    if values.shape[1] == 1:
        return np.bincount(bins, values[:, 0]).astype(float, copy=False)[:, None]
    return sparse.csc_array((np.ones(len(bins)), bins, np.arange(len(bins) + 1)), (MOST_BINS + 1, len(bins))) @ values
