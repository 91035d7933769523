"""Where a command's result goes, and the exit status that it earns."""

import os
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, redirect_stdout
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import typer
from msgspec import Struct

from fitdoctor._core.exceptions import InputError, printable, suggestion
from fitdoctor._core.results import Code, Verdict
from fitdoctor._io.files import check_writable, write_whole
from fitdoctor._io.json_results import to_html, to_json

STDOUT = Path("-")
FAIL_ON_MATCHED = 3
# These do not change the result, and each takes a value.
WITHOUT_EFFECT = ("--report", "--json", "--fail-on", "--jobs", "--cache", "--scheduler")


@dataclass(frozen=True)
class Outputs:
    report: Path | None
    json: Path | None = None
    fail_on: Sequence[str] = ()
    outcomes: Sequence[str] = (*Verdict, *Code)  # what --fail-on may name

    def check(self, *inputs: Path | None) -> None:
        """Call it before the work starts, so that a slip does not waste the work."""
        if self.report:
            check_destination(self.report, *inputs, flag="--report")
        if self.json and self.json != STDOUT:
            check_destination(self.json, self.report, *inputs, flag="--json")
        for name in self._conditions:
            if name not in self.outcomes:
                raise InputError(f"--fail-on {name!r} is no outcome of this command. {suggestion(name, self.outcomes)}")

    def while_running(self) -> AbstractContextManager[object]:
        """What the user's own code prints must not get into JSON on stdout."""
        return redirect_stdout(sys.stderr if self.json == STDOUT else sys.stdout)

    def write(self, result: Struct, print_summary: Callable[[], None], page: Callable[[], str] | None = None) -> None:
        with ExitStack() as then:  # a closed pipe, or one file that fails, must not cost the others
            if (report := self.report) and page:
                then.callback(lambda: _write(report, to_html(result, page())))
            if self.json == STDOUT:
                sys.stdout.buffer.write(to_json(result))
                return
            if self.json:
                then.callback(_write, self.json, to_json(result))
            print_summary()

    def exit_on(self, outcomes: Iterable[str | None]) -> None:
        """Exit with 3 where --fail-on names one of the result's verdict and finding codes."""
        present = set(outcomes)
        if Verdict.HIGH_BIAS_AND_VARIANCE in present:
            present |= {Verdict.HIGH_BIAS, Verdict.HIGH_VARIANCE}
        if matched := [name for name in self._conditions if name in present]:
            say(f"fitdoctor: --fail-on matched {', '.join(matched)}")
            raise typer.Exit(FAIL_ON_MATCHED)
        if Verdict.INCONCLUSIVE in present and (unsure := [name for name in self._conditions if name not in [*Code]]):
            say(
                f"fitdoctor: the verdict is inconclusive, so {', '.join(unsure)} is not ruled out. "
                "To fail then too, add inconclusive to --fail-on."
            )

    @property
    def _conditions(self) -> list[str]:
        return [name.strip() for given in self.fail_on for name in given.split(",")]


def check_destination(out: Path, *others: Path | None, flag: str = "--out") -> None:
    """`others` are the inputs and the other outputs, which it must not overwrite."""
    if out == STDOUT:
        raise InputError(f"{flag} needs a file's name.")
    check_writable(out)
    if any(_same_file(out, other) for other in others if other):
        raise InputError(f"'{out}' is also an input or another output. Choose another name.")


def say(message: str) -> None:
    """On stderr, which keeps stdout for the result."""
    print(printable(message), file=sys.stderr)


def this_command() -> str:
    """As it was typed, without the flags that do not change the result."""
    kept = [
        word
        for before, word in pairwise(["", *sys.argv[1:]])
        if before not in WITHOUT_EFFECT and word.partition("=")[0] not in (*WITHOUT_EFFECT, "--verbose")
    ]
    return shlex.join(["fitdoctor", *kept])


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)  # which also knows of disks that ignore letter case
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)


def _write(path: Path, content: bytes) -> None:
    write_whole(path, content)
    say(f"Wrote {path}")
