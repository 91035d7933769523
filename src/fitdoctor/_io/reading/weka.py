"""Read ARFF, the format of Weka and OpenML."""

import re
from collections.abc import Iterator

import arff

from fitdoctor._core.exceptions import InputError
from fitdoctor._io.reading import limits
from fitdoctor._io.reading.cells import RawTable, column_from_objects, whole_if_exact
from fitdoctor._io.reading.source import Source

ATTRIBUTE = re.compile(r"""\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*?)\s*""", re.IGNORECASE)


def read_arff(source: Source) -> RawTable:
    line = 0

    def lines() -> Iterator[str]:
        nonlocal line
        declared = 0
        for text in source.lines():
            line += 1
            if attribute := ATTRIBUTE.fullmatch(text):
                limits.check_columns(declared := declared + 1, source.name)
                text = f"@attribute {attribute[1]} {_type(attribute[2])}"
            yield text.replace("\t", " ", 1) if text.startswith("@") else text

    rows, row_lines = [], []
    count = sum(text.lstrip()[:1] not in ("", "%", "@") for text in source.lines())
    try:
        table = arff.load(lines(), return_type=arff.DENSE_GEN)
        limits.check_cells(count, len(table["attributes"]), source.size, source.name)  # a sparse row is a few bytes
        for row in table["data"]:
            rows.append(row)
            row_lines.append(line)
    except InputError:
        raise
    except (arff.ArffException, ValueError, IndexError) as error:
        error_name = type(error).__name__ if isinstance(error, arff.ArffException) else "BadRow"
        cause = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", error_name).lower()
        raise InputError(
            f"Cannot read line {line} of {source.name} as ARFF ({cause}). Each row needs a declared value, or ?, for "
            "each attribute."
        ) from None
    columns = [column_from_objects(list(map(whole_if_exact, column))) for column in zip(*rows, strict=True)]
    names = [name.strip() for name, _ in table["attributes"]]
    nominal = frozenset(
        index for index, (_, declared_type) in enumerate(table["attributes"]) if isinstance(declared_type, list)
    )
    return RawTable(names, lambda _: columns, lambda row: f"line {row_lines[row]}", label_columns=nominal)


def _type(declared: str) -> str:
    """liac-arff has no dates, and would cut 1.5 to 1 in an attribute that is declared as an integer."""
    if declared.lower().startswith("date"):
        return "string"
    return "numeric" if declared.lower().startswith(("integer", "real", "numeric")) else declared
