"""The plots of an error analysis, on matplotlib axes."""

from typing import Any

import numpy as np
from matplotlib import ticker

from fitdoctor._report.plots import COLOURS, legend_above
from fitdoctor.errors.records import Residuals
from fitdoctor.errors.threshold_records import ScoreTable, Threshold


def draw_trade_off(ax: Any, table: ScoreTable, chosen: Threshold | None) -> None:
    _, precision, recall = _curve(table)
    ax.plot(recall, precision, color=COLOURS["train"], label="model", drawstyle="steps-post")
    ax.axhline(precision[0], color=COLOURS["muted"], linestyle=":", label="chance")
    if chosen:
        across, up = (
            [[each.value - each.low], [each.high - each.value]]
            for each in map(chosen.metrics.get, ("recall", "precision"))
            if each
        )
        marks = {"fmt": "o", "color": COLOURS["dev"], "markersize": 5}
        ax.errorbar([chosen.recall], [chosen.precision], up, across, label="threshold", **marks)
    ax.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    legend_above(ax)


def draw_by_threshold(ax: Any, table: ScoreTable, chosen: Threshold | None) -> None:
    cuts, precision, recall = _curve(table)
    ax.plot(cuts, precision, color=COLOURS["train"], label="precision")
    ax.plot(cuts, recall, color=COLOURS["dev"], label="recall", linestyle="--")
    if chosen:
        ax.axvline(chosen.value, color=COLOURS["muted"], linestyle=":", label="threshold")
    ax.set(xlabel="threshold", ylim=(0, 1.02))
    legend_above(ax)


def draw_residuals(ax: Any, residuals: Residuals) -> None:
    ax.axhline(0, color=COLOURS["muted"], linewidth=1)
    ax.plot(*zip(*residuals.sample, strict=True), ".", color=COLOURS["train"], mew=0, alpha=0.55, label="rows")
    if residuals.bands:
        predicted, low, middle, high = zip(*residuals.bands, strict=True)
        ax.fill_between(predicted, low, high, color=COLOURS["dev"], alpha=0.16, lw=0, label="middle 90%")
        ax.plot(predicted, middle, color=COLOURS["dev"], label="median")
    ax.set(xlabel="predicted", ylabel="true − predicted")
    ax.locator_params(axis="x", nbins=5)
    legend_above(ax)


def draw_histogram(ax: Any, residuals: Residuals) -> None:
    ax.stairs(residuals.shares, residuals.edges, fill=True, color=COLOURS["train"], alpha=0.7)
    ax.axvline(0, color=COLOURS["muted"], linewidth=1)
    ax.set(xlabel="true − predicted", ylabel="share of rows")
    ax.locator_params(axis="x", nbins=5)
    ax.yaxis.set_major_formatter(ticker.FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    ax.set_axisbelow(True)


def _curve(table: ScoreTable) -> tuple[Any, Any, Any]:
    """Cuts, precision and recall, wherever some row is predicted positive."""
    hits, alarms = table.above().sum(axis=0)
    some = hits + alarms > 0
    return np.array(table.cuts)[some], hits[some] / (hits + alarms)[some], hits[some] / hits[0]
