"""Too few rows: of a class, in the dev set, or with a target."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import listed
from fitdoctor._core.formatting import counted, figure
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.results import Code, Finding
from fitdoctor._core.types import Array, ColumnName
from fitdoctor.checks.context import CheckContext

DOMINANT_CLASS = 0.9  # of the rows: from here, always predicting one class looks like skill
LEAST_CLASS_ROWS = 10  # two for each fold
SMALL_DEV_ROWS, SMALL_DEV_GROUPS = 100, 20  # a dev set with fewer is always reported
AMPLE_DEV_ROWS = 1000  # from here, a wide interval is not reported
WIDE_INTERVAL = 0.25  # of dev error, for half of its interval: remedies that gain less are hard to tell apart


def imbalance(context: CheckContext) -> Iterator[Finding]:
    shares = pd.Series(np.concatenate(context.y_by_side).ravel()).value_counts(normalize=True)
    if shares.iloc[0] < DOMINANT_CLASS:
        return
    by_accuracy, label = context.metric == "error", metric_label(context.metric)
    better = "average_precision" if len(shares) == 2 else "balanced_accuracy"
    fix = f"Accuracy hides how the others fare. Judge by the metric {better}"
    if not by_accuracy:
        fix = f"Accuracy would mislead, and {label} does not. For decisions, choose a threshold"
        fix += f", or try the metric {better}" * (better not in context.metric)
    cells = "labels' cells" if context.data.split.table.labels else "rows"
    message = f"{shares.iloc[0]:.1%} of the {cells} are {listed(shares.index[:1])}. {fix}."
    yield Finding(Code.IMBALANCE.value, message, (context.data.target,), undermines=by_accuracy)


def rare_classes(context: CheckContext) -> Iterator[Finding]:
    train, dev = context.y_by_side
    if labels := context.data.split.table.labels:
        yield from _rare_labels(np.concatenate([train, dev]), labels)
        return
    counts = pd.Series(np.concatenate([train, dev])).value_counts(ascending=True)
    never_trained = pd.Index(dev).difference(pd.Index(train), sort=False)
    if len(rare := counts[(counts < LEAST_CLASS_ROWS) | counts.index.isin(never_trained)]):
        classes, have = ("Class", "has") if len(rare) == 1 else ("Classes", "have")
        unseen = f" Dev has {listed(never_trained)} where train does not." if len(never_trained) else ""
        rows = counted(int(rare.max()), "row") + " or fewer" * bool(len(rare) > 1 and rare.max() > 1)
        message = (
            f"{classes} {listed(rare.index)} {have} only {rows} outside the test set.{unseen} "
            "That is too few to learn or to score: collect more, or merge classes."
        )
        yield Finding(Code.RARE_CLASS.value, message, (context.data.target,))


def _rare_labels(y: Array, labels: Sequence[ColumnName]) -> Iterator[Finding]:
    counts = np.minimum(y.sum(axis=0), len(y) - y.sum(axis=0))
    if rare := [labels[k] for k in np.argsort(counts, kind="stable") if counts[k] < LEAST_CLASS_ROWS]:
        subject = f"The label {listed(rare)} leaves its" if len(rare) == 1 else f"The labels {listed(rare)} leave their"
        most = int(counts[counts < LEAST_CLASS_ROWS].max())
        rows = f"only {counted(most, 'row')}" + " or fewer" * (len(rare) > 1) if most else "no row"
        message = (
            f"{subject} usual value in {rows} outside the test set. That is too few to learn or to score: "
            "collect more, or merge or drop labels."
        )
        yield Finding(Code.RARE_CLASS.value, message, tuple(map(str, rare)))


def small_dev_set(context: CheckContext) -> Iterator[Finding]:
    error, rows, dev = context.dev_error, len(context.dev_rows), context.data.split.dev_table
    is_wide = error.value > 0 and (error.high - error.low) / 2 / error.value > WIDE_INTERVAL
    if dev.groups is not None and (groups := len(np.unique(dev.groups[context.dev_rows]))) < SMALL_DEV_GROUPS:
        size = counted(groups, "group")
    elif rows < SMALL_DEV_ROWS or (rows < AMPLE_DEV_ROWS and is_wide):
        size = counted(rows, "row")
    else:
        return
    message = (
        f"Dev has only {size}, so small gains go unseen. Four times as many would halve the range of its error, "
        f"now {figure(error.low)} to {figure(error.high)}."
    )
    yield Finding(Code.SMALL_DEV_SET.value, message)


def missing_target(rows: int) -> Iterator[Finding]:
    if rows:
        yield Finding(
            Code.MISSING_TARGET.value,
            f"The target is missing in {counted(rows, 'row')}, which the diagnosis leaves out. "
            "If those rows differ from the rest, so will their error.",
        )
