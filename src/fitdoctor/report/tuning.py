"""The summary of tuning: how good the model is, and the steps that led to it."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from fitdoctor.core.figures import counted, metric_label, with_interval
from fitdoctor.core.tuning import TuningRecord
from fitdoctor.report import layout
from fitdoctor.report.layout import labelled, note_rows, text


def print_tuning(tuned: TuningRecord) -> None:
    layout.show(_summary(tuned))


def plain_tuning(tuned: TuningRecord) -> str:
    return layout.plain(_summary(tuned))


def _summary(tuned: TuningRecord) -> RenderableType:
    part, error = ("Dev", tuned.dev) if tuned.test is None else ("Test", tuned.test)
    tested = "" if tuned.test is None else f", {counted(tuned.test_rows, 'test row')}"
    return Group(
        layout.headline(f"{part} {metric_label(tuned.metric)}: {with_interval(error)}", good=tuned.test is not None),
        "",
        labelled(_steps(tuned)),
        Group("", labelled(note_rows(tuned.notes))) if tuned.notes else Group(),
        "",
        text(f"{tuned.task.capitalize()}: {counted(tuned.models_tried, 'model')} tried{tested}; 90% intervals.", "dim"),
    )


def _steps(tuned: TuningRecord) -> Iterator[tuple[str, Text]]:
    for number, step in enumerate(tuned.steps, 1):
        yield f"Step {number}", Text.assemble(text(step.title, "bold"), text(f": dev {with_interval(step.dev)}"))
        if step.detail:
            yield "", text(step.detail, "dim")
        yield "", text(step.reason)
