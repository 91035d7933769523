"""Output files are written whole or not at all."""

import os
from pathlib import Path
from uuid import uuid4

from fitdoctor.core.errors import InputError


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"'{path}' is a folder. Name a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write '{path}': there is no folder '{path.parent}'. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write '{path}': its folder is read-only. Choose another.")


def write_whole(path: Path, content: bytes) -> None:
    check_writable(path)
    try:
        if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
            path.write_bytes(content)
        else:
            _replace(path.resolve(), content)
    except OSError as error:
        raise InputError(f"Cannot write '{path}': {error.strerror}. Any earlier file there is unchanged.") from error


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
