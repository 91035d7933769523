"""An error analysis as a section of any report, and as a page of its own."""

from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from types import ModuleType
from typing import Any

import numpy as np

from fitdoctor._report import html
from fitdoctor.errors import wording as error_words
from fitdoctor.errors.records import ErrorRecord
from fitdoctor.errors.tag_file import TAGS_FORMAT_VERSION

MOST_IN_MATRIX = 30  # classes


@dataclass(frozen=True)
class ErrorSection:
    """What the macro `error_section` in templates/section.html takes."""

    found: ErrorRecord
    plots: list[html.Plot]
    matrix_classes: list[int]
    tagging: dict[str, Any]  # for templates/tagging.js
    words: ModuleType = error_words


def page(found: ErrorRecord) -> str:
    return html.render("errors/templates/page.html", section=error_section(found))


def error_section(found: ErrorRecord) -> ErrorSection:
    return ErrorSection(found, _plots(found), _most_confused(found), _tagging(found))


def _plots(found: ErrorRecord) -> list[html.Plot]:
    from fitdoctor.errors import plots as draw  # matplotlib is slow to import, and only reports need it

    if table := found.scores:
        return [
            html.plot(
                "Precision against recall",
                partial(draw.draw_trade_off, table=table, chosen=found.chosen),
                "Healthy: the curve stays far above chance, and bends close to the top right corner.",
            ),
            html.plot(
                "Precision and recall by threshold",
                partial(draw.draw_by_threshold, table=table, chosen=found.chosen),
                "Healthy: both are high over a wide range, so the exact threshold matters little.",
            ),
        ]
    if residuals := found.residuals:
        sample = f" The points are {len(residuals.sample)} random rows." * (len(residuals.sample) < found.rows)
        return [
            html.plot(
                "Residuals against predictions",
                partial(draw.draw_residuals, residuals=residuals),
                f"Healthy: a level band around 0. A bend is bias, and a funnel is uneven noise.{sample}",
            ),
            html.plot(
                "Distribution of residuals",
                partial(draw.draw_histogram, residuals=residuals),
                "Healthy: one hump, centred on 0, with short tails. The outer bars take all rows beyond them.",
            ),
        ]
    return []


def _most_confused(found: ErrorRecord) -> list[int]:
    """The places of all classes, or of those in the largest cells off the diagonal."""
    if not (cells := found.cells):
        return []
    largest = [k for k in np.argsort(np.negative(cells.weight), kind="stable") if cells.true[k] != cells.predicted[k]]
    ranked = [*(place for k in largest for place in (cells.true[k], cells.predicted[k])), *range(len(found.classes))]
    return sorted(list(dict.fromkeys(ranked))[:MOST_IN_MATRIX])


def _tagging(found: ErrorRecord) -> dict[str, Any]:
    from fitdoctor.errors.thumbnails import thumbnail

    worst, words = found.worst_rows, error_words
    rows = [
        {
            "row": worst.positions[k],
            "name": name,
            "ceiling": worst.ceilings[k],
            "outcome": [words.cell(column.values[k]) for column in worst.outcome],
            "values": [None if column.values[k] is None else words.cell(column.values[k]) for column in worst.features],
            "image": thumbnail(worst.images[k]) if worst.images else None,
        }
        for k, name in enumerate(words.row_names(worst.index))
        if worst.ceilings[k]
    ]
    start = {"read": found.read, "tags": [[tag.name, tag.positions] for tag in found.tags]}
    return {
        "version": TAGS_FORMAT_VERSION,
        "key": found.key,
        # A report made from a tag file starts from that file, whatever the browser holds from before.
        "storage": f"fitdoctor tags {found.key} {sha256(repr(start).encode()).hexdigest()[:8]}",
        "error": found.error.value,
        "outcome": [words.OUTCOMES.get(str(column.name), column.name) for column in worst.outcome],
        "columns": [column.name for column in worst.features],
        "rows": rows,
        "start": start,
    }
