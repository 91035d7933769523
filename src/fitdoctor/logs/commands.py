"""`fitdoctor curve` and `fitdoctor triage`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fitdoctor._cli import options
from fitdoctor._core.exceptions import InputError
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.typed_figures import is_percentage, read_figure
from fitdoctor.logs.hints import LogHints


@options.grouped
def curve(
    log: Annotated[
        list[Path],
        Argument(
            metavar="LOG",
            help="A table of errors by size or epoch, a tracker's export, or a run's folder. Several are joined.",
        ),
    ],
    hints: LogHints,
    at: Annotated[list[int] | None, Option(metavar="ROWS", help="Forecast at this size too; repeatable.")] = None,
    report: options.Report = None,
    json: options.Json = None,
    fail_on: options.FailOn = None,
    *,
    reading: FileOptions,
) -> None:
    """Judge a learning curve or a training log of your own.

    \b
    Examples:
      fitdoctor curve sizes.csv --reference 5% --at 100000
      fitdoctor curve training.log --metric accuracy
      fitdoctor curve lightning_logs/version_0/metrics.csv --fail-on overfitting,diverged
      fitdoctor curve trainer_state.json --report curve.html
      fitdoctor curve runs --run baseline
    """
    from fitdoctor._cli.outputs import Outputs, this_command
    from fitdoctor._core.results import Code, Verdict
    from fitdoctor._report import layout
    from fitdoctor.logs.api import judge_log
    from fitdoctor.logs.page import curve_page
    from fitdoctor.logs.reading import read_log
    from fitdoctor.logs.result import SizeAdvice, TrainingOutcome
    from fitdoctor.logs.sources import open_logs
    from fitdoctor.logs.summary import epoch_outline, size_outline, summary

    outputs = Outputs(report, json, fail_on or (), [*TrainingOutcome, *Verdict, Code.NOT_CONVERGED])
    outputs.check(*log)
    table = open_logs(log, reading, hints)
    outputs.check(*table.files)  # those found in a folder
    errors = read_log(table, hints)
    advice = judge_log(errors, at or ())
    outline = size_outline(advice) if isinstance(advice, SizeAdvice) else epoch_outline(advice)
    outputs.write(
        advice,
        lambda: layout.show(summary(advice, outline)),
        lambda: curve_page(advice, table.name, this_command()),
    )
    outputs.exit_on([advice.verdict, getattr(advice, "course", None), *(finding.code for finding in advice.findings)])


def triage(
    train: Annotated[str, Option(metavar="E", help="The error on the training rows, as in 0.15 or 15%.")],
    dev: Annotated[str, Option(metavar="E", help="The error on the dev (validation) rows.")],
    reference: Annotated[str, Option(metavar="E", help="The best possible error, such as an expert's, or 0.")],
    train_dev: Annotated[
        str | None, Option(metavar="E", help="The error on rows held out from train, where dev has another source.")
    ] = None,
    report: options.Report = None,
    json: options.Json = None,
    fail_on: options.FailOn = None,
) -> None:
    """Tell bias from variance by your own error figures.

    \b
    Examples:
      fitdoctor triage --train 1% --dev 11% --reference 0.5%
      fitdoctor triage --train 210 --train-dev 220 --dev 480 --reference 190
    """
    from msgspec.structs import replace

    from fitdoctor._cli.outputs import Outputs, this_command
    from fitdoctor._core.formatting import figure
    from fitdoctor._core.results import Verdict
    from fitdoctor._report import layout
    from fitdoctor.logs.page import triage_page
    from fitdoctor.logs.summary import summary, triage_outline
    from fitdoctor.logs.triage import triage_shown_as

    outputs = Outputs(report, json, fail_on or (), [*Verdict])
    outputs.check()
    given = {"train": train, "dev": dev, "reference": reference, "train_dev": train_dev}
    typed = {name: text for name, text in given.items() if text is not None}
    errors = {name: read_figure(text, _flag(name)) for name, text in typed.items()}
    in_percent = any(map(is_percentage, typed.values()))
    bare = {name: errors[name] for name, text in typed.items() if in_percent and not is_percentage(text)}
    notes = [_read_as_fraction(name, error) for name, error in bare.items() if error > 0]

    def show(error: float) -> str:
        return f"{float(f'{100 * error:.3g}'):g}%" if in_percent else figure(error)

    advice = triage_shown_as(show, **errors)
    advice = replace(advice, notes=(*notes, *advice.notes))
    outputs.write(
        advice,
        lambda: layout.show(summary(advice, triage_outline(advice, show))),
        lambda: triage_page(advice, show, this_command()),
    )
    outputs.exit_on([advice.verdict])


def _read_as_fraction(name: str, error: float) -> str:
    if error >= 1:
        raise InputError(f"{_flag(name)} {error:g} has no % sign, but other figures do. Write all of them one way.")
    return f"{_flag(name)} {error:g} has no % sign, so it was read as {100 * error:g}%."


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
