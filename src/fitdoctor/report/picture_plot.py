"""The fitted curve or the decision boundary, over the training rows."""

from typing import Any

import numpy as np
from matplotlib.colors import Normalize

from fitdoctor.core.results import Picture, Surface
from fitdoctor.report.plots import COLOURS, legend_above

# Okabe and Ito's palette, with a shape for each colour as well.
CLASS_COLOURS = (COLOURS["train"], COLOURS["dev"], "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#999999")
MARKERS = "osD^vPX"
LEVELS = 9
OVERSHOOT = 0.25  # of the targets' range; a wild fit leaves the plot, and does not flatten the rest


def draw_picture(ax: Any, picture: Picture, surface: Surface, target: str) -> None:
    values = np.reshape(surface.values, [len(steps) for steps in picture.grid])
    ax.set_xlabel(picture.columns[0])
    ax.set_ylabel(target if values.ndim == 1 else picture.columns[1])
    ax.grid(False)
    ax.locator_params(nbins=5)
    if values.ndim == 1:
        _curve(ax, picture, values)
    elif picture.classes:
        _regions(ax, picture, values.T)
    else:
        _heights(ax, picture, values.T, target)


def _curve(ax: Any, picture: Picture, values: Any) -> None:
    low, high = min(picture.targets), max(picture.targets)
    ax.plot(picture.points[0], picture.targets, "o", color=COLOURS["train"], markersize=3, alpha=0.6, label="train")
    ax.plot(picture.grid[0], values, color=COLOURS["dev"], linewidth=2, label="model")
    ax.set_ylim(low - OVERSHOOT * (high - low), high + OVERSHOOT * (high - low))
    if picture.classes:
        ax.set_yticks(range(len(picture.classes)), picture.classes)
    legend_above(ax)


def _regions(ax: Any, picture: Picture, values: Any) -> None:
    points, targets = np.array(picture.points), np.array(picture.targets)
    for place, (name, colour, marker) in enumerate(zip(picture.classes, CLASS_COLOURS, MARKERS, strict=False)):
        claim = 1 - np.abs(values - place).clip(0, 1)
        ax.contourf(*picture.grid, claim, [0.5, 1], colors=colour, alpha=0.18)
        ax.plot(*points[:, targets == place], marker, color=colour, markersize=3, label=f" {name}")  # _x is hidden
    legend_above(ax)


def _heights(ax: Any, picture: Picture, values: Any, target: str) -> None:
    scale = Normalize(min(picture.targets), max(picture.targets))
    levels = np.linspace(min(picture.targets), max(picture.targets), LEVELS)
    filled = ax.contourf(*picture.grid, values, levels, cmap="cividis", norm=scale, extend="both")
    ax.scatter(*picture.points, c=picture.targets, cmap="cividis", norm=scale, s=12, edgecolors="white", linewidths=0.3)
    ax.figure.colorbar(filled, label=target, format="{x:.3g}")
