"""Images as a few plain figures, such as sharpness and brightness, and as fingerprints by which to compare them."""

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from fitdoctor._core.image_files import READ_ERRORS, opened
from fitdoctor._core.types import Array
from fitdoctor._data.image_changes import SIDE
from fitdoctor._data.images import CHANNELS, LEAST_SIDE, open_image

MEASURES = ("sharpness", "brightness", "contrast", "saturation", "noise", "blockiness", "width", "height")
# A smaller change of the mean cannot be seen, and is often the side effect of another one.
LEAST_CHANGE = {"sharpness": 0.04, "brightness": 0.03, "contrast": 0.02, "saturation": 0.04}
LEAST_CHANGE |= {"noise": 0.004, "blockiness": 0.06}
BATCH_PIXELS = 100_000  # so that a batch stays in the processor's cache
REMEMBERED_FILES = 30_000  # at about 1 KB each
GRID = 12  # a fingerprint's side; resizing and compression leave so coarse a picture as it was
VALUES = len(MEASURES) + GRID**2 + 1  # of an image: the fields of `Measured`
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
STRIDE = 4  # pixels; a blur much wider than this measures 0
BLOCK = 8  # pixels, in JPEG
NOISE_GAIN = 6 * 0.6745  # the median size of a second difference in both directions, on noise of deviation 1
LEVEL = 1 / 255
LARGEST_UNIT = 16  # fractions that stay under this are not on a scale to 255


class Measured(NamedTuple):
    table: pd.DataFrame  # a column for each of MEASURES. An unreadable image has a row of NaN.
    fingerprints: Array  # of length 1, or 0 for a blank or unreadable image
    coarse_sharpness: Array  # at half of the size, where noise hides much less


def measure_images(images: Iterable[object], white: float | None = None) -> Measured:
    """Measure an array of images, or any mix of paths, arrays and Pillow images. A file is decoded only once.

    Brightness, contrast and noise are shares of `white`, which by default follows from each batch of arrays.
    Sharpness runs from 0 (smooth) through 0.5 (clean edges) to 1. Blockiness is about 1 without JPEG's blocks.
    """
    rows = [row for shape, run in groupby(images, _small_shape) for row in _measure_run(run, shape, white)]
    values = np.reshape(rows, (-1, VALUES))
    table = pd.DataFrame(values[:, : len(MEASURES)].astype(float), columns=MEASURES)
    return Measured(table, np.nan_to_num(values[:, len(MEASURES) : -1]), values[:, -1])


def white_of(arrays: Iterable[Array]) -> float:
    """Arrays that are scaled to 1, or standardised, keep their units."""
    high = max((np.inf if each.dtype == np.uint8 else np.quantile(each * 1.0, 0.99) for each in arrays), default=0)
    return 255.0 if high > LARGEST_UNIT else 1.0


def _small_shape(image: object) -> tuple[int, ...] | None:
    """Arrays of one shape that need no resizing are measured together."""
    return image.shape if isinstance(image, np.ndarray) and image.ndim in (2, 3) and max(image.shape) <= SIDE else None


