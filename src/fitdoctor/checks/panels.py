"""Panels: the same shops, cities or machines, measured again and again."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import listed
from fitdoctor._core.results import Code, Finding
from fitdoctor._data.dataset import Dataset
from fitdoctor.checks.context import CheckContext, CodedColumn

ROWS = 50_000  # the latest of train
MOST_KEYS = 8  # columns that might name a series
LEAST_TIMES = 5  # for each series, on average
NEARLY_ALL = 0.98  # of the rows are alone in their series and time
LEAST_FILLED = 0.5  # of all the pairs of a series and a time have a row


def may_be_panel(data: Dataset) -> bool:
    return data.split.table.time is not None and data.given.roles.series is None and bool(data.contents.plain)


def undeclared_series(context: CheckContext) -> Iterator[Finding]:
    data = context.data
    train = data.split.table.take(data.split.folds[0].train[:ROWS])
    assert train.time is not None
    times = len(np.unique(train.time))
    if times > len(train) / 2:
        return
    names = {c.name for c in context.sample.columns if c.kind == "category" or c.whole_numbers} - {context.time_column}
    columns = [
        CodedColumn.of(name, values) for name, values in data.contents.own(train.X).items() if str(name) in names
    ]
    keys = [column for column in columns if 1 < len(column.levels) <= len(train) / LEAST_TIMES]
    keys = sorted(keys, key=lambda column: (column.kind != "category", -len(column.levels)))[:MOST_KEYS]
    for key in (*combinations(keys, 1), *combinations(keys, 2)):
        series = pd.MultiIndex.from_arrays([column.codes for column in key]).factorize()[0]
        count, cells = series.max() + 1, len(np.unique(series * (train.time.max() + 1) + train.time))
        if cells >= max(NEARLY_ALL * len(train), LEAST_FILLED * count * times, LEAST_TIMES * count):
            named = tuple(column.name for column in key)
            which = f"each {named[0]!r}" if len(key) == 1 else f"each pair of {listed(named)}"
            how = "name that column" if len(key) == 1 else "join them into one column, and name it"
            message = (
                f"The rows are a panel: {which} has one row for each time. To have each one's own past tested, and "
                f"compared with your model, {how} as the series (--series, or series=)."
            )
            yield Finding(Code.UNDECLARED_SERIES.value, message, named)
            return
