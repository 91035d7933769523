"""An error analysis as versioned JSON."""

import os
from typing import TypeVar

import msgspec

from fitdoctor.core.error_analysis import ERRORS_FORMAT_VERSION, ErrorRecord
from fitdoctor.core.errors import InputError
from fitdoctor.data.reading import existing_file

Record = TypeVar("Record", bound=ErrorRecord)


class _Header(msgspec.Struct):
    format_version: int
    errors: msgspec.Raw = msgspec.Raw()  # where the file is a diagnosis


def to_json(found: ErrorRecord) -> bytes:
    return msgspec.json.format(msgspec.json.encode(found), indent=1) + b"\n"


def from_json(path: str | os.PathLike[str], kind: type[Record]) -> Record:
    try:
        whole = existing_file(path).read_text(encoding="utf-8-sig")
        text = msgspec.json.decode(whole, type=_Header).errors or whole
        if (version := msgspec.json.decode(text, type=_Header).format_version) > ERRORS_FORMAT_VERSION:
            raise InputError(
                f"'{path}' has format version {version}, and this fitdoctor reads up to {ERRORS_FORMAT_VERSION}. "
                "Upgrade it."
            )
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"'{path}' holds no error analysis ({error}). Give a file written by --json or save."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from None
