"""Read delimited or aligned text. A sample of the first lines decides the dialect, the header and the column forms."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Set
from itertools import chain, count, islice

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import counted
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading import limits
from fitdoctor._io.reading.cells import MISSING, Column, RawTable
from fitdoctor._io.reading.dialect import SEPARATOR_LINE, SPACES, WIDE_SPACES, BadQuote, Dialect, find_dialect
from fitdoctor._io.reading.footers import is_remark
from fitdoctor._io.reading.layout import Row, find_layout, usual_width
from fitdoctor._io.reading.scanning import DECIMAL_MARKS, Form, Scanner, guess_form, is_regular
from fitdoctor._io.reading.source import Source
from fitdoctor._io.reading.stray_quotes import swallowed_rows

SAMPLE_LINES, MIN_SAMPLE_LINES = 1000, 12
SAMPLE_SIZE = limits.MB // 4
BLOCK_SIZE = limits.MB // 4  # small enough to stay in the processor's cache while it is checked


def read_delimited(source: Source, options: FileOptions, expected: Set[str]) -> RawTable:
    text = _DelimitedFile(source, options, expected)
    marks = frozenset(DECIMAL_MARKS[form] for form in text.certain_forms if form in DECIMAL_MARKS)
    return RawTable(text.names, text.load, text.locate, text.notes, text.dialect.separator, marks, text.has_header)


class _DelimitedFile:
    def __init__(self, source: Source, options: FileOptions, expected: Set[str]) -> None:
        self.source, self.missing, self.skip = source, MISSING | set(options.na), options.skip or 0
        lines = self._first_lines()
        if declared := SEPARATOR_LINE.fullmatch(lines[0]):
            lines[0], self.skip = "\n", max(1, self.skip)
        separator = options.separator or (declared and declared[1])
        self.dialect = Dialect(separator) if separator else find_dialect(lines)
        rows = self._sample(lines)
        limits.check_columns(max((len(row.cells) for row in rows), default=0), source.name)
        layout = find_layout(rows, options, expected, source.name)
        self.notes, self.has_header = layout.notes, layout.header is not None
        self.has_stray_quotes = False
        self.first_line = layout.body[0].line if layout.body else len(lines) + 1
        if not layout.body:
            self.names, self.allowed_widths, self.width = rows[-1].cells, {len(rows[-1].cells)}, len(rows[-1].cells)
        else:
            self._find_widths(layout.header, layout.body)
        self._guess_forms(layout.body, options.decimal)

    def _first_lines(self) -> list[str]:
        lines, size, rows = [], 0, 0
        for line in self._lines():
            lines.append(line)
            size, rows = size + len(line), rows + (bool(line.strip()) and line[0] != "#")
            if rows >= (MIN_SAMPLE_LINES if size > SAMPLE_SIZE else SAMPLE_LINES) or size > 2 * limits.MAX_LINE_LENGTH:
                break
        if lines and "\0" in lines[0].strip("\0\r\n"):  # as in UTF-16, or in a file that is no text at all
            raise self.source.encoding_error()
        return lines or [""]

    def _sample(self, lines: list[str]) -> list[Row]:
        """Split the sample into rows, switching to another quoting style if the usual one fails."""
        try:
            for _ in self.dialect.rows(islice(self._lines(), 2 * len(lines))):
                pass
        except BadQuote as error:
            if error.line <= len(lines) and not self._switch_quotes(error) and not self.dialect.sample(lines)[1:]:
                try:  # the quote may close far below
                    rows = islice(self.dialect.rows(self._lines()), MIN_SAMPLE_LINES)
                    return [Row(line, [cell.strip() for cell in cells]) for line, cells in rows]
                except BadQuote as second_error:
                    raise self._quote_error(second_error) from None
        return self.dialect.sample(lines)

    def _find_widths(self, header: Row | None, body: list[Row]) -> None:
        """Decide how many cells a row may have. Rows and header may differ only in empty cells at their ends."""
        usual = usual_width(body)
        used_width = max(row.used_width for row in body if len(row.cells) == usual)
        self.names = header.cells if header else [""] * len((body[0] if body[0].filled_count > 1 else body[-1]).cells)
        if header and usual == len(self.names) + 1 == used_width and self._has_row_names(body):
            self.names = ["", *self.names]
        named_width = Row(0, self.names).used_width
        self.width = named_width if header and used_width <= named_width else len(self.names)
        self.allowed_widths = {len(self.names), self.width, *([usual] if used_width <= self.width <= usual else [])}

    def _has_row_names(self, body: list[Row]) -> bool:
        """Whether the first column holds row names, which R and pandas write without a heading."""
        distinct = len({row.cells[0] for row in body}) == len(body) > 1
        return distinct and self.dialect.separator in (SPACES, WIDE_SPACES, "\t")

    def _guess_forms(self, body: list[Row], decimal: str | None) -> None:
        rows = [row.cells for row in body if len(row.cells) >= self.width]
        guesses = [guess_form([row[index] for row in rows], self.missing) for index in range(self.width)]
        self.certain_forms = {form for form, certain in guesses if certain}
        has_commas = decimal == "," or any(re.search(r"\d,\d", cell) for row in rows for cell in row if "," in cell)
        # In a file with no sign of decimal commas, 1.234 is a fraction.
        assumed = Form.POINT if self.dialect.separator in (",", SPACES) and not has_commas else None
        self.forms = [form if certain or form is assumed else Form.TEXT for form, certain in guesses]
        self.fractions_may_follow = not has_commas and Form.POINT in {assumed, *self.certain_forms}

    def load(self, as_text: Collection[int]) -> list[Column]:
        """Read every column. A second pass reads as text those that did not keep the form of their first rows."""
        columns = self._scan({index: Form.TEXT if index in as_text else form for index, form in enumerate(self.forms)})
        if failed := [index for index, column in columns.items() if column is None]:
            columns |= self._scan(dict.fromkeys(failed, Form.TEXT))
        return [column for column in columns.values() if column is not None]

    def _scan(self, forms: dict[int, Form]) -> dict[int, Column | None]:
        separator = self.dialect.separator if self.dialect.is_standard else "\t"
        try:
            blocks = filter(None, self._blocks(separator))
            if not (first := next(blocks, None)) or not forms:
                return {}
            scanner = Scanner(chain([first], blocks), separator, self.width, self.fractions_may_follow)
            return scanner.columns(forms, self.missing)
        except BadQuote as error:
            if not self._switch_quotes(error):
                raise self._quote_error(error) from None
        return self._scan(forms)

    def _blocks(self, separator: str) -> Iterator[bytes]:
        """Yield the body as regular CSV. The csv module checks and rewrites any block that is not regular already."""
        remarks: list[int] = []
        with self.source.text() as stream:
            line = 1 + sum(1 for _ in islice(self.source.lines_from(stream, count(1)), self.skip))
            start = stream.tell()
            while text := stream.read(BLOCK_SIZE) + stream.readline(limits.MAX_LINE_LENGTH - BLOCK_SIZE):
                in_body = line >= self.first_line
                if in_body and self.dialect.is_standard and is_regular(text, separator, self.width):
                    yield text.encode()
                    line += text.count("\n")
                else:
                    stream.seek(start)  # go by lines, since a quoted cell may run past the end of the block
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
        """Yield the file's lines. The skipped ones are emptied, so that the rest keep their numbers."""
        return ("\n" if number < self.skip else line for number, line in enumerate(self.source.lines()))

    def _body_rows(self, rows: Iterable[tuple[int, list[str]]], remarks: list[int]) -> Iterator[tuple[int, list[str]]]:
        """Yield the rows of the body and refuse ragged ones. The line numbers of remarks are added to `remarks`."""
        for line, cells in rows:
            if line < self.first_line:
                continue
            if swallowed := self._swallowed_rows(line, cells):
                yield from self._body_rows(enumerate(swallowed, line), remarks)
            elif len(cells) in self.allowed_widths and not "".join(cells[self.width :]).strip():
                yield line, cells[: self.width]
            elif is_remark(" ".join(cells)):
                remarks.append(line)
            else:
                raise self._ragged_row_error(line, len(cells))

    def _swallowed_rows(self, line: int, cells: list[str]) -> list[list[str]]:
        """Tab-separated text is seldom quoted, so its lines count. In CSV the quotes count, and a note warns of it."""
        separator = self.dialect.separator
        if not (rows := swallowed_rows(cells, separator)):
            return []
        if not self.has_stray_quotes:
            self.has_stray_quotes, lines = True, f"lines {line} to {line + len(rows) - 1}"
            self.notes.append(
                f"Read {lines} as {len(rows)} rows, and the quotes in them as text."
                if separator == "\t"
                else f"Quotes join {lines} into one row, though each looks like a row. If so, remove the quotes."
            )
        return rows if separator == "\t" else []

    def locate(self, row: int) -> str:
        return f"line {next(islice(self._body_rows(self.dialect.rows(self._lines()), []), row, None))[0]}"

    def _switch_quotes(self, error: BadQuote) -> bool:
        if other := self.dialect.other_quotes(islice(self._lines(), error.line - 1, error.line + SAMPLE_LINES)):
            self.dialect = other
        return other is not None

    def _quote_error(self, error: BadQuote) -> InputError:
        return InputError(
            f"The row on line {error.line} of {self.source.name} has a quote that does not close its cell. "
            'Close it, and write a quote inside a quoted cell as "".'
        )

    def _ragged_row_error(self, line: int, width: int) -> InputError:
        reference = "the header" if self.has_header else "the first row"
        fix = "Quote any cell that holds the separator" if width > self.width else "Give the row a cell for each column"
        return InputError(
            f"The row on line {line} of {self.source.name} has {'more' if width > self.width else 'fewer'} cells than "
            f"{reference}: {width:,} and not {self.width:,}. {fix}, or check --sep and --skip."
        )
