"""Remedies for training rows that are unlike the dev rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.pipeline import make_pipeline

from fitdoctor.core.errors import listed
from fitdoctor.core.figures import counted
from fitdoctor.core.measurements import Failure, Result, Topic, Trial
from fitdoctor.core.rows import stack_rows
from fitdoctor.data.table import Table
from fitdoctor.judge.shift import Shift
from fitdoctor.measure.ordering import bundles_of
from fitdoctor.measure.splits import Fold
from fitdoctor.measure.study import Rung, Study
from fitdoctor.models.adaptation import MuteColumns, Reweighted
from fitdoctor.models.anatomy import weights_keyword
from fitdoctor.remedies.directions import Direction
from fitdoctor.remedies.recipe import Recipe, Wrap

ADD_ROWS = Topic("dev_like_rows", "Add training rows like the dev set's", "mismatch", keeps_family=False)
REWEIGHT = Topic("reweight", "Weight the training rows toward the dev set", "mismatch")
DROP = Topic("drop_shifted_columns", "Drop shifted columns", "mismatch")
COLUMN_COUNTS = (1, 2, 4, 8)  # of the most shifted


def toward_dev(recipe: Recipe, shifts: Sequence[Shift], table: Table) -> Iterator[Direction]:
    if not shifts or sparse.issparse(table.X) or len(table.X.shape) != 2:
        return
    leading = [shifts[:count] for count in sorted({min(count, len(shifts)) for count in COLUMN_COUNTS})]
    for some in [*leading, *([shift] for shift in shifts[1:3])]:
        if len(names := [shift.column for shift in some]) < table.width:
            mute = Wrap(make_pipeline, f"{listed(names)} left out", before=MuteColumns(names))
            yield Direction(DROP, recipe, (recipe.wrapped(mute),), costly=True)
    for some in leading if weights_keyword(recipe.origin.estimator) else ():
        if means := {
            s.column: float(f"{s.aim:.6g}") if isinstance(s.aim, float) else s.aim
            for s in some
            if s.aim is not None and s.aim != {}
        }:
            weigh = Wrap(Reweighted, f"{listed(means)} matched", settings={"means": means})
            yield Direction(REWEIGHT, recipe, (recipe.wrapped(weigh),), costly=True)


def with_dev_rows(study: Study, recipe: Recipe) -> Trial | Failure | None:
    """Train on half of the dev rows too, and score the other half, both ways round unless time forbids."""
    split, (fold,) = study.split, study.split.folds
    train, dev = split.table.take(fold.train[: study.full.rows]), split.dev_table
    first, later = np.arange(len(train)), len(train) + np.arange(len(dev))
    half = bundles_of(replace(dev, groups=None) if dev.time is not None else dev, fold.dev, 2) == 0
    sides = [half] if dev.time is not None else [half, ~half]
    folds = tuple(Fold(np.concatenate([first, later[added]]), np.flatnonzero(~added)) for added in sides)
    weights = None
    if train.weights is not None:
        weights = np.concatenate(
            [train.weights, np.full(len(dev), train.weights.mean()) if dev.weights is None else dev.weights]
        )
    both = Table(stack_rows(train.X, dev.X), np.concatenate([train.y, dev.y]), weights)
    wider = Study(replace(split, table=both, folds=folds), study.task, study.metric, study.runner, False)
    added, own = wider.measure([(recipe.entry, wider.full), (recipe.entry, Rung(len(folds), len(train)))])
    if not isinstance(added, Result):
        return added
    if not isinstance(own, Result):
        return own
    detail = f"{counted(wider.full.rows - len(train), 'such row')}, taken from dev and scored on the rest"
    code = f"{recipe.code}# Fit it on your training rows together with rows from the dev set's source.\n"
    return Trial(ADD_ROWS, detail, code, recipe.estimator, added, own)
