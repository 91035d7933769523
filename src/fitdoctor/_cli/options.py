"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fitdoctor._io.file_options import ENCODING, FileOptions

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="CSV, a workbook, Parquet, JSON Lines, ARFF, or a folder of images or text files; - is standard input.",
    ),
]
Report = Annotated[Path | None, Option(metavar="OUT.html", help="Write the HTML report.")]
Json = Annotated[Path | None, Option("--json", metavar="OUT.json|-", help="Write the result as JSON; - is stdout.")]
Model = Annotated[
    str,
    Option(
        metavar="PRESET|module:name",
        show_default=False,
        help="linear, network, forest, boosting, knn, kernel, text, image, or your own estimator. "
        "By default image for images, and otherwise linear.",
    ),
]
Task = Annotated[
    str | None, Option(metavar="T", help="regression or classification, where the target could be either.")
]
Metric = Annotated[
    str | None, Option(metavar="M", help="A metric such as mae or log_loss, or a scikit-learn scorer's name.")
]
Weight = Annotated[str | None, Option(metavar="COL", help="The weight of each row.")]
Drop = Annotated[list[str] | None, Option(metavar="COL", help="A column to leave out; repeatable.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Cores to use; all by default.")]
Positive = Annotated[str | None, Option(metavar="CLASS", help="The class that precision and recall are of.")]
MinRecall = Annotated[str | None, Option(metavar="R", help="Choose a threshold that keeps this recall.")]
MinPrecision = Annotated[str | None, Option(metavar="P", help="Choose a threshold that keeps this precision.")]
Confidence = Annotated[
    str | None, Option(metavar="C", help="How sure it must be that new rows reach that too; 0.95 by default.")
]
FailOn = Annotated[
    list[str] | None, Option(metavar="VERDICT|CODE", help="Exit with 3 on this verdict or finding; repeatable.")
]


@dataclass(frozen=True, kw_only=True)
class ModelFlags:
    """Of the commands that fit models."""

    data: Data
    target: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="The column to predict; a table needs it. For several labels to a row, repeat it or write 'tag_*'.",
        ),
    ] = None
    function: Annotated[
        str | None, Option(metavar="module:name", help="Your own training function, in place of --model.")
    ] = None
    metric: Metric = None
    task: Task = None
    dev: Annotated[Path | None, Option(metavar="DATA", help="Your own dev (validation) set.")] = None
    add: Annotated[
        list[Path] | None,
        Option(metavar="SHEET", help="Further rows for training only, such as a sheet of label-next; repeatable."),
    ] = None
    group: Annotated[
        str | None, Option(metavar="COL", help="Rows with the same value stay on one side of a split.")
    ] = None
    time: Annotated[
        str | None, Option(metavar="COL", help="Dev comes after train by this column, and test after dev.")
    ] = None
    series: Annotated[
        str | None, Option(metavar="COL", help="With --time, each row's series in a panel, such as its shop.")
    ] = None
    weight: Weight = None
    drop: Drop = None
    jobs: Jobs = None
    seed: Annotated[int, Option(metavar="N", help="Seeds the split and the models.")] = 0
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A hyperparameter of the model; repeatable.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class TrainingFlags(ModelFlags):
    """Of those that also search for a better model."""

    test: Annotated[Path | None, Option(metavar="DATA", help="Your own test set.")] = None
    reference: Annotated[float | None, Option(metavar="E", help="The best possible error, where you know it.")] = None
    budget: Annotated[float | None, Option(metavar="S", help="Seconds for the fits.")] = None
    max_fits: Annotated[
        float | None, Option(metavar="N", help="Train no more than this many times all rows; 12 for --function.")
    ] = None
    cache: Annotated[
        Path | None, Option(metavar="DIR", help="Keep finished fits here, so that a stopped run resumes.")
    ] = None
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Send the fits to this Dask scheduler.")] = None
    search: Annotated[
        list[str] | None,
        Option(metavar="NAME=A,B,C", help="Values to try for a setting, the simplest model's first; repeatable."),
    ] = None

    @property
    def files(self) -> tuple[Path | None, ...]:
        return self.data, self.dev, self.test, *(self.add or ())


@dataclass(frozen=True, kw_only=True)
class OutputFlags:
    report: Report = None
    json: Json = None
    verbose: Annotated[bool, Option("--verbose", help="Show everything, even past one screen.")] = False


@dataclass(frozen=True, kw_only=True)
class _FileFlags:
    """The flags that make a `FileOptions`."""

    encoding: Annotated[str, Option(metavar="E", show_default=False, help="Of a text file that is not UTF-8.")] = (
        ENCODING
    )
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet to read.")] = None
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")] = (
        None
    )
    na: Annotated[list[str] | None, Option(metavar="TEXT", help="Another spelling of a missing value; repeatable.")] = (
        None
    )
    sep: Annotated[str | None, Option(metavar="CHAR|tab|space", help="What stands between cells.")] = None
    skip: Annotated[int | None, Option(metavar="N", help="Lines above the table.")] = None
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark, for numbers such as 1,234.")] = None
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="For dates such as 03/04/2024.")] = None
    text: Annotated[list[str] | None, Option(metavar="COL", help="A column to keep as written; repeatable.")] = None


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take flags in groups: each field of a dataclass parameter becomes a flag of its own."""
    parameters = inspect.signature(command).parameters

    def flags_of(parameter: inspect.Parameter) -> list[inspect.Parameter]:
        group = _FileFlags if parameter.annotation is FileOptions else parameter.annotation
        return list(inspect.signature(group).parameters.values()) if is_dataclass(group) else [parameter]

    def value_of(parameter: inspect.Parameter, given: dict[str, Any]) -> object:
        values = {flag.name: given[flag.name] for flag in flags_of(parameter)}
        if parameter.annotation is FileOptions:
            values |= {name: tuple(values[name] or ()) for name in ("na", "text")}
        group = parameter.annotation
        return group(**values) if isinstance(group, type) and is_dataclass(group) else given[parameter.name]

    @functools.wraps(command)
    def with_flags(**given: object) -> None:
        command(**{name: value_of(parameter, given) for name, parameter in parameters.items()})

    flags = [flag.replace(kind=flag.KEYWORD_ONLY) for each in parameters.values() for flag in flags_of(each)]
    with_flags.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return with_flags
