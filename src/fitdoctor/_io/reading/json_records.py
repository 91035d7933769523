"""Read JSON Lines, or one JSON document that holds a table. A nested object gives columns such as "address.town"."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from types import UnionType
from typing import Any, TypeGuard

from fitdoctor._core.exceptions import InputError
from fitdoctor._io.reading import limits
from fitdoctor._io.reading.cells import RawTable, column_from_objects
from fitdoctor._io.reading.labels import normalized
from fitdoctor._io.reading.source import HEAD_SIZE, Source

RECORD_SEPARATOR = re.compile(r"[\s,\x1e]*")  # what may stand between records
CODE_FENCE = "```"
RECORD_KEYS = {"data", "records", "rows", "results"}  # the usual keys of a document's records
DECODER = json.JSONDecoder()


def read_json(source: Source) -> RawTable:
    columns: dict[str, dict[int, object]] = {}  # by row, since records may have few of the keys
    lines: list[int] = []
    size = source.size
    for line, record in _rows(_records(source)):
        where = f"The record on line {line} of {source.name}"
        if not isinstance(record, dict):
            raise InputError(f'{where} is no object. Write each row as in {{"size": 3, "town": "Lyon"}}.')
        _check_depth(record, where)
        row = len(lines)
        for name, value in _flatten(record):
            columns.setdefault(name, {})[row] = value
        lines += [line] * bool(record)
        limits.check_cells(len(lines), len(columns), size, source.name)
    columns = _merge_keys(columns)
    loaded = [column_from_objects(list(map(column.get, range(len(lines))))) for column in columns.values()]
    return RawTable(
        [_encodable(name).strip() for name in columns],
        lambda _: loaded,
        lambda row: f"line {lines[row]}" if lines[0] < lines[-1] else f"row {row + 1}",
    )


def _rows(records: Iterator[tuple[int, object]]) -> Iterator[tuple[int, object]]:
    first = list(islice(records, 2))
    if len(first) == 1 and isinstance(document := first[0][1], dict):
        return ((first[0][0], row) for row in _table_in(document))
    return chain(first, records)


def _table_in(document: dict[str, Any]) -> Iterable[object]:
    """Return the rows of a file's only object: records under a key, or columns as pandas and Keras save them."""
    values, names, rows = list(document.values()), document.get("columns"), document.get("data")
    if _all_are(names, str | int) and _all_are(rows, list) and set(map(len, rows)) == {len(names)}:
        return (dict(zip(map(str, names), row, strict=True)) for row in rows)
    for key, value in document.items():
        if (key in RECORD_KEYS or len(document) == 1) and _all_are(value, dict):
            return value
    if _all_are(values, list) and len(set(map(len, values))) == 1:
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    same_keys = _all_are(values, dict) and all(each.keys() == values[0].keys() for each in values)
    if same_keys and all(map(str.isdecimal, values[0])):
        return ({name: column[row] for name, column in document.items()} for row in values[0])
    return values if same_keys and all(map(str.isdecimal, document)) else [document]


def _all_are(values: object, kind: type | UnionType) -> TypeGuard[list[Any]]:
    return isinstance(values, list) and bool(values) and all(isinstance(value, kind) for value in values)


def _records(source: Source) -> Iterator[tuple[int, object]]:
    with source.text() as stream:
        opening = stream.read(HEAD_SIZE).lstrip("\ufeff \t\r\n")
    if opening.startswith("[") or re.match(r"\{\s*\n", opening):  # not a record to a line
        with source.text() as stream:
            text = stream.read().lstrip("\ufeff")
        if opening.startswith("[") and text.rstrip().endswith("]"):
            text = text.replace("[", " ", 1).rstrip()[:-1]
        yield from _decode(text, 1, source)
    else:
        for line, text in enumerate(source.lines(), 1):
            if not text.startswith(CODE_FENCE):
                yield from _decode(text.rstrip(), line, source)


def _decode(text: str, line: int, source: Source) -> Iterator[tuple[int, object]]:
    end = counted_to = 0
    while (separator := RECORD_SEPARATOR.match(text, end)) and (start := separator.end()) < len(text):
        line, counted_to = line + text.count("\n", counted_to, start), start
        try:
            record, end = DECODER.raw_decode(text, start)
        except RecursionError:
            raise limits.deep_json_error(f"The record on line {line} of {source.name}") from None
        except ValueError as error:
            cause = getattr(error, "msg", "a number is too long").removesuffix(" at")
            raise InputError(
                f"The record on line {line} of {source.name} is not valid JSON: {cause}. Correct it."
            ) from None
        yield line, record


def _flatten(record: dict[str, object]) -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", each) for inner, each in _flatten(value))
        elif isinstance(value, list):
            yield name, _encodable(json.dumps(value, ensure_ascii=False))
        elif isinstance(value, str):
            yield name, _encodable(value)
        else:
            yield name, str(value).lower() if isinstance(value, bool) else value


def _encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can hold where a text was cut off in the middle of an emoji."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _check_depth(record: dict[str, object], where: str) -> None:
    level: list[dict[str, object] | list[object]] = [record]
    for _ in range(limits.MAX_JSON_DEPTH):
        inner = (value for each in level for value in (each.values() if isinstance(each, dict) else each))
        if not (level := [value for value in inner if isinstance(value, (dict, list))]):
            return
    raise limits.deep_json_error(where)


def _merge_keys(columns: dict[str, dict[int, object]]) -> dict[str, dict[int, object]]:
    """Merge keys that differ only in letter case, unless some record has both."""
    first: dict[str, str] = {}
    for name in list(columns):
        kept = first.setdefault(normalized(name), name)
        if kept != name and columns[kept].keys().isdisjoint(columns[name]):
            columns[kept] |= columns.pop(name)
    # An object that is null in some records is no column of its own.
    parents = {name.rpartition(".")[0] for name in columns}
    return {
        name: column
        for name, column in columns.items()
        if name not in parents or any(value is not None for value in column.values())
    }
