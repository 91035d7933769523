"""The errors of a regression."""

from typing import Any

import numpy as np

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.types import FloatArray, IntArray
from fitdoctor.errors.inputs import Predictions
from fitdoctor.errors.records import Residuals
from fitdoctor.errors.sampling import Sampling

PLOTTED = 250  # points; more would weigh on the report, and the bands speak for all rows
MOST_BANDS = 12
ROWS_PER_BAND = 120  # so that six rows lie beyond each edge
MOST_BARS = 31
OUTER = 0.005  # of the rows at each end, which would squeeze the others into one bar


def regression_metrics(rows: Predictions, sampling: Sampling) -> dict[str, Estimate]:
    residuals = rows.true - rows.predicted
    mse = sampling.mean_loss(residuals**2)
    return {
        "mse": mse,
        "rmse": Estimate(mse.value**0.5, mse.low**0.5, mse.high**0.5),
        "mae": sampling.mean_loss(np.abs(residuals)),
        "mean_residual": sampling.mean(residuals),
    }


def summed_up(rows: Predictions, rng: np.random.Generator) -> Residuals:
    residuals = rows.true - rows.predicted
    shown = rng.choice(len(rows), min(PLOTTED, len(rows)), replace=False)
    bands: list[Any] = [
        (float(np.median(rows.predicted[band])), *np.quantile(residuals[band], [0.05, 0.5, 0.95]).tolist())
        for band in bands_of(rows.predicted, ROWS_PER_BAND, rng)
    ]
    low, high = np.quantile(residuals, [OUTER, 1 - OUTER])
    slack = 1e-6 * max(abs(low), abs(high)) or 0.5  # the bars need a width even where all residuals are equal
    edges = np.linspace(low - slack, high + slack, min(MOST_BARS, 2 * int(len(rows) ** (1 / 3)) + 1) + 1)
    counts, _ = np.histogram(residuals.clip(low, high), edges)
    return Residuals(
        sample=tuple(zip(rows.predicted[shown].tolist(), residuals[shown].tolist(), strict=True)),
        bands=tuple(bands) if len(bands) > 1 else (),
        edges=tuple(edges.tolist()),
        shares=tuple((counts / len(rows)).tolist()),
    )


def bands_of(predicted: FloatArray, least_rows: int, rng: np.random.Generator) -> list[IntArray]:
    """Rows with similar predictions. Ties are shuffled, since the rows may come sorted by their target."""
    shuffled = rng.permutation(len(predicted))
    order = shuffled[np.argsort(predicted[shuffled], kind="stable")]
    return np.array_split(order, min(MOST_BANDS, max(1, len(predicted) // least_rows)))
