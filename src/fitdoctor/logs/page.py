"""The reports of `curve` and `triage`."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.formatting import figure
from fitdoctor._core.provenance import versions
from fitdoctor._report.html import Plot, plot, render
from fitdoctor.logs import summary
from fitdoctor.logs.result import Advice, EpochAdvice, SizeAdvice, Triage

NO_CURVE = "This file was saved without its curve. To draw it, run fitdoctor curve on the log again."


def curve_page(advice: EpochAdvice | SizeAdvice, subject: str = "Your own log", call: str = "") -> str:
    """The JSON holds neither `subject` nor `call`."""
    from fitdoctor.logs import plots

    if isinstance(advice, EpochAdvice):
        if advice.train_curve is None:
            return _page(replace(advice, notes=(*advice.notes, NO_CURVE)), summary.epoch_outline(advice), subject, call)
        healthy = "Healthy: both curves fall, then lie flat. Dev that turns up while train falls is overfitting."
        drawn = plot("Training curve", partial(plots.draw_epochs, advice=advice), healthy)
        return _page(advice, summary.epoch_outline(advice), subject, call, drawn)
    healthy = "Healthy: dev flattens near the reference. A flat pair above it is bias; a wide gap is variance."
    drawn = plot("Learning curve", partial(plots.draw_sizes, advice=advice), healthy)
    return _page(advice, summary.size_outline(advice), subject, call, drawn)


def triage_page(advice: Triage, show: Callable[[float], str] = figure, call: str = "") -> str:
    errors = (advice.reference, advice.train, advice.train_dev, advice.dev)
    bars = tuple(Estimate(error, error, error) for error in errors if error is not None)
    return _page(advice, summary.triage_outline(advice, show), "Your own error figures", call, bars=bars)


def _page(
    advice: Advice,
    outline: summary.Outline,
    subject: str,
    call: str,
    curve: Plot | None = None,
    bars: tuple[Estimate, ...] = (),
) -> str:
    context = {"advice": advice, "outline": outline, "subject": subject, "curve": curve, "bars": bars}
    return render("logs/templates/page.html", **context, call=call, versions=versions() if call else {})
