"""The summary and the page of a batch to label."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from fitdoctor._core.formatting import counted, figure, share_with_interval
from fitdoctor._core.metrics import metric_label
from fitdoctor._report import layout
from fitdoctor._report.html import render
from fitdoctor._report.layout import labelled, note_rows, text
from fitdoctor.forecast import is_too_wide

if TYPE_CHECKING:
    from fitdoctor.labeling.result import LabelBatch

IN_SUMMARY, ON_PAGE = 3, 200  # rows


def summary(batch: LabelBatch) -> RenderableType:
    first = [(f"Row {row}", text(why)) for row, why in zip(batch.rows[:IN_SUMMARY], batch.reasons, strict=False)]
    return layout.paragraphs(
        labelled([("Read first", text(batch.warning, "yellow"))]) if batch.warning else None,
        Group(layout.headline(_headline(batch), good=not batch.warning), text(_promise(batch))),
        Group(text("The most valuable, counting from 0", "dim"), labelled(first)),
        labelled(note_rows(batch.notes)) if batch.notes else None,
    )


def plain_batch(batch: LabelBatch) -> str:
    return layout.plain(summary(batch))


def batch_page(batch: LabelBatch) -> str:
    rows = list(zip(batch.rows[:ON_PAGE], batch.reasons, strict=False))
    return render(
        "labeling/templates/page.html", batch=batch, headline=_headline(batch), promise=_promise(batch), rows=rows
    )


def _headline(batch: LabelBatch) -> str:
    return f"Label {len(batch.rows):,} of the pool's {counted(batch.pool_rows, 'row')}."


def _promise(batch: LabelBatch) -> str:
    if not (batch.dev and batch.gain and batch.metric):
        return "Their gain is not forecast, since that needs a learning curve. Give a model, or a diagnosis."
    return (
        f"Beside the {batch.labelled_rows:,} that you have, as many random rows should lower dev "
        f"{metric_label(batch.metric)} from {figure(batch.dev.value)} by "
        f"{share_with_interval(batch.gain, batch.dev.value)}. Chosen rows usually gain more."
    ) + " That forecast is too wide to decide on." * is_too_wide(batch.gain, batch.dev.value)
