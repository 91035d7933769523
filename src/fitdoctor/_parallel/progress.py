"""How far the fits are: a bar on a terminal, or, where fits are few and long, a line for each."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from rich import progress
from rich.console import Console, RenderableType
from rich.text import Text

from fitdoctor._core.exceptions import printable


class _Display(progress.Progress):
    so_far = ""  # shown above the bar, and cleared with it

    def get_renderables(self) -> Iterable[RenderableType]:
        yield from [Text(self.so_far)] * bool(self.so_far)
        yield from super().get_renderables()


class Progress:
    def __init__(self, in_lines: bool = False) -> None:
        self.in_lines = in_lines  # lines reach a log or a notebook, and leave the terminal to the model's own bars
        self._display = _Display(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=20),
            progress.TextColumn("{task.completed:.0f}/{task.total:.0f} fits"),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=in_lines or not (sys.stderr and sys.stderr.isatty()),
        )
        self._task = self._display.add_task("Starting", total=0)
        self._planned = 0
        self.for_command = False

    def __enter__(self) -> Self:
        if not self._display.disable:
            self._display.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._display.disable:
            self._display.stop()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For work that draws a bar of its own."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def say(self, line: str) -> None:
        if self.in_lines and sys.stderr:
            print(f"fitdoctor: {printable(line)}", file=sys.stderr, flush=True)

    def show(self, so_far: str) -> None:
        """An early result, for whoever watches: in a terminal, a notebook, or the log of the command."""
        if not self._display.disable:
            self._display.so_far = printable(so_far)
            self._display.refresh()
        elif sys.stderr and (self.for_command or self.in_lines or "ipykernel" in sys.modules):
            print(f"fitdoctor: {printable(so_far)}", file=sys.stderr, flush=True)

    def stage(self, description: str) -> None:
        self._display.update(self._task, description=description)

    def plan(self, fits: int) -> None:
        self._planned += fits
        self._display.update(self._task, total=self._planned)

    def advance(self, fits: int) -> None:
        self._display.advance(self._task, fits)
        self._display.tasks[0].finished_time = None  # more fits may follow, so the clock runs on
