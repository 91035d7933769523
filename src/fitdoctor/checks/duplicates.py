"""Copies of one row on both sides of a split."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image
from scipy import sparse

from fitdoctor._core.results import Code, Finding
from fitdoctor._core.types import Array, IntArray, TableLike
from fitdoctor._data.columns import as_numbers, as_words
from fitdoctor._data.dataset import Dataset
from fitdoctor._data.descriptions import SAMPLE, Medium, as_rows, is_cell, shortened, some_rows
from fitdoctor._data.several_labels import columns_of
from fitdoctor._data.table import Table
from fitdoctor._data.text_measures import letters_of
from fitdoctor.checks.context import CheckContext
from fitdoctor.checks.near_copies import near_copies

RowHashes = NDArray[np.uint64]
NOTABLE_COPIES, GRAVE_COPIES = 0.01, 0.1  # of the scored rows
NOTABLE_NEAR_TEXTS = 0.05  # people who ask the same thing in a few words come within a few letters of each other
LEAST_NEAR_COPIES = 3  # one or two may be chance
ABOVE_CHANCE = 3  # times the copies that shuffled columns make; a few coarse columns repeat by themselves
MOST_PROBED, MOST_POOLED = 1000, 60_000  # scored rows whose near copies are sought, and rows to seek them in
DISTINCT_ITEMS = 0.75  # of a sample; items that repeat more, beside other columns, describe a row and do not name it
NAMED_PAIRS, NAMED_LENGTH = 2, 60  # examples in the finding, and the characters of a text among them
HASH_PRIME = np.uint64(1_000_003)
CHANGES = {"image": "size, compression or light", "text": "case, spacing or a few characters"}


class NearCopies(NamedTuple):
    share: float = 0.0  # of dev or test rows with a near copy in train, or 0 if that is too small
    sampled: bool = False
    examples: str = ""  # a sentence


def can_compare(data: Dataset) -> bool:
    """Whether there is anything to tell two rows apart by."""
    if sparse.issparse(X := data.split.table.X):
        return True
    frame = as_rows(X)
    values = frame.iloc[:SAMPLE, list(data.contents.opaque)].to_numpy().ravel()
    return bool(frame.shape[1]) and all(is_cell(each) or isinstance(each, np.ndarray) for each in values)


def sees_contents(data: Dataset) -> bool:
    """Of a file that cannot be read, only the name is compared, and a copy may have another."""
    if sparse.issparse(X := data.split.table.X):
        return True
    frame, rows = as_rows(X), some_rows(X.shape[0], SAMPLE)
    values = frame.iloc[rows, list(data.contents.opaque)].to_numpy().ravel()
    has_files = any(isinstance(each, str | os.PathLike) for each in values)
    return not has_files and all(medium.fingerprints(frame, rows).any() for medium in data.contents.media)


def duplicate_rows(context: CheckContext) -> Iterator[Finding]:
    data, ids = context.data, context.flagged_columns(Code.ID_COLUMN)  # left out, since a copy often has a new one
    names = [] if sparse.issparse(data.split.table.X) else as_rows(data.split.table.X).columns
    places = [place for place, name in enumerate(names) if str(name) not in ids]
    shares = _copied_shares(data, places, shuffle=None)
    # A file or a text does not repeat by chance, and shuffling a lone column would change nothing.
    if max(shares.values()) >= NOTABLE_COPIES and (data.contents.plain or not places):
        by_chance = _copied_shares(data, places, shuffle=np.random.default_rng(data.seed))
        shares = {part: share * (share >= ABOVE_CHANCE * by_chance[part]) for part, share in shares.items()}
    media = _identifying_media(data)
    for part, share in shares.items():
        near, sampled, example = _near_share(data, part, media, places) if media else NearCopies()
        if near >= share + NOTABLE_COPIES:
            share, kind = near, media[0].kind
            seen = f"{'About ' * sampled}{near:.0%} of {part} {kind}s have a copy in train, but for {CHANGES[kind]}"
        elif share >= NOTABLE_COPIES:
            seen = f"{share:.0%} of {part} rows have a copy in train"
        else:
            continue
        message = f"{seen}, which flatters the model. {example}Drop the copies, unless they also occur in use."
        yield Finding(Code.DUPLICATE_ROWS.value, message, undermines=part == "dev" and share >= GRAVE_COPIES)


def _copied_shares(data: Dataset, places: Sequence[int], shuffle: np.random.Generator | None) -> dict[str, float]:
    """The share of dev rows, and of test rows, with a copy in train. Shuffled columns leave only chance copies."""
    split, texts = data.split, [each.place for each in data.contents.media if each.kind == "text"]
    train = _hashed(split.table.X, places, texts, shuffle)
    dev = _hashed(split.dev_table.X, places, texts, shuffle) if split.has_user_dev else train
    test = {}
    if data.test is not None:  # never by its target
        test["test"] = _copied_share([(train, _hashed(data.test.X, places, texts, shuffle))])
    # Equal inputs with another target are a second measurement, and no copy. The chance level leaves the target out,
    # since one that follows from the columns would agree by chance too.
    if shuffle is None:
        train, dev = _with_target(train, split.table), _with_target(dev, split.dev_table)
    return {"dev": _copied_share([(train[fold.train], dev[fold.dev]) for fold in split.folds])} | test


def _identifying_media(data: Dataset) -> list[Medium]:
    """Those by which to seek near copies, images first."""
    if not (contents := data.contents).media:
        return []
    frame = as_rows(data.split.table.X)
    frame = frame.iloc[some_rows(len(frame), SAMPLE)]

    def identifies(medium: Medium) -> bool:
        values = pd.Series(_values(frame.iloc[:, medium.place].dropna(), is_text=False))
        return not contents.plain or values.nunique() >= DISTINCT_ITEMS * len(values)

    return sorted(filter(identifies, contents.media), key=lambda medium: medium.kind)


def _near_share(data: Dataset, part: str, media: list[Medium], places: Sequence[int]) -> NearCopies:
    split = data.split
    table, pairs = split.dev_table, [(fold.train, fold.dev) for fold in split.folds]
    if part == "test" and data.test is not None:
        table, pairs = data.test, [(np.arange(len(split.table)), np.arange(len(data.test)))]
    most, scored = min(MOST_POOLED, *(each.most for each in media)), np.concatenate([rows for _, rows in pairs])
    pool, rows = some_rows(len(split.table), most), np.intersect1d(scored, some_rows(len(table), most))
    rows = rows[some_rows(len(rows), MOST_PROBED)]
    # A copied text has its row's other values too. A copied image may have a new file size or date.
    others = [k for k in places if k not in {each.place for each in media}] if media[0].kind == "text" else []

    def keys(of: Table, chosen: IntArray) -> RowHashes:
        hashes = _hashed(as_rows(of.X).iloc[chosen], others, (), None)
        return _with_target(hashes, of, chosen) if part == "dev" else hashes

    copies = keys(table, rows)[:, None] == keys(split.table, pool)
    for train, dev in pairs:
        copies[np.isin(rows, dev)] &= np.isin(pool, train)
    for medium in media:
        if copies.any():
            copies &= near_copies(medium, as_rows(table.X), rows, as_rows(split.table.X), pool)
    if (counts := copies.sum(axis=1)).astype(bool).sum() < LEAST_NEAR_COPIES:
        return NearCopies()
    # Only a part of train was read. A row with one copy shows it that often, and a row with many nearly always.
    read = len(pool) / len(split.table)
    share = min(float(np.mean((counts > 1) + (counts == 1) / read)), 1.0)
    is_notable = share >= (NOTABLE_NEAR_TEXTS if media[0].kind == "text" else NOTABLE_COPIES)
    first = np.flatnonzero(counts)[:NAMED_PAIRS]
    scored_items = media[0].items(as_rows(table.X), rows[first])
    originals = media[0].items(as_rows(split.table.X), pool[copies[first].argmax(axis=1)])
    examples = _in_words(list(zip(scored_items, originals, strict=True)))
    return NearCopies(share * is_notable, read < 1 or len(rows) < len(scored), examples)


def _in_words(pairs: list[tuple[object, object]]) -> str:
    """Empty for pixels, which have no name."""
    if not all(isinstance(each, str | os.PathLike) for pair in pairs for each in pair):
        return ""
    named = [[shortened(each, NAMED_LENGTH) or str(each) for each in pair] for pair in pairs]
    phrases = [f"{copy!r} is " + ("in both" if copy == original else f"like {original!r}") for copy, original in named]
    return f"For example, {', and '.join(phrases)}. "


def _with_target(hashes: RowHashes, table: Table, rows: IntArray | slice = slice(None)) -> RowHashes:
    for column in columns_of(table.y[rows]):
        hashes = _combined(hashes, column if column.dtype == object else column + 0.0)
    return hashes


def _combined(hashes: RowHashes, column: Array) -> RowHashes:
    return hashes * HASH_PRIME ^ pd.util.hash_array(column, categorize=False)


def _hashed(
    X: TableLike, places: Sequence[int], texts: Sequence[int], shuffle: np.random.Generator | None
) -> RowHashes:
    hashes = np.zeros(X.shape[0], np.uint64)
    if sparse.issparse(X):
        if shuffle:  # the same cells, moved to random rows
            cells = sparse.csr_array(X)
            X = sparse.coo_array((cells.data, (shuffle.integers(X.shape[0], size=cells.nnz), cells.indices)), X.shape)
        return _combined(hashes, X @ np.random.default_rng(0).random(X.shape[1]))
    frame = as_rows(X)
    for place in places:
        values = _values(frame.iloc[:, place], place in texts)
        hashes = _combined(hashes, shuffle.permutation(values) if shuffle else values)
    return hashes


def _values(column: pd.Series, is_text: bool) -> Array:
    if column.dtype.kind in "biuf":
        return as_numbers(column) + 0.0
    if is_text:
        return np.array([letters_of(text) or str(text) for text in column.tolist()], object)
    if column.dtype == object and any(isinstance(each, np.ndarray | Image.Image) for each in column.iloc[:SAMPLE]):
        return np.array([hash(np.asarray(each).tobytes()) for each in column], np.int64)
    return as_words(column).to_numpy(object)


def _copied_share(pairs: Sequence[tuple[RowHashes, RowHashes]]) -> float:
    """Each pair is training rows and the rows that are scored against them."""
    return float(np.concatenate([pd.Series(scored).isin(train) for train, scored in pairs]).mean())
