"""The reports of `curve` and `triage`."""

from collections.abc import Callable
from functools import partial

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.provenance import versions
from fitdoctor._report.html import Plot, plot, render
from fitdoctor.logs import summary
from fitdoctor.logs.result import Advice, EpochAdvice, SizeAdvice, Triage
from fitdoctor.logs.series import EpochLog, SizeLog


def curve_page(advice: EpochAdvice | SizeAdvice, log: EpochLog | SizeLog, subject: str, call: str) -> str:
    from fitdoctor.logs import plots

    if isinstance(advice, EpochAdvice) and isinstance(log, EpochLog):
        healthy = "Healthy: both curves fall, then lie flat. Dev that turns up while train falls is overfitting."
        drawn = plot("Training curve", partial(plots.draw_epochs, log=log, advice=advice), healthy)
        return _page(advice, summary.epoch_outline(advice), subject, call, drawn)
    assert isinstance(advice, SizeAdvice)
    healthy = "Healthy: dev flattens near the reference. A flat pair above it is bias; a wide gap is variance."
    drawn = plot("Learning curve", partial(plots.draw_sizes, advice=advice), healthy)
    return _page(advice, summary.size_outline(advice), subject, call, drawn)


def triage_page(advice: Triage, show: Callable[[float], str], call: str) -> str:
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
    return render("logs/templates/page.html", **context, call=call, versions=versions())
