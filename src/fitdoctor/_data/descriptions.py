"""What checks and slices look at: a table's own columns, and plain descriptions of its images and texts."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice
from os.path import isfile
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from msgspec import Struct
from pandas.api.types import is_list_like
from PIL import Image
from scipy import sparse

from fitdoctor._core.types import Array, IntArray, TableLike
from fitdoctor._data import image_measures, text_measures
from fitdoctor._data.columns import kind_of
from fitdoctor._data.frames import as_frame, column_names
from fitdoctor._data.images import names_images
from fitdoctor._data.thumbnails import thumbnail

SAMPLE = 200  # values enough to tell what a column holds
FILE_NAME = re.compile(r"[^@\n]*\w\.[A-Za-z][A-Za-z0-9]{1,6}")
MOST_SUFFIXES = 5
# How many items one step describes, so that it takes seconds.
MOST_FILES, MOST_PIXELS, MOST_CHARACTERS = 5000, 100_000_000, 10_000_000
EXAMPLE_SIDE, EXAMPLE_LENGTH = 128, 300  # pixels, and characters


class Example(Struct, frozen=True, omit_defaults=True):
    """A row as a page shows it. Both are empty where it cannot be read."""

    image: str = ""  # a data URL
    text: str = ""


@dataclass(frozen=True)
class Medium:
    """A column of images or of texts. Its methods take the frame that `as_rows` gives, and positions in it."""

    kind: Literal["image", "text"]
    place: int
    name: str
    most: int  # items to describe in one step
    qualified: bool = False  # its descriptions' names say whose they are
    white: float | None = None  # of images that are arrays
    folder: Path = Path()  # where paths start

    def label(self, measure: str) -> str:
        return f"{measure}({self.name})" if self.qualified else measure

    def items(self, frame: pd.DataFrame, rows: IntArray) -> list[object]:
        values = frame.iloc[rows, self.place].tolist()
        if self.kind == "text":
            return values
        return [self.folder / each if isinstance(each, str | os.PathLike) else each for each in values]

    def describe(self, frame: pd.DataFrame, rows: IntArray) -> pd.DataFrame:
        """A column for each measure. An item that is missing or unreadable has a row of NaN."""
        if self.kind == "text":
            return text_measures.measure_texts(self.items(frame, rows))
        return image_measures.measure_images(self.items(frame, rows), self.white).table

    def fingerprints(self, frame: pd.DataFrame, rows: IntArray) -> Array:
        """Vectors whose product is near 1 for near copies."""
        if self.kind == "text":
            return text_measures.text_fingerprints(self.items(frame, rows))
        return image_measures.measure_images(self.items(frame, rows), self.white).fingerprints

    def examples(self, frame: pd.DataFrame, rows: IntArray) -> list[Example]:
        if self.kind == "image":
            return [Example(image=thumbnail(item, EXAMPLE_SIDE, enlarge=True)) for item in self.items(frame, rows)]
        return [Example(text=shortened(item, EXAMPLE_LENGTH)) for item in self.items(frame, rows)]


@dataclass(frozen=True)
class Contents:
    """What each column of `as_rows(X)` holds. It is settled on one set of rows, and then serves the others."""

    columns: tuple[int, ...] = ()  # the places of those that can be read as they stand, which texts can
    media: tuple[Medium, ...] = ()
    opaque: tuple[int, ...] = ()  # of other files, series and objects, which only the model can read

    @classmethod
    def of(cls, X: TableLike, images: int | None = None, folder: Path = Path(), skip: Collection[int] = ()) -> Self:
        """`images` is the place of a column that holds images, whatever its values look like."""
        if sparse.issparse(X):
            return cls()
        frame = as_rows(X)
        names = frame.columns if column_names(X) or frame.shape[1] > 1 else [getattr(X, "name", None) or ""]
        media, opaque, alone = [], [], frame.shape[1] - len(skip) == 1
        for place in [
            k for k, dtype in enumerate(frame.dtypes) if (dtype.kind == "O" and k not in skip) or k == images
        ]:
            values, name = frame.iloc[:, place].dropna(), str(names[place])
            sample = values.iloc[:: 1 + len(values) // SAMPLE].astype(object)
            if place == images or _are_images(sample, folder):
                media.append(_images(place, name or "image", sample, folder))
            elif not all(is_cell(each) and not is_list_like(each) for each in sample) or _are_files(sample, alone):
                opaque.append(place)
            elif not any(isinstance(each, bytes) for each in sample) and kind_of(values) == "text":
                length = float(np.mean([min(len(str(each)), text_measures.MOST_READ) for each in sample]))
                media.append(Medium("text", place, name or "text", int(MOST_CHARACTERS / max(length, 1))))
        unread = {*opaque, *(each.place for each in media if each.kind == "image")}
        columns = tuple(k for k in range(frame.shape[1]) if k not in unread)
        return cls(columns, tuple(_qualified(each, media, frame.columns) for each in media), tuple(opaque))

    @property
    def plain(self) -> list[int]:
        """The columns that are not texts."""
        texts = {each.place for each in self.media}
        return [place for place in self.columns if place not in texts]

    def own(self, X: TableLike) -> pd.DataFrame:
        frame = as_rows(X)
        return frame if len(self.columns) == frame.shape[1] else frame.iloc[:, list(self.columns)]


def as_rows(X: TableLike) -> pd.DataFrame:
    """Dense rows as a frame. An array of rank 3 or more becomes one column of views, so no pixel is copied."""
    if len(X.shape) < 3:
        return as_frame(X)
    return pd.DataFrame({0: np.fromiter(np.asarray(X), object, X.shape[0])})


def some_rows(count: int, most: int) -> IntArray:
    """A smaller sample is part of a larger one, so that steps which sample share the files that they read."""
    return np.arange(count) if count <= most else np.sort(np.random.default_rng(0).permutation(count)[:most])


def shortened(text: object, length: int) -> str:
    if not isinstance(text, str):
        return ""
    cut = text if len(text) <= length else text[: length - 1] + "…"
    return cut.encode(errors="backslashreplace").decode()  # JSON cannot hold half of a surrogate pair


def _images(place: int, name: str, sample: pd.Series, folder: Path) -> Medium:
    if not (arrays := [each for each in sample if isinstance(each, np.ndarray)]):
        return Medium("image", place, name, MOST_FILES, folder=folder)
    most = max(MOST_FILES, MOST_PIXELS // max(each.size for each in arrays))
    white = image_measures.white_of(each.flat[:: 1 + each.size // 1000] for each in arrays)
    return Medium("image", place, name, most, white=white, folder=folder)


def _qualified(medium: Medium, media: list[Medium], names: pd.Index) -> Medium:
    measures = image_measures.MEASURES if medium.kind == "image" else (*text_measures.MEASURES, "words")
    shared = sum(each.kind == medium.kind for each in media) > 1 or any(name in names for name in measures)
    return replace(medium, qualified=shared)


def is_cell(value: object) -> bool:
    """Whether its text is its value. That of an array is cut short, and that of a plain object is its address."""
    plain_object = type(value).__repr__ is object.__repr__ and type(value).__str__ is object.__str__
    if isinstance(value, list | tuple | dict):
        return all(map(is_cell, islice(value.values() if isinstance(value, dict) else value, SAMPLE)))
    return not (plain_object or isinstance(value, Image.Image) or getattr(value, "ndim", 0) > 0)


def _exist(paths: pd.Series, folder: Path) -> bool:
    return any(isfile(folder / path) for path in paths)  # noqa: PTH113 (it never raises)


def _are_images(sample: pd.Series, folder: Path) -> bool:
    """Text that leads to no file, such as "gold.png" or a web address, is a category."""
    return names_images(sample) and (not all(isinstance(each, str) for each in sample) or _exist(sample, folder))


def _are_files(sample: pd.Series, alone: bool) -> bool:
    """Beside other columns, a name that leads to no file is only an identifier."""
    if not len(sample) or not all(isinstance(each, str | os.PathLike) for each in sample):
        return False
    if not all(FILE_NAME.fullmatch(str(each)[-255:]) for each in sample):
        return False
    few_kinds = len({Path(each).suffix.lower() for each in sample}) <= MOST_SUFFIXES
    distinct = 4 * sample.nunique() > len(sample)
    return _exist(sample, Path()) or (alone and few_kinds and distinct)
