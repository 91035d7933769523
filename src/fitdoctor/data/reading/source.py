"""From a path to a plain file on disk, and to its lines."""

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
from itertools import count
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any

from fitdoctor.core.errors import InputError, listed, suggestion
from fitdoctor.data.file_options import ENCODING
from fitdoctor.data.reading import limits

STDIN = "-"
ZIP = b"PK\x03\x04"
PACKINGS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, NotImplementedError)
HEAD = 4096  # bytes enough to tell a format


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
            return stream.read(HEAD)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        try:
            with self.file.open(encoding=self.encoding, newline="") as stream:
                yield stream
        except UnicodeError:
            raise self.not_text() from None

    def lines(self) -> Iterator[str]:
        with self.text() as stream:
            yield from self.lines_from(stream, count(1))

    def lines_from(self, stream: IO[str], numbers: Iterator[int]) -> Iterator[str]:
        """Yield lines from the stream's current position, taking one of `numbers` for each."""
        while line := stream.readline(limits.LONGEST_LINE + 1):
            number = next(numbers)
            if len(line) > limits.LONGEST_LINE:
                raise limits.long_line(f"Line {number} of {self.name}")
            yield line.lstrip("\ufeff")  # files that were joined end to end have several byte order marks

    def not_text(self) -> InputError:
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
def opened(path: str | os.PathLike[str], encoding: str) -> Iterator[Source]:
    """Readers pass over a file more than once, so pipes and packed files are copied to a temporary one."""
    piped = os.fspath(path) == STDIN
    source = Source(Path(path), "Standard input" if piped else f"'{path}'", encoding)
    with ExitStack() as stack:

        def copied(stream: IO[bytes], packed: Callable[[], int] | None = None) -> Source:
            file = Path(stack.enter_context(TemporaryDirectory(prefix="fitdoctor-"))) / "table"
            _copy(stream, file, packed, source.name)
            return replace(source, file=file)

        try:
            if piped:
                source = copied(sys.stdin.buffer)
            elif not existing_file(path).is_file():
                source = copied(stack.enter_context(source.file.open("rb")))
            for unpack in (_decompressed, _archived):
                if found := unpack(source, stack):
                    source = copied(*found)
            yield source
        except DAMAGE as error:
            raise InputError(f"{source.name} is damaged or cut short ({error}). Copy or save it again.") from None
        except OSError as error:
            raise InputError(f"Cannot read {source.name}: {error.strerror or error}.") from None
        except MemoryError:
            raise InputError(f"{source.name} does not fit in memory. Give a sample of its rows.") from None


def _decompressed(source: Source, stack: ExitStack) -> tuple[IO[bytes], Callable[[], int]] | None:
    for mark, unpack in PACKINGS.items():
        if re.match(mark, source.head()):
            packed = stack.enter_context(source.file.open("rb"))
            return stack.enter_context(unpack(packed)), packed.tell
    return None


def _archived(source: Source, stack: ExitStack) -> tuple[IO[bytes], Callable[[], int]] | None:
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


def _copy(stream: IO[bytes], file: Path, packed: Callable[[], int] | None, name: str) -> None:
    unbroken = 0
    with file.open("wb") as copy:
        while block := stream.read(limits.MB):
            copy.write(block)
            limits.check_unpacked(copy.tell(), name, packed=(packed or copy.tell)())
            unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
            if unbroken > limits.SMALL_UNPACKED:  # an endless stream; a JSON array may be one long line
                raise limits.long_line(f"A line of {name}")
