"""Plots as SVG that takes its colours from the page."""

import io
import re
import warnings
from collections.abc import Callable
from itertools import pairwise
from textwrap import wrap
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

# Blue and vermilion from Okabe and Ito's palette, which colour-blind readers tell apart.
COLOURS = {"train": "#0072b2", "dev": "#d55e00", "ink": "#1c2430", "muted": "#5b6675", "line": "#d9dee5"}
# For further classes. Each colour is a variable in report.css, which has its shade for a dark page.
COLOURS |= {"green": "#009e73", "pink": "#cc79a7", "yellow": "#c9a400", "violet": "#6a3fc7", "grey": "#808080"}
WIDTH, HEIGHT = 4.15, 2.8  # inches, less the legend; on a screen of 360 pixels, a font of 11 then has 12
MOST_LINES = 3  # of a label
LEGEND = {"columnspacing": 1.0, "handlelength": 1.4, "handletextpad": 0.4, "borderaxespad": 0.1, "labelspacing": 0.3}
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in the browser's fonts
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 11,
    "text.hinting": "none",
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": COLOURS["line"],
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": COLOURS["line"],
    "text.color": COLOURS["ink"],
    **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), COLOURS["muted"]),
}


def as_svg(draw: Callable[[Axes], object], name: str) -> str:
    output = io.StringIO()
    # The browser draws the text, so a glyph that matplotlib's own font lacks does not matter.
    with rc_context(STYLE | {"svg.hashsalt": name}), warnings.catch_warnings(action="ignore"):
        canvas = Figure(figsize=(WIDTH, HEIGHT), layout="constrained")
        FigureCanvasAgg(canvas)  # which measures text
        draw(ax := canvas.add_subplot())
        _fit_labels(canvas)
        _fit_legend(canvas, ax)
        _slant_crowded_ticks(canvas, ax)
        canvas.savefig(
            output, format="svg", transparent=True, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    svg = output.getvalue()
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])  # every plot would repeat these ids
    for variable, colour in COLOURS.items():
        svg = svg.replace(f": {colour}", f": var(--{variable})")
    return svg


def legend_above(ax: Axes) -> None:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, **LEGEND)


def _fit_labels(canvas: Figure) -> None:
    """The user's names can have any length, and one that is wider than the plot would squeeze out the rest."""
    for ax in canvas.axes:  # a colour bar is one too
        _wrap(ax.xaxis.label, 0.65 * canvas.bbox.width)
        _wrap(ax.yaxis.label, 0.7 * canvas.bbox.height)


def _fit_legend(canvas: Figure, ax: Axes) -> None:
    """In as many columns as fit. The figure grows by its height."""
    if (legend := ax.get_legend()) is None:
        return
    handles, _ = ax.get_legend_handles_labels()
    labels = [_wrap(label, 0.8 * canvas.bbox.width) for label in legend.get_texts()]
    for columns in range(len(labels), 0, -1):
        legend.remove()
        legend = canvas.legend(handles, labels, loc="outside upper left", ncols=columns, **LEGEND)
        if (box := legend.get_window_extent()).width <= 0.97 * canvas.bbox.width:
            break
    canvas.set_figheight(HEIGHT + box.height / canvas.dpi)


def _slant_crowded_ticks(canvas: Figure, ax: Axes) -> None:
    canvas.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels() if label.get_text()]
    if any(left.padded(2).overlaps(right) for left, right in pairwise(boxes)):
        for label in ax.get_xticklabels():
            label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
        canvas.set_figheight(canvas.get_figheight() + 0.6 * max(box.width for box in boxes) / canvas.dpi)
    else:
        canvas.set_layout_engine("none")  # laying it out again would take as long, and change nothing


def _wrap(label: Text, room: float) -> str:
    """`room` is in pixels, along the text."""
    words, box = label.get_text(), label.get_window_extent()
    if (length := box.height if label.get_rotation() else box.width) > room:
        label.set_text(wrapped(words, int(len(words) * room / length)))
    return label.get_text()


def wrapped(words: str, letters: int, lines: int = MOST_LINES) -> str:
    return "\n".join(wrap(words, max(letters, 2), max_lines=lines, placeholder="…"))
