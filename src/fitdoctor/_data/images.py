"""Which inputs are images, and each one as a picture in RGB."""

import os
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from PIL import ExifTags, Image

from fitdoctor._core.image_files import READ_ERRORS, SUFFIXES, is_image_name, opened
from fitdoctor._core.types import Array, StrPath
from fitdoctor._data.image_changes import ImageChanges

__all__ = [
    "READ_ERRORS", "SUFFIXES", "ImageSource", "eight_bit", "is_image_array", "is_image_column", "names_images",
    "open_image", "pixel_range", "sample_of",
]  # fmt: skip

CHANNELS = (1, 3, 4)
LEAST_SIDE = 8  # pixels; a smaller block of numbers is more often a window of a series
SAMPLE = 200  # values enough to tell
WHITES = (1, 255, 4095, 65535)  # fractions, and 8, 12 and 16 bits
OVERSHOOT = 0.1  # of the range; resampling or added noise takes fractional values this far beyond it
LEAST_PEAK = 16  # fractional values that all stay below this were standardised, and are not a dark 0 to 255
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True, eq=False)
class ChangedImage:
    """A copy that is made only when it is opened."""

    source: StrPath | Array | Image.Image
    changes: ImageChanges
    number: int = 0  # among the copies of its source


ImageSource = StrPath | Array | Image.Image | ChangedImage


def is_image_array(X: object) -> bool:
    """Rows × height × width, with or without channels, which may come first or last."""
    if not isinstance(X, np.ndarray) or X.ndim not in (3, 4) or X.dtype.kind not in "biuf":
        return False
    shape = X.shape[1:]
    sides = shape if X.ndim == 3 else shape[:2] if shape[2] in CHANNELS else shape[1:] * (shape[0] in CHANNELS)
    return min(sides, default=0) >= LEAST_SIDE


def is_image_column(column: pd.Series) -> bool:
    """Images, or paths of image files. Names that lead to no file, such as web addresses, are ordinary text."""
    return names_images(column) and any(
        not isinstance(value, str | os.PathLike) or os.path.isfile(value)  # noqa: PTH113, as Path raises on a long name
        for value in sample_of(column)
    )


def names_images(column: pd.Series) -> bool:
    """Whether most values are images, or are named like image files."""
    return column.dtype.kind in "OU" and 2 * sum(map(_is_image, values := sample_of(column))) > len(values)


def sample_of(column: pd.Series) -> pd.Series:
    """From all along the column, since tables are often sorted."""
    values = column.dropna()
    return values.iloc[:: len(values) // SAMPLE + 1]


def open_image(source: ImageSource, side: int | None = None) -> Image.Image:
    """Upright, in RGB, on white where it is transparent, and the first frame of an animation.

    With `side`, a large JPEG may be decoded smaller, but not below that many pixels. An array is scaled by its own
    values, so pass the images of a larger array through `eight_bit` first.
    """
    if isinstance(source, ChangedImage):
        return source.changes.applied(open_reduced(source.source, side), source.number)
    if isinstance(source, np.ndarray):
        return _in_rgb(_from_array(source))
    if isinstance(source, Image.Image):
        return _in_rgb(_upright(source))
    with opened(source) as image:
        if side:
            image.draft("RGB", (side, side))
        return _in_rgb(_upright(image))


def open_reduced(source: ImageSource, side: int | None) -> Image.Image:
    """In any format, as small as a whole factor makes it while both sides keep that many pixels."""
    image = open_image(source, side)
    return image.reduce(factor) if side and (factor := min(image.size) // side) > 1 else image


def eight_bit(X: Array, limits: tuple[float, float] | None = None) -> Array:
    """The images of an array on one scale, as uint8 in the same layout.

    `limits` are the values of black and white. Those of the training images put other images on the same scale.
    """
    if X.dtype == np.uint8:
        return X
    black, white = limits or pixel_range(X)
    scaled = np.empty(X.shape, np.uint8)
    for row, values in enumerate(X):  # a copy of the whole in floats might not fit
        shares = (values.astype(float).clip(black, white) - black) / (white - black)
        scaled[row] = np.nan_to_num(255 * shares).round()
    return scaled


def pixel_range(X: Array) -> tuple[float, float]:
    """The values of black and white: those of the least usual scale that holds the values, or else their extremes."""
    if X.dtype == np.uint8 or not X.size:
        return 0, 255
    low, high = float(np.fmin.reduce(X, axis=None)), float(np.fmax.reduce(X, axis=None))
    if not np.isfinite([low, high]).all():
        return pixel_range(X[np.isfinite(X)])
    whole = low.is_integer() and high.is_integer()
    slack = 0 if whole else OVERSHOOT
    white = next((white for white in WHITES if high <= white * (1 + slack)), None)
    if white and low >= -slack * high and (whole or white == 1 or high >= LEAST_PEAK):
        return 0, white
    return low, high if high > low else low + 1


def _is_image(value: object) -> bool:
    if isinstance(value, str | os.PathLike):
        return is_image_name(value)
    if isinstance(value, np.ndarray):
        return is_image_array(value[None])
    return isinstance(value, Image.Image | ChangedImage)


def _from_array(pixels: Array) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[2] not in CHANNELS:
        pixels = pixels.transpose(1, 2, 0)
    return Image.fromarray(eight_bit((pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)[None])[0])


def _upright(image: Image.Image) -> Image.Image:
    """`ImageOps.exif_transpose` also rewrites the other tags, and fails on those that a camera got wrong."""
    image.load()  # which turns a TIFF
    with suppress(KeyError, *READ_ERRORS):
        return image.transpose(UPRIGHT[image.getexif()[ExifTags.Base.Orientation]])
    return image


def _in_rgb(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":  # scans with 16 bits or more would be clipped to white
        image = _from_array(np.asarray(image))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
