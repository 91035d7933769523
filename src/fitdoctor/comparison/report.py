"""The summary and the page of a comparison of predictions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.formatting import counted, figure, percent, share_with_interval, with_interval
from fitdoctor._core.margins import MIN_GAIN
from fitdoctor._core.metrics import metric_label
from fitdoctor._report import layout
from fitdoctor._report.html import render
from fitdoctor._report.layout import labelled, note_rows, text

if TYPE_CHECKING:
    from fitdoctor.comparison.result import Comparison
    from fitdoctor.comparison.slices import ChangedSlice

HEADLINES = {
    "better": "Better: the change lowers the error.",
    "worse": "Worse: the change raises the error.",
    "same": f"The same: a difference of {percent(MIN_GAIN, 1)} of the error is ruled out.",
    "inconclusive": "Inconclusive: these rows cannot tell the two apart.",
}
MOST_WORSE, MOST_BETTER = 3, 2  # slices in the summary


def summary(found: Comparison) -> RenderableType:
    errors = (("Before", found.before), ("After", found.after), ("Gain", found.gain))
    rows = [(name, with_interval(error), "") for name, error in errors]
    return layout.paragraphs(
        Group(
            layout.headline(headline(found), good=found.verdict == "better" and not found.worse), text(reason(found))
        ),
        labelled(_changes(found)),
        layout.figures(f"{_subject(found)}: {metric_label(found.metric)} (90% interval)", rows),
        labelled(note_rows(found.notes)) if found.notes else None,
    )


def comparison_page(found: Comparison) -> str:
    words = {"subject": _subject(found), "headline": headline(found), "reason": reason(found), "rows": _rows(found)}
    return render("comparison/templates/page.html", found=found, **words)


def headline(found: Comparison) -> str:
    if found.worse and found.verdict in ("better", "same"):
        whole = "Better" if found.verdict == "better" else "The same"
        return f"{whole} on the whole, but worse in {counted(len(found.worse), 'slice')}."
    return HEADLINES[found.verdict]


def reason(found: Comparison) -> str:
    words = change(metric_label(found.metric), found.before, found.after, found.gain)
    if found.rows_needed:
        words += (
            f" About {found.rows_needed:,} rows should settle it, if the gain is as measured on these {found.rows:,}."
        )
    return words


def change(label: str, before: Estimate, after: Estimate, gain: Estimate) -> str:
    start = f"The {label} goes from {figure(before.value)} to {figure(after.value)}"
    if gain.low == gain.high == 0:
        return f"The {label} stays at {figure(before.value)}, with no difference between the two on these rows."
    name, size = ("a gain", gain) if gain.value >= 0 else ("a rise", Estimate(-gain.value, -gain.high, -gain.low))
    return f"{start}: {name} of {share_with_interval(size, before.value) if before.value else with_interval(size)}."


def _subject(found: Comparison) -> str:
    return f"{found.target}, {counted(found.rows, 'row')}"


def _rows(found: Comparison) -> str:
    counts = f"{len(found.fixed):,} fixed and {len(found.broken):,} broken"
    return f"{counts}, each by more than the earlier mean loss." if found.task == "regression" else f"{counts}."


def _changes(found: Comparison) -> Iterator[tuple[str, Text]]:
    def words(each: ChangedSlice) -> str:
        errors = f"{metric_label(found.slice_metric)} from {figure(each.before.value)} to {with_interval(each.after)}"
        return f"{each.rule}: {errors}, in {counted(each.rows, 'row')}."

    yield from (("Worse", text(words(each), "bold")) for each in found.worse[:MOST_WORSE])
    if len(found.worse) > MOST_WORSE:
        yield "", text(f"The report has {len(found.worse) - MOST_WORSE} more.")
    yield from (("Better", text(words(each))) for each in found.better[:MOST_BETTER])
    if not found.worse:
        sought = found.slice_search.startswith("Rules")
        yield "Slices", text("None was confirmed to be worse." if sought else found.slice_search)
    yield "Rows", text(_rows(found))
