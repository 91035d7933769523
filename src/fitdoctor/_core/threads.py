"""Blocks of rows on several threads. Unlike BLAS's own threads, these leave every digit as it is."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import TypeVar

Block = TypeVar("Block")
Result = TypeVar("Result")

CORES = ContextVar("cores", default=1)  # more only within a job that has idle cores, where BLAS keeps to one


def map_blocks(work: Callable[[Block], Result], blocks: Sequence[Block]) -> Iterator[Result]:
    """In the blocks' order."""
    if min(CORES.get(), len(blocks)) <= 1:
        yield from map(work, blocks)
        return
    context = copy_context()  # it holds numpy's error state
    with ThreadPoolExecutor(CORES.get()) as pool:
        yield from pool.map(lambda block: context.copy().run(work, block), blocks)
