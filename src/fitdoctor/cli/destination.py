"""The check of a command's output files."""

import os
from pathlib import Path

from fitdoctor.core.errors import InputError
from fitdoctor.core.files import check_writable

STDOUT = Path("-")


def check_destination(out: Path, *others: Path | None, flag: str = "--out") -> None:
    """Before the work starts, so that a slip does not waste it. `others` are the inputs and the other outputs."""
    if out == STDOUT:
        raise InputError(f"{flag} needs a file's name.")
    check_writable(out)
    if any(_same_file(out, other) for other in others if other):
        raise InputError(f"'{out}' is also an input or another output. Choose another name.")


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)  # which also knows of disks that ignore letter case
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
