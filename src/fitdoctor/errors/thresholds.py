"""A threshold for a goal, with its quality on rows that did not choose it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import betaincinv

from fitdoctor._core.bootstrap import TAIL
from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import figure
from fitdoctor._core.types import FloatArray
from fitdoctor.errors.sampling import Sampling, f1_from_overlap, wilson
from fitdoctor.errors.threshold_records import ScoreTable, Threshold

FOLDS = 5
MOST_CUTS = 160  # they lie at most a point of recall apart, and far closer near 0 and 1
LEAST_FLAGGED = 20  # a precision seen on fewer rows is likely luck, unless they are most of the positives
NEARLY_ALL = 0.98


@dataclass(frozen=True)
class Goal:
    """With nothing set, the best F1. `costs` are those of a false positive and a false negative."""

    min_recall: float | None = None
    min_precision: float | None = None
    costs: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for name, least in self.required.items():
            if not (isinstance(least, Real) and 0 < least <= 1):
                raise InputError(f"The required {name} must be above 0 and at most 1, as in 0.9, not {least!r}.")
        if self.costs is not None and not (
            len(self.costs) == 2 and all(0 <= cost < math.inf for cost in self.costs) and any(self.costs)
        ):
            raise InputError("Give two costs from 0 upward, not both 0: a false positive's, then a false negative's.")

    @property
    def required(self) -> dict[str, float]:
        given = {"recall": self.min_recall, "precision": self.min_precision}
        return {name: least for name, least in given.items() if least is not None}

    def __str__(self) -> str:
        parts = [f"{name} of at least {least:g}" for name, least in self.required.items()]
        if self.costs:
            parts.append(
                "the least cost, at {:g} for a false positive and {:g} for a false negative".format(*self.costs)
            )
        return " and ".join(parts) or "the best F1"


def choose_threshold(
    is_positive: Any, scores: Any, goal: Goal, *, weights: Any = None, groups: Any = None, seed: int = 0
) -> Threshold:
    """The scores must come from a model that was not trained on these rows."""
    marks, sampling = np.asarray(is_positive, dtype=bool), Sampling.of(len(scores), weights, groups)
    table = score_table(marks, np.asarray(scores, dtype=float), sampling, np.random.default_rng(seed))
    return threshold_from(table, goal)


def score_table(
    is_positive: Any, scores: FloatArray, sampling: Sampling, rng: np.random.Generator
) -> ScoreTable | None:
    """None where a class is too rare both to choose a threshold and to test it."""
    fold, sides = sampling.folds(FOLDS, is_positive, rng), (is_positive, ~is_positive)
    if len(np.unique(fold[is_positive])) < 2 or is_positive.all():
        return None
    cuts = _cuts(scores, is_positive)
    cell = fold * (len(cuts) - 1) + np.searchsorted(cuts, scores) - 1
    weights, units = [], []
    for side in sides:
        part = sampling.take(side)
        by_fold = np.bincount(cell[side], part.weights, FOLDS * (len(cuts) - 1)).reshape(FOLDS, -1)
        weights.append(tuple(map(tuple, by_fold.tolist())))
        units.append(float(part.weights.sum() / part.effective_rows(scores[side] > np.median(scores[side]))))
    return ScoreTable(
        cuts=tuple(cuts), positives=weights[0], negatives=weights[1], positive_unit=units[0], negative_unit=units[1]
    )


def threshold_from(table: ScoreTable | None, goal: Goal) -> Threshold:
    """All rows choose it. For its quality, each fold is scored at the threshold that the other folds choose."""
    if table is None:
        raise InputError("A threshold needs at least two positive rows (or groups) and a negative one. Give more rows.")
    by_fold = table.above()
    whole = _Curve(table, *by_fold.sum(axis=0))
    place, reached = whole.choose(goal)
    if not reached:
        raise InputError(_refusal(whole, place, goal))
    held_out = [fold[:, _Curve(table, *(by_fold.sum(axis=0) - fold)).choose(goal)[0]] for fold in by_fold]
    hits, alarms = np.sum(held_out, axis=0).tolist()
    tested = _metrics(whole, hits, alarms, goal)
    # The folds' thresholds differ from the one returned, so each interval also spans what that one scores.
    own = _metrics(whole, float(whole.hits[place]), float(whole.alarms[place]), goal)
    one_class = list(_one_class(whole, place))
    return Threshold(
        value=table.cuts[place],
        goal=str(goal),
        metrics={
            name: Estimate(each.value, min(each.low, own[name].low), max(each.high, own[name].high))
            for name, each in tested.items()
        },
        one_class=bool(one_class),
        notes=(*one_class, *_unproven(whole, place, goal)),
    )


class _Curve:
    """Quality at each cut, on some folds."""

    def __init__(self, table: ScoreTable, hits: FloatArray, alarms: FloatArray) -> None:
        self.table, self.hits, self.alarms = table, hits.clip(0), alarms.clip(0)
        self.positives, self.negatives = float(self.hits[0]), float(self.alarms[0])
        self.flagged = self.rows(self.hits, self.alarms)
        self.recall = _ratio(self.hits, self.positives)
        self.precision = _ratio(self.hits, self.hits + self.alarms)

    def rows(self, positives: Any, negatives: Any) -> Any:
        """The independent rows that these weights are worth."""
        unit = _ratio(
            positives * self.table.positive_unit + negatives * self.table.negative_unit, positives + negatives
        )
        return _ratio(positives + negatives, unit)

    def assured(self, name: str) -> FloatArray:
        """What new rows reach with 95% confidence (Clopper and Pearson)."""
        rows = self.flagged if name == "precision" else self.rows(self.positives, 0.0)
        right = getattr(self, name) * rows
        return np.nan_to_num(betaincinv(right, rows - right + 1, TAIL)) * (right > 0)

    def choose(self, goal: Goal) -> tuple[int, bool]:
        """The place of the best cut, and whether it reaches the goal. If none does, that of the surest precision."""
        allowed = np.ones(len(self.hits), bool)
        if goal.min_recall:
            assured = self.assured("recall")
            allowed = assured >= min(goal.min_recall, assured.max())
        if goal.min_precision:
            assured = np.where(allowed, self.assured("precision"), -1)
            if assured.max() < goal.min_precision:
                enough = (self.flagged >= LEAST_FLAGGED) | (self.recall > 0.5)
                seen = allowed & enough & (self.precision >= goal.min_precision)
                return _middle_best(np.where(seen, assured, -1) if seen.any() else assured), bool(seen.any())
            allowed = assured >= goal.min_precision
        return _middle_best(np.where(allowed, self._merit(goal), -np.inf)), True

    def _merit(self, goal: Goal) -> FloatArray:
        if goal.costs:
            return goal.costs[1] * self.hits - goal.costs[0] * self.alarms
        if len(goal.required) == 1:
            return self.precision if goal.min_recall else self.recall
        return _ratio(self.hits, self.positives + self.hits + self.alarms)


def _cuts(scores: FloatArray, is_positive: Any) -> list[float]:
    """A best threshold lies just under a positive row's score, or above all scores."""
    positives, distinct = np.sort(scores[is_positive]), np.unique(scores)
    if len(np.unique(positives)) > MOST_CUTS:
        levels = (1 - np.cos(np.linspace(0, np.pi, MOST_CUTS))) / 2
        positives = positives[(levels * (len(positives) - 1)).round().astype(int)]
    places = np.unique(np.searchsorted(distinct, positives))
    inner = [_roundest(float(distinct[k - 1]), float(distinct[k])) for k in places[places > 0]]
    lowest, highest = float(distinct[0]), float(distinct[-1])
    return [0.0 if lowest > 0 else 2 * lowest - 1, *inner, max(highest, 1.0)]


