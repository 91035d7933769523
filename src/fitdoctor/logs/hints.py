"""The flags of `fitdoctor curve` that say how to read a log, where the names of its columns do not."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option


@dataclass(frozen=True, kw_only=True)
class LogHints:
    reference: Annotated[
        str | None, Option(metavar="E", help="The best possible error, or score where the log has scores.")
    ] = None
    metric: Annotated[str | None, Option(metavar="NAME", help="Which logged metric to read; loss by default.")] = None
    run: Annotated[str | None, Option(metavar="NAME", help="Which run to read, where the log has several.")] = None
    train: Annotated[str | None, Option(metavar="COL", help="The column of train figures.")] = None
    dev: Annotated[str | None, Option(metavar="COL", help="The column of dev (validation) figures.")] = None
    size: Annotated[str | None, Option(metavar="COL", help="The column of training sizes.")] = None
    epoch: Annotated[str | None, Option(metavar="COL", help="The column of epochs or steps.")] = None
    higher_is_better: Annotated[
        bool | None, Option("--higher-is-better/--lower-is-better", help="Where the metric's name does not say.")
    ] = None
