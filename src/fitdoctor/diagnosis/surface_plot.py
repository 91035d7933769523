"""The fitted curve or the decision boundary, over the training rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from fitdoctor._core.types import FloatArray
from fitdoctor._report.plots import COLOURS, legend_above, wrapped
from fitdoctor.diagnosis.result import DecisionSurface, Surface

# With a shape for each as well, for readers who confuse some.
CLASS_COLOURS = tuple(COLOURS[name] for name in ("train", "dev", "green", "pink", "yellow", "violet", "grey"))
MARKERS = "osD^vPX"
LEVELS = 9
TICK_LETTERS = 16  # to a line of a class's name, where it stands beside the axis
OVERSHOOT = 0.25  # of the targets' range; a wild fit leaves the plot, and does not flatten the rest


def draw_surface(ax: Axes, drawn: DecisionSurface, surface: Surface, target: str) -> None:
    values = np.reshape(surface.values, [len(steps) for steps in drawn.grid])
    ax.set_xlabel(drawn.columns[0])
    ax.set_ylabel(target if values.ndim == 1 else drawn.columns[1])
    ax.grid(False)
    ax.locator_params(nbins=5)
    if values.ndim == 1:
        _curve(ax, drawn, values)
    elif drawn.classes:
        _regions(ax, drawn, values.T)
    else:
        _heights(ax, drawn, values.T, target)


def _curve(ax: Axes, drawn: DecisionSurface, values: FloatArray) -> None:
    low, high = min(drawn.targets), max(drawn.targets)
    ax.plot(drawn.points[0], drawn.targets, "o", color=COLOURS["train"], markersize=3, alpha=0.6, label="train")
    ax.plot(drawn.grid[0], values, color=COLOURS["dev"], linewidth=2, label="model")
    ax.set_ylim(low - OVERSHOOT * (high - low), high + OVERSHOOT * (high - low))
    if drawn.classes:
        ax.set_yticks(range(len(drawn.classes)), [wrapped(name, TICK_LETTERS, lines=2) for name in drawn.classes])
    legend_above(ax)


def _regions(ax: Axes, drawn: DecisionSurface, values: FloatArray) -> None:
    points, targets = np.array(drawn.points), np.array(drawn.targets)
    for position, (name, colour, marker) in enumerate(zip(drawn.classes, CLASS_COLOURS, MARKERS, strict=False)):
        claim = 1 - np.abs(values - position).clip(0, 1)
        ax.contourf(*drawn.grid, claim, [0.5, 1], colors=colour, alpha=0.18)
        ax.plot(*points[:, targets == position], marker, color=colour, markersize=3, label=f" {name}")  # _x is hidden
    legend_above(ax)


def _heights(ax: Axes, drawn: DecisionSurface, values: FloatArray, target: str) -> None:
    scale = Normalize(min(drawn.targets), max(drawn.targets))
    levels = np.linspace(min(drawn.targets), max(drawn.targets), LEVELS)
    filled = ax.contourf(*drawn.grid, values, levels, cmap="cividis", norm=scale, extend="both")
    x, y = drawn.points
    ax.scatter(x, y, c=drawn.targets, cmap="cividis", norm=scale, s=12, edgecolors="white", linewidths=0.3)
    ax.figure.colorbar(filled, label=target, format="{x:.3g}")
