"""Images, small enough to embed in a page."""

import io
import os
from base64 import b64encode
from os.path import isfile

import numpy as np
from PIL import Image

from fitdoctor._data.images import READ_ERRORS, open_image

SIDE = 256  # pixels; enough to tell blur or a wrong label, at about 8 KB
TINY = 64  # pixels; a smaller image is shown enlarged, where each pixel shows
PREFIX = "data:image/webp;base64,"


def thumbnail(source: object, side: int = SIDE, *, enlarge: bool = False) -> str:
    """A data URL, or nothing where the image cannot be read. A browser would enlarge a tiny one to a blur."""
    is_file = isinstance(source, str | os.PathLike) and isfile(source)  # noqa: PTH113 (it never raises)
    if not is_file and not isinstance(source, np.ndarray | Image.Image):
        return ""
    try:
        image = open_image(source, side)  # type: ignore[arg-type]
    except READ_ERRORS:
        return ""
    image.thumbnail((side, side))
    if (is_tiny := max(image.size) < TINY) and enlarge:
        times = side // max(image.size)
        image = image.resize((times * image.width, times * image.height), Image.Resampling.NEAREST)
    output = io.BytesIO()
    image.save(output, "WEBP", quality=70, method=1, lossless=is_tiny)
    return PREFIX + b64encode(output.getvalue()).decode()
