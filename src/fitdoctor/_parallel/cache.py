"""Finished fits on disk, so that a stopped run resumes. An entry holds plain numbers and text, and never a pickle."""

import hashlib
import io
import os
import platform
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec
import numpy as np

import fitdoctor
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import counted
from fitdoctor._core.measurements import Failure, Fit
from fitdoctor._core.types import Array, StrPath
from fitdoctor._parallel.fingerprint import Fingerprints, source_of
from fitdoctor._parallel.job import Job, Outcome

LIBRARIES = ("scikit-learn", "numpy", "scipy", "pandas", "numba")
CHECKSUM_BYTES = 32
ARRAY, OBJECTS = 1, 2  # MessagePack extension codes


class Cache:
    """A job given to it must be one of `Job.units`, so that its outcomes do not depend on what it ran with."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = _writable_folder(folder)
        self.reused = 0
        self.stored = 0
        self._damaged = 0
        self._problems: dict[str, str] = {}
        self._fingerprints = Fingerprints()
        self._versions = self._fingerprints.of(_versions())

    @property
    def notes(self) -> list[str]:
        notes = [f"{counted(self.reused, 'fit')} came from the cache."] if self.reused else []
        if self._damaged:
            notes.append(f"The cache had {counted(self._damaged, 'damaged file')}, whose fits were made again.")
        return [*notes, *self.problems]

    @property
    def problems(self) -> list[str]:
        return list(self._problems.values())

    def load(self, job: Job) -> list[Outcome] | None:
        if (file := self._file(job)) is None or not os.path.lexists(file):
            return None
        try:
            outcomes = _decode(file.name, file.read_bytes())
        except (OSError, ValueError, KeyError):
            self._damaged += 1
            return None
        self.reused += len(outcomes)
        return outcomes

    def store(self, job: Job, outcomes: Sequence[Outcome]) -> None:
        # Any failure but divergence may be one of memory or luck, and deserves another try.
        lasting = all(isinstance(each, Fit) or (isinstance(each, Failure) and each.diverged) for each in outcomes)
        if not lasting or (file := self._file(job)) is None:
            return
        try:
            file.write_bytes(_encode(file.name, outcomes))  # the checksum tells a torn write
            self.stored += len(outcomes)
        except OSError as error:
            self._problems["disk"] = f"The cache could not keep every fit: {error.strerror}."
            with suppress(OSError):
                file.unlink()

    def _file(self, job: Job) -> Path | None:
        if (identity := job.cache_key) is None:
            return None
        try:
            key = self._fingerprints.of((self._versions, identity))
        except Exception as error:
            self._problems["key"] = f"The cache was not used for a model or data that cannot be hashed: {error}."
            return None
        return self.folder / f"{key}.fit"


def _writable_folder(folder: object) -> Path:
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise InputError(f"The cache must be the path of a folder, not {folder!r}.")
    path = Path(folder).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"Cannot keep a cache in '{path}': {cause}. Name a folder that you can write to.") from error
    return path


def _versions() -> list[str]:
    return [platform.python_version(), platform.machine(), *map(version, LIBRARIES), _own_source()]


@cache
def _own_source() -> str:
    """It stands for fitdoctor's version, which a checkout does not change."""
    return Fingerprints().of(source_of(fitdoctor))


def _encode(name: str, outcomes: Sequence[Outcome]) -> bytes:
    body = msgspec.msgpack.encode([(type(each).__name__, each) for each in outcomes], enc_hook=_from_numpy)
    return _checksum(name, body) + body


def _decode(name: str, content: bytes) -> list[Outcome]:
    body = content[CHECKSUM_BYTES:]
    if content[:CHECKSUM_BYTES] != _checksum(name, body):
        raise ValueError("wrong checksum")
    kinds: dict[str, type[Failure] | type[Fit]] = {kind.__name__: kind for kind in (Failure, Fit)}
    return [
        msgspec.msgpack.decode(raw, type=kinds[kind], ext_hook=_to_numpy, dec_hook=lambda _, array: array)
        for kind, raw in msgspec.msgpack.decode(body, type=list[tuple[str, msgspec.Raw]])
    ]


def _checksum(name: str, body: bytes) -> bytes:
    return hashlib.sha256(name.encode() + body).digest()


def _from_numpy(value: Array | np.generic) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if value.dtype == object:  # labels
        return msgspec.msgpack.Ext(OBJECTS, msgspec.msgpack.encode(value.tolist(), enc_hook=_from_numpy))
    stream = io.BytesIO()
    np.save(stream, value, allow_pickle=False)
    return msgspec.msgpack.Ext(ARRAY, stream.getvalue())


def _to_numpy(code: int, data: memoryview) -> Array:
    if code == OBJECTS:
        return np.array(msgspec.msgpack.decode(data), dtype=object)
    return np.load(io.BytesIO(data), allow_pickle=False)
