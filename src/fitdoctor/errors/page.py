"""An error analysis as a section of any report, and as a page of its own."""

from __future__ import annotations

from dataclasses import dataclass
from hashlib import sha256
from itertools import chain
from os.path import isfile
from types import ModuleType
from typing import TYPE_CHECKING

from fitdoctor._data.thumbnails import PREFIX, thumbnail
from fitdoctor._report import html
from fitdoctor.errors import wording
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


def errors_page(analysis: ErrorAnalysis) -> str:
    return html.render("errors/templates/page.html", section=error_section(analysis))


def error_section(analysis: ErrorAnalysis) -> ErrorSection:
    from fitdoctor.errors.plots import error_plots  # matplotlib is slow to import, and only reports need it

    most_confused = dict.fromkeys(chain(*wording.confusions(analysis), range(len(analysis.classes))))
    matrix_classes = sorted(list(most_confused)[:MOST_IN_MATRIX])
    return ErrorSection(analysis, error_plots(analysis), matrix_classes, _tagging(analysis))


def _picture(image: str) -> dict[str, str]:
    """The image as a data URL under `source`, or else the reason why there is none under `fault`."""
    if source := image if image.startswith(PREFIX) else thumbnail(image):
        return {"source": source}
    if isfile(image):  # noqa: PTH113 (it never raises)
        return {"fault": "No image: the file cannot be read as one."}
    return {"fault": "No image: there is no such file on this machine." if image else "No image is named."}


def _tagging(analysis: ErrorAnalysis) -> dict[str, object]:
    worst, words = analysis.worst_rows, wording
    rows = [
        {
            "row": worst.positions[k],
            "name": name,
            "ceiling": worst.ceilings[k],
            "outcome": [words.cell(column.values[k]) for column in worst.outcome],
            "values": [None if column.values[k] is None else words.cell(column.values[k]) for column in worst.features],
            "image": _picture(worst.images[k]) if worst.images else None,
        }
        for k, name in enumerate(words.row_names(worst.index))
        if worst.ceilings[k]
    ]
    start = {"read": analysis.read, "tags": [[tag.name, tag.positions] for tag in analysis.tags]}
    return {
        "version": TAGS_FORMAT_VERSION,
        "key": analysis.key,
        # A report made from a tag file starts from that file, whatever the browser holds from before.
        "storage": f"fitdoctor tags {analysis.key} {sha256(repr(start).encode()).hexdigest()[:8]}",
        "error": analysis.error.value,
        "outcome": [words.OUTCOMES.get(str(column.name), column.name) for column in worst.outcome],
        "columns": [column.name for column in worst.features],
        "rows": rows,
        "start": start,
    }
