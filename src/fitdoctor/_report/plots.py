"""Plots as SVG that takes its colours from the page."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Blue and vermilion from Okabe and Ito's palette, which colour-blind readers tell apart.
COLOURS = {"train": "#0072b2", "dev": "#d55e00", "ink": "#1c2430", "muted": "#5b6675", "line": "#d9dee5"}
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, in the browser's fonts
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 10,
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


def as_svg(draw: Callable[[Axes], object], name: str, width: float = 4.6) -> str:
    output = io.StringIO()
    # The browser draws the text, so a glyph that matplotlib's own font lacks does not matter.
    with rc_context(STYLE | {"svg.hashsalt": name}), warnings.catch_warnings(action="ignore"):
        canvas = Figure(figsize=(width, 3.1), layout="constrained")
        draw(canvas.add_subplot())
        canvas.savefig(
            output, format="svg", transparent=True, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    svg = output.getvalue()
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])  # every plot would repeat these ids
    for variable, colour in COLOURS.items():
        svg = svg.replace(f": {colour}", f": var(--{variable})")
    return svg


def legend_above(ax: Axes) -> None:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0.2, columnspacing=1.2, handlelength=1.6)
