"""The summary and the page of a comparison of two diagnoses."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from fitdoctor._core.formatting import figure, with_interval
from fitdoctor._core.metrics import metric_label
from fitdoctor._report import layout
from fitdoctor._report.html import render
from fitdoctor._report.layout import labelled, note_rows, text
from fitdoctor.comparison.report import HEADLINES, change

if TYPE_CHECKING:
    from fitdoctor.comparison.diagnoses import DiagnosisComparison

MOVES = {"down": "moved down", "up": "moved up", "no": "no clear move"}


def progress_summary(found: DiagnosisComparison) -> RenderableType:
    rungs = [(k.name, f"{figure(k.before.value)} to {with_interval(k.after)}", MOVES[k.moved]) for k in found.rungs]
    return layout.paragraphs(
        Group(layout.headline(HEADLINES[found.verdict], good=found.verdict == "better"), text(_reason(found))),
        labelled((label, text(words)) for label, words in _lines(found)),
        layout.figures(f"Error ladder: {metric_label(found.metric)} (90% interval)", rungs),
        labelled(note_rows(found.notes)),
    )


def progress_page(found: DiagnosisComparison) -> str:
    words = {"headline": HEADLINES[found.verdict], "reason": _reason(found), "lines": _lines(found), "moves": MOVES}
    return render("comparison/templates/progress.html", found=found, **words)


def _reason(found: DiagnosisComparison) -> str:
    return change(f"dev {metric_label(found.metric)}", found.before, found.after, found.gain)


def _lines(found: DiagnosisComparison) -> list[tuple[str, str]]:
    first, second = (verdict.replace("_", " ") for verdict in found.verdicts)
    lines = [("Diagnosis", f"Still {first}." if first == second else f"From {first} to {second}.")]
    if promise := found.promise:
        side = "lower" if found.after.value < promise.dev.value else "higher"
        outcome = "That came true" if promise.came_true else f"It came out {side}"
        said = f"It was to be {with_interval(promise.dev)} {promise.condition}. {outcome}: {figure(found.after.value)}."
        lines.insert(0, ("Forecast", said))
    if found.train_rows[0] != found.train_rows[1]:
        lines.append(("Rows", f"From {found.train_rows[0]:,} to {found.train_rows[1]:,} in training."))
    return lines
