"""Detect the separator and quoting style of delimited text, and split lines into cells."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from fitdoctor._io.reading import limits
from fitdoctor._io.reading.layout import Row, usual_width
from fitdoctor._io.reading.numbers import is_number

# In a tie the earlier wins: a comma may be a decimal mark, and the others are seldom anything but separators.
SEPARATORS = ("\t", ";", "|", ",")
SPACES = " "  # any run of spaces and tabs
WIDE_SPACES = "  "  # two spaces or more, so that a cell may hold single ones
SNIFF_LINES = 200
MIN_AGREEMENT = 0.4  # of the lines; titles and ragged rows may be the rest
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)  # Excel writes this above the header


class BadQuote(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


@dataclass(frozen=True)
class Dialect:
    separator: str
    quotes: Literal["doubled", "backslashed", "plain"] = "doubled"  # how a quote stands inside a cell

    @property
    def is_standard(self) -> bool:
        """Whether pandas can read lines of this dialect as they stand."""
        return self.quotes == "doubled" and self.separator in (*SEPARATORS, ONE_COLUMN.separator)

    def rows(self, lines: Iterable[str], first: int = 1, last: float = math.inf) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that is not empty, with the number of the line where it starts.

        `first` is the number of the first line. Reading stops after the row that includes line `last`.
        """
        csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_LENGTH))
        delimiter = "\t" if self.separator == WIDE_SPACES else self.separator
        reader = csv.reader(
            self._normalize_spaces(lines, delimiter),
            delimiter=delimiter,
            skipinitialspace=True,
            strict=True,  # or a quote that is never closed would swallow the rows after it
            escapechar="\\" if self.quotes == "backslashed" else None,
            quoting=csv.QUOTE_NONE if self.quotes == "plain" else csv.QUOTE_MINIMAL,
        )
        line = first
        try:
            for cells in reader:
                if cells and (cells[0] > " ~" or "".join(cells).strip(" \t\r\n\xa0\x1a")):  # the first test is quick
                    yield line, cells
                if (line := first + reader.line_num) > last:
                    return
        except csv.Error:
            raise BadQuote(line) from None

    def _normalize_spaces(self, lines: Iterable[str], delimiter: str) -> Iterator[str]:
        if self.separator == SPACES:
            return (line.replace("\t", " ").strip() + "\n" for line in lines)
        if self.separator == WIDE_SPACES:
            return (re.sub(r"\s{2,}", "\t", line.strip()) + "\n" for line in lines)
        padding = re.compile(rf'(?<!")((?:"")*") +(?={re.escape(delimiter)}|\r|$)')  # after a closing quote
        return (padding.sub(r"\1", line) if '" ' in line else line for line in lines)

    def sample(self, lines: list[str]) -> list[Row]:
        """Return the rows up to the first unclosed quote, which may just be where the sample was cut off."""
        rows = []
        with suppress(BadQuote):
            for line, cells in self.rows(lines):
                rows.append(Row(line, [cell.strip() for cell in cells[: limits.MAX_COLUMNS + 1]]))
        return rows

    def other_quotes(self, lines: Iterable[str]) -> "Dialect | None":
        """Return another quoting style to try. Databases write \\", and tab-separated text often has no quoting."""
        if self.quotes != "doubled":
            return None
        if any('\\"' in line for line in lines):
            return replace(self, quotes="backslashed")
        return replace(self, quotes="plain") if self.separator == "\t" else None


ONE_COLUMN = Dialect("\x1f")


class _Candidate:
    """A possible separator. `agreement` is the share of rows that it splits into the usual number of cells."""

    def __init__(self, separator: str, lines: list[str]) -> None:
        self.dialect = Dialect(separator)
        rows = self.dialect.sample(lines)
        self.rows = [row for row in rows if not row.is_comment] or rows
        self.width = usual_width(self.rows)
        self.cells = [cell for row in self.rows if len(row.cells) == self.width for cell in row.cells]
        # A split inside a quoted cell leaves a lone quote at the edge of a piece.
        agreeing = [
            row
            for row in self.rows
            if (len(row.cells) == self.width or row.used_width == self.width - 1 == len(row.cells) > 1)
            and not (row.cells[-1].count('"') % 2 and '"' in row.cells[0])
        ]
        self.agreement = len(agreeing) / len(self.rows) if self.width > 1 else 0.0
        self.lines = self.rows[-1].line if self.rows else 0


def find_dialect(lines: list[str]) -> Dialect:
    lines = lines[: SNIFF_LINES + sum(line.startswith("#") for line in lines)]
    candidates = [_Candidate(separator, lines) for separator in SEPARATORS]
    furthest = max(candidate.lines for candidate in candidates) or 1
    best = max(candidates, key=lambda candidate: candidate.agreement * candidate.lines / furthest)
    if best.agreement >= MIN_AGREEMENT and not _may_be_aligned(best):
        return ONE_COLUMN if _is_one_column(best) else best.dialect
    aligned = max(
        (_Candidate(separator, lines) for separator in (SPACES, WIDE_SPACES)), key=lambda candidate: candidate.agreement
    )
    if aligned.agreement >= max(MIN_AGREEMENT, best.agreement) and _is_aligned(aligned, best.dialect.separator):
        return aligned.dialect
    # Where the first line splits, the file is ragged, and reading it will say where.
    split = [candidate for candidate in (best, *candidates) if candidate.rows and len(candidate.rows[0].cells) > 1]
    return best.dialect if best.agreement >= MIN_AGREEMENT else split[0].dialect if split else ONE_COLUMN


def _may_be_aligned(candidate: _Candidate) -> bool:
    """Whether each row has a cell of several numbers, as where a tab or a decimal comma stands in aligned text."""
    runs = re.compile(r"\d\s+-?\d" if candidate.dialect.separator == "," else r"\d {2,}-?\d")
    return all(any(map(runs.search, row.cells)) for row in candidate.rows[len(candidate.rows) // 2 :])


def _is_aligned(candidate: _Candidate, other_separator: str) -> bool:
    if any(other_separator in cell and not is_number(cell) for cell in candidate.cells[-candidate.width :]):
        return False
    if len(candidate.rows[0].cells) == 1 and any(map(is_number, candidate.cells[: candidate.width])):
        return False  # one name above values such as "12 kg"
    return any(map(is_number, candidate.cells)) or (candidate.agreement == 1 and candidate.width > 2)


def _is_one_column(candidate: _Candidate) -> bool:
    """Whether the file is a single name above numbers with decimal commas."""
    first, *rest = candidate.rows
    if candidate.dialect.separator != "," or len(first.cells) > 1 or not rest or rest[0].line > first.line + 1:
        return False
    return all(is_number(",".join(row.cells)) for row in rest)
