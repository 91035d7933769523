"""Parse the body of a delimited file with pandas' C parser.

pandas is more lenient than the reader may be: it pads short rows, accepts broken quotes and reads 007 as 7. So it only
gets regular blocks of CSV (see `is_regular`), and its numbers are kept only where they lose nothing that was written.
"""

import io
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitdoctor._io.reading.cells import Column, TextColumn, as_whole
from fitdoctor._io.reading.numbers import parse_number
from fitdoctor._io.reading.stray_quotes import may_hold_rows

# Before 3.1, pandas rounds the last digit of a float correctly only on request. Since then the option is deprecated.
FLOAT_PRECISION = "round_trip" if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else None
# pandas cuts a cell off at a NUL, so a code point that Unicode reserves for internal use takes its place.
ESCAPED_NUL = "\ufdd0"
NEWLINE, QUOTE, COMMA, ZERO, NINE = b'\n",09'


class Form(Enum):
    """The ways of writing a column that can be converted in bulk, each with the pattern of a cell."""

    WHOLE = r"-?(?:0|[1-9]\d*)"
    POINT = r"-?(?:0|[1-9]\d*)(?:\.\d*)?(?:[eE][+-]?\d+)?"
    COMMA = r"-?(?:0|[1-9]\d*)(?:,\d+)?"
    DATE = r"(?!0000)\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d)?"
    TEXT = r".*"

    def fits(self, cells: Iterable[str]) -> bool:
        return all(map(re.compile(self.value, re.ASCII | re.DOTALL).fullmatch, cells))


DECIMAL_MARKS = {Form.POINT: ".", Form.COMMA: ","}


def guess_form(cells: Iterable[str], missing: Collection[str]) -> tuple[Form, bool]:
    """Return the form of a column's first cells, and whether it is certain. It is not for a cell such as 1.234."""
    known = [cell for cell in cells if cell not in missing]
    form = next((form for form in Form if known and form.fits(known)), Form.TEXT)
    if form not in DECIMAL_MARKS:
        return form, True
    numbers = (parse_number(cell) for cell in known if DECIMAL_MARKS[form] in cell or "e" in cell)
    return form, any(number and not number.is_ambiguous for number in numbers)


def is_regular(text: str, separator: str, width: int) -> bool:
    """Whether each row is complete, has `width` cells and is not empty, and each quote belongs to a quoted cell."""
    if not text.endswith("\n") or "\ufeff" in text or ("\r" in text and re.search(r"\r(?!\n)", text)):
        return False
    text = "\n" + text
    if re.search(rf'\n[{separator}" \t\r\xa0\x1a]*+\n', text):
        return False
    if '"' in text:
        quoted = re.compile(rf'"(?<=[{separator}\n]")[^"]*+(?:""[^"]*+)*+"(?=[{separator}\r\n])')
        whole, text = text, quoted.sub("", text)
        spans_lines = whole.count("\n") > text.count("\n")
        if spans_lines and any(may_hold_rows(cell, separator, width) for cell in quoted.findall(whole)):
            return False
    # Without its quoted cells and all other content, a regular row is just its separators.
    structure = text.encode().translate(None, bytes(set(range(256)) - {ord(separator), QUOTE, NEWLINE}))[1:]
    return structure == f"{separator * (width - 1)}\n".encode() * structure.count(NEWLINE)


