"""The table of data checks. A new one is a `Code`, a function of a `CheckContext`, and a row here."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from scipy import sparse

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.results import Code, Finding
from fitdoctor._core.types import IntArray
from fitdoctor._data.dataset import Dataset
from fitdoctor.checks import columns, counts, duplicates, oversampling, panels, split_leaks, target_leak
from fitdoctor.checks.checked import Checked
from fitdoctor.checks.context import MOST_CHECKED_LABELS, CheckContext


class DataCheck(NamedTuple):
    code: Code
    run: Callable[[CheckContext], Iterable[Finding]]
    applies: Callable[[Dataset], bool] = lambda data: True
    can_pass: Callable[[Dataset], bool] = lambda data: True  # or it saw too little to say that all is well
    by_label: bool = False  # it reads one target, so of several labels it takes each in turn


def is_dense(data: Dataset) -> bool:
    """In a sparse table, empty columns and codes are normal."""
    return not sparse.issparse(data.split.table.X)


def has_columns(data: Dataset) -> bool:
    """Besides images, texts and rows that only the model can read."""
    return bool(data.contents.plain) or not is_dense(data)


def has_classes(data: Dataset) -> bool:
    return data.task == "classification"


def has_dense_classes(data: Dataset) -> bool:
    return is_dense(data) and has_classes(data) and not data.split.table.labels


# They run in this order, and each sees the findings of those above it.
DATA_CHECKS = (
    DataCheck(Code.CONSTANT_COLUMN, columns.constant_columns, is_dense, has_columns),
    DataCheck(Code.ID_COLUMN, columns.id_columns, is_dense, has_columns),
    DataCheck(Code.SENTINEL_VALUE, columns.sentinel_values, is_dense, has_columns),
    DataCheck(Code.EXTREME_VALUE, columns.extreme_values, is_dense, has_columns),
    DataCheck(Code.UNDECLARED_SERIES, panels.undeclared_series, panels.may_be_panel),
    DataCheck(Code.GROUP_LEAK, split_leaks.group_leaks, is_dense, has_columns, by_label=True),
    DataCheck(Code.TIME_LEAK, split_leaks.time_leaks, is_dense, has_columns, by_label=True),
    DataCheck(Code.TARGET_LEAK, target_leak.target_leaks, can_pass=has_columns, by_label=True),
    DataCheck(Code.DUPLICATE_ROWS, duplicates.duplicate_rows, duplicates.can_compare, duplicates.sees_contents),
    DataCheck(Code.OVERSAMPLED_ROWS, oversampling.oversampled_rows, has_dense_classes, has_columns),
    DataCheck(Code.IMBALANCE, counts.imbalance, has_classes),
    DataCheck(Code.RARE_CLASS, counts.rare_classes, has_classes),
    DataCheck(Code.SMALL_DEV_SET, counts.small_dev_set),
    DataCheck(Code.MISSING_TARGET, lambda context: counts.missing_target(context.data.unlabelled)),
)


def check_data(data: Dataset, metric: str, dev_rows: IntArray, error: Estimate) -> Checked:
    """`dev_rows` are those that were scored, and `error` is the model's on them."""
    context, labels = CheckContext(data, metric, dev_rows, error), len(data.split.table.labels)
    checks = [check for check in DATA_CHECKS if check.applies(data)]
    for check in checks:
        context.findings.extend(_of_each_label(check, context) if check.by_label and labels else check.run(context))
    complete = [check for check in checks if not (check.by_label and labels > MOST_CHECKED_LABELS)]
    return Checked(context.findings, {check.code for check in complete if check.can_pass(data)})


def _of_each_label(check: DataCheck, context: CheckContext) -> Iterable[Finding]:
    """One finding for each set of columns, in the words of the first label that shows it."""
    found: dict[tuple[str, ...], Finding] = {}
    for one in context.of_each_label():
        for finding in check.run(one):
            found.setdefault(finding.columns, finding)
    return found.values()
