"""The `fitdoctor` command. Each subcommand imports the library only when it runs, so that --help is instant."""

import io
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated

import typer

import fitdoctor
from fitdoctor._core.exceptions import InputError, Interrupted, printable
from fitdoctor.comparison.command import compare
from fitdoctor.diagnosis.commands import demo, diagnose
from fitdoctor.errors.command import errors
from fitdoctor.labeling.command import label_next
from fitdoctor.logs.commands import curve, triage
from fitdoctor.stored.command import report
from fitdoctor.tuning.commands import predict, tune

BAD_INPUT = 2
INTERRUPTED = 130  # as a shell reports death by SIGINT

app = typer.Typer(
    help="Find out why a model is not good enough, what will fix it, and what not to bother with.",
    epilog="Start with: fitdoctor demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fitdoctor {fitdoctor.__version__}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None: ...


def _interruptible(command: Callable[..., None]) -> Callable[..., None]:
    """Typer would answer Ctrl-C without a word of what was finished."""

    @wraps(command)
    def run(**options: object) -> None:
        try:
            command(**options)
        except BaseException as error:
            if not _caused_by_ctrl_c(error):
                raise
            unchanged = "Interrupted. Any file that was not reported as written is unchanged."
            _complain(str(error) if isinstance(error, Interrupted) else unchanged)
            raise typer.Exit(INTERRUPTED) from None

    return run


def _caused_by_ctrl_c(error: BaseException | None) -> bool:
    """Compiled libraries wrap it in errors of their own."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or _caused_by_ctrl_c(error.__cause__ or error.__context__)
    )


def _complain(message: str) -> None:
    print(f"fitdoctor: {printable(message)}", file=sys.stderr)


for command in (demo, diagnose, tune, predict, errors, label_next, compare, triage, curve, report):
    app.command()(_interruptible(command))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack a letter of a column's name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="fitdoctor")
    except InputError as error:
        _complain(str(error))
        sys.stderr.writelines(f"{printable(line)}\n" for line in error._details.splitlines())
        sys.exit(BAD_INPUT)


if __name__ == "__main__":
    main()