def _measure_run(run: Iterator[object], shape: tuple[int, ...] | None, white: float | None) -> Iterator[Array]:
    if shape is None:
        yield from (_measure_one(image, white) for image in run)
        return
    while batch := list(islice(run, 1 + BATCH_PIXELS // max(int(np.prod(shape)), 1))):
        pixels = np.array(batch)
        yield from _measure_batch(*_grey_and_colours(pixels, white := white or white_of([pixels])))


def _measure_one(image: object, white: float | None) -> Array:
    try:
        if isinstance(image, str | os.PathLike):
            status = Path(image).stat()
            return _measure_file(Path(image).absolute(), status.st_mtime_ns, status.st_size)
        if isinstance(image, np.ndarray) and image.ndim in (2, 3):
            grey, colours = _grey_and_colours(image[None], white or white_of([image]))
            return _measure_large(Image.fromarray(255 * grey[0]), colours, grey[0].shape[::-1])
        if isinstance(image, Image.Image):
            return _measure_picture(open_image(image), image.size)
    except READ_ERRORS:
        pass
    return np.full(VALUES, np.nan, np.float32)


@lru_cache(REMEMBERED_FILES)
def _measure_file(path: Path, *version: int) -> Array:
    if not path.is_file():  # opening a pipe would never return
        raise FileNotFoundError(path)
    with opened(path) as header:
        width, height = header.size
    picture = open_image(path, SIDE)
    turned = (picture.width > picture.height) != (width > height)
    return _measure_picture(picture, (height, width) if turned else (width, height))


def _measure_picture(picture: Image.Image, size: tuple[int, ...]) -> Array:
    if max(picture.size) <= SIDE and picture.size == size:
        return _measure_batch(*_grey_and_colours(np.asarray(picture)[None], 255))[0]
    spots = np.asarray(picture.resize((4 * GRID, 4 * GRID), Image.Resampling.NEAREST), np.float32) / 255
    return _measure_large(picture.convert("L"), spots[None], size)


def _measure_large(grey: Image.Image, colours: Array, size: tuple[int, ...]) -> Array:
    left, top = (max(side - SIDE, 0) // (2 * BLOCK) * BLOCK for side in grey.size)
    centre = grey.crop((left, top, min(left + SIDE, grey.width), min(top + SIDE, grey.height)))
    grey.thumbnail((SIDE, SIDE), Image.Resampling.BICUBIC, reducing_gap=None)
    reduced, unreduced = (np.asarray(each, np.float32)[None] / 255 for each in (grey, centre))
    row = _measure_batch(reduced, colours, unreduced)[0]
    row[len(MEASURES) - 2 : len(MEASURES)] = size
    return row


def _grey_and_colours(pixels: Array, white: float) -> tuple[Array, Array]:
    """The colours are a sample, since only their mean is needed."""
    if pixels.ndim == 3:
        pixels = pixels[..., None]
    elif pixels.shape[3] not in CHANNELS:
        pixels = pixels.transpose(0, 2, 3, 1)
    with np.errstate(over="ignore"):
        values = pixels.astype(np.float32) / np.float32(white)
    if pixels.dtype.kind == "f":
        values = np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    if values.shape[3] == 4:  # over white, as open_image lays it
        values = 1 - values[..., 3:] * (1 - values[..., :3])
    step = 1 + values.shape[1] // (4 * GRID)
    return values @ LUMA if values.shape[3] == 3 else values[..., 0], values[:, ::step, ::step]


def _measure_batch(grey: Array, colours: Array, unreduced: Array | None = None) -> Array:
    count, height, width = grey.shape
    table = np.full((count, len(MEASURES)), np.nan, np.float32)
    channels = list(np.moveaxis(colours, 3, 0))
    high, low = np.maximum.reduce(channels), np.minimum.reduce(channels)
    with np.errstate(all="ignore"):
        saturation = _mean(high - low) / np.maximum(_mean(np.maximum(np.abs(high), np.abs(low))), LEVEL)
        table[:, 1:4] = np.column_stack([_mean(grey), grey.std(axis=(1, 2)), saturation])
        table[:, -2:] = width, height
        if min(height, width) >= LEAST_SIDE:
            noise = _noise(grey)
            table[:, 0], table[:, 4] = _sharpness(grey, noise), noise
            table[:, 5] = _blockiness(grey if unreduced is None else unreduced)
        coarse = table[:, 0] if min(height, width) < 2 * LEAST_SIDE else _sharpness(_halved(grey), noise / 2)
        return np.column_stack([table, _fingerprints(grey), coarse])


def _halved(grey: Array) -> Array:
    rows = grey[:, :-1:2] + grey[:, 1::2]
    return (rows[:, :, :-1:2] + rows[:, :, 1::2]) / 4


def _mean(values: Array) -> Array:
    return values.mean(axis=(1, 2))


def _noise(grey: Array) -> Array:
    """Immerkær's filter cancels smooth shading and straight edges, and the median passes over what detail remains."""
    rest = np.abs(np.diff(np.diff(grey, 2, axis=1), 2, axis=2)).reshape(len(grey), -1)
    rest = rest[:, :: 1 + rest.shape[1] // 5000]
    return np.sort(rest)[:, rest.shape[1] // 2] / NOISE_GAIN


def _sharpness(grey: Array, noise: Array) -> Array:
    """How little the change between two pixels grows with their distance. As a ratio, it is free of contrast.

    Over k pixels, the mean squared change grows k² times on a smooth slope, and k times at a clean edge.
    """

    def change(k: int) -> Array:
        both = _mean(np.square(grey[:, k:] - grey[:, :-k])) + _mean(np.square(grey[:, :, k:] - grey[:, :, :-k]))
        return np.maximum(both - 4 * noise**2, 0)  # or noise would pass for detail

    return np.nan_to_num(1 - np.log(change(STRIDE) / change(1)) / np.log(STRIDE**2)).clip(0, 1)


def _blockiness(grey: Array) -> Array:
    """The steps across the borders of JPEG's blocks, over those beside them. Strong edges count no more than steps."""
    across = beside = np.zeros(len(grey))
    cap = grey.std(axis=(1, 2), keepdims=True) / 4
    for axis in (1, 2):
        steps = np.minimum(np.abs(np.diff(grey, axis=axis)), cap).mean(axis=3 - axis)
        borders = np.arange(BLOCK - 1, steps.shape[1] - 1, BLOCK)
        across = across + steps[:, borders].sum(axis=1)
        beside = beside + (steps[:, borders - 1] + steps[:, borders + 1]).sum(axis=1) / 2
    return (across + LEVEL / 10) / (beside + LEVEL / 10)


def _fingerprints(grey: Array) -> Array:
    """A coarse picture without its brightness and contrast."""
    coarse = (_pooling(grey.shape[1]) @ grey @ _pooling(grey.shape[2]).T).reshape(len(grey), -1)
    coarse -= coarse.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(coarse, axis=1, keepdims=True)
    return np.where(lengths > LEVEL, coarse / lengths, 0)


@lru_cache(SIDE)
def _pooling(side: int) -> Array:
    """Gaussian weights, so that a picture at two sizes gives the same."""
    offsets = (np.arange(side) + 0.5) * GRID / side - (np.arange(GRID)[:, None] + 0.5)
    weights = np.exp(-2 * offsets**2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
