"""The report of a diagnosis."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from fitdoctor._report.html import plot, render
from fitdoctor._report.wording import action
from fitdoctor.diagnosis import wording
from fitdoctor.errors import error_section

if TYPE_CHECKING:
    from fitdoctor.diagnosis.result import Diagnosis


def diagnosis_page(diagnosis: Diagnosis) -> str:
    from fitdoctor.diagnosis import plots, surface_plot

    learning = partial(
        plots.draw_forecast, curve=diagnosis.curve, forecast=diagnosis.outlook, reference=diagnosis.reference
    )
    training = []
    if (trace := diagnosis.training) and trace.epochs:
        healthy = "Healthy: the loss falls, then lies flat before the last epoch."
        training.append(plot("Loss by epoch", partial(plots.draw_losses, trace=trace), healthy))
    if trace and trace.first_gradient_norms:
        healthy = "Healthy: all layers lie within a factor of ten or so."
        training.append(plot("Gradient norms by layer", partial(plots.draw_gradients, trace=trace), healthy))
    surfaces = []
    if drawn := diagnosis.picture:
        draw = partial(surface_plot.draw_surface, drawn=drawn, target=diagnosis.run.target)
        surfaces = [plot(each.title, partial(draw, surface=each), each.title) for each in drawn.surfaces]
    return render(
        "diagnosis/templates/page.html",
        diagnosis=diagnosis,
        wording=wording,
        action=action,
        learning_curve=plot("Learning curve", learning),
        validation_curves=[
            plot(str(curve.setting), partial(plots.draw_curve, curve=curve), curve.caveat)
            for curve in diagnosis.validation_curves
        ],
        training=training,
        surfaces=surfaces,
        section=diagnosis.errors and error_section(diagnosis.errors),
    )
