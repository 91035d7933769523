"""Detect a file's format from its content."""

import re
from collections.abc import Set

from fitdoctor._core.exceptions import InputError
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.cells import RawTable
from fitdoctor._io.reading.delimited import read_delimited
from fitdoctor._io.reading.source import HEAD_SIZE, ZIP, Source

OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
PARQUET = b"PAR1"
JSON = re.compile(r'\s*(```\w*\s*)?(\[\s*)?\{\s*("(?:[^"\\]|\\.)*"\s*:|\}\s*[\n,{])|\s*\[\s*[\[\]]')
ARFF = re.compile(r"(\s*%.*\n)*+\s*@relation\b", re.IGNORECASE)
OPENING_LENGTH = 256 * HEAD_SIZE  # characters; an ARFF file may open with pages of comments
UNSUPPORTED_FORMATS = {
    rb"\x28\xb5\x2f\xfd": "packed with Zstandard",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"%PDF-": "a PDF",
    rb"SQLite format 3\0": "an SQLite database",
    rb"ARROW1": "an Arrow or Feather file",
    rb"\x93NUMPY": "a numpy array",
    rb"\x89HDF": "an HDF5 file",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype html|html|table)\b": "HTML or XML",
    rb"version https://git-lfs": "a Git LFS pointer, and not the table itself",
}


def read_raw_table(source: Source, options: FileOptions, expected: Set[str]) -> RawTable:
    """Call the reader for the file's format. Readers are imported on demand, since their libraries are slow to load."""
    head = source.head()
    if head.startswith((ZIP, OLD_WORKBOOK)):
        from fitdoctor._io.reading.workbook import read_workbook

        return read_workbook(source, options, expected)
    table = _read_single_table(source, options, expected, head)
    if options.sheet is not None:
        table.notes.append("It is no workbook, so --sheet does not apply.")
    return table


def _read_single_table(source: Source, options: FileOptions, expected: Set[str], head: bytes) -> RawTable:
    if source.file.suffix.lower() in (".parquet", ".pq") or (
        head.startswith(PARQUET) and not head[4:5].isalnum() and b"\0" in head
    ):
        from fitdoctor._io.reading.parquet import read_parquet

        return read_parquet(source)
    for signature, description in UNSUPPORTED_FORMATS.items():
        if re.match(signature, head):
            raise InputError(f"{source.name} is {description}. Give CSV, a workbook, Parquet, JSON Lines or ARFF.")
    with source.text() as stream:
        opening = stream.read(OPENING_LENGTH).lstrip("\ufeff")
    if JSON.match(opening) or source.file.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        from fitdoctor._io.reading.json_records import read_json

        return read_json(source)
    if ARFF.match(opening):
        from fitdoctor._io.reading.weka import read_arff

        return read_arff(source)
    return read_delimited(source, options, expected)
