"""An error analysis on the terminal: how good, where it errs, and what to look at."""

from collections.abc import Iterator
from itertools import islice

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fitdoctor._core.formatting import with_interval
from fitdoctor._report import layout
from fitdoctor._report.layout import labelled, note_rows, text
from fitdoctor.errors import wording as words
from fitdoctor.errors.records import ErrorRecord

MOST_SLICES = 3
MOST_NAMED = 5  # rows
MOST_CONFUSIONS = 3
MOST_IN_MATRIX = 6  # classes, to fit 80 columns
MOST_CLASSES = 10


def summary(found: ErrorRecord) -> RenderableType:
    metrics = [(each.name, with_interval(each.estimate), each.remark) for each in words.metrics(found)]
    parts: list[RenderableType] = [
        text(f"{words.headline(found)} on {words.subject(found)}.", "bold"),
        layout.figures("Metrics (90% interval)", metrics),
        "",
        labelled([*_decisions(found), *_tags(found), *_slices(found), *_rows(found), *note_rows(found.notes)]),
    ]
    if found.slices or found.tags:
        parts.append(
            text(f"A ceiling is how far the {words.error_name(found)} would fall if those rows were right.", "dim")
        )
    if 0 < len(found.classes) <= MOST_IN_MATRIX:
        parts += ["", _matrix(found)]
    if len(found.classes) > 2:
        parts += ["", _classes(found)]
    return Group(*parts)


def _decisions(found: ErrorRecord) -> Iterator[tuple[str, Text]]:
    if chosen := found.chosen:
        yield "Threshold", text(words.threshold_rule(found, chosen), "bold")
        yield "", text(words.threshold_quality(chosen))
        yield from (("", text(note, "yellow")) for note in chosen.notes)
    if decision := found.decision:
        yield "Costs", text(words.decision_quality(decision))
        yield from (("", text(note, "yellow")) for note in decision.notes)


def _tags(found: ErrorRecord) -> Iterator[tuple[str, Text]]:
    for tag in found.tags:
        yield "Tag", Text.assemble(text(tag.name, "bold"), text(f": {words.tag_figures(found, tag)}"))
    if found.read and not found.tags:
        yield "Tags", text(f"None, on {len(found.read):,} read.")


def _slices(found: ErrorRecord) -> Iterator[tuple[str, Text]]:
    for each in found.slices[:MOST_SLICES]:
        yield "Slice", text(each.rule, "bold")
        yield "", text(words.slice_figures(found, each))
    if len(found.slices) > MOST_SLICES:
        yield "", text(f"The report has {len(found.slices) - MOST_SLICES} more.", "dim")
    if not found.slices:
        yield "Slices", text(words.no_slices(found))


def _rows(found: ErrorRecord) -> Iterator[tuple[str, Text]]:
    if len(found.classes) > MOST_IN_MATRIX and (pairs := list(islice(words.confusions(found), MOST_CONFUSIONS))):
        yield "Confused", text(", ".join(f"{true!r} as {said!r} ({words.amount(n)})" for true, said, n in pairs))
    worst = found.worst_rows
    if wrong := [name for name, ceiling in zip(words.row_names(worst.index), worst.ceilings, strict=True) if ceiling]:
        yield "Worst rows", text("; ".join(wrong[:MOST_NAMED]))
    doubted = words.row_names(found.suspect_rows.index)[:MOST_NAMED] if found.suspect_rows else []
    yield "Suspects", text(words.suspects(found) + (f" Likeliest: {'; '.join(doubted)}" if doubted else ""))


def _matrix(found: ErrorRecord) -> RenderableType:
    rows = [[str(label), *map(words.amount, row)] for label, row in zip(found.labels, words.matrix(found), strict=True)]
    return _table(["true \\ predicted", *map(str, found.labels)], rows)


def _classes(found: ErrorRecord) -> RenderableType:
    weakest = words.weakest_classes(found)[:MOST_CLASSES]
    rows = [[str(c.label), f"{c.rows:,}", with_interval(c.precision), with_interval(c.recall)] for c in weakest]
    return _table(
        ["class" if len(weakest) == len(found.classes) else "weakest classes", "rows", "precision", "recall"], rows
    )


def _table(header: list[str], rows: list[list[str]]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for place, name in enumerate(header):
        table.add_column(text(name), justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(text, row))
    return table
