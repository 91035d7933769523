"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fitdoctor.data.file_options import FileOptions

Data = Annotated[
    Path, Argument(metavar="DATA", help="CSV, a workbook, Parquet, JSON Lines or ARFF; - is standard input.")
]
Report = Annotated[Path | None, Option(metavar="OUT.html", help="Write the HTML report.")]
Json = Annotated[Path | None, Option("--json", metavar="OUT.json|-", help="Write the result as JSON; - is stdout.")]
Target = Annotated[str, Option(metavar="COL", help="The column to predict.")]
Model = Annotated[
    str, Option(metavar="PRESET|module:name", help="linear, network, forest, boosting, knn, or your own estimator.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A setting of the model; repeatable.")
]
Metric = Annotated[
    str | None, Option(metavar="M", help="mse, rmse, mae, error, brier, log_loss, or a scikit-learn scorer's name.")
]
Task = Annotated[
    str | None, Option(metavar="T", help="regression or classification, where the target could be either.")
]
Dev = Annotated[Path | None, Option(metavar="FILE", help="Your own dev set.")]
Test = Annotated[Path | None, Option(metavar="FILE", help="Your own test set.")]
Group = Annotated[str | None, Option(metavar="COL", help="Rows with the same value stay on one side of a split.")]
Time = Annotated[str | None, Option(metavar="COL", help="Dev comes after train by this column, and test after dev.")]
Weight = Annotated[str | None, Option(metavar="COL", help="The weight of each row.")]
Drop = Annotated[list[str] | None, Option(metavar="COL", help="A column to leave out; repeatable.")]
Reference = Annotated[float | None, Option(metavar="E", help="The best possible error, where you know it.")]
Budget = Annotated[float | None, Option(metavar="S", help="Seconds for the fits.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Cores to use; all by default.")]
Cache = Annotated[Path | None, Option(metavar="DIR", help="Keep finished fits here, so that a stopped run resumes.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Send the fits to this Dask scheduler.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds the split and the models.")]
Verbose = Annotated[bool, Option("--verbose", help="Show everything, even past one screen.")]
Positive = Annotated[str | None, Option(metavar="CLASS", help="The class that precision and recall are of.")]
MinRecall = Annotated[str | None, Option(metavar="R", help="Choose a threshold that keeps this recall.")]
MinPrecision = Annotated[str | None, Option(metavar="P", help="Choose a threshold that keeps this precision.")]
FailOn = Annotated[
    list[str] | None, Option(metavar="VERDICT|CODE", help="Exit with 3 on this verdict or finding; repeatable.")
]

FILE_FLAGS: dict[str, Any] = {
    "encoding": Annotated[str, Option(metavar="E", show_default=False, help="Of a text file that is not UTF-8.")],
    "sheet": Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet to read.")],
    "header": Annotated[bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")],
    "na": Annotated[list[str] | None, Option(metavar="TEXT", help="Another spelling of a missing value; repeatable.")],
    "sep": Annotated[str | None, Option(metavar="CHAR|tab|space", help="What stands between cells.")],
    "skip": Annotated[int | None, Option(metavar="N", help="Lines above the table.")],
    "decimal": Annotated[str | None, Option(metavar=".|,", help="The decimal mark, for numbers such as 1,234.")],
    "day_first": Annotated[bool | None, Option("--day-first/--month-first", help="For dates such as 03/04/2024.")],
    "text": Annotated[list[str] | None, Option(metavar="COL", help="A column to keep as written; repeatable.")],
}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the flags of `read_table`, which reach it together as its last parameter, `reading`."""

    @functools.wraps(command)
    def with_flags(**given: Any) -> None:
        flags = {name: given.pop(name) for name in FILE_FLAGS}
        flags |= {name: tuple(flags[name] or ()) for name in ("na", "text")}
        command(**given, reading=FileOptions(**flags))

    *own, last = inspect.signature(command).parameters.values()
    own += [
        last.replace(name=flag.name, annotation=FILE_FLAGS[flag.name], default=flag.default or None)
        for flag in fields(FileOptions)
    ]
    with_flags.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
    return with_flags
