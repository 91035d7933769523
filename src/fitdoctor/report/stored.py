"""Results as versioned JSON."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from fitdoctor.core.error_analysis import ERRORS_FORMAT_VERSION, ErrorRecord
from fitdoctor.core.errors import InputError
from fitdoctor.core.files import write_whole
from fitdoctor.core.results import FORMAT_VERSION, DiagnosisRecord
from fitdoctor.core.tuning import TuningRecord
from fitdoctor.data.reading import existing_file

Record = TypeVar("Record", bound=msgspec.Struct)
SUFFIXES = (".json", ".html", ".htm")


class _Header(msgspec.Struct):
    format_version: int
    errors: msgspec.Raw = msgspec.Raw()  # where the file is a diagnosis or a tuning
    steps: msgspec.Raw = msgspec.Raw()  # where it is a tuning


def to_json(found: msgspec.Struct) -> bytes:
    """Everything but models."""
    if isinstance(found, DiagnosisRecord):
        found = replace(found, remedies=tuple(replace(remedy, estimator=None) for remedy in found.remedies))
    elif isinstance(found, TuningRecord):
        found = replace(found, model=None)
    return msgspec.json.format(msgspec.json.encode(found), indent=1) + b"\n"


def save(path: str | os.PathLike[str], found: Record, page: Callable[[Record], str]) -> None:
    file = Path(path)
    if file.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot tell what to write to '{file}'. End its name with .json or .html.")
    write_whole(file, to_json(found) if file.suffix.lower() == ".json" else page(found).encode())


def from_json(path: str | os.PathLike[str], kind: type[Record]) -> Record:
    """A diagnosis, or an error analysis, which may lie within another result."""
    of_errors = issubclass(kind, ErrorRecord)
    newest = ERRORS_FORMAT_VERSION if of_errors else FORMAT_VERSION
    try:
        text: str | msgspec.Raw = existing_file(path).read_text(encoding="utf-8-sig")
        if of_errors:
            text = msgspec.json.decode(text, type=_Header).errors or text
        if (header := msgspec.json.decode(text, type=_Header)).steps and not of_errors:
            raise InputError(
                f"'{path}' holds the figures of a tuning, and no diagnosis. fitdoctor errors opens its errors."
            )
        if (found := header.format_version) > newest:
            raise InputError(
                f"'{path}' has format version {found}, and this fitdoctor reads up to {newest}. Upgrade it."
            )
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        fault = "holds no error analysis" if of_errors else "is not a saved diagnosis"
        raise InputError(f"'{path}' {fault} ({error}). Give a file written by --json or save.") from None
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from None
