from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fitdoctor
from fitdoctor._cli import options
from fitdoctor._core.exceptions import InputError
from fitdoctor._io.file_options import FileOptions


@options.grouped
def errors(
    data: Annotated[
        Path, Argument(metavar="PREDICTIONS", help="A table of predictions, or a saved analysis or diagnosis.")
    ],
    target: Annotated[str | None, Option(metavar="COL", help="The true values.")] = None,
    prediction: Annotated[str | None, Option(metavar="COL", help="The predicted classes or amounts.")] = None,
    proba: Annotated[
        list[str] | None,
        Option(metavar="COL", help="The positive class's probability, or each class's: repeat it, or write 'p_*'."),
    ] = None,
    positive: options.Positive = None,
    min_recall: options.MinRecall = None,
    min_precision: options.MinPrecision = None,
    costs: Annotated[
        str | None,
        Option(metavar="FP,FN|FILE", help="Of a false positive and a false negative, or a table by true class."),
    ] = None,
    tags: Annotated[Path | None, Option(metavar="FILE", help="Tags that a report exported.")] = None,
    images: Annotated[str | None, Option(metavar="COL", help="Paths of images, for the report to show.")] = None,
    name: Annotated[str | None, Option("--id", metavar="COL", help="Names the rows; else they count from 0.")] = None,
    task: options.Task = None,
    group: Annotated[str | None, Option(metavar="COL", help="Rows with the same value depend on each other.")] = None,
    weight: options.Weight = None,
    drop: options.Drop = None,
    keep: Annotated[int | None, Option(metavar="N", help="Worst rows in the report; 100 by default.")] = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds which rows choose and which confirm.")] = 0,
    report: options.Report = None,
    json: options.Json = None,
    *,
    reading: FileOptions,
) -> None:
    """Read the errors of predictions made by any framework.

    \b
    Examples:
      fitdoctor errors dev.csv --target price --prediction guess --report errors.html
      fitdoctor errors dev.csv --target churn --proba p --min-recall 0.9
      fitdoctor errors dev.csv --target animal --proba 'p_*' --images file --report errors.html
      fitdoctor errors diagnosis.json --tags tags.csv
    """
    from fitdoctor._cli.inputs import threshold_goal
    from fitdoctor._cli.outputs import Outputs
    from fitdoctor._data.target import checked_task
    from fitdoctor._report import layout
    from fitdoctor.errors.command_inputs import PredictionFile
    from fitdoctor.errors.page import page
    from fitdoctor.errors.summary import summary

    outputs = Outputs(report, json)
    outputs.check(data, tags, Path(costs) if costs else None)
    goal = threshold_goal(min_recall, min_precision, costs)
    roles = {"--images": images, "--id": name, "--group": group, "--weight": weight}
    if target is None:
        if data.suffix.lower() != ".json" or any([prediction, proba, positive, task, drop, keep, *roles.values()]):
            raise InputError("Name the column of true values with --target. Only a saved analysis needs no columns.")
        found = fitdoctor.load_errors(data)
    else:
        given = PredictionFile(data, reading, target, prediction, proba or (), roles, drop or ())
        found = fitdoctor.analyze_errors(
            **given.arguments(), positive=positive, task=checked_task(task), keep=keep, seed=seed
        )
    if goal:
        found = found.with_threshold(**goal)
    found = found.with_tags(tags) if tags else found
    outputs.write(found, lambda: layout.show(summary(found)), lambda: page(found))
