"""The diagnosis as versioned JSON."""

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from fitdoctor.core.errors import InputError
from fitdoctor.core.results import FORMAT_VERSION, DiagnosisRecord

Record = TypeVar("Record", bound=DiagnosisRecord)


class _Header(msgspec.Struct):
    format_version: int


def to_json(diagnosis: DiagnosisRecord) -> bytes:
    remedies = tuple(replace(remedy, estimator=None) for remedy in diagnosis.remedies)
    return msgspec.json.format(msgspec.json.encode(replace(diagnosis, remedies=remedies)), indent=1) + b"\n"


def from_json(path: Path, kind: type[Record]) -> Record:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (found := msgspec.json.decode(text, type=_Header).format_version) > FORMAT_VERSION:
            raise InputError(
                f"'{path}' has format version {found}, and this fitdoctor reads up to {FORMAT_VERSION}. Upgrade it."
            )
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"'{path}' is not a saved diagnosis ({error}). Give a file written by --json or save."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from None
