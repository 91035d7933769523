"""Columns of plain numbers or ISO dates, which are converted in bulk while a file is scanned.

The first rows suggest a column's form, and the scan checks every cell against it. A column with any other cell is
scanned again as text.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitdoctor._io.reading.cells import LARGEST_EXACT, Column, Words
from fitdoctor._io.reading.numbers import amount_in

BATCH_CELLS = 500_000  # as Python strings, about 30 MB


class Form(Enum):
    WHOLE = r"-?(?:0|[1-9]\d*)"
    POINT = r"-?(?:0|[1-9]\d*)(?:\.\d*)?(?:[eE][+-]?\d+)?"
    COMMA = r"-?(?:0|[1-9]\d*)(?:,\d+)?"
    DATE = r"(?!0000)\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d)?"
    TEXT = ""


MARKS = {Form.POINT: ".", Form.COMMA: ","}
# One match for a whole batch, joined by a character that no such cell holds.
BATCHES: dict[Form, re.Pattern[str]] = {
    form: re.compile(rf"(?:(?:{form.value})?\0)*+", re.ASCII) for form in Form if form is not Form.TEXT
}

Batch = list[Column | None]  # None where a column had a cell of another form


def form_of(cells: Iterable[str], missing: Collection[str]) -> tuple[Form, bool]:
    """The form, and whether the cells leave no doubt of it, as 1.234 does."""
    known = [cell for cell in cells if cell not in missing]
    form = next((form for form in BATCHES if known and _all_have(form, known)), Form.TEXT)
    amounts = (amount_in(cell) for cell in known if MARKS[form] in cell or "e" in cell) if form in MARKS else None
    return form, amounts is None or any(amount and not amount.is_ambiguous for amount in amounts)


def _all_have(form: Form, cells: Sequence[str]) -> bool:
    joined = "\0".join(cells) + "\0"
    return joined.count("\0") == len(cells) and BATCHES[form].fullmatch(joined) is not None


def scan(rows: Iterator[list[str]], forms: dict[int, Form], missing: Collection[str]) -> Iterator[Batch]:
    while batch := list(islice(rows, 1)):
        batch += islice(rows, BATCH_CELLS // len(batch[0]))
        columns = list(zip(*batch, strict=True))
        yield [_converted(columns[index], form, missing) for index, form in forms.items()]


def _converted(cells: Sequence[str], form: Form, missing: Collection[str]) -> Column | None:
    if form is Form.TEXT:
        return Words.of(cells)
    cells = ["" if cell in missing else cell for cell in map(str.strip, cells)]
    if not _all_have(form, cells):
        return None
    if form is Form.COMMA:
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return np.array(cells, "M8[us]") if form is Form.DATE else np.array([cell or "nan" for cell in cells], float)
    except ValueError:  # such as 30 February
        return None


def gathered(batches: Iterator[Batch], keys: list[int], room: int) -> dict[int, Column | None]:
    """Whole columns, in arrays that start with `room` rows and are resized in place, so that none is held twice."""
    texts: dict[int, list[Words]] = {}
    arrays: dict[int, NDArray[Any]] = {}
    failed, rows = set(), 0
    for batch in batches:
        start, rows = rows, rows + max((len(part) for part in batch if part is not None), default=0)
        for key, part in zip(keys, batch, strict=True):
            if part is None or key in failed:
                failed.add(key)
                arrays.pop(key, None)
            elif isinstance(part, Words):
                texts.setdefault(key, []).append(part)
            else:
                array = arrays[key] if key in arrays else np.empty(room, part.dtype)
                if array.dtype.kind == "i" and part.dtype.kind == "f":  # the first gap or fraction
                    array, earlier = np.empty(len(array)), array[:start]
                    array[:start] = earlier
                if rows > len(array):
                    array.resize(rows + rows // 8, refcheck=False)
                array[start:rows], arrays[key] = part, array
    for array in arrays.values():
        array.resize(rows, refcheck=False)
    return {key: Words.joined(texts.pop(key)) if key in texts else arrays.get(key) for key in keys}


def as_whole(numbers: NDArray[Any]) -> NDArray[Any] | None:
    """Integers where the numbers allow it. None where some are too long for a float to have kept their digits."""
    if numbers.dtype.kind == "i":
        return numbers
    if np.fmax.reduce(np.abs(numbers), initial=0) >= LARGEST_EXACT:
        return None
    return numbers.astype(np.int64) if (numbers == np.rint(numbers)).all() else numbers
