"""Find the formulas of a sheet that were never calculated, as libraries that write workbooks leave them."""

import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree import ElementTree

from fitdoctor._core.exceptions import listed
from fitdoctor._core.formatting import counted
from fitdoctor._io.reading import limits

FIX = "Open the workbook in a spreadsheet program and save it, which calculates them."
FORMULA_TAG = re.compile(rb"[<:]f[\s>/]|:formula=")


class Formula(NamedTuple):
    row: int  # from 1, as is the column
    column: int
    value: str | None  # None where none is stored


def formula_notes(file: Path, sheet: str, headings: Mapping[int, str]) -> list[str]:
    try:
        with zipfile.ZipFile(file) as archive:
            formulas = list(_formulas(archive, sheet))
    except (KeyError, ValueError, ElementTree.ParseError):
        return ["Could not check whether the workbook's formulas have stored values."]
    if affected := [formula for formula in formulas if formula.value is None]:
        fault = "no stored value, so the reader sees a gap"
    elif len(affected := formulas) > 1 and all(formula.value == "0" for formula in formulas):
        fault = "0 as the stored value, which may be a placeholder"  # as XlsxWriter's is
    else:
        return []
    names = dict.fromkeys(headings.get(formula.column) or f"column {formula.column}" for formula in affected)
    return [
        f"Found {counted(len(affected), 'formula')} with {fault}: in {listed(names)}, from row {affected[0].row}. {FIX}"
    ]


def column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _formulas(archive: zipfile.ZipFile, sheet: str) -> Iterator[Formula]:
    is_ods = "content.xml" in archive.namelist()
    with archive.open("content.xml" if is_ods else _xlsx_part(archive, sheet)) as part:
        if _has_formulas(part):
            part.seek(0)
            yield from _ods_formulas(part, sheet) if is_ods else _xlsx_formulas(part)


def _has_formulas(part: IO[bytes]) -> bool:
    """A search of the bytes, which is many times quicker than parsing them."""
    tail = b""
    while block := part.read(limits.MB):
        if FORMULA_TAG.search(tail + block):
            return True
        tail = block[-16:]
    return False


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def _xlsx_part(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets, links = (
        ElementTree.fromstring(archive.read(f"xl/{name}")) for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    ids = {each.get("name"): _attributes(each)["id"] for each in sheets.iterfind(".//{*}sheet")}
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    return posixpath.normpath(posixpath.join("/xl", targets[ids[sheet]])).lstrip("/")


def _xlsx_formulas(part: IO[bytes]) -> Iterator[Formula]:
    row = 0
    for _, element in ElementTree.iterparse(part):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 1)), 0
            for cell in element:
                column = column_number(cell.get("r", "").rstrip("0123456789").encode()) or column + 1
                if cell.find("{*}f") is not None:
                    value = cell.findtext("{*}v")
                    yield Formula(row, column, value if cell.get("t") in ("str", "inlineStr") else value or None)
            element.clear()


def _ods_formulas(part: IO[bytes], sheet: str) -> Iterator[Formula]:
    row, in_sheet = 1, False
    for event, element in ElementTree.iterparse(part, ("start", "end")):
        if event == "start" and element.tag.endswith("}table"):
            row, in_sheet = 1, _attributes(element).get("name") == sheet
        elif event == "end" and element.tag.endswith("}table-row"):
            column = 1
            for cell in element if in_sheet else ():
                attributes = _attributes(cell)
                if "formula" in attributes:
                    is_stored = "value-type" in attributes or len(cell)
                    yield Formula(row, column, attributes.get("value", "") if is_stored else None)
                column += int(attributes.get("number-columns-repeated", 1))
            row += int(_attributes(element).get("number-rows-repeated", 1))
            element.clear()
