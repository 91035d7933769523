"""The check of a command's one output file."""

from pathlib import Path

from fitdoctor.core.errors import InputError
from fitdoctor.core.files import check_writable


def check_destination(out: Path, *inputs: Path | None) -> None:
    """Before the work starts, so that a slip does not waste it."""
    if out == Path("-"):
        raise InputError("--out needs a file's name.")
    check_writable(out)
    if out.resolve() in [path.resolve() for path in inputs if path]:
        raise InputError(f"'{out}' is also an input. Choose another name.")
