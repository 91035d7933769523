"""The command label-next. It imports what it needs, so that `fitdoctor --help` is instant."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Context, Option

import fitdoctor
from fitdoctor._cli import options
from fitdoctor._core.exceptions import InputError
from fitdoctor._io.file_options import FileOptions

SHARED = ("X", "y", "metric", "task", "dev", "add", "groups", "time", "series", "sample_weight", "n_jobs", "seed")


@dataclass(frozen=True, kw_only=True)
class LabelFlags:
    pool: Annotated[Path, Option(metavar="DATA", help="The unlabelled rows: a table, or a folder of images or texts.")]
    count: Annotated[int, Option(metavar="N", help="How many of them to label.")]
    out: Annotated[Path, Option(metavar="SHEET.csv", help="Gets the chosen rows, an empty target and the reasons.")]
    proba: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Your own model's probabilities in the pool: repeat it, or write 'p_*'."),
    ] = None
    diagnosis: Annotated[
        Path | None, Option(metavar="DIAGNOSIS.json", help="Take the forecast and the verdict from this diagnosis.")
    ] = None
    report: options.Report = None
    json: options.Json = None


@options.grouped
def label_next(
    context: Context,
    rows: options.ModelFlags,
    flags: LabelFlags,
    model: options.Model = "linear",
    *,
    reading: FileOptions,
) -> None:
    """Choose the unlabelled rows that are worth labelling, as a sheet to fill in.

    \b
    Examples:
      fitdoctor label-next churn.csv --target left --pool new.csv --count 200 --out sheet.csv
      fitdoctor label-next photos --pool unsorted --count 100 --out sheet.csv
      fitdoctor diagnose churn.csv --target left --add sheet.csv
    """
    from msgspec.structs import replace

    from fitdoctor._cli.inputs import TrainingFile, model_named
    from fitdoctor._cli.outputs import Outputs, check_destination, say, this_command
    from fitdoctor._core.formatting import counted
    from fitdoctor._io.files import write_whole
    from fitdoctor._io.writing import csv_of
    from fitdoctor._report import layout
    from fitdoctor.labeling.report import batch_page, summary
    from fitdoctor.labeling.sheet import PoolFile, check_unfilled

    training, outputs = options.TrainingFlags(**vars(rows)), Outputs(flags.report, flags.json)
    inputs = (*training.files, flags.pool, flags.diagnosis)
    check_destination(flags.out, *inputs)
    outputs.check(flags.out, *inputs)
    if flags.out.suffix.lower() != ".csv" and not flags.out.is_char_device():
        raise InputError(f"The sheet is a CSV file, so end the name '{flags.out}' with .csv.")
    file = TrainingFile(training, reading)
    check_unfilled(flags.out, file.targets)
    arguments = {name: value for name, value in file.arguments().items() if name in SHARED}
    if not flags.proba:
        arguments["model"] = file.model(model_named(context, model), default=model)
    elif model_named(context, model) or rows.function or rows.settings:
        raise InputError("--proba stands for a model's predictions. Give it, or a model, but not both.")
    pool = PoolFile(flags.pool, file, reading, flags.proba or [])
    diagnosis = fitdoctor.load(flags.diagnosis) if flags.diagnosis else None
    with outputs.while_running():
        batch = fitdoctor.label_next(
            pool=pool.frame, count=flags.count, proba=pool.proba, diagnosis=diagnosis, seal_test=True, **arguments
        )
    batch = replace(batch, rows=pool.frame.index[batch.rows].tolist(), call=this_command())
    write_whole(flags.out, csv_of(pool.sheet(batch.rows, batch.reasons)))
    outputs.write(batch, lambda: layout.show(summary(batch)), lambda: batch_page(batch))
    say(f"Wrote {counted(len(batch.rows), 'row')} to {flags.out}. Fill it in, then use --add {flags.out}")
