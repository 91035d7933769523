"""Where the advice of `triage` and `curve` goes, and the exit status that it earns."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import typer
from rich.console import RenderableType

from fitdoctor.cli.outputs import FAIL_ON_MATCHED, STDOUT, Outputs
from fitdoctor.core.advice import Advice, EpochAdvice
from fitdoctor.core.errors import InputError, harmless, suggestion
from fitdoctor.core.files import write_whole
from fitdoctor.core.results import Verdict
from fitdoctor.report import advice, layout


@dataclass(frozen=True)
class AdviceOutputs:
    json: Path | None
    fail_on: Sequence[str]

    def check(self, known: Sequence[str], *inputs: Path) -> None:
        Outputs(None, self.json).check(*inputs)
        for name in self._conditions:
            if name not in known:
                raise InputError(f"--fail-on {name!r} is no outcome of this command. {suggestion(name, known)}")

    def deliver(self, found: Advice, summary: RenderableType) -> None:
        if self.json == STDOUT:
            sys.stdout.buffer.write(advice.to_json(found))
        else:
            layout.show(summary)
            if self.json:
                write_whole(self.json, advice.to_json(found))
                print(f"Wrote {harmless(str(self.json))}", file=sys.stderr)
        present = {found.verdict, *(finding.code for finding in found.findings)}
        if isinstance(found, EpochAdvice):
            present.add(found.course)
        if found.verdict == Verdict.HIGH_BIAS_AND_VARIANCE:
            present |= {Verdict.HIGH_BIAS, Verdict.HIGH_VARIANCE}
        if matched := [name for name in self._conditions if name in present]:
            print(f"fitdoctor: --fail-on matched {', '.join(matched)}", file=sys.stderr)
            raise typer.Exit(FAIL_ON_MATCHED)

    @property
    def _conditions(self) -> list[str]:
        return [name.strip() for given in self.fail_on for name in given.split(",")]
