"""Delimited or aligned text."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, count, islice

from fitdoctor.core.errors import InputError
from fitdoctor.core.figures import counted
from fitdoctor.data.file_options import FileOptions
from fitdoctor.data.reading import limits
from fitdoctor.data.reading.cells import MISSING, Cells, Column
from fitdoctor.data.reading.dialect import (
    HINT,
    ONE_COLUMN,
    SEPARATORS,
    SPACES,
    WIDE_SPACES,
    BadQuote,
    Dialect,
    find_dialect,
)
from fitdoctor.data.reading.footers import is_remark
from fitdoctor.data.reading.layout import Row, find_layout, usual_width
from fitdoctor.data.reading.scanning import MARKS, Form, Scanner, form_of, is_regular
from fitdoctor.data.reading.source import Source

SAMPLE_LINES, FEWEST_SAMPLE_LINES = 1000, 12
SAMPLE_SIZE = limits.MB // 4
BLOCK_SIZE = limits.MB // 4  # small enough to stay in the processor's cache while it is checked
COMMON_DIALECTS = {ONE_COLUMN, *map(Dialect, SEPARATORS)}  # pandas can read these without rewriting


def read_delimited(source: Source, options: FileOptions) -> Cells:
    text = _Text(source, options)
    marks = frozenset(MARKS[form] for form in text.sure_forms if form in MARKS)
    return Cells(text.names, text.load, text.place, text.notes, text.dialect.separator, marks, text.has_header)


class _Text:
    def __init__(self, source: Source, options: FileOptions) -> None:
        self.source, self.missing = source, MISSING | set(options.na)
        lines = _first_lines(source, options.skip or 0)
        self.skip = options.skip or 0
        if hint := HINT.fullmatch(lines[0]):
            lines[0], self.skip = "\n", max(1, self.skip)
        separator = options.separator or (hint and hint[1])
        self.dialect = Dialect(separator) if separator else find_dialect(lines)
        rows = self._sample(lines)
        limits.check_columns(max((len(row.cells) for row in rows), default=0), source.name)
        layout = find_layout(rows, options, source.name)
        self.notes, self.has_header = layout.notes, layout.header is not None
        self.first_line = layout.body[0].line if layout.body else len(lines) + 1
        if not layout.body:
            self.names, self.widths, self.reach = rows[-1].cells, {len(rows[-1].cells)}, len(rows[-1].cells)
        else:
            self._measure(layout.header, layout.body)
        self._guess_forms(layout.body, options.decimal)

    def _sample(self, lines: list[str]) -> list[Row]:
        try:
            for _ in self.dialect.rows(islice(self._lines(), 2 * len(lines))):
                pass
        except BadQuote as error:
            if error.line <= len(lines) and not self._switch_quotes(error) and not self.dialect.sample(lines)[1:]:
                try:  # the quote may close far below
                    rows = islice(self.dialect.rows(self._lines()), FEWEST_SAMPLE_LINES)
                    return [Row(line, [cell.strip() for cell in cells]) for line, cells in rows]
                except BadQuote as again:
                    raise self._bad_quote(again) from None
        return self.dialect.sample(lines)

    def _measure(self, header: Row | None, body: list[Row]) -> None:
        """Which numbers of cells a row may have. Rows and header may differ only in empty cells at their ends."""
        usual = usual_width(body)
        reach = max(row.reach for row in body if len(row.cells) == usual)
        self.names = header.cells if header else [""] * len((body[0] if body[0].filled > 1 else body[-1]).cells)
        if header and usual == len(self.names) + 1 == reach and self._has_row_names(body):
            self.names = ["", *self.names]
        self.reach = Row(0, self.names).reach if header and reach <= Row(0, self.names).reach else len(self.names)
        self.widths = {len(self.names), self.reach, *([usual] if reach <= self.reach <= usual else [])}

    def _has_row_names(self, body: list[Row]) -> bool:
        """R and pandas write aligned text with no name above the rows' own."""
        distinct = len({row.cells[0] for row in body}) == len(body) > 1
        return distinct and self.dialect.separator in (SPACES, WIDE_SPACES, "\t")

    def _guess_forms(self, body: list[Row], decimal: str | None) -> None:
        whole = [row.cells for row in body if len(row.cells) >= self.reach]
        guesses = [form_of(column, self.missing) for column in islice(zip(*whole, strict=False), self.reach)]
        guesses = guesses or [(Form.TEXT, True)] * self.reach
        self.sure_forms = {form for form, sure in guesses if sure}
        commas = any(re.search(r"\d,\d", cell) for row in whole for cell in row if "," in cell)
        # In a file with no sign of decimal commas, 1.234 is what it seems.
        usual = self.dialect.separator in (",", SPACES) and decimal != "," and not commas
        self.forms = [form if sure or (usual and form is Form.POINT) else Form.TEXT for form, sure in guesses]
        self.fractions_may_follow = usual or (Form.POINT in self.sure_forms and not commas and decimal != ",")

    def load(self, as_text: Collection[int]) -> list[Column]:
        """Read every column. A second pass reads as text those that did not keep the form of their first rows."""
        columns = self._scan({index: Form.TEXT if index in as_text else form for index, form in enumerate(self.forms)})
        if failed := [index for index, column in columns.items() if column is None]:
            columns |= self._scan(dict.fromkeys(failed, Form.TEXT))
        return [column for column in columns.values() if column is not None]

    def _scan(self, forms: dict[int, Form]) -> dict[int, Column | None]:
        separator = self.dialect.separator if self.dialect in COMMON_DIALECTS else "\t"
        try:
            blocks = filter(None, self._blocks(separator))
            if not (first := next(blocks, None)) or not forms:
                return {}
            scanner = Scanner(chain([first], blocks), separator, self.reach, self.fractions_may_follow)
            return scanner.columns(forms, self.missing)
        except BadQuote as error:
            if not self._switch_quotes(error):
                raise self._bad_quote(error) from None
        return self._scan(forms)

    def _blocks(self, separator: str) -> Iterator[bytes]:
        """Yield the body as regular CSV. The csv module checks and rewrites any block that is not regular already."""
        remarks: list[int] = []
        with self.source.text() as stream:
            line = 1 + sum(1 for _ in islice(self.source.lines_from(stream, count(1)), self.skip))
            start = stream.tell()
            while text := stream.read(BLOCK_SIZE) + stream.readline(limits.LONGEST_LINE - BLOCK_SIZE):
                in_body = line >= self.first_line
                if in_body and self.dialect in COMMON_DIALECTS and is_regular(text, separator, self.reach):
                    yield text.encode()
                    line += text.count("\n")
                else:
                    stream.seek(start)
                    numbers = count(line)
                    last = line + max(text.count("\n"), text.count("\r")) - 1 if in_body else self.first_line - 1
                    rows = self.dialect.rows(self.source.lines_from(stream, numbers), line, last)
                    writer = csv.writer(rewritten := io.StringIO(), delimiter=separator)
                    writer.writerows(cells for _, cells in self._body_rows(rows, remarks))
                    yield rewritten.getvalue().encode()
                    line = next(numbers)
                start = stream.tell()
        if remarks:
            note = f"Skipped {counted(len(remarks), 'line')} of remarks, from line {remarks[0]}."
            self.notes += [note] * (note not in self.notes)

    def _lines(self) -> Iterator[str]:
        """The file's lines. The skipped ones are emptied, so that the rest keep their numbers."""
        return ("\n" if number < self.skip else line for number, line in enumerate(self.source.lines()))

    def _body_rows(self, rows: Iterable[tuple[int, list[str]]], remarks: list[int]) -> Iterator[tuple[int, list[str]]]:
        """Yield the rows of the body and refuse ragged ones. The line numbers of remarks are added to `remarks`."""
        for line, cells in rows:
            if line < self.first_line:
                continue
            if len(cells) in self.widths and (len(cells) == self.reach or not "".join(cells[self.reach :]).strip()):
                yield line, cells[: self.reach]
            elif is_remark(" ".join(cells)):
                remarks.append(line)
            else:
                raise self._ragged(line, len(cells))

    def place(self, row: int) -> str:
        return f"line {next(islice(self._body_rows(self.dialect.rows(self._lines()), []), row, None))[0]}"

    def _switch_quotes(self, error: BadQuote) -> bool:
        if other := self.dialect.other_quotes(islice(self._lines(), error.line - 1, error.line + SAMPLE_LINES)):
            self.dialect = other
        return other is not None

    def _bad_quote(self, error: BadQuote) -> InputError:
        return InputError(
            f"The row on line {error.line} of {self.source.name} has a quote that does not close its cell. "
            'Close it, and write a quote inside a quoted cell as "".'
        )

    def _ragged(self, line: int, count: int) -> InputError:
        model = "the header" if self.has_header else "the first row"
        fix = "Quote any cell that holds the separator" if count > self.reach else "Give the row a cell for each column"
        return InputError(
            f"The row on line {line} of {self.source.name} has {'more' if count > self.reach else 'fewer'} cells than "
            f"{model}: {count:,} and not {self.reach:,}. {fix}, or check --sep and --skip."
        )


def _first_lines(source: Source, skip: int) -> list[str]:
    """With the skipped ones emptied, so that the rest keep their numbers."""
    lines, size, count = [], 0, 0
    for number, line in enumerate(source.lines()):
        lines.append("\n" if number < skip else line)
        size, count = size + len(lines[-1]), count + (number >= skip and bool(line.strip()) and line[0] != "#")
        if (
            count >= SAMPLE_LINES
            or size > 2 * limits.LONGEST_LINE
            or (size > SAMPLE_SIZE and count >= FEWEST_SAMPLE_LINES)
        ):
            break
    if lines and "\0" in lines[0].strip("\0\r\n"):  # as in UTF-16, or in a file that is no text at all
        raise source.not_text()
    return lines or [""]
