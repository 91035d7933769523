"""The images of the worst rows, and a count of those that cannot be shown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from os.path import isfile
from typing import TYPE_CHECKING

from fitdoctor._core.formatting import counted
from fitdoctor._data.thumbnails import PREFIX, thumbnail

if TYPE_CHECKING:
    from fitdoctor.errors.rows import WorstRows

MISSING, UNREADABLE = LOST_NOTES = ("No file was found for", "The file cannot be read for")


def thumbnails_of(images: Sequence[str], ceilings: Sequence[float], kept: Sequence[str] = ()) -> tuple[str, ...]:
    """Of the errors whose image is a path. Files are read only where no thumbnail was `kept`."""
    return tuple(
        known or (thumbnail(image) if ceiling and not image.startswith(PREFIX) else "")
        for image, ceiling, known in zip(images, ceilings, kept or [""] * len(images), strict=False)
    )


def picture(worst: WorstRows, k: int) -> dict[str, str]:
    """The image as a data URL under `source`, or else the reason why there is none under `fault`."""
    image = worst.images[k]
    if (source := worst.thumbnails[k] or image).startswith(PREFIX):
        return {"source": source}
    if isfile(image):  # noqa: PTH113 (it never raises)
        return {"fault": "No image: the file cannot be read as one."}
    return {"fault": "No image: there is no such file on this machine." if image else "No image is named."}


def lost_image_notes(worst: WorstRows) -> Iterator[str]:
    rows = zip(worst.images, worst.ceilings, worst.thumbnails, strict=False)
    lost = [image for image, ceiling, shown in rows if image and ceiling and not (shown or image.startswith(PREFIX))]
    for start, exists in ((MISSING, False), (UNREADABLE, True)):
        if paths := [path for path in lost if isfile(path) == exists]:  # noqa: PTH113
            yield f"{start} {counted(len(paths), 'image')} of the worst rows, such as {paths[0]}."
