"""Labels and names that differ only in letter case, in spaces, or in how an accent is stored."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from fitdoctor._io.reading.cells import Words

MOST_LABELS = 5000  # a column with more values holds names, IDs or free text
FEW_LABELS = 12  # so few are labels even where a short table seldom repeats them
LONGEST_CODE = 3  # characters
FEW_CLASHES = 5  # m and M, or y and Y, are slips; a whole alphabet in both cases is meant
MEANT_SHARE = 0.25  # of the clashing cells; slips of the keyboard are rarer
KEY = re.compile(r"(?=.*\d)[\w-]+", re.ASCII)


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def matches(given: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """The known spelling of each given text that has exactly one, and is not itself known."""
    exact = set(known)
    spellings: dict[str, list[str]] = {}
    for text in exact:
        spellings.setdefault(folded(text), []).append(text)
    return {text: same[0] for text in given if text not in exact and len(same := spellings.get(folded(text), [])) == 1}


def respelled(column: pd.Series, like: pd.Series) -> pd.Series:
    """The labels of one column, spelt as in another."""
    given, known = ([label for label in each.unique() if isinstance(label, str)] for each in (column, like))
    return column.replace(changes) if (changes := matches(given, known)) else column


def holds_labels(words: Words) -> bool:
    if len(words.values) > MOST_LABELS:
        return False
    return len(set(map(folded, words.values))) <= max(FEW_LABELS, len(words) / 2)


def slips(words: Words) -> dict[str, str]:
    """The commonest spelling of each label that is also written another way."""
    counts = dict(zip(words.values, words.counts().tolist(), strict=True))
    groups: dict[str, list[str]] = {}
    for value in sorted(counts, key=counts.__getitem__, reverse=True):
        groups.setdefault(folded(value), []).append(value)
    clashes = [group for group in groups.values() if len(group) > 1 and not _are_keys(group)]
    codes = [group for group in clashes if len(group[0]) <= LONGEST_CODE]
    rarer = sum(counts[value] for group in codes for value in group[1:])
    if len(codes) > FEW_CLASHES and rarer >= MEANT_SHARE * (rarer + sum(counts[group[0]] for group in codes)):
        return {}
    return {value: group[0] for group in clashes for value in group[1:]}


def _are_keys(spellings: list[str]) -> bool:
    """As aB3x and Ab3X are: mixed case among digits is no slip of typing."""
    odd = [text for text in spellings if text not in (text.lower(), text.upper(), text.title(), text.capitalize())]
    return any(KEY.fullmatch(text) for text in odd) and not any(text.islower() or text.isupper() for text in spellings)
