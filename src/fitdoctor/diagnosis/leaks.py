"""Where a leak is found, the model is refitted without it, for the error that new rows would have."""

from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs
from scipy import sparse

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import figure, with_interval
from fitdoctor._core.measurements import Failure
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.results import Code, Finding
from fitdoctor._core.types import IntArray
from fitdoctor._data.columns import as_dates, kind_of
from fitdoctor._data.frames import as_frame, commonest_values, with_constant_columns
from fitdoctor._data.splits import Plan, Split, check_enough_rows, split_rows
from fitdoctor._data.table import Table
from fitdoctor._evaluation.evaluation import Evaluation, Fidelity
from fitdoctor._evaluation.experiment import Experiment
from fitdoctor.checks import Checked

HOW = {Code.TARGET_LEAK: "Refitted without {}", Code.GROUP_LEAK: "Split by it", Code.TIME_LEAK: "Split by it"}


def with_honest_errors(checked: Checked, experiment: Experiment, user_model: Evaluation) -> Checked:
    findings = [_refitted(each, experiment, user_model) if each.code in HOW else each for each in checked.findings]
    return replace(checked, findings=findings)


def _refitted(finding: Finding, experiment: Experiment, user_model: Evaluation) -> Finding:
    try:
        split = _without_leak(finding, experiment)
    except InputError:  # too few rows, groups or times to split by
        split = None
    if split is None:
        return finding
    evaluator = experiment.evaluator.on(split, "without the leak")
    fidelity = Fidelity(min(evaluator.full.folds, user_model.fidelity.folds), evaluator.full.rows)
    if user_model.rows < np.mean([len(fold.train) for fold in experiment.evaluator.folds]) - 1:  # a budget cut them
        fidelity = fidelity._replace(rows=min(fidelity.rows, user_model.rows))
    (result,) = evaluator.evaluate([(experiment.learner, fidelity)])
    how = HOW[Code(finding.code)].format("it" if len(finding.columns) == 1 else "them")
    if isinstance(result, Evaluation):
        error = f"{metric_label(evaluator.metric.name)} is {with_interval(result.dev.estimate)}"
        outcome = f"{how}, dev {error}, against {figure(user_model.error)} now."
    elif isinstance(result, Failure):
        outcome = f"{how}, the model failed: {result.message}."
    else:
        outcome = "No time or fits were left to measure the error without it."
    return structs.replace(finding, message=f"{finding.message} {outcome}")


def _without_leak(finding: Finding, experiment: Experiment) -> Split | None:
    """None where the leak is in the user's own split, or in rows that are no table."""
    data, split = experiment.data, experiment.data.split
    table = split.table
    if sparse.issparse(table.X) or (table.given and table.given.X is not None):
        return None
    names = [name for name in as_frame(table.X).columns if str(name) in finding.columns]
    if finding.code == Code.TARGET_LEAK:
        usual = commonest_values(table.X, names)
        muted, dev = (replace(each, X=with_constant_columns(each.X, usual)) for each in (table, split.dev_table))
        return replace(
            split, table=muted, dev_table=dev if split.has_user_dev else muted, folds=tuple(experiment.evaluator.folds)
        )
    if split.has_user_dev or not names:
        return None
    table = table.take(np.setdiff1d(np.arange(len(table) - split.added), split.test))
    codes = _codes(table, names[0])
    table = replace(table, groups=codes) if finding.code == Code.GROUP_LEAK else replace(table, time=codes)
    check_enough_rows(table, has_dev=False)
    plan = Plan(folds=not experiment.evaluator.few_fits)
    return split_rows(table, data.task, dev=None, hold_out_test=False, seed=data.seed, plan=plan)


def _codes(table: Table, name: object) -> IntArray:
    """In rising order. Rows without a value come first."""
    column = as_frame(table.X)[name]
    values = (
        as_dates(column) if kind_of(column) == "date" else column if kind_of(column) == "number" else column.astype(str)
    )
    return np.unique(pd.factorize(values, sort=True)[0], return_inverse=True)[1]
