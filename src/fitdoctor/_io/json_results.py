"""Results as versioned JSON."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.results import FORMAT_VERSION
from fitdoctor._core.types import StrPath
from fitdoctor._io.files import write_whole
from fitdoctor._io.reading import existing_file

Result = TypeVar("Result", bound=msgspec.Struct)
SUFFIXES = (".json", ".html", ".htm")


class _Header(msgspec.Struct):
    format_version: int
    errors: msgspec.Raw = msgspec.Raw()  # where the file is a diagnosis or a tuning
    steps: msgspec.Raw = msgspec.Raw()  # where it is a tuning


def to_json(result: msgspec.Struct) -> bytes:
    """JSON cannot hold an estimator, so a result that has some provides `_without_estimators`."""
    stored = result._without_estimators() if hasattr(result, "_without_estimators") else result
    return msgspec.json.format(msgspec.json.encode(stored), indent=1) + b"\n"


def save(path: StrPath, result: Result, page: Callable[[Result], str]) -> None:
    file = Path(path)
    if file.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot tell what to write to '{file}'. End its name with .json or .html.")
    write_whole(file, to_json(result) if file.suffix.lower() == ".json" else page(result).encode())


def from_json(path: StrPath, kind: type[Result], *, errors_only: bool = False) -> Result:
    """A diagnosis, or an error analysis, which may lie within another result."""
    try:
        text: str | msgspec.Raw = existing_file(path).read_text(encoding="utf-8-sig")
        if errors_only:
            text = msgspec.json.decode(text, type=_Header).errors or text
        if (header := msgspec.json.decode(text, type=_Header)).steps and not errors_only:
            raise InputError(
                f"'{path}' holds the figures of a tuning, and no diagnosis. fitdoctor errors opens its errors."
            )
        if (version := header.format_version) > FORMAT_VERSION:
            raise InputError(
                f"'{path}' has format version {version}, and this fitdoctor reads up to {FORMAT_VERSION}. Upgrade it."
            )
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        fault = "holds no error analysis" if errors_only else "is not a saved diagnosis"
        raise InputError(f"'{path}' {fault} ({error}). Give a file written by --json or save.") from None
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from None
