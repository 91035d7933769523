"""The commands tune and predict."""

import shlex
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fitdoctor
from fitdoctor._cli import options
from fitdoctor._core.exceptions import InputError
from fitdoctor._io.file_options import FileOptions


@dataclass(frozen=True, kw_only=True)
class TuningFlags:
    model: Annotated[
        str | None,
        Option(
            metavar="PRESET|module:name",
            help="Keep to this model's family; by default image for images, and otherwise any family.",
        ),
    ] = None
    out: Annotated[
        Path | None, Option(metavar="MODEL.skops", help="Where to save the model; needed except with --function.")
    ] = None
    positive: options.Positive = None
    min_recall: options.MinRecall = None
    min_precision: options.MinPrecision = None
    confidence: options.Confidence = None
    costs: Annotated[
        str | None,
        Option(metavar="FP,FN", help="Choose the threshold for these costs of a false positive and negative."),
    ] = None
    fail_on: Annotated[list[str] | None, Option(metavar="CODE", help="Exit with 3 on this finding; repeatable.")] = None


@options.grouped
def tune(
    training: options.TrainingFlags, flags: TuningFlags, output: options.OutputFlags, reading: FileOptions
) -> None:
    """Tune a model step by step, test it once, and save it.

    \b
    Examples:
      fitdoctor tune houses.csv --target price --budget 60 --out model.skops
      fitdoctor tune churn.csv --target left --model linear --out model.skops
      fitdoctor tune churn.csv --target left --min-recall 0.8 --out model.skops
      fitdoctor tune photos --out model.skops
    """
    from msgspec.structs import replace

    from fitdoctor._cli.inputs import TrainingFile, threshold_goal
    from fitdoctor._cli.outputs import Outputs, check_destination, say, this_command
    from fitdoctor._core.results import Code
    from fitdoctor._parallel.cluster import on_cluster
    from fitdoctor.tuning.report import print_tuning, tuning_page

    out, outputs = flags.out, Outputs(output.report, output.json, flags.fail_on or (), [*Code])
    if training.function and out:
        raise InputError("Only your own framework can save what a training function returns. Leave out --out.")
    if out:
        check_destination(out, *training.files)
    elif not training.function:
        raise InputError("Say where to save the model, as in --out model.skops.")
    outputs.check(out, *training.files)
    file = TrainingFile(training, reading)
    model = file.model(flags.model, default=None)
    goal = threshold_goal(flags.min_recall, flags.min_precision, flags.costs, flags.confidence)
    arguments = file.arguments()
    with on_cluster(training.scheduler), outputs.while_running():
        if out and model and ":" in model.name:
            from fitdoctor.tuning.savable import check_can_be_saved  # skops takes seconds to import

            if doubt := check_can_be_saved(model, arguments, flags.positive):
                say(f"fitdoctor: {doubt}")
        tuned = fitdoctor.tune(model=model, positive=flags.positive, **goal, **arguments)
    tuned = replace(tuned, call=this_command())
    try:  # a closed pipe must not cost the model, nor a model that cannot be saved its figures
        outputs.write(tuned, partial(print_tuning, tuned, output.verbose), partial(tuning_page, tuned))
        outputs.exit_on(finding.code for finding in tuned.findings)
    finally:
        if out:
            foreign = tuned._save_model(out, file.conventions)
            trust = [word for name in foreign for word in ("--trust", name)]
            new = "NEW_FOLDER" if training.data.is_dir() else "NEW.csv"
            command = shlex.join(["fitdoctor", "predict", str(out), new, "--out", "predictions.csv", *trust])
            say(f"Wrote {out}. Use it with: {command}")


@options.grouped
def predict(
    model: Annotated[Path, Argument(metavar="MODEL.skops", help="A file written by fitdoctor tune.")],
    data: options.Data,
    out: Annotated[Path, Option(metavar="PREDICTIONS.csv", help="Gets the columns of DATA, then `prediction`.")],
    proba: Annotated[bool, Option("--proba", help="Add each class's probability, as p_CLASS.")] = False,
    trust: Annotated[
        list[str] | None, Option(metavar="TYPE", help="A further type that the model file may hold; repeatable.")
    ] = None,
    *,
    reading: FileOptions,
) -> None:
    """Predict new rows with a saved model.

    \b
    Examples:
      fitdoctor predict model.skops next_month.csv --out predictions.csv
      fitdoctor predict model.skops next_month.csv --out predictions.csv --proba
      fitdoctor predict model.skops new_photos --out predictions.csv
    """
    from fitdoctor._cli.inputs import say_of, with_notes_said
    from fitdoctor._cli.outputs import check_destination, say
    from fitdoctor._core.formatting import counted
    from fitdoctor._io.files import write_whole
    from fitdoctor._io.writing import csv_of
    from fitdoctor.tuning.prediction import SavedModel

    check_destination(out, model, data)
    if trust:
        sys.path.append(str(Path.cwd()))  # where tune found the user's own classes
    saved = SavedModel(model, trust or ())
    table = with_notes_said(saved.read(data, reading))
    predicted, notes = saved.predict(table, proba)
    say_of(table, notes)
    if saved.caveat:
        say(f"fitdoctor: {saved.caveat}")
    write_whole(out, csv_of(predicted))
    blank = len(predicted) - len(table.frame)
    rest = f", and {counted(blank, 'row')} without one" if blank else ""
    say(f"Wrote {counted(len(table.frame), 'prediction')} to {out}{rest}")
