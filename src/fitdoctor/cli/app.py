"""The `fitdoctor` command. Commands import the library only when they run, so that --help is instant."""

import io
import sys

import typer

from fitdoctor.cli.curve import curve
from fitdoctor.cli.demo import demo
from fitdoctor.cli.diagnose import diagnose
from fitdoctor.cli.errors import errors
from fitdoctor.cli.interruption import interruptible
from fitdoctor.cli.predict import predict
from fitdoctor.cli.report import report
from fitdoctor.cli.triage import triage
from fitdoctor.cli.tune import tune
from fitdoctor.core.errors import InputError, harmless

BAD_INPUT = 2

app = typer.Typer(
    help="Find out why a model is not good enough, what will fix it, and what not to bother with.",
    epilog="Start with: fitdoctor demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, diagnose, tune, predict, errors, triage, curve, report):
    app.command()(interruptible(command))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack a letter of a column's name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        print(f"fitdoctor: {harmless(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
