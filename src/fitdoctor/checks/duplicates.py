"""Copies of one row on both sides of a split."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fitdoctor._core.results import Code, Finding
from fitdoctor._data.columns import as_numbers, as_words
from fitdoctor._data.frames import as_frame

Prints = NDArray[np.uint64]
NOTABLE, GRAVE = 0.01, 0.1  # of the scored rows
ABOVE_CHANCE = 3  # times the copies that shuffled columns make; a few coarse columns repeat by themselves
PRIME = np.uint64(1_000_003)


def fingerprints(X: Any, ignore: Collection[str], rng: np.random.Generator | None = None) -> Prints:
    """Equal for equal rows. With `rng` each column is shuffled first, which leaves only the copies of chance."""
    prints = np.zeros(X.shape[0], np.uint64)
    for column in _columns(X, ignore, rng):
        prints = prints * PRIME ^ pd.util.hash_array(column, categorize=False)
    return prints


def with_target(prints: Prints, y: Any) -> Prints:
    """Like inputs with another target are a second measurement, and no copy."""
    return prints * PRIME ^ pd.util.hash_array(y if y.dtype == object else y + 0.0, categorize=False)


def _columns(X: Any, ignore: Collection[str], rng: np.random.Generator | None) -> Iterator[Any]:
    if sparse.issparse(X):
        if rng:  # the same cells, dealt to random rows
            X = sparse.coo_array((X.data, (rng.integers(X.shape[0], size=X.nnz), X.indices)), X.shape)
        yield X @ np.random.default_rng(0).random(X.shape[1])
        return
    for name, column in as_frame(X).items():
        if str(name) not in ignore:
            values = as_numbers(column) + 0.0 if column.dtype.kind in "biuf" else as_words(column).to_numpy(object)
            yield rng.permutation(values) if rng else values


def copied_share(pairs: Sequence[tuple[Prints, Prints]]) -> float:
    """Of the scored rows. Each pair is training rows and rows that are scored."""
    return float(np.concatenate([pd.Series(scored).isin(train) for train, scored in pairs]).mean())


def duplicate_rows(part: str, share: float, by_chance: float) -> Iterator[Finding]:
    if share >= max(NOTABLE, ABOVE_CHANCE * by_chance):
        yield Finding(
            Code.DUPLICATE_ROWS.value,
            f"{share:.0%} of {part} rows have a copy in train, which flatters the model. "
            "Drop the copies, unless they also occur in use.",
            undermines=part == "dev" and share >= GRAVE,
        )
