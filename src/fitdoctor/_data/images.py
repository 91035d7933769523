"""Which inputs are images, and each one as a picture in RGB."""

import os

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from fitdoctor._core.types import Array, StrPath

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM")
SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm")
CHANNELS = (1, 3, 4)
LEAST_SIDE = 8  # pixels; a smaller block of numbers is more often a window of a series
SAMPLE = 200  # values enough to tell
READ_ERRORS = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)

ImageSource = StrPath | Array | Image.Image


def is_image_array(X: object) -> bool:
    """Rows × height × width, with or without channels, which may come first or last."""
    if not isinstance(X, np.ndarray) or X.ndim not in (3, 4) or X.dtype.kind not in "biuf":
        return False
    shape = X.shape[1:]
    sides = shape if X.ndim == 3 else shape[:2] if shape[2] in CHANNELS else shape[1:] * (shape[0] in CHANNELS)
    return min(sides, default=0) >= LEAST_SIDE


def is_image_column(column: pd.Series) -> bool:
    """Paths of image files, or images of unlike sizes."""
    values = column.dropna().iloc[:SAMPLE] if column.dtype.kind == "O" else ()
    return len(values) > 0 and np.mean([_is_image(value) for value in values]) > 0.9


def open_image(source: ImageSource, side: int | None = None) -> Image.Image:
    """Upright and in RGB. With `side`, a large JPEG may be decoded smaller, but not below that many pixels."""
    if isinstance(source, np.ndarray):
        return _in_rgb(_from_array(source))
    if isinstance(source, Image.Image):
        return _in_rgb(source)
    with Image.open(source, formats=FORMATS) as opened:
        if side:
            opened.draft("RGB", (side, side))
        return _in_rgb(ImageOps.exif_transpose(opened))


def _is_image(value: object) -> bool:
    if isinstance(value, str | os.PathLike):
        return str(value).lower().endswith(SUFFIXES)
    return isinstance(value, Image.Image) or (isinstance(value, np.ndarray) and is_image_array(value[None]))


def _from_array(pixels: Array) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[2] not in CHANNELS:
        pixels = pixels.transpose(1, 2, 0)
    return Image.fromarray(_eight_bit(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))


def _in_rgb(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":  # scans with 16 bits or more would be clipped to white
        image = Image.fromarray(_eight_bit(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _eight_bit(pixels: Array) -> Array:
    """Values from 0 to 1 or to 255 keep their brightness. Any others are stretched."""
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(float))
    low, high = values.min(), values.max()
    if low < 0 or high > 255:
        values = 255 * (values - low) / ((high - low) or 1)
    elif high <= 1:
        values = 255 * values
    return values.round().astype(np.uint8)
