"""The scan of large, regular CSV on all cores. It gives what `plain.scan` gives, or raises `Irregular`.

polars parses the file a block at a time, so that little more than the finished table is ever in memory.
"""

from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from io import BufferedReader

import numpy as np
import polars as pl

from fitdoctor._io.reading import limits
from fitdoctor._io.reading.cells import Column, Words
from fitdoctor._io.reading.plain import Batch, Form
from fitdoctor._io.reading.source import Source

SMALLEST_BLOCK, LARGEST_BLOCK = 4 * limits.MB, 32 * limits.MB
BLOCK_PER_COLUMN = 32_000  # bytes; each column of each block has a fixed cost
BLOCKS_AT_ONCE = 3  # so that one is parsed while another is stored
FIRST_ROWS = 1000  # of a block; they usually show all of its labels
CACHED = 2**17  # bytes that stay in a core's cache over several passes
ISO_SHAPES = {"": ("%Y-%m-%d", 10), " ": ("%Y-%m-%d %H:%M:%S", 19), "T": ("%Y-%m-%dT%H:%M:%S", 19)}
NEWLINE, RETURN, QUOTE, ZERO = b'\n\r"0'


class Irregular(Exception):
    """The file has something that only the row-by-row scan can read or explain."""


@dataclass(frozen=True)
class Scan:
    separator: str
    width: int
    forms: dict[int, Form]
    missing: Collection[str]
    whole: Collection[int]  # the columns whose first rows have no fractions
    gaps: dict[int, str]  # how each column's first rows spell a missing value

    def batches(self, source: Source, first_line: int) -> Iterator[Batch]:
        size = min(LARGEST_BLOCK, max(SMALLEST_BLOCK, BLOCK_PER_COLUMN * self.width))
        waiting: deque[Future[Batch]] = deque()
        with source.file.open("rb") as stream, ThreadPoolExecutor(BLOCKS_AT_ONCE) as pool:
            for _ in range(first_line - 1):
                _check_line_ends(_rest_of_line(stream))
            for block in _blocks(stream, size):
                waiting.append(pool.submit(self._batch, block))
                if len(waiting) >= BLOCKS_AT_ONCE:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    def _batch(self, block: bytes) -> Batch:
        _check_line_ends(block)
        if (frame := self._as_numbers(block)) is None:
            frame = self._as_text(block)
        return [self._column(frame.to_series(index), form) for index, form in self.forms.items()]

    def _parsed(self, block: bytes, types: dict[int, type[pl.DataType]]) -> pl.DataFrame:
        schema = {str(index): types.get(index, pl.String) for index in range(self.width)}
        gaps = {str(index): gap for index, gap in self.gaps.items() if index in types}
        return pl.read_csv(block, has_header=False, separator=self.separator, schema=schema, null_values=gaps or None)

    def _as_numbers(self, block: bytes) -> pl.DataFrame | None:
        """The quick way, in which the parser makes the numbers. None where the block needs a closer look."""
        numbers = [index for index, form in self.forms.items() if form in (Form.WHOLE, Form.POINT)]
        if any(index in self.whole for index in numbers) and _has_leading_zero(block, self.separator):
            return None
        try:
            frame = self._parsed(block, {index: pl.Int64 if index in self.whole else pl.Float64 for index in numbers})
        except pl.exceptions.PolarsError:
            return None
        if frame.to_series(-1).has_nulls():
            if _empty_rows(frame).any():
                return None
            self._check_widths(block, frame, 0)
        return frame

    def _as_text(self, block: bytes) -> pl.DataFrame:
        try:
            frame = self._parsed(block, {})
        except pl.exceptions.PolarsError:
            raise Irregular from None
        empty = _empty_rows(frame)
        self._check_widths(block, frame := frame.filter(~empty), int(empty.sum()))
        return frame

    def _check_widths(self, block: bytes, frame: pl.DataFrame, empty_rows: int) -> None:
        """polars fills up a short row without a word, so the separators are counted."""
        found = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(self.separator)))
        if QUOTE in block:
            texts = (column for column in frame if column.dtype == pl.String)
            found -= sum(int(column.str.count_matches(self.separator, literal=True).sum()) for column in texts)
        if found not in (len(frame) * (self.width - 1), (len(frame) + empty_rows) * (self.width - 1)):
            raise Irregular

    def _column(self, column: pl.Series, form: Form) -> Column | None:
        if column.dtype != pl.String:
            return column.to_numpy()
        column = column.fill_null("") if column.has_nulls() else column
        if form is Form.TEXT:
            return _words(column)
        if (values := _converted(column, form)).has_nulls():
            column = column.str.strip_chars()
            values = _converted(column, form)
            if not column.filter(values.is_null()).is_in(list(self.missing)).all():
                return None
        return values.to_numpy()