def _roundest(low: float, high: float) -> float:
    """The shortest number in the middle half of a gap, so that it can be copied from a report."""
    middle = low / 2 + high / 2
    short = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    return next((cut for cut in short if abs(cut - middle) <= (high - low) / 4 and low <= cut < high), low)


def _ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole > 0, whole, 1)


def _middle_best(merit: FloatArray) -> int:
    best = np.flatnonzero(merit == merit.max())
    return int(best[len(best) // 2])


def _metrics(whole: _Curve, hits: float, alarms: float, goal: Goal) -> dict[str, Estimate]:
    def share(positives: float, negatives: float) -> Estimate:
        return wilson(min(float(_ratio(hits, positives + negatives)), 1.0), float(whole.rows(positives, negatives)))

    recall = share(whole.positives, 0.0)
    metrics = {
        "precision": share(hits, alarms),
        "recall": recall,
        "f1": f1_from_overlap(share(whole.positives, alarms)),
    }
    if goal.costs:
        alarm_rate = wilson(min(alarms / whole.negatives, 1.0), whole.negatives / whole.table.negative_unit)
        stakes = np.multiply(goal.costs, [whole.negatives, whole.positives]) / (whole.negatives + whole.positives)
        rates = np.array(
            [[alarm_rate.value, 1 - recall.value], [alarm_rate.low, 1 - recall.high], [alarm_rate.high, 1 - recall.low]]
        )
        cost, (below, above) = (
            float(rates[0] @ stakes),
            np.linalg.norm((rates[1:] - rates[0]) * stakes, axis=1).tolist(),
        )
        metrics["cost"] = Estimate(cost, max(cost - below, 0.0), cost + above)
    return metrics


def _one_class(whole: _Curve, place: int) -> Iterator[str]:
    flagged = whole.recall[place], whole.alarms[place] / whole.negatives
    for side, share in (("positive", min(flagged)), ("negative", 1 - max(flagged))):
        if share >= NEARLY_ALL:
            extent = "only: every" if share == 1 else "for almost all rows: nearly every"
            yield f"This threshold predicts one class {extent} row is {side}. The scores add nothing for this goal."


def _unproven(whole: _Curve, place: int, goal: Goal) -> Iterator[str]:
    for name, least in goal.required.items():
        if (assured := float(whole.assured(name)[place])) < least:
            yield (
                f"These rows reach a {name} of {least:g}, but are too few to promise it: "
                f"on new rows count on {figure(assured)}."
            )


def _refusal(whole: _Curve, place: int, goal: Goal) -> str:
    assured = math.floor(1000 * whole.assured("precision")[place]) / 1000
    return (
        f"No threshold can be relied on for {Goal(goal.min_recall, goal.min_precision)}. The best reachable precision "
        f"is {figure(whole.precision[place])}, at the threshold {whole.table.cuts[place]} with recall "
        f"{figure(whole.recall[place])}; on new rows count on {assured:g}. Ask for that or less, or improve the model."
    )
