"""An error analysis on the terminal: how good, where it errs, and what to look at."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.formatting import counted, figure, with_interval
from fitdoctor._report import layout
from fitdoctor._report.layout import labelled, note_rows, text
from fitdoctor.errors import wording as words

if TYPE_CHECKING:
    from fitdoctor.errors.result import ErrorAnalysis

MOST_SLICES = 3
MOST_NAMED = 5  # rows
MOST_CONFUSIONS = 3
MOST_IN_MATRIX = 6  # classes, to fit 80 columns
MOST_CLASSES = 10


def summary(analysis: ErrorAnalysis) -> RenderableType:
    metrics = [(name, with_interval(estimate), remark) for name, estimate, remark in words.metrics(analysis)]
    rows = [*_decisions(analysis), *_tags(analysis), *_slices(analysis), *_rows(analysis), *note_rows(analysis.notes)]
    parts: list[RenderableType] = [
        text(f"{words.headline(analysis)} on {words.subject(analysis)}.", "bold"),
        layout.figures("Metrics (90% interval)", metrics),
        "",
        labelled(rows),
    ]
    if analysis.slices or analysis.tags:
        name = words.error_name(analysis)
        parts.append(text(f"A ceiling is how far the {name} would fall if those rows were right.", "dim"))
    if analysis.several_labels:
        caveats = words.label_caveats(analysis)
        return Group(*parts, "", label_table(analysis), *(text(each, "yellow") for each in caveats[:MOST_CLASSES]))
    if 0 < len(analysis.classes) <= MOST_IN_MATRIX:
        parts += ["", _matrix(analysis)]
    if len(analysis.classes) > 2:
        parts += ["", _classes(analysis)]
    return Group(*parts)


def label_table(analysis: ErrorAnalysis) -> RenderableType:
    """Of several labels to a row. The intervals of precision and recall would not fit 80 columns."""
    weakest, goal = words.weakest_labels(analysis)[:MOST_CLASSES], words.label_goal(analysis)
    heading = "label" if len(weakest) == len(analysis.classes) else f"weakest {len(weakest)}"
    header, rows = [heading, "rows", "precision", "recall", "F1", *["threshold", "F1 at it"] * bool(goal)], []
    for each, chosen in weakest:
        figures = [f"{each.precision.value:.2f}", f"{each.recall.value:.2f}", _brief(each.f1)]
        at_threshold = [f"{chosen.value:g}", _brief(chosen.metrics["f1"])] if chosen else ["none", ""]
        rows.append([str(each.label), f"{each.rows:,}", *figures, *at_threshold][: len(header)])
    return Group(_table(header, rows), *[text(goal, "dim")] * bool(goal))


def _brief(share: Estimate) -> str:
    return f"{share.value:.2f} ±{max(share.high - share.value, share.value - share.low):.2f}"


def _decisions(analysis: ErrorAnalysis) -> Iterator[tuple[str, Text]]:
    if chosen := analysis.chosen:
        yield "Threshold", text(words.threshold_rule(analysis, chosen), "bold")
        yield "", text(words.threshold_quality(chosen))
        yield from (("", text(note, "yellow")) for note in chosen.notes)
    if decision := analysis.decision:
        yield "Costs", text(words.decision_quality(decision))
        yield from (("", text(note, "yellow")) for note in decision.notes)


def _tags(analysis: ErrorAnalysis) -> Iterator[tuple[str, Text]]:
    for tag in analysis.tags:
        share = f"{len(tag.positions):,} of {len(analysis.read):,} read ({tag.share.value:.0%})"
        yield "Tag", Text.assemble(text(tag.name, "bold"), text(f": {share}; ceiling {with_interval(tag.ceiling)}"))
    if analysis.read and not analysis.tags:
        yield "Tags", text(f"None, on {len(analysis.read):,} read.")


def _slices(analysis: ErrorAnalysis) -> Iterator[tuple[str, Text]]:
    for each in analysis.slices[:MOST_SLICES]:
        yield "Slice", text(each.rule, "bold")
        error = f"{words.error_name(analysis)} {figure(each.error.value)} against {figure(each.error_elsewhere.value)}"
        ceiling = with_interval(words.slice_ceiling(each))
        yield "", text(f"{counted(each.rows, 'row')}, {error} in no slice; ceiling {ceiling}")
    if len(analysis.slices) > MOST_SLICES:
        yield "", text(f"The report has {len(analysis.slices) - MOST_SLICES} more.", "dim")
    if not analysis.slices:
        yield "Slices", text(words.no_slices(analysis))


def _rows(analysis: ErrorAnalysis) -> Iterator[tuple[str, Text]]:
    if len(analysis.classes) > MOST_IN_MATRIX and (pairs := words.confusions(analysis)[:MOST_CONFUSIONS]):
        labels, weights = list(map(str, analysis.labels)), words.cell_weights(analysis)
        named = (f"{labels[i]!r} as {labels[j]!r} ({words.amount(weights[i, j])})" for i, j in pairs)
        yield "Confused", text(", ".join(named))
    worst = analysis.worst_rows
    if wrong := [name for name, ceiling in zip(words.row_names(worst.index), worst.ceilings, strict=True) if ceiling]:
        yield "Worst rows", text("; ".join(wrong[:MOST_NAMED]))
    doubted = words.row_names(analysis.suspect_rows.index)[:MOST_NAMED] if analysis.suspect_rows else []
    yield "Suspects", text(words.suspects(analysis) + (f" Likeliest: {'; '.join(doubted)}" if doubted else ""))


def _matrix(analysis: ErrorAnalysis) -> RenderableType:
    labels, matrix = list(map(str, analysis.labels)), words.matrix(analysis, range(len(analysis.classes)))
    rows = [[label, *map(words.amount, row)] for label, row in zip(labels, matrix, strict=True)]
    return _table(["true \\ predicted", *labels], rows)


def _classes(analysis: ErrorAnalysis) -> RenderableType:
    weakest = words.weakest_classes(analysis)[:MOST_CLASSES]
    rows = [[str(c.label), f"{c.rows:,}", with_interval(c.precision), with_interval(c.recall)] for c in weakest]
    heading = "class" if len(weakest) == len(analysis.classes) else "weakest classes"
    return _table([heading, "rows", "precision", "recall"], rows)


def _table(header: list[str], rows: list[list[str]]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for index, name in enumerate(header):
        table.add_column(text(name), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(text, row))
    return table
