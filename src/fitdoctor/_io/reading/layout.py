"""Find where a table starts among a file's first rows, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.spellings import heading_spellings
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.cells import is_missing
from fitdoctor._io.reading.dates import parse_date
from fitdoctor._io.reading.numbers import is_number

TYPE_SAMPLE_ROWS = 30  # enough to see which columns hold numbers or dates
COMMENT = ("#", "//", "```")
HEADER_UNDERLINE = re.compile(r"[-=:+| ]*(--|==)[-=:+| ]*")
UNIT = re.compile(r"[(\[].*[)\]]")
YEARS = range(1800, 2200)
MIN_SERIES_LENGTH = 5  # this many evenly spaced numbers are names, such as wavelengths


class Row(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]

    @property
    def filled_count(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def used_width(self) -> int:
        """The number of cells up to the last one that is not empty."""
        return next((len(self.cells) - back for back, cell in enumerate(reversed(self.cells)) if cell), 0)

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(COMMENT) and not is_missing(self.cells[0])


@dataclass(frozen=True)
class Layout:
    header: Row | None
    body: list[Row]  # the first rows of values
    notes: list[str]


def usual_width(rows: Sequence[Row]) -> int:
    """Return the row width that accounts for the most cells. A title has few cells, so it counts for little."""
    counts = Counter(len(row.cells) for row in [row for row in rows if not row.is_comment] or rows)
    return max(counts, key=lambda width: width * counts[width], default=0)


def find_layout(rows: list[Row], options: FileOptions, expected: Set[str], source: str, unit: str = "line") -> Layout:
    """Split the first rows into title, header and body. `rows` must be stripped, and none may be empty.

    A row that has all the `expected` names is the header, even if they are numbers.
    """
    rows = [row for row in rows if row.line > (options.skip or 0)]
    if not rows:
        raise InputError(f"{source} is empty. It needs a header, then a {unit} for each row.")
    finder = _HeaderFinder(rows, options.na)
    start = finder.start() if options.skip is None else 0
    above, (first, *body) = rows[:start], rows[start:]
    has_header = finder.is_header(first, body) if options.header is None else options.header
    cells = set(first.cells)
    has_names = bool(expected) and all(heading_spellings(name) & cells for name in expected)
    by_names = options.header is None and not has_header and has_names
    has_header = by_names or has_header
    if has_header is None:
        raise InputError(
            f"Cannot tell whether {unit} {first.line} of {source} names the columns: it has both words and numbers. "
            "Add --header or --no-header."
        )
    if not has_header and options.header is None and above and (named := finder.commented_header(above[-1])):
        above, first, body, has_header = above[:-1], named, [first, *body], True
    notes = [f"Skipped {_describe_rows(above, unit)} above the table. --skip N sets how many."] if above else []
    if by_names:
        notes.append(f"Took {_describe_rows([first], unit)} for the header, as in training. --no-header keeps it.")
    if not has_header:
        if options.header is None:
            notes.append("Found no header. If the first row does name the columns, add --header.")
        return Layout(None, [first, *body], notes)
    if body and HEADER_UNDERLINE.fullmatch("".join(body[0].cells)) and all(len(cell) != 1 for cell in body[0].cells):
        body = body[1:]
    elif len(body) > 1 and options.header is None and finder.is_units(body[0]):
        where = _describe_rows(body[:1], unit)
        notes.append(f"Skipped {where}, which has no numbers and seems to give units. --header keeps it.")
        body = body[1:]
    return Layout(first, body, notes)


def _describe_rows(rows: list[Row], unit: str) -> str:
    opening = repr(" ".join(filter(None, rows[0].cells))[:40])
    return f"{unit} {rows[0].line} ({opening})" if len(rows) == 1 else f"{unit}s {rows[0].line} to {rows[-1].line}"


def _is_value(cell: str) -> bool:
    return is_number(cell) or parse_date(cell) is not None


class _HeaderFinder:
    """Judges the first rows of a sample by comparing them with its last rows, which are surely data."""

    def __init__(self, rows: list[Row], missing: Sequence[str]) -> None:
        self.rows, self.missing, self.width = rows, missing, usual_width(rows)
        full_rows = [row.cells for row in rows if len(row.cells) == self.width]
        columns = list(zip(*full_rows[max(len(full_rows) // 2, len(full_rows) - TYPE_SAMPLE_ROWS) :], strict=True))
        self.used_columns = [index for index, column in enumerate(columns) if any(column)]
        self.value_columns = []
        for index in self.used_columns:
            known = [cell for cell in columns[index] if not self._is_missing(cell)]
            if known and 2 * sum(map(_is_value, known)) >= len(known):
                self.value_columns.append(index)
        self.last = full_rows[-1]

    def _is_missing(self, cell: str) -> bool:
        return is_missing(cell) or cell in self.missing

    def _values_and_words(self, row: Row) -> tuple[list[str], list[str]]:
        """Split the row's cells in the columns of numbers or dates into those that parse and those that do not."""
        cells = [row.cells[k] for k in self.value_columns if k < len(row.cells) and not self._is_missing(row.cells[k])]
        values = set(filter(_is_value, cells))
        return [cell for cell in cells if cell in values], [cell for cell in cells if cell not in values]

    def _looks_like_names(self, row: Row) -> bool:
        values, words = self._values_and_words(row)
        return not self.value_columns or (len(words) > len(values) or self._are_names(values))

    def _is_complete(self, row: Row) -> bool:
        """Whether the row fills every column in use. The first may be empty, since a saved index has no name."""
        return all(k < len(row.cells) and row.cells[k] for k in self.used_columns[1:] or self.used_columns)

    def start(self) -> int:
        """Return the index of the table's first row, below any title or comments."""
        rows = self.rows
        for index, (row, after) in enumerate(pairwise(rows)):
            if self._is_remark(row, after):
                continue
            if self._is_complete(row) and self._looks_like_names(row) and not self._is_group_header(row, after):
                if all(self._is_preamble(earlier, row) for earlier in rows[:index]):
                    return index
                break
            if row.filled_count > 2 and not self._looks_like_names(row):
                break
        return next((index for index, row in enumerate(rows) if not self._is_title(row)), 0)

    def _is_remark(self, row: Row, after: Row) -> bool:
        if row.cells[0] == "#" and len(row.cells) == self.width and not after.is_comment:
            return False  # the name of a column of row numbers
        return row.is_comment and not (self._is_complete(row) and re.match(r"#\w", row.cells[0]))

    def _is_group_header(self, row: Row, after: Row) -> bool:
        """Whether a row that could be the header stands above a better one."""
        if not (self.value_columns and self._is_complete(after) and self._looks_like_names(after)):
            return False
        distinct, distinct_after = (len(set(filter(None, each.cells))) for each in (row, after))
        return row.is_comment or row.cells[0].endswith(":") or distinct < distinct_after == after.filled_count

    def _is_preamble(self, row: Row, header: Row) -> bool:
        if (
            self._is_title(row)
            or row.is_comment
            or row.cells[0].endswith(":")
            or 2 * row.filled_count <= header.filled_count
        ):
            return True
        return bool(self.value_columns) and (self._looks_like_names(row) or row.filled_count < header.filled_count)

    def _is_title(self, row: Row) -> bool:
        if row.is_comment and (len(row.cells) != self.width or row.cells[0].startswith("# ")):
            return True
        alone = (
            row.filled_count == 1
            and len(self.used_columns) > 1
            and bool(row.cells[self.used_columns[0] if len(row.cells) > 1 else 0])
        )
        return alone and not _is_value("".join(row.cells))

    def commented_header(self, row: Row) -> Row | None:
        """Return the header that a comment holds, as in numpy's "# x,y", or None."""
        first = row.cells[0].lstrip("# ")
        named = Row(row.line, [first, *row.cells[1:]] if first else row.cells[1:])
        return (
            named if row.is_comment and len(named.cells) == self.width > 1 and self._looks_like_names(named) else None
        )

    def is_header(self, row: Row, body: list[Row]) -> bool | None:
        if len(row.cells) != self.width and row.used_width != max(self.used_columns, default=0) + 1:
            return not any(map(is_number, row.cells))
        values, words = self._values_and_words(row)
        if not values:
            return bool(words) or not self._repeats_below(row, body)
        if len(words) >= len(values) or self._are_names(values):
            return True
        return None if words else False

    def _repeats_below(self, row: Row, body: list[Row]) -> bool:
        """Whether most of the row's cells occur again in their columns, as labels do and names do not."""
        others = [other.cells for other in body if len(other.cells) == len(row.cells) and other.cells != row.cells]
        repeats = sum(bool(cell) and cell in column for cell, *column in zip(row.cells, *others, strict=True))
        return 2 * repeats > row.filled_count

    def _are_names(self, values: list[str]) -> bool:
        """Whether numbers in a row are names: years, dates, or a series such as 0, 1, 2."""
        below = [self.last[k] for k in self.value_columns]
        if len(values) > 1 and all(map(parse_date, values)):
            return not any(map(parse_date, below))
        if len(values) < 2 or not all(value.isascii() and value.isdigit() and len(value) < 10 for value in values):
            return False
        numbers = list(map(int, values))
        steps = {later - earlier for earlier, later in pairwise(numbers)}
        if all(number in YEARS for number in numbers) and (min(steps) > 0 or max(steps) < 0):
            return not any(cell.isdecimal() and len(cell) == 4 and int(cell) in YEARS for cell in below)
        if len(steps) > 1 or min(steps) < 1:
            return False
        counts_up = steps == {1} and numbers[0] <= 1
        return len(numbers) >= MIN_SERIES_LENGTH or (counts_up and not any(map(str.isdigit, below[1:])))

    def is_units(self, row: Row) -> bool:
        values, words = self._values_and_words(row)
        if values or len(row.cells) != self.width:
            return False
        if not words:  # a dash says that a column has no unit
            return row.filled_count > 1 and set(row.cells) <= {"", "-", "–", "—"}
        alone = len(self.used_columns) > 2 and sum(not self._is_missing(cell) for cell in row.cells) == len(words)
        return len(set(words)) > 1 or all(map(UNIT.fullmatch, words)) or alone
