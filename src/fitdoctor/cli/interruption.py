"""What a command does on Ctrl-C."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from fitdoctor.core.errors import Interrupted, harmless

INTERRUPTED = 130  # as a shell reports death by SIGINT


def interruptible(command: Callable[..., None]) -> Callable[..., None]:
    """A partial diagnosis goes where the whole one would have gone."""

    @wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except Interrupted as stop:
            from fitdoctor.cli.outputs import Outputs
            from fitdoctor.core.results import DiagnosisRecord

            if isinstance(stop.partial, DiagnosisRecord):
                Outputs(options.get("report"), options.get("json"), verbose=options.get("verbose", False)).deliver(
                    stop.partial
                )
            _leave(str(stop))
        except BaseException as error:
            if not _comes_of_ctrl_c(error):
                raise
            _leave("Interrupted. Any file that was not reported as written is unchanged.")

    return run


def _comes_of_ctrl_c(error: BaseException | None) -> bool:
    """Compiled libraries wrap it in errors of their own."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or _comes_of_ctrl_c(error.__cause__ or error.__context__)
    )


def _leave(message: str) -> None:
    print(f"fitdoctor: {harmless(message)}", file=sys.stderr)
    raise typer.Exit(INTERRUPTED)
