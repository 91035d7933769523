"""The metrics and residuals of a regression."""

import numpy as np
from msgspec import Struct

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.types import FloatArray, IntArray
from fitdoctor.errors.inputs import EncodedPredictions
from fitdoctor.errors.sampling import SampleDesign

PLOTTED = 250  # points; more would enlarge the report, and the bands cover all rows
MOST_BANDS = 12
ROWS_PER_BAND = 120  # so that six rows lie beyond each edge
MOST_BARS = 31
OUTER = 0.005  # of the rows at each end, which would squeeze the others into one bar


class Residuals(Struct, frozen=True, kw_only=True):
    """True minus predicted values, summarised for plots."""

    sample: tuple[tuple[float, float], ...]  # a prediction and its residual
    bands: tuple[tuple[float, float, float, float], ...]  # a prediction, and the 5%, 50% and 95% residuals near it
    edges: tuple[float, ...]
    shares: tuple[float, ...]  # of the rows between edges; the outer two take those beyond


def regression_metrics(predictions: EncodedPredictions, design: SampleDesign) -> dict[str, Estimate]:
    mse = design.mean_loss(predictions.losses)
    return {
        "mse": mse,
        "rmse": Estimate(mse.value**0.5, mse.low**0.5, mse.high**0.5),
        "mae": design.mean_loss(np.abs(predictions.residuals)),
        "mean_residual": design.mean(predictions.residuals),
    }


def summarize_residuals(predictions: EncodedPredictions, rng: np.random.Generator) -> Residuals:
    y_pred, residuals, count = predictions.y_pred, predictions.residuals, len(predictions.y_pred)
    shown = rng.choice(count, min(PLOTTED, count), replace=False)
    bands = []
    for band in prediction_bands(y_pred, ROWS_PER_BAND, rng):
        lower, median, upper = np.quantile(residuals[band], [0.05, 0.5, 0.95]).tolist()
        bands.append((float(np.median(y_pred[band])), lower, median, upper))
    low, high = np.quantile(residuals, [OUTER, 1 - OUTER])
    slack = 1e-6 * max(abs(low), abs(high)) or 0.5  # the bars need a width even where all residuals are equal
    edges = np.linspace(low - slack, high + slack, min(MOST_BARS, 2 * int(count ** (1 / 3)) + 1) + 1)
    return Residuals(
        sample=tuple(zip(y_pred[shown].tolist(), residuals[shown].tolist(), strict=True)),
        bands=tuple(bands) if len(bands) > 1 else (),
        edges=tuple(edges.tolist()),
        shares=tuple((np.histogram(residuals.clip(low, high), edges)[0] / count).tolist()),
    )


def prediction_bands(y_pred: FloatArray, least_rows: int, rng: np.random.Generator) -> list[IntArray]:
    """Groups of rows with similar predictions. Ties are shuffled, since the rows may come sorted by their target."""
    shuffled = rng.permutation(len(y_pred))
    order = shuffled[np.argsort(y_pred[shuffled], kind="stable")]
    return np.array_split(order, min(MOST_BANDS, max(1, len(y_pred) // least_rows)))
