"""The report of a diagnosis."""

from functools import partial

from fitdoctor.core.results import DiagnosisRecord
from fitdoctor.report import words
from fitdoctor.report.error_page import error_section
from fitdoctor.report.html import plot, render


def diagnosis_page(found: DiagnosisRecord) -> str:
    from fitdoctor.report import picture_plot, plots  # matplotlib is slow to import, and only reports need it

    learning = partial(plots.draw_forecast, curve=found.curve, outlook=found.outlook, reference=found.reference)
    training = []
    if (trace := found.training) and trace.epochs:
        healthy = "Healthy: the loss falls, then lies flat before the last epoch."
        training.append(plot("Loss by epoch", partial(plots.draw_losses, trace=trace), healthy))
    if trace and trace.first_gradient_norms:
        healthy = "Healthy: all layers lie within a factor of ten or so."
        training.append(plot("Gradient norms by layer", partial(plots.draw_gradients, trace=trace), healthy))
    pictures = []
    if picture := found.picture:
        draw = partial(picture_plot.draw_picture, picture=picture, target=found.run.target)
        pictures = [plot(each.title, partial(draw, surface=each), each.title) for each in picture.surfaces]
    return render(
        "diagnosis.html",
        found=found,
        words=words,
        learning_curve=plot("Learning curve", learning, width=5.4),
        validation_curves=[
            plot(str(curve.setting), partial(plots.draw_curve, curve=curve), curve.caveat)
            for curve in found.validation_curves
        ],
        training=training,
        pictures=pictures,
        section=found.errors and error_section(found.errors),
    )
