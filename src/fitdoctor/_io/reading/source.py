"""Turn a path into an uncompressed file on disk, and read its lines."""

import bz2
import glob
import gzip
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from io import BufferedIOBase
from itertools import count
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from fitdoctor._core.exceptions import InputError, listed, suggestion
from fitdoctor._io.file_options import ENCODING
from fitdoctor._io.reading import limits

STDIN = "-"
ZIP = b"PK\x03\x04"
DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
CORRUPTION_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, NotImplementedError)
HEAD_SIZE = 4096  # enough bytes to detect a format

ByteStream = IO[bytes] | BufferedIOBase
Unpacked = tuple[ByteStream, Callable[[], int]]  # the content, and how many compressed bytes have been read so far


@dataclass(frozen=True)
class Source:
    file: Path  # the user's own, or a temporary copy
    name: str  # for messages
    encoding: str

    @property
    def size(self) -> int:
        return self.file.stat().st_size

    def head(self) -> bytes:
        with self.file.open("rb") as stream:
            return stream.read(HEAD_SIZE)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        try:
            with self.file.open(encoding=self.encoding, newline="") as stream:
                yield stream
        except UnicodeError:
            raise self.encoding_error() from None

    def lines(self) -> Iterator[str]:
        with self.text() as stream:
            yield from self.lines_from(stream, count(1))

    def lines_from(self, stream: IO[str], numbers: Iterator[int]) -> Iterator[str]:
        """Yield lines from the stream's current position, taking one of `numbers` for each."""
        while line := stream.readline(limits.MAX_LINE_LENGTH + 1):
            number = next(numbers)
            if len(line) > limits.MAX_LINE_LENGTH:
                raise limits.long_line_error(f"Line {number} of {self.name}")
            yield line.lstrip("\ufeff")  # files that were joined end to end have several byte order marks

    def encoding_error(self) -> InputError:
        return InputError(
            f"{self.name} is not {'UTF-8' if self.encoding == ENCODING else self.encoding} text. Name its encoding "
            "with --encoding, such as cp1252, gbk or utf-16, or save it as UTF-8 CSV."
        )


def existing_file(path: str | os.PathLike[str]) -> Path:
    file = Path(path)
    if file.is_dir():
        raise InputError(f"'{file}' is a folder. Name a file in it.")
    if not file.exists():
        siblings = [other.name for other in file.parent.glob(f"*{glob.escape(file.suffix)}") if other.is_file()]
        hint = suggestion(file.name, siblings) if siblings else "Check the path."
        raise InputError(f"There is no file '{file}'. {hint}")
    return file


@contextmanager
def open_source(path: str | os.PathLike[str], encoding: str) -> Iterator[Source]:
    """Readers pass over a file more than once, so pipes and packed files are copied to a temporary one."""
    piped = os.fspath(path) == STDIN
    source = Source(Path(path), "Standard input" if piped else f"'{path}'", encoding)
    with ExitStack() as stack:

        def temporary_copy(stream: ByteStream, packed: Callable[[], int] | None = None) -> Source:
            file = Path(stack.enter_context(TemporaryDirectory(prefix="fitdoctor-"))) / "table"
            _copy(stream, file, packed, source.name)
            return replace(source, file=file)

        try:
            if piped:
                source = temporary_copy(sys.stdin.buffer)
            elif not existing_file(path).is_file():
                source = temporary_copy(stack.enter_context(source.file.open("rb")))
            for unpack in (_open_compressed, _open_archived):
                if unpacked := unpack(source, stack):
                    source = temporary_copy(*unpacked)
            yield source
        except CORRUPTION_ERRORS as error:
            raise InputError(f"{source.name} is damaged or cut short ({error}). Copy or save it again.") from None
        except OSError as error:
            raise InputError(f"Cannot read {source.name}: {error.strerror or error}.") from None
        except MemoryError:
            raise InputError(f"{source.name} does not fit in memory. Give a sample of its rows.") from None


def _open_compressed(source: Source, stack: ExitStack) -> Unpacked | None:
    for signature, unpack in DECOMPRESSORS.items():
        if re.match(signature, source.head()):
            packed = stack.enter_context(source.file.open("rb"))
            return stack.enter_context(unpack(packed)), packed.tell
    return None


def _open_archived(source: Source, stack: ExitStack) -> Unpacked | None:
    if source.head()[257:263] in (b"ustar\0", b"ustar "):
        tar = stack.enter_context(tarfile.TarFile(source.file))
        member = tar.extractfile(_only_file([entry.name for entry in tar if entry.isfile()], source))
        assert member is not None
        return member, lambda: source.size
    if not source.head().startswith(ZIP):
        return None
    archive = stack.enter_context(zipfile.ZipFile(source.file))
    if WORKBOOK_PARTS & set(archive.namelist()):
        return None
    entry = archive.getinfo(_only_file([entry.filename for entry in archive.infolist() if not entry.is_dir()], source))
    if entry.flag_bits & 1:
        raise InputError(f"{source.name} has a password. Unpack it first.")
    limits.check_unpacked(entry.file_size, source.name, packed=source.size)
    return stack.enter_context(archive.open(entry)), lambda: source.size


def _only_file(names: list[str], source: Source) -> str:
    visible = [name for name in names if not PurePosixPath(name).name.startswith(".")]  # macOS adds hidden ones
    if len(visible) != 1:
        raise InputError(f"{source.name} holds {listed(visible) or 'no file'}. Unpack it, and name one table.")
    return visible[0]


def _copy(stream: ByteStream, file: Path, packed: Callable[[], int] | None, name: str) -> None:
    line_length = 0
    with file.open("wb") as copy:
        while block := stream.read(limits.MB):
            copy.write(block)
            limits.check_unpacked(copy.tell(), name, packed=(packed or copy.tell)())
            line_length = 0 if b"\n" in block or b"\r" in block else line_length + len(block)
            if line_length > limits.HARMLESS_SIZE:  # an endless stream; a JSON array may be one long line
                raise limits.long_line_error(f"A line of {name}")
