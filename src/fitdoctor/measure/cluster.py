"""Fits on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    yield
