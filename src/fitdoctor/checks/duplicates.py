"""Copies of one row on both sides of a split."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fitdoctor._core.results import Code, Finding
from fitdoctor._core.types import Array, TableLike
from fitdoctor._data.columns import as_numbers, as_words
from fitdoctor._data.dataset import Dataset
from fitdoctor._data.frames import as_frame
from fitdoctor.checks.context import CheckContext

RowHashes = NDArray[np.uint64]
NOTABLE_COPIES, GRAVE_COPIES = 0.01, 0.1  # of the scored rows
ABOVE_CHANCE = 3  # times the copies that shuffled columns make; a few coarse columns repeat by themselves
HASH_PRIME = np.uint64(1_000_003)


def duplicate_rows(context: CheckContext) -> Iterator[Finding]:
    ids = context.flagged_columns(Code.ID_COLUMN)  # left out, since a copy often has a new identifier
    shares = _copied_shares(context.data, ids, shuffle=None)
    if max(shares.values()) < NOTABLE_COPIES:
        return
    by_chance = _copied_shares(context.data, ids, shuffle=np.random.default_rng(context.data.seed))
    for part, share in shares.items():
        if share >= max(NOTABLE_COPIES, ABOVE_CHANCE * by_chance[part]):
            message = (
                f"{share:.0%} of {part} rows have a copy in train, which flatters the model. "
                "Drop the copies, unless they also occur in use."
            )
            yield Finding(Code.DUPLICATE_ROWS.value, message, undermines=part == "dev" and share >= GRAVE_COPIES)


def _copied_shares(data: Dataset, ignore: Collection[str], shuffle: np.random.Generator | None) -> dict[str, float]:
    """The share of dev rows, and of test rows, with a copy in train. Shuffled columns leave only chance copies."""

    def hashed(X: TableLike) -> RowHashes:
        hashes = np.zeros(X.shape[0], np.uint64)
        for column in _column_values(X, ignore, shuffle):
            hashes = _combined(hashes, column)
        return hashes

    split = data.split
    train = hashed(split.table.X)
    dev = train if split.dev_table is split.table else hashed(split.dev_table.X)
    test = {} if data.test is None else {"test": _copied_share([(train, hashed(data.test.X))])}  # never by its target
    # Equal inputs with another target are a second measurement, and no copy. The chance level leaves the target out,
    # since one that follows from the columns would agree by chance too.
    if shuffle is None:
        train_y, dev_y = (y if y.dtype == object else y + 0.0 for y in (split.table.y, split.dev_table.y))
        train, dev = _combined(train, train_y), _combined(dev, dev_y)
    return {"dev": _copied_share([(train[fold.train], dev[fold.dev]) for fold in split.folds])} | test


def _combined(hashes: RowHashes, column: Array) -> RowHashes:
    return hashes * HASH_PRIME ^ pd.util.hash_array(column, categorize=False)


def _column_values(X: TableLike, ignore: Collection[str], shuffle: np.random.Generator | None) -> Iterator[Array]:
    if sparse.issparse(X):
        if shuffle:  # the same cells, moved to random rows
            cells = sparse.csr_array(X)
            X = sparse.coo_array((cells.data, (shuffle.integers(X.shape[0], size=cells.nnz), cells.indices)), X.shape)
        yield X @ np.random.default_rng(0).random(X.shape[1])
        return
    for name, column in as_frame(X).items():
        if str(name) not in ignore:
            values = as_numbers(column) + 0.0 if column.dtype.kind in "biuf" else as_words(column).to_numpy(object)
            yield shuffle.permutation(values) if shuffle else values


def _copied_share(pairs: Sequence[tuple[RowHashes, RowHashes]]) -> float:
    """Each pair is training rows and the rows that are scored against them."""
    return float(np.concatenate([pd.Series(scored).isin(train) for train, scored in pairs]).mean())
