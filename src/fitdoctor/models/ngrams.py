"""Texts as TF-IDF of their words, pairs of words, and character n-grams.

An n-gram is known by a number, its key, so that a vocabulary is one array, which saves and loads at once.
Model files hold those keys: a change to how they are made would change what saved models predict.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._core.types import FloatArray, IntArray, SparseMatrix
from fitdoctor._data.columns import IDEOGRAPHS, UNSPACED_LETTERS

# Accents and vowel signs, which \w leaves out: Latin, Hebrew, Arabic and Indic, then Thai, Lao, Burmese and Khmer.
MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
UNSPACED_MARKS = "\u0e30-\u0e3a\u0e47-\u0e4e\u0eb0-\u0ebc\u0ec8-\u0ecd\u102b-\u103e\u17b6-\u17d3"
# Where no spaces divide the words, each character stands for one. So does a symbol, such as "?" or an emoji.
WORD = re.compile(f"(?:[^\\W{IDEOGRAPHS}{UNSPACED_LETTERS}]+|[{MARKS}]+)+|\\S[{UNSPACED_MARKS}]*")
CHARACTER_NGRAMS = (3, 4)  # shorter and longer ones cost time, and gain nothing
MOST_CHARACTERS = 100_000  # that are read of one text: about 30 pages
BATCH_CHARACTERS = 500_000  # counting takes some hundred bytes for each
SAMPLE_CHARACTERS = 5_000_000  # enough to meet every n-gram that is common enough to learn from
# Character n-grams make the matrix four times as large, and add little where there are plenty of words.
LONG_TEXT, LARGE_CORPUS = 1000, 20_000_000  # characters


def learn_vocabulary(texts: Sequence[str], size: int) -> tuple[IntArray, FloatArray]:
    """The sorted keys of the `size` commonest n-grams that two texts share, and their inverse document frequencies."""
    total = sum(min(len(text), MOST_CHARACTERS) for text in texts)
    characters = total <= min(LONG_TEXT * len(texts), LARGE_CORPUS)
    rows = np.random.default_rng(0).permutation(len(texts))[: 1 + len(texts) * SAMPLE_CHARACTERS // max(total, 1)]
    batches = (_count(batch, characters) for batch in _batches(texts[row] for row in rows))
    found = [(keys, np.bincount(counts.indices, minlength=len(keys))) for counts, keys in batches]
    keys, places = np.unique(np.concatenate([keys for keys, _ in found]), return_inverse=True)
    frequency = np.bincount(places, np.concatenate([each for _, each in found]), len(keys))
    kept = np.sort(np.argsort(-frequency, kind="stable")[: min(size, np.count_nonzero(frequency > 1))])
    return keys[kept], 1 + np.log((1 + len(rows)) / (1 + frequency[kept]))


def tf_idf(texts: Sequence[str], keys: IntArray, idf: FloatArray) -> SparseMatrix:
    """A column for each key. Words and character n-grams each make up half of a row's squared length of 1."""
    is_piece, blocks = (keys < 0).astype(int), []
    for batch in _batches(texts):
        counts, found = _count(batch, bool(is_piece.any()))
        _, known, columns = np.intersect1d(found, keys, assume_unique=True, return_indices=True)
        cells = counts[:, known].tocoo()
        rows, columns = cells.row.astype(np.int32), columns[cells.col].astype(np.int32)
        values, half = (1 + np.log(cells.data)) * idf[columns], 2 * rows + is_piece[columns]
        values /= np.sqrt(np.bincount(half, values**2) * len(np.unique(is_piece)))[half]
        blocks.append(sparse.csr_array((values, (rows, columns)), (len(batch), len(keys)), np.float32))
    return sparse.vstack(blocks, "csr")


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text[:MOST_CHARACTERS])
        if (size := size + len(batch[-1])) >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _count(texts: Sequence[str], characters: bool) -> tuple[SparseMatrix, IntArray]:
    """How often each text holds each n-gram, and their sorted keys. Those of character n-grams are negative."""
    split = [WORD.findall(unicodedata.normalize("NFKC", text).casefold()) for text in texts]
    rows = np.repeat(np.arange(len(texts)), np.array([len(each) for each in split], dtype=int))
    codes, words = pd.factorize(np.array(list(chain.from_iterable(split)), dtype=object))
    singles, paired = _keys(words)[codes], rows[1:] == rows[:-1]
    pairs = 2**32 + (singles[:-1] * 1_000_003 + singles[1:])[paired]
    counts, keys = _tally(np.append(rows, rows[1:][paired]), np.append(singles, pairs), len(texts))
    if not characters:
        return counts, keys
    # Each distinct word is cut up once, which is many times quicker than cutting up each text.
    pieces = [_pieces(word) for word in words]
    owners = np.repeat(np.arange(len(words)), np.array([len(each) for each in pieces], dtype=int))
    by_word, piece_keys = _tally(owners, -1 - _keys(chain.from_iterable(pieces)), len(words))
    uses = sparse.csr_array((np.ones(len(rows)), (rows, codes)), (len(texts), len(words)))
    return sparse.hstack([uses @ by_word, counts], "csr"), np.append(piece_keys, keys)


def _pieces(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[k : k + n] for n in CHARACTER_NGRAMS for k in range(len(padded) - n + 1)] if len(word) > 1 else []


def _keys(ngrams: Iterable[str]) -> IntArray:
    return np.fromiter((zlib.crc32(each.encode(errors="replace")) for each in ngrams), np.int64)


def _tally(rows: IntArray, keys: IntArray, height: int) -> tuple[SparseMatrix, IntArray]:
    columns, distinct = pd.factorize(keys, sort=True)
    counts = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (height, len(distinct)))
    counts.sum_duplicates()  # SciPy 1.13.0 leaves them apart
    return counts, distinct
