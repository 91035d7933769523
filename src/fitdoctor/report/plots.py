"""Curves on matplotlib axes, and those as SVG that takes its colours from the page."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context, ticker
from matplotlib.figure import Figure

from fitdoctor.core.estimate import Estimate
from fitdoctor.core.figures import figure, metric_label
from fitdoctor.core.forecast import Forecast
from fitdoctor.core.results import CurveRecord
from fitdoctor.core.training import TrainingTrace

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
FORECAST_REACH = 4
HEADROOM = 4  # times the lowest dev error; a wilder point would flatten the rest of the curve
MOST_TICKS = 8


def draw_curve(ax: Any, curve: CurveRecord) -> Any:
    values = curve.x
    x = values if curve.setting is None else np.arange(len(values))
    for name, marker in (("train", "s"), ("dev", "o")):
        _band(ax, x, [getattr(point, name) for point in curve.points], COLOURS[name], label=name, marker=marker)
    if curve.setting is None:
        _size_axis(ax, values.tolist())
    else:
        step = -(-len(x) // MOST_TICKS)
        ax.set_xticks(x[::step], [_tick(value) for value in values[::step]], parse_math=False)
    if curve.current is not None:
        ax.axvline(x[curve.current], color=COLOURS["muted"], linestyle=":", label="your model")
    ax.set_xlabel(curve.setting or "training rows", parse_math=False)
    ax.set_ylabel(metric_label(curve.metric), parse_math=False)
    ceiling = max(HEADROOM * curve.dev.min(), 1.5 * float(np.median(curve.dev)))
    ax.set_ylim(0, 1.05 * min(max(max(p.dev.high, p.train.high) for p in curve.points), ceiling) or 1)
    ax.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _tick(value)))
    legend_above(ax)
    return ax


def draw_forecast(ax: Any, curve: CurveRecord, outlook: Forecast, reference: Estimate) -> None:
    draw_curve(ax, curve)
    sizes = curve.x.tolist()
    ahead = np.geomspace(sizes[-1], FORECAST_REACH * sizes[-1], 12)
    forecasts = [outlook.at(float(n)) for n in ahead]
    _band(ax, ahead, forecasts, COLOURS["dev"], label="forecast", linestyle="--")
    ax.axhline(reference.value, color=COLOURS["muted"], linestyle=":", label="reference")
    ax.set_ylim(0, max(ax.get_ylim()[1], 1.05 * reference.value))
    _size_axis(ax, [*sizes, 2 * sizes[-1], FORECAST_REACH * sizes[-1]])
    legend_above(ax)


def draw_losses(ax: Any, trace: TrainingTrace) -> None:
    marker = "o" if len(trace.epochs) < 10 else None
    ax.plot(trace.epochs, trace.train_loss, color=COLOURS["train"], label="train", marker=marker)
    if trace.held_out_loss:
        ax.plot(
            trace.epochs, trace.held_out_loss, color=COLOURS["dev"], label="held out", marker=marker, linestyle="--"
        )
    ax.set(xlabel="epoch", ylabel="loss")
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    _log_axis(ax, [*trace.train_loss, *trace.held_out_loss])
    legend_above(ax)


def draw_gradients(ax: Any, trace: TrainingTrace) -> None:
    series = (
        ("first step", trace.first_gradient_norms, "train", "s"),
        ("last epoch", trace.last_gradient_norms, "dev", "o"),
    )
    for label, norms, colour, marker in series:
        if norms:
            ax.plot(np.arange(len(norms)) + 1, norms, color=COLOURS[colour], label=label, marker=marker)
    ax.set(xlabel="layer, from the input", ylabel="gradient norm")
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    _log_axis(ax, [*trace.first_gradient_norms, *trace.last_gradient_norms])
    legend_above(ax)


def as_svg(draw: Callable[[Any], object], name: str, width: float = 4.6) -> str:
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


def _band(ax: Any, x: Any, errors: Sequence[Estimate], colour: str, **line: Any) -> None:
    ax.plot(x, [error.value for error in errors], color=colour, markersize=4, **line)
    ax.fill_between(
        x, [error.low for error in errors], [error.high for error in errors], color=colour, alpha=0.16, lw=0
    )


def _size_axis(ax: Any, sizes: list[int]) -> None:
    """Logarithmic where the sizes span a wide range."""
    if sizes[-1] >= 10 * sizes[0]:
        ax.set_xscale("log")
        ax.minorticks_off()
        shown = sizes[:: -(-len(sizes) // MOST_TICKS)]
        ax.set_xticks(shown, [_tick(size) for size in shown])


def _log_axis(ax: Any, values: Sequence[float]) -> None:
    positive = [value for value in values if value > 0]
    if positive and max(positive) > 30 * min(positive):
        ax.set_yscale("log", nonpositive="mask")
        ax.minorticks_off()
    else:
        ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _tick(value)))


def legend_above(ax: Any) -> None:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0.2, columnspacing=1.2, handlelength=1.6)


def _tick(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if isinstance(value, int) and abs(value) < 100_000:
        return f"{value:,}"
    digits, _, exponent = figure(value).partition("e")
    if 1e5 <= abs(value) < 1e7:
        return f"{value / 1e3:.3g}k" if abs(value) < 999_500 else f"{value / 1e6:.3g}M"
    return (digits.rstrip("0").rstrip(".") if "." in digits else digits) + (f"e{exponent}" if exponent else "")
