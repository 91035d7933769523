"""Local image files, small enough to embed in a page."""

import io
from base64 import b64encode
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

SIDE = 256  # pixels; enough to tell blur or a wrong label, at about 8 KB


def thumbnail(path: str) -> dict[str, str]:
    """The image as a data URL under `source`, or else the reason why there is none under `fault`."""
    try:
        if not path or not Path(path).is_file():
            return {"fault": "No image: there is no such file on this machine." if path else "No image is named."}
        with Image.open(path, formats=["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM"]) as opened:
            opened.draft("RGB", (SIDE, SIDE))
            image = _eight_bit(ImageOps.exif_transpose(opened)).convert("RGBA")
        image.thumbnail((SIDE, SIDE))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return {"fault": "No image: the file cannot be read as one."}
    output = io.BytesIO()
    image.save(output, "WEBP", quality=70, lossless=max(image.size) < SIDE // 4)  # enlarged, each pixel shows
    return {"source": f"data:image/webp;base64,{b64encode(output.getvalue()).decode()}"}


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scans with 16 bits or more would be clipped to white."""
    if image.mode[0] not in "IF":
        return image
    values = np.nan_to_num(np.asarray(image, dtype=float))
    return Image.fromarray((255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8))
