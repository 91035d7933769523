"""Results as versioned JSON, in a file of its own or within their report."""

import gzip
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.results import FORMAT_VERSION
from fitdoctor._core.types import StrPath
from fitdoctor._io.files import write_whole
from fitdoctor._io.reading import existing_file

Result = TypeVar("Result", bound=msgspec.Struct)
SUFFIXES = (".json", ".html", ".htm")
PACKED_START = b'<script type="application/gzip" id="fitdoctor-result">'
PACKED = re.compile(re.escape(PACKED_START) + rb"([\w+/=]+)</script>")
THUMBNAIL = re.compile(rb"data:image/webp;base64,[\w+/=]+")
THUMBNAIL_NAME = re.compile(rb"thumbnail:[0-9a-f]{32}")


class _Header(msgspec.Struct):
    format_version: int
    errors: msgspec.Raw = msgspec.Raw()  # where the file is a diagnosis or a tuning
    steps: msgspec.Raw = msgspec.Raw()  # where it is a tuning


def to_json(result: msgspec.Struct) -> bytes:
    """JSON cannot hold an estimator, so a result that has some provides `_without_estimators`."""
    stored = result._without_estimators() if hasattr(result, "_without_estimators") else result
    return msgspec.json.format(msgspec.json.encode(stored), indent=1) + b"\n"


def to_html(result: msgspec.Struct, page: str) -> bytes:
    """The page with its result packed in, so that it opens wherever the JSON would. No image is held twice."""
    start, end, rest = page.encode().rpartition(b"</body>")
    names = {image: name for name, image in _thumbnails(start).items()}
    stored = THUMBNAIL.sub(lambda image: names.get(image[0], image[0]), to_json(result))
    return b"".join([start, PACKED_START, b64encode(gzip.compress(stored, mtime=0)), b"</script>\n", end, rest])


def save(path: StrPath, result: Result, page: Callable[[Result], str]) -> None:
    file = Path(path)
    if file.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot tell what to write to '{file}'. End its name with .json or .html.")
    write_whole(file, to_json(result) if file.suffix.lower() == ".json" else to_html(result, page(result)))


def from_json(path: StrPath, kind: type[Result], *, errors_only: bool = False) -> Result:
    """A diagnosis, or an error analysis, which may lie within another result."""
    with _as_input_error(path, "holds no error analysis" if errors_only else "is not a saved diagnosis"):
        text: str | msgspec.Raw = _json_in(path)
        header = msgspec.json.decode(text, type=_Header)
        if errors_only:
            text = header.errors or text
        elif header.steps:
            raise InputError(f"'{path}' holds the figures of a tuning, and no diagnosis. fitdoctor report opens it.")
        return _decoded(path, text, kind)


def any_from_json(path: StrPath, kinds: Sequence[type[Any]], noun: str = "result") -> Any:
    """A file does not name its kind, so it is read as the one whose fields are most like its own."""
    with _as_input_error(path, f"is not a saved {noun}"):
        names = set(msgspec.json.decode(text := _json_in(path), type=dict[str, msgspec.Raw]))

        def likeness(kind: type[msgspec.Struct]) -> float:
            return len(names.intersection(kind.__struct_fields__)) / len(names.union(kind.__struct_fields__))

        return _decoded(path, text, max(kinds, key=likeness))


def _decoded(path: StrPath, text: str | msgspec.Raw, kind: type[Result]) -> Result:
    if (version := msgspec.json.decode(text, type=_Header).format_version) > FORMAT_VERSION:
        raise InputError(
            f"'{path}' has format version {version}, and this fitdoctor reads up to {FORMAT_VERSION}. Upgrade it."
        )
    return msgspec.json.decode(text, type=kind)


def _json_in(path: StrPath) -> str:
    content = existing_file(path).read_bytes()
    if packed := PACKED.search(content):
        images, stored = _thumbnails(content), gzip.decompress(b64decode(packed[1]))
        content = THUMBNAIL_NAME.sub(lambda name: images.get(name[0], b""), stored)
    elif content.lstrip().startswith(b"<"):
        raise InputError(
            f"'{path}' is a page that holds no result, as are those of fitdoctor 0.1. "
            "Give its JSON, or write the report again."
        )
    return content.decode("utf-8-sig")


def _thumbnails(page: bytes) -> dict[bytes, bytes]:
    return {b"thumbnail:" + sha256(image).hexdigest()[:32].encode(): image for image in THUMBNAIL.findall(page)}


@contextmanager
def _as_input_error(path: StrPath, fault: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (msgspec.DecodeError, ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"'{path}' {fault} ({error}). Give a file written by --json, --report or save.") from None
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}.") from None
