"""The command errors. Its functions import what they need, so that `fitdoctor --help` is instant."""

from dataclasses import dataclass, replace
from functools import partial
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import fitdoctor
from fitdoctor._cli import options
from fitdoctor._core.exceptions import InputError
from fitdoctor._io.file_options import FileOptions

if TYPE_CHECKING:
    import pandas as pd

IMAGES_TRIED = 20  # enough to tell which folder the paths start from


@dataclass(frozen=True, kw_only=True)
class ErrorFlags:
    data: Annotated[
        Path, Argument(metavar="PREDICTIONS", help="A table of predictions, or a saved result or its report.")
    ]
    target: Annotated[
        list[str] | None,
        Option(metavar="COL", help="The true values. For several labels to a row, repeat it or write 'tag_*'."),
    ] = None
    prediction: Annotated[
        list[str] | None, Option(metavar="COL", help="The predicted classes or amounts, or each label's column.")
    ] = None
    proba: Annotated[
        list[str] | None,
        Option(metavar="COL", help="The positive class's probability, or each class's: repeat it, or write 'p_*'."),
    ] = None
    positive: options.Positive = None
    min_recall: options.MinRecall = None
    min_precision: options.MinPrecision = None
    confidence: options.Confidence = None
    costs: Annotated[
        str | None,
        Option(metavar="FP,FN|FILE", help="Of a false positive and a false negative, or a table by true class."),
    ] = None
    tags: Annotated[Path | None, Option(metavar="FILE", help="Tags that a report exported.")] = None
    images: Annotated[str | None, Option(metavar="COL", help="Paths of images, if their suffixes do not tell.")] = None
    name: Annotated[str | None, Option("--id", metavar="COL", help="Names the rows; else they count from 0.")] = None
    task: options.Task = None
    group: Annotated[str | None, Option(metavar="COL", help="Rows with the same value depend on each other.")] = None
    weight: options.Weight = None
    drop: options.Drop = None
    keep: Annotated[int | None, Option(metavar="N", help="Worst rows in the report; 100 by default.")] = None
    seed: Annotated[int, Option(metavar="N", help="Seeds which rows choose and which confirm.")] = 0

    @property
    def roles(self) -> list[str | None]:
        return [self.images, self.name, self.group, self.weight]


@options.grouped
def errors(
    flags: ErrorFlags, report: options.Report = None, json: options.Json = None, *, reading: FileOptions
) -> None:
    """Read the errors of predictions made by any framework.

    \b
    Examples:
      fitdoctor errors dev.csv --target price --prediction guess --report errors.html
      fitdoctor errors dev.csv --target churn --proba p --min-recall 0.9
      fitdoctor errors dev.csv --target animal --proba 'p_*' --images file --report errors.html
      fitdoctor errors report.html --tags tags.csv
    """
    from fitdoctor._cli.inputs import threshold_goal
    from fitdoctor._cli.outputs import Outputs
    from fitdoctor._io.json_results import SUFFIXES
    from fitdoctor._report import layout
    from fitdoctor.errors.page import errors_page
    from fitdoctor.errors.summary import summary

    outputs = Outputs(report, json)
    outputs.check(flags.data, flags.tags, Path(flags.costs) if flags.costs else None)
    goal = threshold_goal(flags.min_recall, flags.min_precision, flags.costs, flags.confidence)
    table_flags = [flags.prediction, flags.proba, flags.positive, flags.task, flags.drop, flags.keep, *flags.roles]
    if flags.target:
        analysis = _analyze_file(flags, flags.target, reading)
    elif flags.data.suffix.lower() in SUFFIXES and not any(table_flags):
        analysis = fitdoctor.load_errors(flags.data)
    else:
        raise InputError("Name the column of true values with --target. Only a saved analysis needs no columns.")
    analysis = analysis.with_threshold(**goal) if goal else analysis
    analysis = analysis.with_tags(flags.tags) if flags.tags else analysis
    outputs.write(analysis, lambda: layout.show(summary(analysis)), lambda: errors_page(analysis))


def _analyze_file(flags: ErrorFlags, target: list[str], reading: FileOptions) -> "fitdoctor.ErrorAnalysis":
    from fitdoctor._cli.inputs import matching_columns, one_or_several, say_of, with_notes_said
    from fitdoctor._data.images import names_images
    from fitdoctor._data.target import checked_task
    from fitdoctor._io.reading.labels import respelled
    from fitdoctor._io.reading.table import read_file

    if not flags.prediction and not flags.proba:
        raise InputError("Name the predictions with --prediction COL, their probabilities with --proba COL, or both.")
    reading = replace(reading, text=(*reading.text, *filter(None, [flags.images])))
    needed = [*target, *(flags.proba or ()), *(flags.prediction or ()), *filter(None, [flags.weight])]
    table = with_notes_said(read_file(flags.data, reading, needed=needed))
    frame, roles = table.frame, [None if name is None else table.column(name) for name in flags.roles]
    images, row_id, group, weight = roles
    target, prediction, proba = (
        matching_columns(each or (), table) for each in (target, flags.prediction, flags.proba)
    )
    if not prediction and "prediction" in frame.columns and "prediction" not in proba:
        say_of(table, ["Each row is taken as its likeliest class. To judge the column 'prediction', add --prediction."])
    excluded = [*target, *prediction, *proba, *map(table.column, flags.drop or ())]
    if twice := [name for name in excluded if excluded.count(name) > 1 or name in roles]:
        raise InputError(f"Column {twice[0]!r} is given more than one role. Choose one.")
    # Image paths start from the table's folder, unless more of them lead to files from the current one.
    starts = (flags.data.parent, Path())
    if images is None:
        unused = [name for name in frame if name not in (*excluded, group, weight)]
        named = (name for name in unused if names_images(frame[name]))
        images = next((name for name in named if any(_files_found(frame[name], start) for start in starts)), None)
    folder = starts[0] if images is None else max(starts, key=partial(_files_found, frame[images]))
    if row_id is not None:
        frame = frame.set_index(row_id, drop=row_id not in (images, group, weight))
    y, first = one_or_several(frame, target), frame[target[0]]
    predicted = one_or_several(frame, prediction) if prediction else None
    # The columns that `fitdoctor predict` adds are the model's output, so they are not features.
    labels = target if len(target) > 1 else first.astype(str).unique()
    outputs = {"prediction", *(f"{start}_{label}" for start in ("prediction", "p") for label in labels)}
    return fitdoctor.analyze_errors(
        y,
        respelled(predicted, like=first) if len(prediction) == 1 else predicted,
        proba=frame[proba] if proba else None,
        X=frame.drop(columns=[*excluded, *outputs.difference(roles)], errors="ignore"),
        positive=flags.positive,
        task=checked_task(flags.task),
        sample_weight=weight,
        groups=group,
        images=roles[0],
        image_folder=folder,
        keep=flags.keep,
        seed=flags.seed,
    )


def _files_found(paths: "pd.Series", start: Path) -> int:
    return sum(isfile(start / path) for path in paths.dropna().astype(str)[:IMAGES_TRIED])  # noqa: PTH113
