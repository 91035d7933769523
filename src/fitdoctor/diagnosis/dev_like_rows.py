"""The remedy that changes the rows and not the model: train on some rows from the dev set's source."""

from dataclasses import replace

import numpy as np

from fitdoctor._core.formatting import counted
from fitdoctor._core.measurements import Failure
from fitdoctor._core.remedies import DEV_LIKE_ROWS
from fitdoctor._data.ordering import blocks_of
from fitdoctor._data.splits import Fold
from fitdoctor._evaluation.evaluation import Evaluation, Fidelity
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._learners import Learner
from fitdoctor._search.trials import Trial


def with_dev_rows(evaluator: Evaluator, learner: Learner) -> Trial | Failure | None:
    """Train on half of the dev rows too, and score the other half, both ways round unless time or cost forbids."""
    split, (fold,) = evaluator.split, evaluator.folds
    train, dev = split.table.take(fold.train[: evaluator.full.rows]), split.dev_table
    first, later = np.arange(len(train)), len(train) + np.arange(len(dev))
    half = blocks_of(replace(dev, groups=None) if dev.time is not None else dev, fold.dev, 2) == 0
    sides = [half] if dev.time is not None or evaluator.few_fits else [half, ~half]
    folds = tuple(Fold(np.concatenate([first, later[added]]), np.flatnonzero(~added)) for added in sides)
    weights = None
    if train.weights is not None:
        dev_weights = np.full(len(dev), train.weights.mean()) if dev.weights is None else dev.weights
        weights = np.concatenate([train.weights, dev_weights])
    groups = None
    if train.groups is not None:  # for a model that cross-validates by them
        dev_groups = np.arange(len(dev)) if dev.groups is None else dev.groups
        groups = np.concatenate([train.groups, train.groups.max() + 1 + dev_groups])
    both = replace(train.followed_by(dev), weights=weights, groups=groups)
    wider = evaluator.on(replace(split, table=both, folds=folds), "with and without half of the dev rows")
    after, before = wider.evaluate([(learner, wider.full), (learner, Fidelity(len(folds), len(train)))])
    if not isinstance(after, Evaluation):
        return after
    if not isinstance(before, Evaluation):
        return before
    detail = f"{counted(wider.full.rows - len(train), 'such row')}, taken from dev and scored on the rest"
    code = f"{learner.code}# Fit it on your training rows together with rows from the dev set's source.\n"
    return Trial(DEV_LIKE_ROWS, learner, detail, code, after, before)
