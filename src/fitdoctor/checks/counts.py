"""Too few rows: of a class, or in the dev set."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import listed
from fitdoctor._core.formatting import counted, figure
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.results import Code, Finding

DOMINANT = 0.9  # of the rows: from here, always naming one class looks like skill
LEAST_CLASS_ROWS = 10  # two for each fold
FEW_DEV_ROWS, SOME_DEV_ROWS = 100, 1000
WIDE = 0.25  # of dev error, for half of its interval: remedies that gain less are hard to tell apart
FEW_DEV_GROUPS = 20


def imbalance(y: Any, metric: str, target: str) -> Iterator[Finding]:
    shares = pd.Series(y).value_counts(normalize=True)
    if shares.iloc[0] < DOMINANT:
        return
    blind = metric == "error"
    fix = "Accuracy hides how the others fare. Judge by"
    if not blind:
        fix = f"Accuracy would mislead, and {metric_label(metric)} does not. For decisions, choose a threshold, or try"
    yield Finding(
        Code.IMBALANCE.value,
        f"{shares.iloc[0]:.1%} of the rows are {listed(shares.index[:1])}. {fix} the metric "
        f"{'average_precision' if len(shares) == 2 else 'balanced_accuracy'}.",
        (target,),
        undermines=blind,
    )


def rare_classes(y: Any, never_trained: Any, target: str) -> Iterator[Finding]:
    counts = pd.Series(y).value_counts(ascending=True)
    if len(rare := counts[(counts < LEAST_CLASS_ROWS) | counts.index.isin(never_trained)]):
        unseen = f" Dev has {listed(never_trained)} where train does not." if len(never_trained) else ""
        rows = counted(int(rare.max()), "row") + " or fewer" * bool(len(rare) > 1 and rare.max() > 1)
        yield Finding(
            Code.RARE_CLASS.value,
            f"{'Class' if len(rare) == 1 else 'Classes'} {listed(rare.index)} {'has' if len(rare) == 1 else 'have'} "
            f"only {rows} outside the test set.{unseen} That is too few to learn or to score: collect more, or merge "
            "classes.",
            (target,),
        )


def small_dev_set(rows: int, groups: int | None, dev: Estimate) -> Iterator[Finding]:
    reach = (dev.high - dev.low) / 2 / dev.value if dev.value > 0 else 0.0
    few_groups = groups is not None and groups < FEW_DEV_GROUPS
    if few_groups or rows < FEW_DEV_ROWS or (rows < SOME_DEV_ROWS and reach > WIDE):
        size = counted(groups, "group") if groups and few_groups else counted(rows, "row")
        message = (
            f"Dev has only {size}, so small gains go unseen. Four times as many would halve the range of its error, "
            f"now {figure(dev.low)} to {figure(dev.high)}."
        )
        yield Finding(Code.SMALL_DEV_SET.value, message)