def _converted(column: pl.Series, form: Form) -> pl.Series:
    """Null for each cell of another form."""
    if form is Form.DATE:
        lengths = column.str.len_bytes()
        longest = column[lengths.arg_max() or 0] if len(column) else ""
        shape, length = ISO_SHAPES.get(longest[10:11], ISO_SHAPES[""])
        values = column.str.to_datetime(shape, time_unit="us", strict=False, cache=False)
        fits = (lengths == length) & (column >= "0001") & ~column.str.ends_with(":60")  # polars allows more than Python
    else:
        fits = column.str.contains(f"^(?-u:{form.value})$")
        values = (column.str.replace(",", ".", literal=True) if form is Form.COMMA else column).cast(
            float, strict=False
        )
    return values if fits.all() else pl.select(pl.when(fits).then(values)).to_series()


def _words(column: pl.Series) -> Words:
    distinct = column.head(FIRST_ROWS).unique(maintain_order=True)
    if 2 * len(distinct) > FIRST_ROWS or (codes := _places(column, distinct)).has_nulls():
        if column.n_unique() == len(column):
            distinct, codes = column, pl.int_range(len(column), eager=True)
        else:
            codes = _places(column, distinct := column.unique(maintain_order=True))
    if distinct.str.contains(r"^[\s\x1c-\x1f\ufeff]|[\s\x1c-\x1f]$").any():
        # polars sees no quoting after a space, and strips less than Python, or the mark of a file that was joined on.
        if distinct.str.contains(r'^ +"|^\ufeff|[\x1c-\x1f]').any():
            raise Irregular
        return _words(column.str.strip_chars())
    return Words(codes.to_numpy().astype(np.int32), distinct.to_list())


def _places(column: pl.Series, distinct: pl.Series) -> pl.Series:
    return column.cast(pl.Enum(distinct), strict=False).to_physical()


def _empty_rows(frame: pl.DataFrame) -> pl.Series:
    cells = [pl.col(name) for name in frame.columns]
    blanks = [
        cell.str.strip_chars().fill_null("") == "" if held == pl.String else cell.is_null()
        for cell, held in zip(cells, frame.dtypes, strict=True)
    ]
    if not frame.select(blanks[0].any()).item():
        return pl.repeat(False, len(frame), eager=True)
    return frame.select(pl.all_horizontal(blanks)).to_series()


def _blocks(stream: BufferedReader, size: int) -> Iterator[bytes]:
    """Each ends with a row, so outside any quotes."""
    while stream.peek(1):
        start = stream.tell()
        end = stream.seek(start + size) + len(_rest_of_line(stream))  # found first, to spare a copy of the block
        stream.seek(start)
        block, more = stream.read(end - start), b""
        quotes = np.count_nonzero(np.frombuffer(block, np.uint8) == QUOTE) if QUOTE in block else 0
        while quotes % 2:
            if not (line := _rest_of_line(stream)) or len(more) > limits.MB:
                raise Irregular
            quotes, more = quotes + line.count(QUOTE), more + line
        yield block + more


def _rest_of_line(stream: BufferedReader) -> bytes:
    if len(line := stream.readline(limits.MB)) == limits.MB:
        raise Irregular
    return line


def _check_line_ends(block: bytes) -> None:
    """polars does not end a line at a lone carriage return."""
    if RETURN in block:
        chars = np.frombuffer(block, np.uint8)
        if (chars[np.flatnonzero(chars[:-1] == RETURN) + 1] != NEWLINE).any():
            raise Irregular


def _has_leading_zero(block: bytes, separator: str) -> bool:
    """Whether a cell may start as 007 does, which the parser would take for 7, or hide such a start behind a space."""
    chars = np.frombuffer(block, np.uint8)
    if block[:1] == b" " or (block[:1] == b"0" and block[1:2].isdigit()) or (separator != "\t" and b"\t" in block):
        return True
    for start in range(0, len(chars), CACHED):
        part = chars[start : start + CACHED + 2]
        opens = (part[:-2] == ord(separator)) | (part[:-2] == NEWLINE) | (part[:-2] == QUOTE)
        after = part[1:-1]
        if (opens & (((after == ZERO) & (part[2:] - ZERO < 10)) | (after == ord(" ")))).any():
            return True
    return False
