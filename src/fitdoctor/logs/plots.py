"""A log's curves on matplotlib axes."""

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from msgspec.structs import astuple

from fitdoctor._report.plots import COLOURS, legend_above
from fitdoctor.logs.result import EpochAdvice, SizeAdvice, TrainingOutcome

MOST_MARKED = 30  # points; more markers would merge
WIDE_RANGE = 30  # past this ratio, a linear axis would flatten the end of the curve


def draw_epochs(ax: Axes, advice: EpochAdvice) -> None:
    sides = {"train": advice.train_curve or (), "dev": advice.dev_curve or ()}
    for (side, curve), marker in zip(sides.items(), "so", strict=True):
        if not curve:
            continue
        epochs, means, lows, highs = zip(*map(astuple, curve), strict=True)
        shown = marker if len(curve) <= MOST_MARKED else None
        ax.plot(epochs, means, color=COLOURS[side], label=side, marker=shown, markersize=4)
        if lows != highs:
            ax.fill_between(epochs, lows, highs, color=COLOURS[side], alpha=0.16, lw=0)
    if advice.turning_point is not None:
        label = "diverged" if advice.course == TrainingOutcome.DIVERGED else "best"
        ax.axvline(advice.turning_point, color=COLOURS["muted"], linestyle="--", label=label)
    errors = np.array([(point.low, point.high) for curve in sides.values() for point in curve]).ravel()
    if len(errors) and errors.max() > WIDE_RANGE * np.quantile(errors, 0.25) and errors.max() > 0 <= errors.min():
        ax.set_yscale("log", nonpositive="mask")
        ax.minorticks_off()
    ax.xaxis.set_major_locator(ticker.MaxNLocator(4, integer=True))
    _finish(ax, advice.unit, advice.metric, advice.reference)


def draw_sizes(ax: Axes, advice: SizeAdvice) -> None:
    sizes, last = [point.rows for point in advice.curve], advice.curve[-1]
    for side, marker in (("train", "s"), ("dev", "o")):
        errors = [getattr(point, side) for point in advice.curve]
        ax.plot(sizes, errors, color=COLOURS[side], label=side, marker=marker, markersize=4)
    later = [(each.rows, each.dev.value, each.dev.low, each.dev.high) for each in advice.forecasts]
    rows, dev, low, high = np.array([(last.rows, *[last.dev] * 3), *(row for row in later if row[0] > last.rows)]).T
    ax.plot(rows, dev, color=COLOURS["dev"], label="forecast", linestyle="--")
    ax.fill_between(rows, low, high, color=COLOURS["dev"], alpha=0.16, lw=0)
    ax.set_xscale("log")
    ax.minorticks_off()
    ax.set_xticks(np.geomspace(sizes[0], rows[-1], 4).round() if len(sizes) > 3 else [*sizes, rows[-1]])
    _finish(ax, "training rows", advice.metric, advice.reference)


def _finish(ax: Axes, x_name: str, metric: str, reference: float | None) -> None:
    if reference is not None:
        ax.axhline(reference, color=COLOURS["muted"], linestyle=":", label="reference")
    ax.set(xlabel=x_name, ylabel=metric)
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.yaxis.set_major_formatter("{x:,.6g}")
    legend_above(ax)
