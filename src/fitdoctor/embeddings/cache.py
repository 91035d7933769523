"""Vectors on disk, by the digest of their item. SQLite makes that safe for several processes and for a killed run."""

import hashlib
import os
import sqlite3
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

import numpy as np

from fitdoctor._core.exceptions import cause_of
from fitdoctor._core.types import Array, StrPath
from fitdoctor.embeddings.items import ItemKind
from fitdoctor.embeddings.sources import EncoderFiles

CacheOption = StrPath | Literal[False] | None

FORMAT = 1  # raise it when the same item and encoder would give another vector
LOCK_SECONDS = 60
DTYPE = "<f4"


def default_folder() -> Path:
    """Beside the hub's own cache, which is in ~/.cache on every system."""
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("FITDOCTOR_CACHE") or Path(caches, "fitdoctor"))


class VectorCache:
    """One file for each revision of an encoder. Where it cannot be used, a warning says so and the work goes on."""

    def __init__(self, folder: CacheOption, kind: ItemKind, encoder: EncoderFiles) -> None:
        pooled = (encoder.folder / "modules.json").is_file()  # a partial download pools in the default way
        version = hashlib.sha256(repr((FORMAT, encoder.revision, pooled)).encode()).hexdigest()[:24]
        self._file = None if folder is False else Path(folder or default_folder(), f"{kind}-{version}.sqlite")

    def load(self, keys: Iterable[bytes]) -> dict[bytes, Array]:
        vectors = {}
        with self._failing_aloud():
            for database in self._opened():
                for key in keys:
                    if row := database.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone():
                        vectors[key] = np.frombuffer(row[0], DTYPE)
        return vectors

    def store(self, vectors: Mapping[bytes, Array]) -> None:
        rows = [(key, vector.astype(DTYPE).tobytes()) for key, vector in vectors.items()]
        with self._failing_aloud():
            for database in self._opened():
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    def _opened(self) -> Iterator[sqlite3.Connection]:
        """The database in one transaction, or nothing where there is no cache."""
        if self._file:
            file = self._file.expanduser()
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # vectors tell much of private texts
            with closing(sqlite3.connect(file, LOCK_SECONDS)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
                database.execute("BEGIN")
                yield database

    @contextmanager
    def _failing_aloud(self) -> Iterator[None]:
        try:
            yield
        except (OSError, RuntimeError, sqlite3.Error) as error:  # RuntimeError: there is no home folder
            warnings.warn(
                f"The cache '{self._file}' cannot be used ({cause_of(error)}), so items will be encoded again. "
                "Delete that file, or set FITDOCTOR_CACHE to a folder that can be written.",
                stacklevel=2,
            )
            self._file = None