class Scanner:
    """One pass over regular blocks of CSV in UTF-8. pandas reads from it as from a file."""

    def __init__(self, blocks: Iterator[bytes], separator: str, width: int, allow_fractions: bool) -> None:
        """`allow_fractions` says whether a column that starts with whole numbers may go on with cells such as 1.234."""
        self.blocks, self.separator, self.width = blocks, separator, width
        self.fraction_marks = b"" if allow_fractions else b".,eE".replace(separator.encode(), b"")
        self.buffer = io.BytesIO()
        self.whole: set[int] = set()  # the columns in which no cell has yet ruled out whole numbers
        self.numeric: set[int] = set()  # and those in which none has yet ruled out numbers
        self.decimal = "."
        self.has_nul = False

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.read, b"")

    def read(self, size: int = -1) -> bytes:
        while not (chunk := self.buffer.read(size)) and (block := next(self.blocks, None)) is not None:
            if self.numeric:
                self._rule_out_forms(block)
            self.has_nul |= b"\0" in block
            self.buffer = io.BytesIO(block.replace(b"\0", ESCAPED_NUL.encode()))
        return chunk

    def columns(self, forms: dict[int, Form], missing: Collection[str]) -> dict[int, Column | None]:
        """Read the columns that `forms` lists. A column is None if one of its cells has another form."""
        self.whole = {index for index, form in forms.items() if form is Form.WHOLE}
        texts = {index for index, form in forms.items() if form in (Form.TEXT, Form.DATE)}
        self.numeric = forms.keys() - texts
        self.decimal = "," if Form.COMMA in forms.values() else "."
        with _translate_parser_errors(), warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                self,
                sep=self.separator,
                names=range(self.width),
                usecols=list(forms),
                dtype=dict.fromkeys(texts, object),
                na_values=dict.fromkeys(forms.keys() - texts, missing),
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                decimal=self.decimal,
                float_precision=FLOAT_PRECISION,
            )
        return {index: self._checked(index, frame[index].to_numpy(), form, missing) for index, form in forms.items()}

    def _checked(self, index: int, values: NDArray[Any], form: Form, missing: Collection[str]) -> Column | None:
        if form is Form.TEXT:
            return TextColumn.of([cell.replace(ESCAPED_NUL, "\0") for cell in values] if self.has_nul else values)
        if form is Form.DATE:
            return _iso_dates(values, missing)
        if values.dtype.kind not in "if" or index not in self.numeric:
            return None
        if form is Form.WHOLE:
            return as_whole(values.copy()) if index in self.whole else None
        return values.astype(float)  # a copy, since pandas 3 hands out read-only arrays

    def _rule_out_forms(self, block: bytes) -> None:
        """Find the columns with a leading zero, a comma before no digit, or a fraction that is not allowed."""
        padded = np.frombuffer(b"\n" + block + b"\n", np.uint8)
        before, chars, after = padded[:-2], padded[1:-1], padded[2:]
        starts_cell = (before == ord(self.separator)) | (before <= QUOTE)  # white space sorts before the quote
        before_digit = (after >= ZERO) & (after <= NINE)
        suspect = starts_cell & (chars == ZERO) & before_digit
        if self.decimal == ",":
            suspect |= (chars == COMMA) & ~before_digit
        self.numeric -= self._columns_at(suspect, chars)
        if self.whole and self.fraction_marks:
            self.whole -= self._columns_at(np.any([chars == mark for mark in self.fraction_marks], axis=0), chars)

    def _columns_at(self, suspect: NDArray[np.bool_], chars: NDArray[np.uint8]) -> set[int]:
        if not suspect.any():
            return set()
        cell_ends = np.flatnonzero((chars == ord(self.separator)) | (chars == NEWLINE))
        if len(quotes := np.flatnonzero(chars == QUOTE)):
            cell_ends = cell_ends[np.searchsorted(quotes, cell_ends) % 2 == 0]
        suspect[cell_ends] = False
        columns = np.searchsorted(cell_ends, np.flatnonzero(suspect)) % self.width
        return set(np.flatnonzero(np.bincount(columns)).tolist())


@contextmanager
def _translate_parser_errors() -> Iterator[None]:
    """pandas reports a lack of memory as a parser error, and on Python 3.11 also a Ctrl-C while it calls `read`."""
    try:
        yield
    except pd.errors.ParserError as error:
        if "out of memory" in str(error):
            raise MemoryError from None
        if "Calling read" in str(error):
            raise KeyboardInterrupt from None
        raise


def _iso_dates(cells: Iterable[str], missing: Collection[str]) -> NDArray[np.datetime64] | None:
    texts = ["" if cell in missing else cell for cell in map(str.strip, cells)]
    try:
        return np.array(texts, "M8[us]") if Form.DATE.fits(filter(None, texts)) else None
    except ValueError:  # such as 30 February
        return None
