"""Read Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Callable, Sequence, Set
from functools import partial
from typing import IO
from xml.parsers import expat

import python_calamine
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fitdoctor._core.exceptions import InputError, listed, suggestion
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading import limits
from fitdoctor._io.reading.cells import RawTable, cell_text, column_from_objects, whole_if_exact
from fitdoctor._io.reading.formulas import column_number, formula_notes
from fitdoctor._io.reading.labels import known_spellings
from fitdoctor._io.reading.layout import Row, find_layout
from fitdoctor._io.reading.source import ZIP, Source

SAMPLE_ROWS = 200
COVER_SHARE = 0.1  # a sheet with less than this share of the fullest one's cells is a cover or a legend
CELL = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)?r=["']([A-Za-z]{1,7})(\d{1,12})["'][^<>]*(?<!/)>""")  # one with content
OVERLAP = 512  # bytes of one block that are searched again with the next, since a tag may span both
ASKS_FOR_MERGES = hasattr(python_calamine, "MergedCellsNotLoaded")  # older releases load merged cells unasked


def read_workbook(source: Source, options: FileOptions, expected: Set[str]) -> RawTable:
    if is_zip := source.head().startswith(ZIP):
        _check_size(source)
    merges = not (is_zip and _is_ods(source))  # calamine cannot read an OpenDocument's merged cells
    try:
        # Given a path, calamine would go by its suffix.
        with source.file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            load = (
                partial(book.get_sheet_by_name, load_merged_cells=merges) if ASKS_FOR_MERGES else book.get_sheet_by_name
            )
            sheet, notes = _choose_sheet(book, load, options.sheet, source)
            rows = _rows(sheet, merges)
    except CalamineError as error:
        raise InputError(
            f"Cannot open the workbook {source.name}: {error}. Save it as .xlsx, with no password."
        ) from None
    sample = [
        Row(line, [cell_text(cell).strip() for cell in cells])
        for line, cells in rows[: (options.skip or 0) + SAMPLE_ROWS]
    ]
    layout = find_layout(sample, options, expected, f"Sheet {sheet.name!r} of {source.name}", "row")
    body = [row for row in rows if layout.body and row[0] >= layout.body[0].line]
    columns = zip(*(cells for _, cells in body), strict=True)
    loaded = [
        column_from_objects([None if cell == "" else whole_if_exact(cell) for cell in column]) for column in columns
    ]
    lines, name = [line for line, _ in body], sheet.name
    if is_zip:
        headings = dict(enumerate(layout.header.cells, (sheet.start or (0, 0))[1] + 1)) if layout.header else {}
        notes += formula_notes(source.file, name, headings)
    return RawTable(
        layout.header.cells if layout.header else [""] * len(loaded),
        lambda _: loaded,
        lambda row: f"row {lines[row]} of sheet {name!r}",
        notes + layout.notes,
        has_header=layout.header is not None,
    )


def _is_ods(source: Source) -> bool:
    with zipfile.ZipFile(source.file) as archive:
        return "content.xml" in archive.namelist()


def _choose_sheet(
    book: CalamineWorkbook, load: Callable[[str], CalamineSheet], wanted: str | int | None, source: Source
) -> tuple[CalamineSheet, list[str]]:
    names = book.sheet_names
    if isinstance(wanted, int) and 0 <= wanted < len(names):
        return load(names[wanted]), []
    if wanted is not None:
        if (name := known_spellings([str(wanted)], names).get(str(wanted), str(wanted))) not in names:
            raise InputError(f"{source.name} has no sheet {wanted!r}. {suggestion(wanted, names)}")
        return load(name), []
    visible = [
        metadata.name
        for metadata in book.sheets_metadata
        if metadata.typ == SheetTypeEnum.WorkSheet and metadata.visible == SheetVisibleEnum.Visible
    ]
    if len(visible) == 1:
        return load(visible[0]), []
    sizes = {sheet.name: (sheet.height, sheet.width) for sheet in map(load, visible) if sheet.height}
    if not sizes:
        raise InputError(f"The sheets of {source.name} are empty or hidden. Name one with --sheet: {listed(names)}.")
    tables = {name: rows * columns for name, (rows, columns) in sizes.items() if min(rows, columns) > 1}
    name = next(
        (name for name, size in tables.items() if size >= COVER_SHARE * max(tables.values())), next(iter(sizes))
    )
    others = [other for other in sizes if other != name]
    notes = [f"Read sheet {name!r}. --sheet reads another: {listed(others)}."] if others else []
    return load(name), notes


