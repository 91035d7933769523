"""Where a result goes, and the exit status that it earns."""

import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import typer
from msgspec import Struct
from msgspec.structs import replace
from rich.console import RenderableType

from fitdoctor.cli.destination import STDOUT, check_destination
from fitdoctor.core.advice import Advice, EpochAdvice
from fitdoctor.core.error_analysis import ErrorRecord
from fitdoctor.core.errors import InputError, harmless, suggestion
from fitdoctor.core.files import write_whole
from fitdoctor.core.results import Code, DiagnosisRecord, Verdict
from fitdoctor.core.tuning import TuningRecord
from fitdoctor.report import error_page, error_summary, layout, stored, terminal
from fitdoctor.report.diagnosis_page import diagnosis_page
from fitdoctor.report.tuning import print_tuning, tuning_page

FAIL_ON_MATCHED = 3
# These do not change the result, and each takes a value.
WITHOUT_EFFECT = ("--report", "--json", "--fail-on", "--jobs", "--cache", "--scheduler")


@dataclass(frozen=True)
class Outputs:
    report: Path | None
    json: Path | None = None
    fail_on: Sequence[str] = ()
    outcomes: Sequence[str] = (*Verdict, *Code)  # what --fail-on may name
    verbose: bool = False

    def check(self, *inputs: Path | None) -> None:
        """Before the work starts, so that a slip does not waste it."""
        if self.report:
            check_destination(self.report, *inputs, flag="--report")
        if self.json and self.json != STDOUT:
            check_destination(self.json, self.report, *inputs, flag="--json")
        for name in self._conditions:
            if name not in self.outcomes:
                raise InputError(f"--fail-on {name!r} is no outcome of this command. {suggestion(name, self.outcomes)}")

    def deliver(self, found: DiagnosisRecord) -> None:
        self.deliver_saved(replace(found, run=replace(found.run, call=_this_command())))

    def deliver_saved(self, found: DiagnosisRecord) -> None:
        self._give(found, partial(terminal.print_summary, found, self.verbose), partial(diagnosis_page, found))
        self._exit_on({found.verdict, *(finding.code for finding in found.findings)})

    def deliver_tuning(self, tuned: TuningRecord) -> None:
        tuned = replace(tuned, call=_this_command())
        self._give(tuned, partial(print_tuning, tuned, self.verbose), partial(tuning_page, tuned))
        self._exit_on({finding.code for finding in tuned.findings})

    def deliver_errors(self, found: ErrorRecord) -> None:
        self._give(found, partial(layout.show, error_summary.summary(found)), partial(error_page.page, found))

    def deliver_advice(self, found: Advice, summary: RenderableType) -> None:
        self._give(found, partial(layout.show, summary))
        course = found.course if isinstance(found, EpochAdvice) else None
        self._exit_on({found.verdict, course, *(finding.code for finding in found.findings)})

    def _give(self, found: Struct, summarise: Callable[[], None], page: Callable[[], str] | None = None) -> None:
        with ExitStack() as then:  # a closed pipe, or one file that fails, must not cost the others
            if (report := self.report) and page:
                then.callback(lambda: _write(report, page().encode()))
            if self.json == STDOUT:
                sys.stdout.buffer.write(stored.to_json(found))
                return
            if self.json:
                then.callback(_write, self.json, stored.to_json(found))
            summarise()

    def _exit_on(self, present: set[str | None]) -> None:
        if Verdict.HIGH_BIAS_AND_VARIANCE in present:
            present |= {Verdict.HIGH_BIAS, Verdict.HIGH_VARIANCE}
        if matched := [name for name in self._conditions if name in present]:
            print(f"fitdoctor: --fail-on matched {', '.join(matched)}", file=sys.stderr)
            raise typer.Exit(FAIL_ON_MATCHED)
        if Verdict.INCONCLUSIVE in present and (unsure := [name for name in self._conditions if name in [*Verdict]]):
            print(
                f"fitdoctor: the verdict is inconclusive, so {', '.join(unsure)} is not ruled out. "
                "To fail then too, add inconclusive to --fail-on.",
                file=sys.stderr,
            )

    @property
    def _conditions(self) -> list[str]:
        return [name.strip() for given in self.fail_on for name in given.split(",")]


def _this_command() -> str:
    """As it was typed, less what does not change the result."""
    typed = sys.argv[1:]
    kept = [
        word
        for before, word in pairwise(["", *typed])
        if before not in WITHOUT_EFFECT and word.partition("=")[0] not in (*WITHOUT_EFFECT, "--verbose")
    ]
    return shlex.join(["fitdoctor", *kept])


def _write(path: Path, content: bytes) -> None:
    write_whole(path, content)
    print(f"Wrote {harmless(str(path))}", file=sys.stderr)
