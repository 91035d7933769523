"""`compare`: whether the second of two models is better, on the same rows."""

from dataclasses import replace
from numbers import Integral
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from fitdoctor._core.bootstrap import Losses
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.measurements import Failure
from fitdoctor._core.metrics import Metric, RowMetric, row_metric
from fitdoctor._core.predictions import Predictions
from fitdoctor._core.provenance import as_python, versions
from fitdoctor._core.types import ColumnName, Label, StrPath, TableLike, Task
from fitdoctor._data.ordering import blocks_of
from fitdoctor._data.several_labels import subject_of
from fitdoctor._data.target import checked_task
from fitdoctor._evaluation.metric_choice import choose_metric, task_of_metric
from fitdoctor._evaluation.quick_scores import OF_RANKS
from fitdoctor._evaluation.scorers import Scorer
from fitdoctor._io import json_results
from fitdoctor._learners import attempt
from fitdoctor.comparison.diagnoses import DiagnosisComparison
from fitdoctor.comparison.examples import examples, fixed_and_broken
from fitdoctor.comparison.pair import Given, Pair, paired
from fitdoctor.comparison.result import Comparison
from fitdoctor.comparison.slices import changed_slices
from fitdoctor.comparison.verdict import decide, paired_gain, rows_to_settle

LEAST_UNITS = 2  # rows or groups, without which there is no interval


def compare(
    y: ArrayLike,
    before: ArrayLike,
    after: ArrayLike,
    *,
    X: TableLike | None = None,
    metric: str | Scorer | None = None,
    groups: ColumnName | ArrayLike | None = None,
    sample_weight: ColumnName | ArrayLike | None = None,
    task: Task | None = None,
    classes: ArrayLike | None = None,
    positive: Label | None = None,
    image_folder: StrPath = ".",
    seed: int = 0,
) -> Comparison:
    """Tell whether a change helped, from two models' predictions of rows that neither was trained on.

    Parameters
    ----------
    y : array-like
        The true classes or amounts. For several labels to a row, a column of 0 and 1 for each.
    before, after : array-like
        Each model's amounts, classes or probabilities, from any framework. Probabilities are one column for the
        positive class, or one for each class or label.
    X : table, optional
        Slices are rules over its columns, as in `analyze_errors`.
    metric : str or scorer, optional
        As in `diagnose`. By default MSE, the Brier score, or without probabilities the error rate.
    groups, sample_weight, task, classes, positive, image_folder, seed
        As in `analyze_errors`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import numpy as np
    >>> y, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> fitdoctor.compare(y, y + noise, y + noise / 2).verdict
    'better'
    """
    settings = {name: each for name, each in locals().items() if name not in ("X", "y", "before", "after")}
    settings |= {"image_folder": None if image_folder == "." else str(image_folder)}
    call = as_python("compare", settings, ("y", "before", "after", *["X=X"] * (X is not None)))
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 upward, not {seed!r}.")
    by_ranks = isinstance(metric, str) and metric.startswith(OF_RANKS)
    task = checked_task(task) or task_of_metric(metric) or ("classification" if by_ranks else None)
    given = Given(
        y=y, X=X, weights=sample_weight, groups=groups, task=task, classes=classes, positive=positive, by_ranks=by_ranks
    )
    pair = paired(given, before, after)
    rows, table = pair.rows, pair.table
    if (len(table) if table.groups is None else table.groups.max() + 1) < LEAST_UNITS:
        raise InputError(f"One {'row' if table.groups is None else 'group'} cannot tell two models apart. Give more.")
    chosen, notes = _metric(pair, metric)
    first, second = (
        _losses(pair, chosen, name, each) for name, each in (("before", pair.before), ("after", pair.after))
    )
    verdict = decide(gain := paired_gain(first, second), first.value)

    by_row = chosen if isinstance(chosen, RowMetric) else _metric(pair, None, for_rows=True)[0]
    assert isinstance(by_row, RowMetric)
    losses = [by_row.by_row(table.y, each) for each in (pair.before, pair.after)]
    hidden = set()
    if features := rows.features:
        roles = {"sample_weight": sample_weight, "groups": groups}
        hidden = {features.index_of(name, role) for role, name in roles.items() if isinstance(name, str | int)}
        rows = replace(rows, features=features.described(None, Path(image_folder).absolute(), hidden))
    slices = changed_slices(rows, losses[0], losses[1], hidden, int(seed))
    fixed, broken = fixed_and_broken(pair, *losses)
    return Comparison(
        verdict=verdict,
        task=pair.task,
        metric=chosen.name,
        before=first.estimate,
        after=second.estimate,
        gain=gain,
        rows=len(table),
        rows_needed=rows_to_settle(gain, first.value, len(table)) if verdict == "inconclusive" else None,
        worse=tuple(slices.worse),
        better=tuple(slices.better),
        slice_metric="mse" if by_row.root else by_row.name,
        slice_search=slices.how,
        fixed=rows.positions[fixed].tolist(),
        broken=rows.positions[broken].tolist(),
        fixed_examples=examples(pair, fixed),
        broken_examples=examples(pair, broken),
        target=subject_of(table.labels) if table.labels else str(getattr(y, "name", None) or "y"),
        notes=(*pair.notes, *notes),
        call=call,
        versions=versions(),
    )


def load_comparison(path: StrPath) -> Comparison | DiagnosisComparison:
    """Open a comparison that was saved as JSON.

    Parameters
    ----------
    path : str or path
        A file written by `save` or by `fitdoctor compare --json`.

    Returns
    -------
    Comparison or DiagnosisComparison

    Examples
    --------
    >>> fitdoctor.compare([1.5, 2.5, 3.5], [1, 2, 3], [1.4, 2.4, 3.4]).save("comparison.json")
    >>> fitdoctor.load_comparison("comparison.json").rows
    3
    """
    return json_results.any_from_json(path, [Comparison, DiagnosisComparison], "comparison")


def _metric(pair: Pair, metric: str | Scorer | None, for_rows: bool = False) -> tuple[Metric, list[str]]:
    notes = []
    if pair.task == "classification" and not pair.probabilities:
        known = row_metric(metric)
        if (known and known.needs_probabilities) or (isinstance(metric, str) and metric.startswith(OF_RANKS)):
            raise InputError(f"The metric {metric!r} needs both models' probabilities. Give those, or use 'error'.")
        if pair.before.has("predict_proba") or pair.after.has("predict_proba"):
            notes.append("Only one model gives probabilities, so each row was taken as its likeliest class.")
        metric = "error" if for_rows else metric
    chosen, why = choose_metric(metric, pair.task, pair.probabilities, pair.table, pair.positive)
    if metric is None and why and chosen.name == "error":  # the plain choice for classes needs no word
        why = why[1:]
    return chosen, [*notes, *(note.replace("The model gives", "The predictions have") for note in why)]


def _losses(pair: Pair, metric: Metric, name: str, predictions: Predictions) -> Losses:
    table = pair.table
    blocks = blocks_of(table, np.arange(len(table)), metric.max_blocks)
    if isinstance(losses := attempt(lambda: metric.losses(table.y, predictions, table.weights, blocks)), Failure):
        raise InputError(f"The model {name!r} cannot be scored: {losses.message}. Choose another metric.")
    return losses
