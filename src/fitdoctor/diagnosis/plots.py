"""Learning, validation and training curves on matplotlib axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.formatting import figure
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.training import TrainingTrace
from fitdoctor._core.types import Array
from fitdoctor._report.plots import COLOURS, legend_above, wrapped
from fitdoctor.diagnosis.result import Curve
from fitdoctor.forecast import Forecast

FORECAST_REACH = 4
HEADROOM = 4  # times the lowest dev error; a wilder point would flatten the rest of the curve
MOST_TICKS = 8
MOST_SIZE_TICKS = 5  # their numbers are long
TICK_LETTERS = 20


def draw_curve(ax: Axes, curve: Curve) -> Axes:
    values = curve.x
    x = values if curve.setting is None else np.arange(len(values))
    for name, marker in (("train", "s"), ("dev", "o")):
        _band(ax, x, [getattr(point, name) for point in curve.points], COLOURS[name], label=name, marker=marker)
    if curve.setting is None:
        _size_axis(ax, values.tolist())
    else:
        step = -(-len(x) // MOST_TICKS)
        ax.set_xticks(
            x[::step], [wrapped(_tick(value), TICK_LETTERS, lines=2) for value in values[::step]], parse_math=False
        )
    if curve.current is not None:
        ax.axvline(x[curve.current], color=COLOURS["muted"], linestyle=":", label="your model")
    ax.set_xlabel(curve.setting or "training rows", parse_math=False)
    ax.set_ylabel(metric_label(curve.metric), parse_math=False)
    ceiling = max(HEADROOM * curve.dev.min(), 1.5 * float(np.median(curve.dev)))
    ax.set_ylim(0, 1.05 * min(max(max(p.dev.high, p.train.high) for p in curve.points), ceiling) or 1)
    ax.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _tick(value)))
    legend_above(ax)
    return ax


def draw_forecast(ax: Axes, curve: Curve, forecast: Forecast, reference: Estimate) -> None:
    draw_curve(ax, curve)
    sizes = curve.x.tolist()
    ahead = np.geomspace(sizes[-1], FORECAST_REACH * sizes[-1], 12)
    forecasts = [forecast.at(float(n)) for n in ahead]
    _band(ax, ahead, forecasts, COLOURS["dev"], label="forecast", linestyle="--")
    ax.axhline(reference.value, color=COLOURS["muted"], linestyle=":", label="reference")
    ax.set_ylim(0, max(ax.get_ylim()[1], 1.05 * reference.value))
    _size_axis(ax, [*sizes, 2 * sizes[-1], FORECAST_REACH * sizes[-1]])
    legend_above(ax)


def draw_losses(ax: Axes, trace: TrainingTrace) -> None:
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


def draw_gradients(ax: Axes, trace: TrainingTrace) -> None:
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


def _band(ax: Axes, x: Array, errors: Sequence[Estimate], colour: str, **line: Any) -> None:
    ax.plot(x, [error.value for error in errors], color=colour, markersize=4, **line)
    ax.fill_between(
        x, [error.low for error in errors], [error.high for error in errors], color=colour, alpha=0.16, lw=0
    )


def _size_axis(ax: Axes, sizes: list[int]) -> None:
    """Logarithmic where the sizes span a wide range."""
    if sizes[-1] >= 10 * sizes[0]:
        ax.set_xscale("log")
        ax.minorticks_off()
        shown = sizes[:: -(-len(sizes) // MOST_SIZE_TICKS)]
        ax.set_xticks(shown, [_tick(size) for size in shown])


def _log_axis(ax: Axes, values: Sequence[float]) -> None:
    positive = [value for value in values if value > 0]
    if positive and max(positive) > 30 * min(positive):
        ax.set_yscale("log", nonpositive="mask")
        ax.minorticks_off()
    else:
        ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _tick(value)))


def _tick(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if isinstance(value, int) and abs(value) < 100_000:
        return f"{value:,}"
    digits, _, exponent = figure(value).partition("e")
    if 1e5 <= abs(value) < 1e7:
        return f"{value / 1e3:.3g}k" if abs(value) < 999_500 else f"{value / 1e6:.3g}M"
    return (digits.rstrip("0").rstrip(".") if "." in digits else digits) + (f"e{exponent}" if exponent else "")
