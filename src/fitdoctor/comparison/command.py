"""The command compare. It imports what it needs, so that `fitdoctor --help` is instant."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import fitdoctor
from fitdoctor._cli import options
from fitdoctor._core.exceptions import InputError
from fitdoctor._io.file_options import FileOptions

if TYPE_CHECKING:
    from fitdoctor._cli.outputs import Outputs

VERDICTS = ("better", "worse", "same", "inconclusive")
WORSE_SLICE = "worse_slice"
PREDICTION = "prediction"  # the column that `fitdoctor predict` writes


@dataclass(frozen=True, kw_only=True)
class CompareFlags:
    first: Annotated[Path, Argument(metavar="PREDICTIONS", help="A table of predictions, or the earlier diagnosis.")]
    second: Annotated[
        Path | None, Argument(metavar="[LATER]", help="The later predictions, if apart, or the later diagnosis.")
    ] = None
    target: Annotated[
        list[str] | None,
        Option(metavar="COL", help="The true values. For several labels to a row, repeat it or write 'tag_*'."),
    ] = None
    before: Annotated[
        list[str] | None, Option(metavar="COL", help="The earlier predictions, or probabilities such as 'p_*'.")
    ] = None
    after: Annotated[
        list[str] | None, Option(metavar="COL", help="The later ones. With two files, as --before by default.")
    ] = None
    key: Annotated[list[str] | None, Option(metavar="COL", help="Names each row, and joins two files; repeatable.")] = (
        None
    )
    metric: options.Metric = None
    task: options.Task = None
    positive: options.Positive = None
    group: Annotated[str | None, Option(metavar="COL", help="Rows with the same value depend on each other.")] = None
    weight: options.Weight = None
    drop: options.Drop = None
    seed: Annotated[int, Option(metavar="N", help="Seeds which rows choose slices and which confirm them.")] = 0
    fail_on: Annotated[
        list[str] | None,
        Option(metavar="VERDICT", help=f"Exit with 3 on this verdict, or on {WORSE_SLICE}; repeatable."),
    ] = None


@options.grouped
def compare(
    flags: CompareFlags, report: options.Report = None, json: options.Json = None, *, reading: FileOptions
) -> None:
    """Tell whether a change helped, from two sets of predictions or two diagnoses.

    \b
    Examples:
      fitdoctor compare dev.csv --target price --before old --after new --fail-on worse
      fitdoctor compare old.csv new.csv --key id --target left --before 'p_*' --report change.html
      fitdoctor compare before.json after.json
    """
    from fitdoctor._cli.outputs import Outputs
    from fitdoctor._io.json_results import SUFFIXES

    outputs = Outputs(report, json, flags.fail_on or (), (*VERDICTS, WORSE_SLICE))
    outputs.check(flags.first, flags.second)
    table_flags = [flags.before, flags.after, flags.key, flags.metric, flags.task, flags.positive, flags.group]
    if flags.target:
        _of_predictions(flags, flags.target, reading, outputs)
    elif flags.second and flags.first.suffix.lower() in SUFFIXES and not any([*table_flags, flags.weight, flags.drop]):
        _of_diagnoses(flags.first, flags.second, outputs)
    else:
        raise InputError("Name the column of true values with --target. Only two saved diagnoses need no columns.")


def _of_predictions(flags: CompareFlags, target: list[str], reading: FileOptions, outputs: "Outputs") -> None:
    from msgspec.structs import replace

    from fitdoctor._cli.outputs import this_command
    from fitdoctor._data.target import checked_task
    from fitdoctor._report import layout
    from fitdoctor.comparison.files import Names, read_pair
    from fitdoctor.comparison.report import comparison_page, summary

    if not flags.second and not (flags.before and flags.after):
        raise InputError("Name each model's predictions with --before COL and --after COL, or give a second file.")
    if flags.second and not flags.key:
        raise InputError("Two files are joined on a key. Name the column that tells their rows apart with --key.")
    names = Names(
        target=target,
        before=flags.before or flags.after or [PREDICTION],
        after=flags.after or flags.before or [PREDICTION],
        key=flags.key or (),
        drop=flags.drop or (),
        group=flags.group,
        weight=flags.weight,
    )
    found = fitdoctor.compare(
        **read_pair([flags.first, *filter(None, [flags.second])], names, reading),
        metric=flags.metric,
        task=checked_task(flags.task),
        positive=flags.positive,
        image_folder=flags.first.parent,
        seed=flags.seed,
    )
    found = replace(found, call=this_command())
    outputs.write(found, lambda: layout.show(summary(found)), lambda: comparison_page(found))
    outputs.exit_on([found.verdict, WORSE_SLICE if found.worse else None])


def _of_diagnoses(first: Path, second: Path, outputs: "Outputs") -> None:
    from msgspec.structs import replace

    from fitdoctor._cli.outputs import this_command
    from fitdoctor._report import layout
    from fitdoctor.comparison.progress_report import progress_page, progress_summary

    found = replace(fitdoctor.compare_diagnoses(fitdoctor.load(first), fitdoctor.load(second)), call=this_command())
    outputs.write(found, lambda: layout.show(progress_summary(found)), lambda: progress_page(found))
    outputs.exit_on([found.verdict])
