"""Where a diagnosis goes, and the exit status that it earns."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import typer

from fitdoctor.core.errors import InputError, harmless, suggestion
from fitdoctor.core.files import check_writable, write_whole
from fitdoctor.core.results import Code, DiagnosisRecord, Verdict
from fitdoctor.report import html, stored, terminal

STDOUT = Path("-")
FAIL_ON_MATCHED = 3


@dataclass(frozen=True)
class Outputs:
    report: Path | None
    json: Path | None = None
    fail_on: Sequence[str] = ()

    def check(self, *inputs: Path | None) -> None:
        """Before the work starts, so that a slip does not waste it."""
        taken = [path.resolve() for path in inputs if path]
        for path in (self.report, self.json):
            if path and path != STDOUT:
                check_writable(path)
                if path.resolve() in taken:
                    raise InputError(f"'{path}' is also an input or another output. Choose another name.")
                taken.append(path.resolve())
        if self.report == STDOUT:
            raise InputError("The report needs a file's name, as in --report report.html.")
        known = [*Verdict, *Code]
        for name in self._conditions:
            if name not in known:
                raise InputError(f"--fail-on {name!r} is no verdict or finding. {suggestion(name, known)}")

    def deliver(self, found: DiagnosisRecord) -> None:
        if self.json == STDOUT:
            sys.stdout.buffer.write(stored.to_json(found))
        else:
            terminal.print_summary(found)
            if self.json:
                _write(self.json, stored.to_json(found))
        if self.report:
            _write(self.report, html.page(found).encode())
        present = {found.verdict, *(finding.code for finding in found.findings)}
        if found.verdict == Verdict.HIGH_BIAS_AND_VARIANCE:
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
