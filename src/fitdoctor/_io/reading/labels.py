"""Match labels and names that differ only in letter case, in width, in spaces, or in how an accent is stored."""

import re
import unicodedata
from collections.abc import Collection, Iterable

import pandas as pd

from fitdoctor._core.spellings import same_numbers
from fitdoctor._io.reading.cells import TextColumn

MAX_LABELS = 5000  # a column with more values holds names, IDs or free text
FEW_LABELS = 12  # up to this many values are labels even if a short table seldom repeats them
MAX_CODE_LENGTH = 3  # characters
MAX_ACCIDENTAL_CLASHES = 5  # m and M, or y and Y, are typos; a whole alphabet in both cases is deliberate
DELIBERATE_SHARE = 0.25  # of the clashing cells; typos are rarer than this
FROM_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # NFKC would also take x² for x2
IDENTIFIER = re.compile(r"(?=.*\d)[\w-]+", re.ASCII)


def normalized(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(FROM_FULL_WIDTH).casefold().split())


def known_spellings(given: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Map each unknown text to the known text that it matches, if there is exactly one."""
    exact = set(known)
    spellings: dict[str, list[str]] = {}
    for text in exact:
        spellings.setdefault(normalized(text), []).append(text)
    return {
        text: same[0] for text in given if text not in exact and len(same := spellings.get(normalized(text), [])) == 1
    }


def known_labels(given: Collection[str], known: Collection[str]) -> dict[str, str]:
    """As `known_spellings`, but a label may also be another spelling of a number, as 7 is of 007."""
    exact = set(known)
    return same_numbers((text for text in given if text not in exact), exact) | known_spellings(given, exact)


def respelled(column: pd.Series, like: pd.Series) -> pd.Series:
    """Return `column` with its labels spelt as they are in `like`."""
    given, known = ([label for label in each.unique() if isinstance(label, str)] for each in (column, like))
    return column.replace(changes) if (changes := known_spellings(given, known)) else column


def holds_labels(column: TextColumn) -> bool:
    if len(column.values) > MAX_LABELS:
        return False
    return len(set(map(normalized, column.values))) <= max(FEW_LABELS, len(column) / 2)


def spelling_corrections(column: TextColumn) -> dict[str, str]:
    """Map each rarer spelling of a label to its most common one."""
    counts = dict(zip(column.values, column.counts().tolist(), strict=True))
    groups: dict[str, list[str]] = {}
    for value in sorted(counts, key=counts.__getitem__, reverse=True):
        groups.setdefault(normalized(value), []).append(value)
    clashes = [group for group in groups.values() if len(group) > 1 and not _are_identifiers(group)]
    codes = [group for group in clashes if len(group[0]) <= MAX_CODE_LENGTH]
    rarer = sum(counts[value] for group in codes for value in group[1:])
    if len(codes) > MAX_ACCIDENTAL_CLASHES and rarer >= DELIBERATE_SHARE * (
        rarer + sum(counts[group[0]] for group in codes)
    ):
        return {}
    return {value: group[0] for group in clashes for value in group[1:]}


def _are_identifiers(spellings: list[str]) -> bool:
    """Whether these are IDs such as aB3x and Ab3X, in which letter case matters."""
    mixed_case = [
        text for text in spellings if text not in (text.lower(), text.upper(), text.title(), text.capitalize())
    ]
    return any(IDENTIFIER.fullmatch(text) for text in mixed_case) and not any(
        text.islower() or text.isupper() for text in spellings
    )
