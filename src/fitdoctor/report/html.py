"""The report: one file that works offline."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fitdoctor.core import figures
from fitdoctor.core.results import DiagnosisRecord
from fitdoctor.report import words

STATUS_LABELS = {
    "helps": "helps",
    "no_effect": "no effect",
    "hurts": "hurts",
    "forecast": "forecast",
    "untested": "untested",
}


@dataclass(frozen=True)
class Plot:
    title: str
    svg: Markup
    caption: str = ""


def page(found: DiagnosisRecord) -> str:
    from fitdoctor.report import plots  # matplotlib is slow to import, and only reports need it

    def plot(title: str, draw: Callable[[Any], object], caption: str = "", width: float = 4.6) -> Plot:
        return Plot(title, Markup(plots.as_svg(draw, title, width)), caption)

    learning = partial(plots.draw_forecast, curve=found.curve, outlook=found.outlook, reference=found.reference)
    training = []
    if (trace := found.training) and trace.epochs:
        healthy = "Healthy: the loss falls, then lies flat before the last epoch."
        training.append(plot("Loss by epoch", partial(plots.draw_losses, trace=trace), healthy))
    if trace and trace.first_gradient_norms:
        healthy = "Healthy: all layers lie within a factor of ten or so."
        training.append(plot("Gradient norms by layer", partial(plots.draw_gradients, trace=trace), healthy))
    return (
        _templates()
        .get_template("diagnosis.html")
        .render(
            found=found,
            learning_curve=plot("Learning curve", learning, width=5.4),
            validation_curves=[
                plot(str(curve.setting), partial(plots.draw_curve, curve=curve), curve.caveat)
                for curve in found.validation_curves
            ],
            training=training,
        )
    )


def framed(found: DiagnosisRecord) -> str:
    """For a notebook. The frame keeps the report's styles off the page around it."""
    frame = Markup('<iframe srcdoc="{}" title="Diagnosis" sandbox style="width:100%;height:48rem;border:0"></iframe>')
    return str(frame.format(page(found)))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(words=words, figures=figures, status_labels=STATUS_LABELS)
    return environment
