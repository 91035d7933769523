"""The plots of an error analysis."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from fitdoctor._report.html import Plot, plot
from fitdoctor._report.plots import COLOURS, legend_above
from fitdoctor.errors.regression import Residuals
from fitdoctor.errors.thresholds import PrecisionRecallCurve, Threshold

if TYPE_CHECKING:
    from fitdoctor.errors.result import ErrorAnalysis


def error_plots(analysis: ErrorAnalysis) -> list[Plot]:
    if table := analysis.scores:
        curve = PrecisionRecallCurve(table, table.above().sum(axis=0))
        return [
            plot(
                "Precision against recall",
                partial(_draw_trade_off, curve, analysis.chosen),
                "Healthy: the curve stays far above chance, and bends close to the top right corner.",
            ),
            plot(
                "Precision and recall by threshold",
                partial(_draw_by_threshold, curve, analysis.chosen),
                "Healthy: both are high over a wide range, so the exact threshold matters little.",
            ),
        ]
    if residuals := analysis.residuals:
        sample = f" The points are {len(residuals.sample)} random rows." * (len(residuals.sample) < analysis.rows)
        return [
            plot(
                "Residuals against predictions",
                partial(_draw_residuals, residuals),
                f"Healthy: a level band around 0. A bend is bias, and a funnel is uneven noise.{sample}",
            ),
            plot(
                "Distribution of residuals",
                partial(_draw_histogram, residuals),
                "Healthy: one hump, centred on 0, with short tails. The outer bars take all rows beyond them.",
            ),
        ]
    return []


def _draw_trade_off(curve: PrecisionRecallCurve, chosen: Threshold | None, ax: Axes) -> None:
    defined = curve.flagged > 0  # precision needs a row that is predicted positive
    precision, recall = curve.precision[defined], curve.recall[defined]
    ax.plot(recall, precision, color=COLOURS["train"], label="model", drawstyle="steps-post")
    ax.axhline(precision[0], color=COLOURS["muted"], linestyle=":", label="chance")
    if chosen:
        estimates = chosen.metrics["recall"], chosen.metrics["precision"]
        across, up = ([[each.value - each.low], [each.high - each.value]] for each in estimates)
        point = [chosen.recall], [chosen.precision]
        ax.errorbar(*point, up, across, fmt="o", color=COLOURS["dev"], markersize=5, label="threshold")
    ax.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    legend_above(ax)


def _draw_by_threshold(curve: PrecisionRecallCurve, chosen: Threshold | None, ax: Axes) -> None:
    defined = curve.flagged > 0
    cuts = np.array(curve.cuts)[defined]
    ax.plot(cuts, curve.precision[defined], color=COLOURS["train"], label="precision")
    ax.plot(cuts, curve.recall[defined], color=COLOURS["dev"], label="recall", linestyle="--")
    if chosen:
        ax.axvline(chosen.value, color=COLOURS["muted"], linestyle=":", label="threshold")
    ax.set(xlabel="threshold", ylabel="precision and recall", ylim=(0, 1.02))
    legend_above(ax)


def _draw_residuals(residuals: Residuals, ax: Axes) -> None:
    ax.axhline(0, color=COLOURS["muted"], linewidth=1)
    ax.plot(*zip(*residuals.sample, strict=True), ".", color=COLOURS["train"], mew=0, alpha=0.55, label="rows")
    if residuals.bands:
        predicted, low, middle, high = zip(*residuals.bands, strict=True)
        ax.fill_between(predicted, low, high, color=COLOURS["dev"], alpha=0.16, lw=0, label="middle 90%")
        ax.plot(predicted, middle, color=COLOURS["dev"], label="median")
    ax.set(xlabel="predicted", ylabel="true − predicted")
    ax.locator_params(axis="x", nbins=5)
    legend_above(ax)


def _draw_histogram(residuals: Residuals, ax: Axes) -> None:
    ax.stairs(residuals.shares, residuals.edges, fill=True, color=COLOURS["train"], alpha=0.7)
    ax.axvline(0, color=COLOURS["muted"], linewidth=1)
    ax.set(xlabel="true − predicted", ylabel="share of rows")
    ax.locator_params(axis="x", nbins=5)
    ax.yaxis.set_major_formatter(ticker.FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    ax.set_axisbelow(True)
