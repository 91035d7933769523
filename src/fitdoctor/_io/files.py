"""Output files are written whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

from fitdoctor._core.exceptions import InputError


def check_writable(path: Path) -> None:
    with _as_input_error(path, "Choose another place."):
        if path.is_dir():
            raise InputError(f"'{path}' is a folder. Name a file to write.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write '{path}': there is no folder '{path.parent}'. Create it first.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write '{path}': it is read-only. Choose another name.")
        if not _is_stream(path):
            # Only a trial tells: permissions say nothing of a full disk or a read-only mount.
            with TemporaryFile(dir=_real(path).parent, buffering=0) as trial:
                trial.write(b"0")


def write_whole(path: Path, content: bytes) -> None:
    check_writable(path)
    with _as_input_error(path, "Any earlier file there is unchanged."):
        if _is_stream(path):
            path.write_bytes(content)
        else:
            _replace(_real(path), content)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, which must not be replaced."""
    return path.exists() and not path.is_file()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())  # some file systems tell of a full disk only now
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _as_input_error(path: Path, advice: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write '{path}': {error.strerror}. {advice}") from error
