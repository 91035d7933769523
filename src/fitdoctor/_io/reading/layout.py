"""Where a table starts among its first rows, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from fitdoctor._core.exceptions import InputError
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.cells import is_gap
from fitdoctor._io.reading.dates import moment_in
from fitdoctor._io.reading.numbers import is_number

TELLING_ROWS = 30  # enough to see which columns hold numbers or dates
COMMENT = ("#", "//", "```")
RULE = re.compile(r"[-=:+| ]*(--|==)[-=:+| ]*")  # drawn under a header
UNIT = re.compile(r"[(\[].*[)\]]")
YEARS = range(1800, 2200)
LEAST_SERIES = 5  # so many evenly spaced numbers are names, such as wavelengths


class Row(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def reach(self) -> int:
        return next((len(self.cells) - back for back, cell in enumerate(reversed(self.cells)) if cell), 0)

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(COMMENT) and not is_gap(self.cells[0])


@dataclass(frozen=True)
class Layout:
    header: Row | None
    body: list[Row]  # the first rows of values
    notes: list[str]


def usual_width(rows: Sequence[Row]) -> int:
    """The number of cells that accounts for most of them. A title has few, so it counts for little."""
    counts = Counter(len(row.cells) for row in [row for row in rows if not row.is_comment] or rows)
    return max(counts, key=lambda width: width * counts[width], default=0)


def find_layout(rows: list[Row], options: FileOptions, source: str, unit: str = "line") -> Layout:
    """`rows` are stripped, and none is empty."""
    rows = [row for row in rows if row.line > (options.skip or 0)]
    if not rows:
        raise InputError(f"{source} is empty. It needs a header, then a {unit} for each row.")
    shape = _Shape(rows, options.na)
    start = shape.start() if options.skip is None else 0
    above, (first, *body) = rows[:start], rows[start:]
    has_header = shape.is_header(first, body) if options.header is None else options.header
    if has_header is None:
        raise InputError(
            f"Cannot tell whether {unit} {first.line} of {source} names the columns: it has both words and numbers. "
            "Add --header or --no-header."
        )
    if not has_header and options.header is None and above and (named := shape.commented_header(above[-1])):
        above, first, body, has_header = above[:-1], named, [first, *body], True
    notes = [f"Skipped {_span(above, unit)} above the table. --skip N sets how many."] if above else []
    if not has_header:
        if options.header is None:
            notes.append("Found no header. If the first row does name the columns, add --header.")
        return Layout(None, [first, *body], notes)
    if body and RULE.fullmatch("".join(body[0].cells)) and all(len(cell) != 1 for cell in body[0].cells):
        body = body[1:]
    elif len(body) > 1 and options.header is None and shape.is_units(body[0]):
        notes.append(
            f"Skipped {_span(body[:1], unit)}, which has no numbers and seems to give units. --header keeps it."
        )
        body = body[1:]
    return Layout(first, body, notes)


def _span(rows: list[Row], unit: str) -> str:
    opening = repr(" ".join(filter(None, rows[0].cells))[:40])
    return f"{unit} {rows[0].line} ({opening})" if len(rows) == 1 else f"{unit}s {rows[0].line} to {rows[-1].line}"


def _is_value(cell: str) -> bool:
    return is_number(cell) or moment_in(cell) is not None


class _Shape:
    """What the last of the rows, which are surely values, say about the first."""

    def __init__(self, rows: list[Row], missing: Sequence[str]) -> None:
        self.rows, self.missing, self.width = rows, missing, usual_width(rows)
        whole = [row.cells for row in rows if len(row.cells) == self.width]
        columns = list(zip(*whole[max(len(whole) // 2, len(whole) - TELLING_ROWS) :], strict=True))
        self.used = [index for index, column in enumerate(columns) if any(column)]
        self.valued = []
        for index in self.used:
            known = [cell for cell in columns[index] if not self._is_gap(cell)]
            if known and 2 * sum(map(_is_value, known)) >= len(known):
                self.valued.append(index)
        self.last = whole[-1]

    def _is_gap(self, cell: str) -> bool:
        return is_gap(cell) or cell in self.missing

    def _split(self, row: Row) -> tuple[list[str], list[str]]:
        """The row's values and its words, in the columns that hold values."""
        cells = [row.cells[k] for k in self.valued if k < len(row.cells) and not self._is_gap(row.cells[k])]
        kinds = list(map(_is_value, cells))
        pairs = list(zip(cells, kinds, strict=True))
        return [cell for cell, valued in pairs if valued], [cell for cell, valued in pairs if not valued]

    def _is_wordy(self, row: Row) -> bool:
        values, words = self._split(row)
        return not self.valued or (len(words) > len(values) or self._are_names(values))

    def _is_complete(self, row: Row) -> bool:
        """A saved index has no name, so the first column needs none."""
        return all(k < len(row.cells) and row.cells[k] for k in self.used[1:] or self.used)

    def start(self) -> int:
        rows = self.rows
        for index, (row, after) in enumerate(pairwise(rows)):
            if self._is_remark(row, after):
                continue
            if self._is_complete(row) and self._is_wordy(row) and not self._names_groups(row, after):
                if all(self._is_preamble(earlier, row) for earlier in rows[:index]):
                    return index
                break
            if row.filled > 2 and not self._is_wordy(row):
                break
        return next((index for index, row in enumerate(rows) if not self._is_title(row)), 0)

    def _is_remark(self, row: Row, after: Row) -> bool:
        if row.cells[0] == "#" and len(row.cells) == self.width and not after.is_comment:
            return False  # the name of a column of row numbers
        return row.is_comment and not (self._is_complete(row) and re.match(r"#\w", row.cells[0]))

    def _names_groups(self, row: Row, after: Row) -> bool:
        """Whether a row that could be the header stands above a better one."""
        if not (self.valued and self._is_complete(after) and self._is_wordy(after)):
            return False
        distinct, distinct_after = (len(set(filter(None, each.cells))) for each in (row, after))
        return row.is_comment or row.cells[0].endswith(":") or distinct < distinct_after == after.filled

    def _is_preamble(self, row: Row, header: Row) -> bool:
        if self._is_title(row) or row.is_comment or row.cells[0].endswith(":") or 2 * row.filled <= header.filled:
            return True
        return bool(self.valued) and (self._is_wordy(row) or row.filled < header.filled)

    def _is_title(self, row: Row) -> bool:
        if row.is_comment and (len(row.cells) != self.width or row.cells[0].startswith("# ")):
            return True
        alone = row.filled == 1 and len(self.used) > 1 and bool(row.cells[self.used[0] if len(row.cells) > 1 else 0])
        return alone and not _is_value("".join(row.cells))

    def commented_header(self, row: Row) -> Row | None:
        """As numpy writes it: # x,y."""
        first = row.cells[0].lstrip("# ")
        named = Row(row.line, [first, *row.cells[1:]] if first else row.cells[1:])
        return named if row.is_comment and len(named.cells) == self.width > 1 and self._is_wordy(named) else None

    def is_header(self, row: Row, body: list[Row]) -> bool | None:
        if len(row.cells) != self.width and row.reach != max(self.used, default=0) + 1:
            return not any(map(is_number, row.cells))
        values, words = self._split(row)
        if not values:
            return bool(words) or not self._recurs(row, body)
        if len(words) >= len(values) or self._are_names(values):
            return True
        return None if words else False

    def _recurs(self, row: Row, body: list[Row]) -> bool:
        """Labels come again below, and names do not."""
        others = [other.cells for other in body if len(other.cells) == len(row.cells) and other.cells != row.cells]
        again = sum(bool(cell) and cell in column for cell, *column in zip(row.cells, *others, strict=True))
        return 2 * again > row.filled

    def _are_names(self, values: list[str]) -> bool:
        """Whether numbers in a row are names: years, dates, or a series such as 0, 1, 2."""
        below = [self.last[k] for k in self.valued]
        if len(values) > 1 and all(map(moment_in, values)):
            return not any(map(moment_in, below))
        if len(values) < 2 or not all(value.isascii() and value.isdigit() and len(value) < 10 for value in values):
            return False
        numbers = list(map(int, values))
        steps = {later - earlier for earlier, later in pairwise(numbers)}
        if all(number in YEARS for number in numbers) and (min(steps) > 0 or max(steps) < 0):
            return not any(cell.isdecimal() and len(cell) == 4 and int(cell) in YEARS for cell in below)
        if len(steps) > 1 or min(steps) < 1:
            return False
        counts_up = steps == {1} and numbers[0] <= 1
        return len(numbers) >= LEAST_SERIES or (counts_up and not any(map(str.isdigit, below[1:])))

    def is_units(self, row: Row) -> bool:
        values, words = self._split(row)
        if values or not words or len(row.cells) != self.width:
            return False
        alone = len(self.used) > 2 and sum(not self._is_gap(cell) for cell in row.cells) == len(words)
        return len(set(words)) > 1 or all(map(UNIT.fullmatch, words)) or alone