def _rows(sheet: CalamineSheet, merges: bool) -> list[tuple[int, Sequence[object]]]:
    """Return the rows that are not empty, each with its number in the sheet."""
    top, left = sheet.start or (0, 0)
    grid = sheet.to_python()
    # A cell that is merged down over several rows gives its value to each.
    for (first, column), (last, _) in (merges and sheet.merged_cell_ranges) or ():
        if 0 <= first - top < len(grid) and 0 <= column - left < sheet.width:
            for row in grid[first - top + 1 : last - top + 1]:
                if any(cell != "" for cell in row):
                    row[column - left] = grid[first - top][column - left]
    has_values = (any(not isinstance(cell, str) or cell.strip() for cell in row) for row in grid)
    return [(line, row) for line, (row, kept) in enumerate(zip(grid, has_values, strict=True), top + 1) if kept]


def _check_size(source: Source) -> None:
    """Refuse a huge sheet before calamine allocates the whole rectangle around its values, however few they are."""
    with zipfile.ZipFile(source.file) as archive:
        if "xl/workbook.bin" in archive.namelist():
            raise InputError(f"{source.name} is a binary workbook. Save it as .xlsx or as CSV.")
        unpacked = sum(entry.file_size for entry in archive.infolist())
        limits.check_unpacked(unpacked, source.name, packed=source.size, limit=limits.MAX_WORKBOOK_SIZE)
        for entry in archive.infolist():
            if entry.flag_bits & 1:
                raise InputError(f"{source.name} has a password. Save it without one.")
            with archive.open(entry) as part:  # reading it through also proves the size that it claims
                rows, columns = _ods_span(part) if entry.filename == "content.xml" else _xlsx_span(part)
            if rows * columns > limits.MAX_SHEET_CELLS:
                raise InputError(
                    f"A sheet of {source.name} spans {rows:,} rows and {columns:,} columns, and the limit is "
                    f"{limits.MAX_SHEET_CELLS:,} cells. Delete any values far from the table, or save it as CSV."
                )


def _xlsx_span(part: IO[bytes]) -> tuple[int, int]:
    rows, columns, tail = 0, 0, b""
    while block := part.read(limits.MB):
        if addresses := CELL.findall(tail + block):
            letters, numbers = map(set, zip(*addresses, strict=True))
            rows, columns = max(rows, *map(int, numbers)), max(columns, *map(column_number, letters))
        tail = block[-OVERLAP:]
    return rows, columns


def _ods_span(part: IO[bytes]) -> tuple[int, int]:
    """Count rows and columns over all sheets, since all are loaded. One tag may stand for a million repeated cells."""
    row = column = rows = columns = 0

    def on_start_tag(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, rows, columns
        if tag == "table:table":
            row = rows
        elif tag == "table:table-row":
            row, column = row + abs(int(attributes.get("table:number-rows-repeated", 1))), 0
        elif tag.endswith("table-cell"):
            column += abs(int(attributes.get("table:number-columns-repeated", 1)))
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                rows, columns = row, max(columns, column)

    parser = expat.ParserCreate()
    parser.StartElementHandler = on_start_tag
    try:
        parser.ParseFile(part)
    except (expat.ExpatError, ValueError) as error:
        raise zipfile.BadZipFile(error) from None
    return rows, columns
