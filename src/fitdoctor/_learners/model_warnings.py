"""A model's warnings, which dozens of fits would repeat, are recorded and then shown once."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from fitdoctor._core.formatting import counted
from fitdoctor._core.measurements import Fit
from fitdoctor._learners.failures import LONGEST_MESSAGE

FOR_DEVELOPERS = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)  # Python hides them
LOG_PREFIX = re.compile(r"^\[[\d:]+\] WARNING: \S+\s*")  # XGBoost's time of day and source line
MOST_SHOWN = 3


@contextmanager
def recorded_warnings() -> Iterator[list[warnings.WarningMessage]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        yield caught


def warning_texts(caught: Iterable[warnings.WarningMessage]) -> tuple[str, ...]:
    texts = (" ".join(str(each.message).split()) for each in caught if not issubclass(each.category, FOR_DEVELOPERS))
    return tuple(dict.fromkeys(LOG_PREFIX.sub("", text)[:LONGEST_MESSAGE].rstrip(". ") for text in texts))


def warning_notes(fits: Iterable[Fit]) -> list[str]:
    """Warnings that differ only in their figures count as one."""
    by_words: dict[str, str] = {}
    for text in (text for fit in fits for text in fit.warnings):
        by_words.setdefault("".join(filter(str.isalpha, text)), text)
    notes = [f"The model warned: {text}." for text in by_words.values()]
    if len(notes) > MOST_SHOWN:
        notes[MOST_SHOWN:] = [f"It gave {counted(len(notes) - MOST_SHOWN, 'other warning')}. Fit it once to see all."]
    return notes
