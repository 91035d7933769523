"""Texts as a few plain figures, as sets of words, and as fingerprints by which to compare them."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._core.types import Array

MOST_READ = 2000  # characters of one text, so that a book costs no more than a page
SHARES = {"capitals": str.isupper, "digits": str.isdigit, "non_ascii": lambda character: not character.isascii()}
SHARES["punctuation"] = lambda character: unicodedata.category(character)[0] == "P"
MEASURES = ("length", *SHARES)
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai to Khmer, kana and Han
MARKS = "".join(chr(code) for code in range(0x300, 0xE00) if unicodedata.category(chr(code))[0] == "M")  # not in \w
LETTER = f"(?:[^\\W{UNSPACED}]|[{MARKS}])"
WORD = re.compile(f"{LETTER}+(?:'{LETTER}+)*|[\u2600-\u27bf\U0001f300-\U0001faff]")  # an emoji is a word too
UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
NOT_LETTERS = re.compile(f"[^\\w{UNSPACED}{MARKS}]+")
LONGEST_PIECE = 3  # characters; most words of Chinese and Japanese have no more
FINGERPRINT_BITS = 8
BATCH = 1000  # texts, since each character takes some 50 bytes while it is measured


def measure_texts(texts: Iterable[object]) -> pd.DataFrame:
    """The length, and the shares of some kinds of character. A missing text has a row of NaN."""
    return pd.concat(map(_measure_batch, _batches(texts)), ignore_index=True)


def _batches(texts: Iterable[object]) -> list[list[object]]:
    given = list(texts)
    return [given[start : start + BATCH] for start in range(0, max(len(given), 1), BATCH)]


def _measure_batch(given: list[object]) -> pd.DataFrame:
    heads = [_head(text) for text in given]
    codes, row = _characters(heads)
    distinct = np.flatnonzero(np.bincount(codes))
    table = {"length": np.array([len(text) if isinstance(text, str) else np.nan for text in given], float)}
    for name, test in SHARES.items():
        counted = np.isin(codes, [code for code in distinct if test(chr(code))])
        table[name] = np.bincount(row[counted], minlength=len(given)) / table["length"].clip(1, MOST_READ)
    return pd.DataFrame(table)


def words_of(text: object) -> set[str]:
    """In lower case. In a script without spaces, any few characters in a row count as a word."""
    head = _head(text).lower().replace("’", "'")
    runs, sizes = UNSPACED_RUN.findall(head), range(1, LONGEST_PIECE + 1)
    return {*WORD.findall(head), *(run[k : k + n] for run in runs for n in sizes for k in range(len(run) - n + 1))}


def word_marks(texts: Iterable[object], least_rows: int) -> tuple[list[str], sparse.csc_array]:
    """The words of at least `least_rows` texts, longest first, and a 1 for each text that has each."""
    sets = [words_of(text) for text in texts]
    codes, words = pd.factorize(np.array([word for each in sets for word in each], object))
    rows = np.repeat(np.arange(len(sets)), [len(each) for each in sets])
    marks = sparse.csc_array((np.ones(len(rows)), (rows, codes)), (len(sets), len(words)))
    common = sorted(np.flatnonzero(np.bincount(codes) >= least_rows), key=lambda k: (-len(words[k]), words[k]))
    return words[common].tolist(), marks[:, common]


def letters_of(text: object) -> str:
    """Without case, spacing and punctuation."""
    return NOT_LETTERS.sub("", unicodedata.normalize("NFKC", text).casefold()) if isinstance(text, str) else ""


def text_fingerprints(texts: Iterable[object]) -> Array:
    """Counts of three letters in a row, hashed with signs, and of length 1."""
    return np.concatenate([_fingerprint_batch(batch) for batch in _batches(texts)])


def _fingerprint_batch(texts: list[object]) -> Array:
    letters = [letters_of(_ends(text)) for text in texts]
    codes, row = _characters([f"  {each}  " if each else "" for each in letters])
    wide = codes.astype(np.uint64)
    hashes = pd.util.hash_array(wide[:-2] << 42 | wide[1:-1] << 21 | wide[2:])[within := row[:-2] == row[2:]]
    cells = row[2:][within] << FINGERPRINT_BITS | (hashes >> 64 - FINGERPRINT_BITS).astype(np.intp)
    counts = np.bincount(cells, (hashes & 1) * 2.0 - 1, len(letters) << FINGERPRINT_BITS).astype(np.float32)
    counts = counts.reshape(len(letters), 1 << FINGERPRINT_BITS)
    return counts / np.maximum(np.linalg.norm(counts, axis=1, keepdims=True), 1)


def _head(text: object) -> str:
    return text[:MOST_READ] if isinstance(text, str) else ""


def _ends(text: object) -> str:
    """Both ends, since letters of one sender may share either."""
    if isinstance(text, str) and len(text) > MOST_READ:
        return text[: MOST_READ // 2] + text[-MOST_READ // 2 :]
    return _head(text)


def _characters(texts: list[str]) -> tuple[Array, Array]:
    """The code point of every character, and the text that it is in."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
    return codes, np.repeat(np.arange(len(texts)), [len(text) for text in texts])
