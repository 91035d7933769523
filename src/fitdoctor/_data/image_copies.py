"""Training rows followed by changed copies of their images, in the container that the rows came in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.image_files import opened
from fitdoctor._core.types import Array, ColumnName, IntArray, Rows
from fitdoctor._data.descriptions import as_rows
from fitdoctor._data.frames import column_names, is_polars
from fitdoctor._data.given_rows import as_array, is_tensor
from fitdoctor._data.image_changes import ImageChanges
from fitdoctor._data.images import (
    CHANNELS,
    READ_ERRORS,
    ChangedImage,
    eight_bit,
    is_image_array,
    is_image_column,
    open_image,
    pixel_range,
)

FILE_QUALITY = 95  # of a copy that is written as JPEG, where its loss should not show


@dataclass(frozen=True)
class Copies:
    changes: ImageChanges
    count: int = 1  # of each image
    column: ColumnName | None = None  # by default the first that holds images

    def __post_init__(self) -> None:
        if not isinstance(self.count, int | np.integer) or self.count < 1:
            raise InputError(f"copies must be a whole number from 1 upward, not {self.count!r}.")

    def sources(self, rows: int) -> IntArray:
        """For the rows and then their copies, the row that each comes from."""
        return np.tile(np.arange(rows), 1 + self.count)

    def of(self, images: pd.Series) -> pd.Series:
        """They hold no pixels, and are made when they are opened. The copy of a missing image is missing."""
        cells = list(zip(images, images.isna(), strict=True))
        copies = (None if gap else ChangedImage(x, self.changes, k) for k in range(self.count) for x, gap in cells)
        return pd.Series(np.fromiter(copies, object), dtype=object)

    def images_in(self, X: Any) -> tuple[pd.DataFrame, ColumnName]:
        """X as a frame with an image to a cell, and the column to copy."""
        if isinstance(X, list | tuple) and not any(isinstance(row, list | tuple) for row in X[:1]):
            X = np.fromiter(X, object, len(X))
        frame = as_rows(X if column_names(X) else as_array(X))
        names = (name for name, cells in frame.items() if self.column in (None, name) and is_image_column(cells))
        if (name := next(names, None)) is None:
            where = "X holds no images" if self.column is None else f"X has no column of images named {self.column!r}"
            raise InputError(f"{where}. Give an array of images, or the paths of their files.")
        return frame, name

    def added_lazily(self, X: Any) -> pd.DataFrame:
        """For a model that reads its images with `open_image`."""
        frame, name = self.images_in(X)
        return self._followed_by(frame, name, self.of(frame[name]))

    @contextmanager
    def added(self, X: Any) -> Iterator[Rows]:
        """For any model. The copies of files are files, which last as long as the context."""
        if (is_tensor(X) or isinstance(X, np.ndarray)) and is_image_array(pixels := as_array(X)):
            both = self._added_to_array(pixels)
            yield X.new_tensor(both) if is_tensor(X) else both
            return
        frame, name = self.images_in(X)
        with TemporaryDirectory(prefix="fitdoctor-") as folder:
            made = (copy and _made(copy, Path(folder, str(k))) for k, copy in enumerate(self.of(frame[name])))
            yield _in_container_of(X, self._followed_by(frame, name, pd.Series(np.fromiter(made, object))), name)

    def _followed_by(self, frame: pd.DataFrame, name: ColumnName, copies: pd.Series) -> pd.DataFrame:
        both = frame.take(self.sources(len(frame))).reset_index(drop=True)
        both[name] = pd.concat([frame[name].astype(object), copies.astype(object)], ignore_index=True)
        return both

    def _added_to_array(self, pixels: Array) -> Array:
        both, limits = pixels[self.sources(len(pixels))], pixel_range(pixels)
        for row in range(len(pixels), len(both)):
            both[row] = _changed_array(ChangedImage(both[row], self.changes, row // len(pixels) - 1), limits)
        return both


def _made(copy: ChangedImage, stem: Path) -> object:
    """Of the same type as its source. A file that cannot be read stands for itself, and the model will say so."""
    source = copy.source
    if isinstance(source, np.ndarray):
        return _changed_array(copy, pixel_range(source))
    if isinstance(source, Image.Image):
        return _like(open_image(copy), source.mode)
    try:
        with opened(source) as original:
            mode, file_format = original.mode, original.format
        picture = _like(open_image(copy), mode)
    except READ_ERRORS:
        return source
    picture.save(file := stem.with_suffix(Path(source).suffix), file_format, quality=FILE_QUALITY)
    return str(file) if isinstance(source, str) else file


def _like(picture: Image.Image, mode: str) -> Image.Image:
    return picture.convert(mode) if mode in ("L", "LA", "RGBA") else picture


def _changed_array(copy: ChangedImage, limits: tuple[float, float]) -> Array:
    """With the shape, type and scale of its source."""
    pixels = np.asarray(copy.source)
    channels_first = pixels.ndim == 3 and pixels.shape[2] not in CHANNELS
    channels = 1 if pixels.ndim == 2 else pixels.shape[0 if channels_first else 2]
    original = open_image(eight_bit(pixels[None], limits)[0])
    picture = copy.changes.applied(original, copy.number).resize(original.size)
    levels = np.atleast_3d(np.asarray(picture.convert({1: "L", 3: "RGB", 4: "RGBA"}[channels])))
    values = np.interp(np.moveaxis(levels, 2, 0) if channels_first else levels, (0, 255), limits).reshape(pixels.shape)
    return (values if pixels.dtype.kind == "f" else values.round()).astype(pixels.dtype)


def _in_container_of(X: Any, frame: pd.DataFrame, name: ColumnName) -> Rows:
    if isinstance(X, pd.DataFrame):
        return frame
    if isinstance(X, pd.Series):
        return frame[name].rename(X.name)
    if is_polars(X) and column_names(X):
        return X[np.arange(len(frame)) % len(X)].with_columns(type(X[name])(name, frame[name].tolist()))
    return frame.to_numpy().reshape(-1, *X.shape[1:]) if isinstance(X, np.ndarray) else frame[name].tolist()
