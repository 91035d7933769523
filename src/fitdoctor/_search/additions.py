"""Finds what could be added to a model from the columns at hand."""

from typing import NamedTuple

from scipy import sparse

from fitdoctor._core.remedies import ADD_FEATURES
from fitdoctor._data.dataset import Dataset
from fitdoctor._data.frames import column_names
from fitdoctor._data.splits import outside_commonest
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._learners import Learner
from fitdoctor.features import Addition, Past, Residuals, find_features

MOST_COLUMNS = 1000  # more are pixels or counts, of which no pair has a meaning
LEAST_DEV_ROWS = 150  # on fewer, no feature could be chosen and then confirmed
LEAST_RARE_ROWS = 60  # and where fewer decide the error, the luck of the choice would pass for a gain
LEAST_SECONDS = 3.0  # of a budget: the search takes about one, and is of no use without refits


class Additions(NamedTuple):
    found: list[Addition]
    obstacle: str = ""  # why the columns were not searched


def find_additions(
    data: Dataset, evaluator: Evaluator, learner: Learner, evaluation: Evaluation, learn_metric: bool = True
) -> Additions:
    """`evaluation` is the learner's, with its outputs.

    A learnt metric is worth its time only beside a costly model, and only where no kernel machine does the same.
    """
    X, roles, runner = data.split.table.X, data.given.roles, evaluator.runner
    if not learner.traits.takes_features or evaluation.outputs is None:
        return Additions(
            [],
            "no column can be added to this model"
            if evaluation.outputs is not None
            else "the model gives no probabilities",
        )
    if sparse.issparse(X) or len(X.shape) != 2 or X.shape[1] > MOST_COLUMNS or not data.contents.plain:
        return Additions([], f"that takes a dense table of up to {MOST_COLUMNS:,} columns")
    if runner.interrupted or runner.seconds_left < LEAST_SECONDS:
        return Additions([], "there was no time left")
    time, series, folds = roles.column("time"), roles.column("series"), evaluator.folds[: len(evaluation.fits)]
    readable = time is not None and roles.groups is None and (series is not None or roles.series is None)
    past = Past.of(data.split, folds[0], evaluator.classes) if readable else None
    found = past.additions(time, series) if past and time is not None else []
    if len(evaluation.outputs) < LEAST_DEV_ROWS:
        return Additions(found, f"that takes {LEAST_DEV_ROWS} dev rows")
    if outside_commonest(evaluator.dev_y, data.task) * len(evaluation.outputs) < LEAST_RARE_ROWS:
        return Additions(found, f"that takes {LEAST_RARE_ROWS} dev rows outside the commonest class")
    residuals = Residuals(
        split=data.split,
        folds=folds,
        outputs=evaluation.outputs,
        classes=evaluator.classes,
        objective=evaluator.metric.objective,
        columns=[(column_names(X) or range(X.shape[1]))[place] for place in data.contents.plain],
        time=time,
    )
    return Additions(
        found
        + [
            Addition(ADD_FEATURES, group, time)
            for group in find_features(residuals, learn_metric and learner.traits.costly)
        ]
    )
