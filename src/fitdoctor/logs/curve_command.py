from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fitdoctor._cli import options
from fitdoctor._io.file_options import FileOptions


@options.grouped
def curve(
    log: Annotated[Path, Argument(metavar="LOG", help="A table of errors by training size or by epoch.")],
    reference: Annotated[
        str | None, Option(metavar="E", help="The best possible error, or score where the log has scores.")
    ] = None,
    metric: Annotated[str | None, Option(metavar="NAME", help="Which logged metric to read; loss by default.")] = None,
    train: Annotated[str | None, Option(metavar="COL", help="The column of train figures.")] = None,
    dev: Annotated[str | None, Option(metavar="COL", help="The column of dev (validation) figures.")] = None,
    size: Annotated[str | None, Option(metavar="COL", help="The column of training sizes.")] = None,
    epoch: Annotated[str | None, Option(metavar="COL", help="The column of epochs or steps.")] = None,
    higher_is_better: Annotated[
        bool | None, Option("--higher-is-better/--lower-is-better", help="Where the metric's name does not say.")
    ] = None,
    at: Annotated[list[int] | None, Option(metavar="ROWS", help="Forecast at this size too; repeatable.")] = None,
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
    """
    from fitdoctor._cli.inputs import with_notes_said
    from fitdoctor._cli.outputs import Outputs
    from fitdoctor._core.results import Code, Verdict
    from fitdoctor._io.reading.table import read_written
    from fitdoctor._report import layout
    from fitdoctor.logs.api import judge_log
    from fitdoctor.logs.reading import Hints
    from fitdoctor.logs.result import Course, SizeAdvice
    from fitdoctor.logs.summary import epoch_summary, size_summary

    outputs = Outputs(None, json, fail_on or (), [*Course, *Verdict, Code.NOT_CONVERGED])
    outputs.check(log)
    hints = Hints(
        size=size,
        epoch=epoch,
        train=train,
        dev=dev,
        metric=metric,
        higher_is_better=higher_is_better,
        reference=reference,
    )
    found = judge_log(with_notes_said(read_written(log, reading)), hints, at or ())
    outputs.write(
        found, lambda: layout.show(size_summary(found) if isinstance(found, SizeAdvice) else epoch_summary(found))
    )
    outputs.exit_on([found.verdict, getattr(found, "course", None), *(finding.code for finding in found.findings)])
