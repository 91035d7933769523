"""An error analysis as a section of any report, and as a page of its own."""

from __future__ import annotations

from dataclasses import dataclass
from hashlib import sha256
from itertools import chain
from types import ModuleType
from typing import TYPE_CHECKING

from msgspec.structs import replace

from fitdoctor._report import html
from fitdoctor.errors import wording
from fitdoctor.errors.pictures import LOST_NOTES, lost_image_notes, picture, thumbnails_of
from fitdoctor.errors.tags import TAGS_FORMAT_VERSION

if TYPE_CHECKING:
    from fitdoctor.errors.result import ErrorAnalysis

MOST_IN_MATRIX = 30  # classes; of more, those in the largest cells off the diagonal are shown


@dataclass(frozen=True)
class ErrorSection:
    """What the macro `error_section` in templates/section.html takes."""

    analysis: ErrorAnalysis
    plots: list[html.Plot]
    matrix_classes: list[int]
    tagging: dict[str, object]  # for templates/tagging.js
    words: ModuleType = wording
    qualities: bool = True  # whether precision and recall are shown

    @property
    def longest_word(self) -> int:
        """In the names of the classes. The captions of images make room for it."""
        return max((len(word) for label in self.analysis.labels for word in str(label).split()), default=0)


def errors_page(analysis: ErrorAnalysis) -> str:
    return html.render("errors/templates/page.html", section=error_section(analysis))


def error_section(analysis: ErrorAnalysis) -> ErrorSection:
    from fitdoctor.errors.plots import error_plots  # matplotlib is slow to import, and only reports need it

    analysis = _with_images_at_hand(analysis)
    most_confused = dict.fromkeys(chain(*wording.confusions(analysis), range(len(analysis.classes))))
    matrix_classes = sorted(list(most_confused)[:MOST_IN_MATRIX])
    return ErrorSection(analysis, error_plots(analysis), matrix_classes, _tagging(analysis))


def _with_images_at_hand(analysis: ErrorAnalysis) -> ErrorAnalysis:
    """An older file holds only paths, and those may lead elsewhere by now. So the lost images are counted again."""
    worst = analysis.worst_rows
    worst = replace(worst, thumbnails=thumbnails_of(worst.images, worst.ceilings, worst.thumbnails))
    notes = [note for note in analysis.notes if not note.startswith(LOST_NOTES)]
    return replace(analysis, worst_rows=worst, notes=(*notes, *lost_image_notes(worst)))


def _tagging(analysis: ErrorAnalysis) -> dict[str, object]:
    worst, words = analysis.worst_rows, wording
    rows = [
        {
            "row": worst.positions[k],
            "name": name,
            "ceiling": worst.ceilings[k],
            "outcome": [words.cell(column.values[k]) for column in worst.outcome],
            "values": [None if column.values[k] is None else words.cell(column.values[k]) for column in worst.features],
            "image": picture(worst, k) if worst.images else None,
        }
        for k, name in enumerate(words.row_names(worst.index))
        if worst.ceilings[k]
    ]
    start = {"read": analysis.read, "tags": [[tag.name, tag.positions] for tag in analysis.tags]}
    # A report made from a tag file starts from that file, whatever the browser holds from before.
    storage = f"fitdoctor tags {analysis.key} {sha256(repr(start).encode()).hexdigest()[:8]}"
    return {
        "version": TAGS_FORMAT_VERSION,
        "key": analysis.key,
        "model": worst.model,
        "storage": f"{storage} {worst.model}".strip(),
        "older_storage": storage,  # where version 0.1 kept them, for all models with these predictions
        "error": analysis.error.value,
        "outcome": [words.OUTCOMES.get(str(column.name), column.name) for column in worst.outcome],
        "columns": [column.name for column in worst.features],
        "rows": rows,
        "start": start,
    }
