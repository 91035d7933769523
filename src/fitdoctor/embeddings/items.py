"""Which columns hold texts or images, and the key that each item has in the cache."""

import hashlib
import os
import time
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from PIL import Image
from scipy import sparse

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import ColumnName
from fitdoctor._data.columns import kind_of
from fitdoctor._data.frames import as_frame, column_names
from fitdoctor._data.images import ChangedImage, ImageSource, is_image_array, is_image_column

ItemKind = Literal["text", "image"]
Item = ImageSource | None  # a text is a str, as a path may be; None is a missing image

SAMPLE = 50  # values enough to tell whether a column's paths lead to files
SETTLED_SECONDS = 2  # the coarsest clock of a file system: a newer file may change again under the same time
REMEMBERED_FILES = 200_000


def item_frame(X: Any) -> pd.DataFrame:
    """Any input as a frame in which each text or image is one cell. No pixel is copied."""
    if isinstance(X, str | os.PathLike | Image.Image) or sparse.issparse(X) or not hasattr(X, "__len__"):
        raise InputError(f"Give a list of texts or of images, not a {type(X).__name__}.")
    if column_names(X):
        return as_frame(X)
    if isinstance(X, pd.Series):
        return X.to_frame(0)
    listed = isinstance(X, list | tuple) and not any(isinstance(row, list | tuple) for row in X[:1])
    X = X if listed else np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    return pd.DataFrame(np.fromiter(X, object, len(X)), dtype=object) if listed or is_image_array(X) else as_frame(X)


def columns_holding(kind: ItemKind, frame: pd.DataFrame) -> list[ColumnName]:
    """Names of files that are not there may be IDs, so they are neither."""
    objects = (frame.columns[k] for k, dtype in enumerate(frame.dtypes) if dtype.kind in "OUT")
    if kind == "image":
        return [name for name in objects if is_image_column(frame[name]) and _some_exist(frame[name])]
    return [name for name in objects if not is_image_column(frame[name]) and kind_of(frame[name]) == "text"]


def items_in(kind: ItemKind, column: pd.Series) -> Sequence[Item]:
    """A missing text is an empty one."""
    cells = zip(column.astype(object), column.isna(), strict=True)
    if kind == "text":
        return ["" if gap else str(cell).encode(errors="replace").decode() for cell, gap in cells]
    return [None if gap or (isinstance(cell, str) and not cell.strip()) else cell for cell, gap in cells]


def key_of(kind: ItemKind, item: Item) -> bytes | None:
    """A digest of its content. None where there is none to read."""
    if kind == "text":
        return hashlib.sha256(str(item).encode()).digest()
    if isinstance(item, ChangedImage):
        source, changes = key_of(kind, item.source), repr((item.changes.stated, item.number))
        return source and hashlib.sha256(source + changes.encode()).digest()
    if isinstance(item, str | os.PathLike):
        try:
            return file_digest(Path(item))
        except (OSError, ValueError):
            return None
    if isinstance(item, Image.Image):
        item = np.asarray(item if item.mode[0] in "IF" else item.convert("RGBA"))
    if not isinstance(item, np.ndarray) or not is_image_array(item[None]):
        return None
    digest = hashlib.sha256(f"{item.dtype.str}{item.shape}".encode())
    digest.update(np.ascontiguousarray(item).data)
    return digest.digest()


def file_digest(path: Path) -> bytes:
    """A file is read again only if it has changed."""
    if not path.is_file():  # a pipe or a device may never end
        raise FileNotFoundError(path)
    status = path.stat()
    settled = time.time() - max(status.st_mtime, status.st_ctime) > SETTLED_SECONDS
    version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return (_digest if settled else _digest.__wrapped__)(str(path), version)


@lru_cache(REMEMBERED_FILES)
def _digest(path: str, version: tuple[int, ...]) -> bytes:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _some_exist(column: pd.Series) -> bool:
    cells = column.dropna().iloc[:SAMPLE]
    return any(not isinstance(cell, str | os.PathLike) or os.path.isfile(cell) for cell in cells)  # noqa: PTH113
