"""`embed`: each item is looked up in the cache, and only the rest go through the encoder."""

import os
import sys
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd
from rich import progress
from rich.console import Console
from rich.file_proxy import FileProxy

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted
from fitdoctor._core.types import Array, StrPath
from fitdoctor._data.images import LEAST_SIDE, READ_ERRORS, ChangedImage, is_image_column, open_image
from fitdoctor.embeddings.cache import CacheOption, VectorCache
from fitdoctor.embeddings.items import Item, ItemKind, item_frame, items_in, key_of
from fitdoctor.embeddings.sources import DEFAULTS, EncoderFiles, locate

STORED_TOGETHER = {"text": 512, "image": 64}  # a few seconds' work, which is all that a killed run loses
# Of the default encoders, on one core of a typical machine.
SECONDS_TO_LOAD, SECONDS_PER_IMAGE, SECONDS_PER_CHARACTER = 6.0, 0.15, 1e-4
READ_CHARACTERS = 1200  # about the 256 tokens that the default text encoder reads
SAMPLE = 100  # items that show what share is in the cache


def embed(items: Collection[Any], *, encoder: StrPath | None = None, cache: CacheOption = None) -> Array:
    """Turn texts or images into vectors, with a frozen pretrained encoder. It needs `fitdoctor[encoders]`.

    Parameters
    ----------
    items : list, series or array
        Texts, paths of image files, or images: rows × height × width, with or without channels.
    encoder : str or path, optional
        A model on the Hugging Face hub, as "owner/name" or "owner/name@revision", or a folder that holds one.
        By default all-MiniLM-L6-v2 for texts and dinov2-small for images, downloaded on first use.
    cache : path or False, optional
        The folder that keeps each item's vector. By default `$FITDOCTOR_CACHE`, or else `~/.cache/fitdoctor`.

    Returns
    -------
    array of float32
        A row for each item. A missing text counts as an empty one. A missing image gives zeros, and so does an
        unreadable one, with a warning.

    Examples
    --------
    >>> texts = ["My card is lost", "I cannot find my card", "It rains"]
    >>> vectors = fitdoctor.embed(texts)  # doctest: +SKIP
    >>> print(vectors.shape, (vectors[1:] @ vectors[0]).argmax())  # doctest: +SKIP
    (3, 384) 0
    """
    frame = item_frame(items)
    kind: ItemKind = "image" if frame.shape[1] == 1 and is_image_column(frame.iloc[:, 0]) else "text"
    if frame.shape[1] != 1 or (kind == "text" and not all(isinstance(x, str) for x in frame.iloc[:, 0].dropna())):
        raise InputError(
            "These are neither texts nor images. Give one column of texts or of image paths, or an array of rows × "
            f"height × width with {LEAST_SIDE} pixels a side or more."
        )
    return embeddings_of(kind, frame.iloc[:, 0], locate(DEFAULTS[kind] if encoder is None else encoder), cache)


def embeddings_of(kind: ItemKind, column: pd.Series, encoder: EncoderFiles, cache: CacheOption = None) -> Array:
    items, store = items_in(kind, column), VectorCache(cache, kind, encoder)
    keys = [key_of(kind, item) for item in items]
    distinct = {key: item for key, item in zip(keys, items, strict=True) if key}
    vectors = store.load(distinct)
    new = [key for key in distinct if key not in vectors]
    if kind == "text":  # texts of like length need little padding
        new.sort(key=lambda key: -len(str(distinct[key])))
    if any(kind == "text" or _is_readable(distinct[key]) for key in new):  # a broken file alone loads no encoder
        for batch in _in_batches(new, kind):
            encoded = zip(batch, _encode(kind, encoder, [distinct[key] for key in batch]), strict=True)
            store.store(found := {key: vector for key, vector in encoded if vector is not None})
            vectors |= found
    _report_unreadable(items, [key in vectors for key in keys])
    if not vectors:  # only the width is wanted
        blank = "" if kind == "text" else np.zeros((LEAST_SIDE, LEAST_SIDE))
        vectors = {b"": embeddings_of(kind, item_frame([blank])[0], encoder, cache)[0]}
    rows = np.zeros((len(items), len(next(iter(vectors.values())))), np.float32)
    for row, key in zip(rows, keys, strict=True):
        row[:] = vectors.get(key, 0) if key else 0
    return rows


def seconds_to_encode(kind: ItemKind, column: pd.Series, encoder: EncoderFiles) -> float:
    """By a formula for the default encoders, and a sample of the items."""
    sample = items_in(kind, column.iloc[:: 1 + len(column) // SAMPLE])
    keys = {key: item for item in sample if (key := key_of(kind, item))}
    with warnings.catch_warnings(action="ignore"):  # encoding gives them again
        known = VectorCache(None, kind, encoder).load(keys)
    seconds = [
        SECONDS_PER_IMAGE if kind == "image" else SECONDS_PER_CHARACTER * min(len(str(item)), READ_CHARACTERS)
        for key, item in keys.items()
        if key not in known
    ]
    return SECONDS_TO_LOAD + sum(seconds) * len(column) / len(sample) if seconds else 0.0


def _encode(kind: ItemKind, encoder: EncoderFiles, items: Sequence[Item]) -> Sequence[Array | None]:
    from fitdoctor.embeddings.networks import encode  # torch takes seconds to load

    return encode(kind, encoder, items)


def _in_batches(keys: Sequence[bytes], kind: ItemKind) -> Iterator[Sequence[bytes]]:
    """With a progress bar on a terminal, unless a run's own bar holds it."""
    shown = sys.stderr and sys.stderr.isatty() and not isinstance(sys.stderr, FileProxy)
    columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, size = bar.add_task(f"Encoding {kind}s", total=len(keys)), STORED_TOGETHER[kind]
    with bar if shown else nullcontext():
        for start in range(0, len(keys), size):
            yield (batch := keys[start : start + size])
            bar.advance(task, len(batch))


def _is_readable(item: Item) -> bool:
    try:
        return item is not None and bool(open_image(item, LEAST_SIDE))
    except READ_ERRORS:
        return False


def _report_unreadable(items: Sequence[Item], encoded: Sequence[bool]) -> None:
    originals = ((row, item) for row, item in enumerate(items) if not isinstance(item, ChangedImage | None))
    failed = ((row, item) for row, item in originals if not encoded[row])
    if not (names := [item if isinstance(item, str | os.PathLike) else f"row {row}" for row, item in failed]):
        return
    if len(names) > sum(encoded):
        raise InputError(
            f"Cannot read {counted(len(names), 'image')} of {len(items):,}: {listed(names)}. Give images, or paths "
            "of image files that are absolute or start from the current folder."
        )
    warnings.warn(f"Took {counted(len(names), 'unreadable image')} as missing: {listed(names)}.", stacklevel=4)
