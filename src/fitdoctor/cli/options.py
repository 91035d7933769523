"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Report = Annotated[Path | None, Option(metavar="OUT.html", help="Write the HTML report.")]
Json = Annotated[Path | None, Option("--json", metavar="OUT.json|-", help="Write the diagnosis as JSON; - is stdout.")]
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
Missing = Annotated[
    list[str] | None, Option("--na", metavar="TEXT", help="Another spelling of a missing value; repeatable.")
]
Reference = Annotated[float | None, Option(metavar="E", help="The best possible error, where you know it.")]
Budget = Annotated[float | None, Option(metavar="S", help="Seconds for the fits.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Cores to use; all by default.")]
Cache = Annotated[Path | None, Option(metavar="DIR", help="Keep finished fits here, so that a stopped run resumes.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Send the fits to this Dask scheduler.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds the split and the models.")]
FailOn = Annotated[
    list[str] | None, Option(metavar="VERDICT|CODE", help="Exit with 3 on this verdict or finding; repeatable.")
]
