"""Exceptions, and the wording that their messages share."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

MOST_LISTED = 8  # a longer list no longer helps anyone to spot a slip
MOST_OFFERED = 3


class InputError(ValueError):
    """Bad input. The message names the cause and the fix.

    Examples
    --------
    >>> try:
    ...     fitdoctor.preset("forrest", "regression")
    ... except fitdoctor.InputError as error:
    ...     print(error)
    There is no preset 'forrest'. Did you mean 'forest'?
    """

    def __init__(self, *message: object, details: str = "") -> None:
        super().__init__(*message)
        self._details = details  # lines that the command shows below the message


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. The message says what was finished.

    Attributes
    ----------
    partial
        The `Diagnosis` so far, or the steps that `tune` had finished, or None where it came too early.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> try:
    ...     diagnosis = fitdoctor.diagnose(*load_diabetes(return_X_y=True), budget=1)
    ... except fitdoctor.Interrupted as stop:
    ...     diagnosis = stop.partial
    """

    def __init__(self, message: str, partial: Any = None) -> None:
        super().__init__(message)
        self.partial = partial


def listed(names: Iterable[object]) -> str:
    """Quoted names for a message, cut short where there are many."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - MOST_LISTED:,} more" if len(quoted) > MOST_LISTED else ""
    return ", ".join(quoted[:MOST_LISTED]) + rest


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_folded = {str(candidate).casefold(): str(candidate) for candidate in known}
    if 1 < len(holding := [each for key, each in by_folded.items() if str(name).casefold() in key]) <= MOST_OFFERED:
        return f"Did you mean {' or '.join(map(repr, holding))}?"
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listed(by_folded.values())}."


def cause_of(error: BaseException) -> str:
    """Another library's error, as part of a sentence."""
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def printable(text: str) -> str:
    """With control characters spelt out, since a column's name could otherwise command the terminal."""
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) == "Cc" else char for char in text)
