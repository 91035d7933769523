"""The confusion matrix, and precision, recall, F1 and accuracy with their intervals."""

from collections.abc import Iterator

import numpy as np

from fitdoctor._core.estimate import Estimate, Z
from fitdoctor._core.exceptions import listed
from fitdoctor._core.types import FloatArray, IntArray
from fitdoctor.errors.inputs import Predictions
from fitdoctor.errors.records import Cells, ClassQuality
from fitdoctor.errors.sampling import Sampling, f1_from_overlap

CLASS_METRICS = ("precision", "recall", "f1")


def confusion_cells(rows: Predictions, sampling: Sampling) -> Cells:
    cells, cell_of = np.unique(rows.true * len(rows.classes) + rows.predicted, return_inverse=True)
    true, predicted = np.divmod(cells, len(rows.classes))
    return Cells(*(tuple(each.tolist()) for each in (true, predicted, np.bincount(cell_of, sampling.weights))))


def class_qualities(rows: Predictions, sampling: Sampling) -> tuple[ClassQuality, ...]:
    """A figure with no rows to stand on is 0, as in scikit-learn, and its interval runs from 0 to 1."""
    right = rows.true == rows.predicted

    def share(among: IntArray) -> Estimate:
        return sampling.take(among).share(right[among])

    members = zip(
        rows.classes, *(_members(each, len(rows.classes)) for each in (rows.true, rows.predicted)), strict=True
    )
    return tuple(
        ClassQuality(
            label, len(true), share(said), share(true), f1_from_overlap(share(np.r_[true, said[~right[said]]]))
        )
        for label, true, said in members
    )


def class_metrics(rows: Predictions, sampling: Sampling, qualities: tuple[ClassQuality, ...]) -> dict[str, Estimate]:
    """Of the positive class, or else the means over the classes that occur."""
    accuracy = {"accuracy": sampling.share(rows.true == rows.predicted)}
    if rows.positive is not None:
        return accuracy | {name: getattr(qualities[rows.positive], name) for name in CLASS_METRICS}
    sides = {"precision": [rows.predicted], "recall": [rows.true], "f1": [rows.true, rows.predicted]}
    occurring = np.union1d(rows.true, rows.predicted)
    means = {}
    for name in CLASS_METRICS:
        each = [getattr(quality, name) for quality in qualities]
        influence = _influence(rows, sampling, np.array([estimate.value for estimate in each]), sides[name])
        means[name] = _mean([each[place] for place in occurring], sampling.margin(influence / len(occurring)))
    return accuracy | means


def class_notes(rows: Predictions) -> Iterator[str]:
    true, said = (np.bincount(each, minlength=len(rows.classes)) > 0 for each in (rows.true, rows.predicted))
    names = np.array(rows.classes, dtype=object)
    if said.sum() == 1 < len(names):
        yield f"Every row is predicted as {listed(names[said])}."
    elif (true & ~said).any():
        yield f"Never predicted, so with a precision of 0: {listed(names[true & ~said])}."
    if (said & ~true).any():
        yield f"Predicted but never true, so with a recall of 0: {listed(names[said & ~true])}."
    if (
        rows.scores is not None
        and rows.positive is not None
        and _runs_backward(rows.scores, rows.true == rows.positive)
    ):
        yield (
            f"Rows of the positive class {listed(names[[rows.positive]])} have lower scores than the rest. "
            "If the scores are another class's, name that one as positive."
        )


def _members(codes: IntArray, count: int) -> list[IntArray]:
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes, minlength=count).cumsum()[:-1])


def _influence(rows: Predictions, sampling: Sampling, values: FloatArray, sides: list[IntArray]) -> FloatArray:
    """Each class's figure is the weight of its right rows over that of its rows, summed over `sides`."""
    totals = np.sum([np.bincount(side, sampling.weights, len(values)) for side in sides], axis=0)
    right = rows.true == rows.predicted
    return np.sum([sampling.weights * (right - values[side]) / totals[side] for side in sides], axis=0)


def _mean(each: list[Estimate], joint_margin: float) -> Estimate:
    """The joint margin allows for classes that err together; their own margins, for those too small to have erred."""
    values, lows, highs = np.array([[estimate.value, estimate.low, estimate.high] for estimate in each]).T
    below, above = (max(joint_margin, float(np.linalg.norm(ends - values)) / len(each)) for ends in (lows, highs))
    value = float(values.mean())
    return Estimate(value, max(value - below, 0.0), min(value + above, 1.0))


def _runs_backward(scores: FloatArray, is_positive: IntArray) -> bool:
    sides = scores[is_positive], scores[~is_positive]
    if min(map(len, sides)) < 2:
        return False
    spread = np.sqrt(sum(side.var() / len(side) for side in sides))
    return bool(sides[1].mean() - sides[0].mean() > 2 * Z * spread)
