"""One set of classes from true labels, predicted labels and the names of probability columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from os.path import commonprefix

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fitdoctor._core.exceptions import InputError, listed, suggestion
from fitdoctor._core.spellings import plain_number
from fitdoctor._core.types import IntArray, Label

YES = {"yes", "y", "true", "t", "positive", "pos"}
RARE = 1 / 3  # of the rows; of two words, one that is this rare is the one sought


class Classes:
    """Sorted as scikit-learn sorts them. True, 1, 1.0 and "1" are spellings of one class."""

    def __init__(self, *sources: Iterable[object]) -> None:
        """The first source to hold a class gives its spelling."""
        spelt: dict[Label, Label] = {}
        for source in sources:
            known = {_meaning(label) for label in spelt}
            spelt |= {label: label for label in map(_plain, source) if _meaning(label) not in known}
        labels = list(spelt)
        if any(isinstance(label, str) for label in labels):
            labels = [str(label) for label in labels]
        elif labels and isinstance(labels[0], bool):
            labels = [bool(label) if label in (0, 1) else label for label in labels]
        self.labels: list[Label] = sorted(labels)
        self._by_meaning = {_meaning(label): place for place, label in enumerate(self.labels)}
        self._by_spelling = {label: place for place, label in enumerate(self.labels)}

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, label: object) -> int | None:
        label = _plain(label)
        return self._by_spelling.get(label, self._by_meaning.get(_meaning(label)))

    def place(self, label: object, role: str) -> int:
        if (place := self.find(label)) is None:
            raise InputError(f"{role} {str(label)!r} is not one of the classes. {suggestion(label, self.labels)}")
        return place

    def codes(self, values: ArrayLike) -> IntArray:
        codes, distinct = pd.factorize(pd.Series(values))
        return np.array([self.find(label) for label in distinct], dtype=np.intp)[codes]


def classes_of_columns(names: Sequence[object], width: int, seen: Classes) -> tuple[list[object], str | None]:
    """The class of each column of probabilities, and a note where only their order tells."""
    # A shared end may be part of the labels, as in "p_low risk" and "p_high risk", so a whole match goes first.
    whole = (
        each for each in _cut_ends(names) if sum(seen.find(name) is not None for name in each) >= min(width, len(seen))
    )
    for reading in (*islice(whole, 1), names, _without_shared_ends(names)):
        matched = sum(seen.find(name) is not None for name in reading)
        worded = any(isinstance(_meaning(_plain(name)), str) for name in reading)
        if matched >= (1 if worded else min(width, len(seen))):
            return (list(reading) if worded else [_meaning(_plain(name)) for name in reading]), None
    if width == len(seen):
        order = f"The columns {listed(names)} were taken as the probabilities of {listed(seen.labels)}."
        return list(seen.labels), order if any(isinstance(name, str) for name in names) else None
    if all(label in range(width) for label in seen.labels):
        return list(range(width)), None
    raise InputError(
        f"There are {width} columns of probabilities, but the rows hold {listed(seen.labels)}. "
        "Name each column after its class, or pass classes=model.classes_."
    )


def order_by_name(names: Sequence[object], labels: Sequence[object]) -> list[int] | None:
    """The place of each label among columns such as p_cat and p_dog. None where their names do not tell."""
    wanted, readings = list(map(str, labels)), (list(map(str, each)) for each in _cut_ends(names))
    return next(([each.index(label) for label in wanted] for each in readings if sorted(each) == sorted(wanted)), None)


def default_positive(classes: Classes, true: IntArray, score_name: object, lone_score: bool) -> int:
    """Of two classes. A lone column of scores belongs to the second, as in scikit-learn, unless its name tells."""
    if not isinstance(classes.labels[0], str):
        return 1
    words = [str(label).casefold() for label in classes.labels]
    named = [word in re.split(r"[\W_]+", str(score_name).casefold()) for word in words]
    for marks in (named if score_name else [], [word in YES for word in words]):
        if sum(marks) == 1:
            return marks.index(True)
    return 0 if not lone_score and np.mean(true == 0) < RARE else 1


def _plain(label: object) -> Label:
    if isinstance(label, np.generic):
        label = label.item()
    if isinstance(label, float) and label.is_integer():
        return int(label)
    return label if isinstance(label, int | float) and type(label) in (bool, int, float) else str(label)


def _meaning(label: Label) -> Label:
    if not isinstance(label, str) or (number := plain_number(label)) is None:
        return label
    return float(number) if "." in number else int(number)


def _cut_ends(names: Sequence[object]) -> Iterator[Sequence[object]]:
    """The names, then less and less of the start and the end that they share."""
    yield names
    texts = [str(name) for name in names]
    head, tail = (len(commonprefix([text[::way] for text in texts])) for way in (1, -1))  # noqa: RUF071 (no paths)
    for start, end in product(range(head + 1), range(tail + 1)):
        yield [text[start : len(text) - end] for text in texts]


def _without_shared_ends(names: Sequence[object]) -> list[str]:
    """From p_cat and p_cow to cat and cow."""
    parts = [re.split(r"([\W_]+)", str(name)) for name in names]
    for end in (0, -1):
        while parts and all(len(each) > 1 and each[end] == parts[0][end] for each in parts):
            parts = [each[1:] if end == 0 else each[:-1] for each in parts]
    return ["".join(each) for each in parts]
