"""Where a result goes, and the exit status that it earns."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import typer
from rich.console import RenderableType

from fitdoctor.cli.destination import STDOUT, check_destination
from fitdoctor.core.advice import Advice, EpochAdvice
from fitdoctor.core.errors import InputError, harmless, suggestion
from fitdoctor.core.files import write_whole
from fitdoctor.core.results import Code, DiagnosisRecord, Verdict
from fitdoctor.report import advice, html, layout, stored, terminal

FAIL_ON_MATCHED = 3


@dataclass(frozen=True)
class Outputs:
    report: Path | None
    json: Path | None = None
    fail_on: Sequence[str] = ()
    outcomes: Sequence[str] = (*Verdict, *Code)  # what --fail-on may name

    def check(self, *inputs: Path | None) -> None:
        """Before the work starts, so that a slip does not waste it."""
        if self.report:
            check_destination(self.report, *inputs, flag="--report")
        if self.json and self.json != STDOUT:
            check_destination(self.json, self.report, *inputs)
        for name in self._conditions:
            if name not in self.outcomes:
                raise InputError(f"--fail-on {name!r} is no outcome of this command. {suggestion(name, self.outcomes)}")

    def deliver(self, found: DiagnosisRecord) -> None:
        try:
            self._tell(stored.to_json(found), partial(terminal.print_summary, found))
        finally:  # a closed pipe, or one file that fails, must not cost the others
            if self.report:
                _write(self.report, html.page(found).encode())
        self._exit_on({found.verdict, *(finding.code for finding in found.findings)})

    def deliver_advice(self, found: Advice, summary: RenderableType) -> None:
        self._tell(advice.to_json(found), partial(layout.show, summary))
        course = found.course if isinstance(found, EpochAdvice) else None
        self._exit_on({found.verdict, course, *(finding.code for finding in found.findings)})

    def _tell(self, as_json: bytes, summarise: Callable[[], None]) -> None:
        if self.json == STDOUT:
            sys.stdout.buffer.write(as_json)
            return
        try:
            summarise()
        finally:
            if self.json:
                _write(self.json, as_json)

    def _exit_on(self, present: set[str | None]) -> None:
        if Verdict.HIGH_BIAS_AND_VARIANCE in present:
            present |= {Verdict.HIGH_BIAS, Verdict.HIGH_VARIANCE}
        if matched := [name for name in self._conditions if name in present]:
            print(f"fitdoctor: --fail-on matched {', '.join(matched)}", file=sys.stderr)
            raise typer.Exit(FAIL_ON_MATCHED)

    @property
    def _conditions(self) -> list[str]:
        return [name.strip() for given in self.fail_on for name in given.split(",")]


def _write(path: Path, content: bytes) -> None:
    write_whole(path, content)
    print(f"Wrote {harmless(str(path))}", file=sys.stderr)
