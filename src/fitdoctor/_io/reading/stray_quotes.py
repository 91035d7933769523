"""A cell that starts with a quote, and a later one that ends with one, make the rows between them into one cell."""

import re

from fitdoctor._io.reading.cells import is_missing
from fitdoctor._io.reading.numbers import is_number


def may_hold_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a cell has a row's worth of separators for each of the lines that it ends."""
    return "\n" in cell and width > 1 and separator in cell and cell.count(separator) % (width - 1) == 0


def swallowed_rows(cells: list[str], separator: str) -> list[list[str]]:
    """Return the lines of a row as rows, if each looks like one: as wide, and with numbers in the same columns."""
    if "\n" not in "".join(cells):
        return []
    written = ['"' + cell.replace('"', '""') + '"' if "\n" in cell else cell for cell in cells]
    rows = [line.split(separator) for line in re.split(r"\r?\n", separator.join(written)) if line.strip()]
    if len(cells) < 2 or len(rows) < 2 or any(len(row) != len(cells) for row in rows):
        return []
    numeric = [index for index, cell in enumerate(cells) if is_number(cell.strip())]
    alike = all(is_number(row[index].strip()) or is_missing(row[index].strip()) for row in rows for index in numeric)
    # An indented line of a quoted cell is as wide as a row too, but has none of the numbers.
    alike = alike and all(any(row[index].strip() for index in numeric) for row in rows if numeric and not row[0])
    # Sentences hold commas, so those alone prove nothing.
    return rows if alike and (numeric or separator == "\t") else []
