"""Chooses the decision threshold for a goal, and measures its quality on rows that did not choose it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from msgspec import Struct
from scipy.special import betaincinv

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import figure
from fitdoctor._core.types import BoolArray, FloatArray, IntArray
from fitdoctor.errors.sampling import SampleDesign, f1_from_jaccard, wilson

FOLDS = 5
MOST_CUTS = 160  # they lie at most a point of recall apart, and far closer near 0 and 1
LEAST_FLAGGED = 20  # a precision seen on fewer rows is likely luck, unless they are most of the positives
NEARLY_ALL = 0.98
CONFIDENCE = 0.95  # that new rows reach a required recall or precision
COSTLY_MARGIN = 0.2  # of the other figure; where the margin takes more, a note says so


class Threshold(Struct, frozen=True, kw_only=True):
    """Rows whose score is above `value` are positive. The metrics are from rows that did not choose it."""

    value: float
    goal: str
    metrics: dict[str, Estimate]  # precision, recall, f1, and cost (for each row) where costs were given
    one_class: bool  # it gives all rows, or nearly all, the same class
    notes: tuple[str, ...]

    @property
    def precision(self) -> float:
        return self.metrics["precision"].value

    @property
    def recall(self) -> float:
        return self.metrics["recall"].value

    @property
    def f1(self) -> float:
        return self.metrics["f1"].value


class ScoreTable(Struct, frozen=True, kw_only=True):
    """The weight of the rows whose score is above each cut and not above the next, by fold."""

    cuts: tuple[float, ...]  # rising; every score is above the first, and none is above the last
    positives: tuple[tuple[float, ...], ...]
    negatives: tuple[tuple[float, ...], ...]
    # The weight that is worth one independent row. Groups and uneven weights raise it.
    positive_unit: float
    negative_unit: float

    def above(self) -> FloatArray:
        """True and false positives at each cut: folds × 2 × cuts."""
        between = np.stack([self.positives, self.negatives], axis=1)
        return np.pad(between[..., ::-1].cumsum(axis=2)[..., ::-1], ((0, 0), (0, 0), (0, 1)))


@dataclass(frozen=True)
class Goal:
    """With nothing set, the best F1. `costs` are those of a false positive and a false negative."""

    min_recall: float | None = None
    min_precision: float | None = None
    costs: tuple[float, float] | None = None
    confidence: float = CONFIDENCE

    def __post_init__(self) -> None:
        if not (isinstance(self.confidence, Real) and 0.5 <= self.confidence < 1):
            raise InputError(f"The confidence must be from 0.5 to under 1, as in 0.8, not {self.confidence!r}.")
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
        if parts and self.confidence != CONFIDENCE:
            parts[-1] += f" with {100 * self.confidence:g}% confidence"
        if self.costs:
            fp_cost, fn_cost = (f"{cost:g}" for cost in self.costs)
            parts.append(f"the least cost, at {fp_cost} for a false positive and {fn_cost} for a false negative")
        return " and ".join(parts) or "the best F1"


def choose_threshold(
    is_positive: BoolArray,
    scores: FloatArray,
    goal: Goal,
    *,
    weights: FloatArray | None = None,
    groups: IntArray | None = None,
    seed: int = 0,
) -> Threshold:
    """The scores must come from a model that was not trained on these rows."""
    values = np.asarray(scores, dtype=float)
    design = SampleDesign.of(len(values), weights, groups)
    table = score_table(np.asarray(is_positive, dtype=bool), values, design, np.random.default_rng(seed))
    return threshold_from(table, goal)


def score_table(
    is_positive: BoolArray, scores: FloatArray, design: SampleDesign, rng: np.random.Generator
) -> ScoreTable | None:
    """None where a class is too rare both to choose a threshold and to test it."""
    fold, sides = design.folds(FOLDS, is_positive, rng), (is_positive, ~is_positive)
    if len(np.unique(fold[is_positive])) < 2 or is_positive.all():
        return None
    cuts = _cuts(scores, is_positive)
    cell = fold * (len(cuts) - 1) + np.searchsorted(cuts, scores) - 1
    weights, units = [], []
    for side in sides:
        part = design.take(side)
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
    total = by_fold.sum(axis=0)
    curve = PrecisionRecallCurve(table, total)
    index, reached = curve.choose(goal)
    if not reached:
        raise InputError(_refusal(curve, index, goal))
    held_out = [fold[:, PrecisionRecallCurve(table, total - fold).choose(goal)[0]] for fold in by_fold]
    # The folds' thresholds differ from the one returned, so each interval also spans what that one scores.
    in_sample = _metrics(curve, total[:, index], goal)
    metrics = {
        name: Estimate(each.value, min(each.low, in_sample[name].low), max(each.high, in_sample[name].high))
        for name, each in _metrics(curve, np.sum(held_out, axis=0), goal).items()
    }
    one_class = list(_one_class_notes(curve, index))
    notes = (*one_class, *_unproven_notes(curve, index, goal), *_margin_notes(curve, index, goal))
    return Threshold(value=table.cuts[index], goal=str(goal), metrics=metrics, one_class=bool(one_class), notes=notes)


class PrecisionRecallCurve:
    """Quality at each cut. `counts` has the true and the false positives of some folds: 2 × cuts."""

    def __init__(self, table: ScoreTable, counts: FloatArray) -> None:
        self.cuts, self.positive_unit, self.negative_unit = table.cuts, table.positive_unit, table.negative_unit
        self.true_positives, self.false_positives = counts.clip(0)
        self.positives, self.negatives = float(self.true_positives[0]), float(self.false_positives[0])
        self.flagged = self.effective_rows(self.true_positives, self.false_positives)
        self.recall = _ratio(self.true_positives, self.positives)
        self.precision = _ratio(self.true_positives, self.true_positives + self.false_positives)

    def effective_rows(self, positives: FloatArray | float, negatives: FloatArray | float) -> FloatArray:
        """The independent rows that these weights are worth."""
        unit = _ratio(positives * self.positive_unit + negatives * self.negative_unit, positives + negatives)
        return _ratio(positives + negatives, unit)

    def lower_bound(self, name: str, confidence: float) -> FloatArray:
        """The precision or recall that new rows reach with that confidence (Clopper and Pearson)."""
        rows = self.flagged if name == "precision" else self.effective_rows(self.positives, 0.0)
        correct = getattr(self, name) * rows
        return np.nan_to_num(betaincinv(correct, rows - correct + 1, 1 - confidence)) * (correct > 0)

    def choose(self, goal: Goal) -> tuple[int, bool]:
        """The index of the best cut, and whether it reaches the goal. If none does, that of the surest precision."""
        allowed = np.ones(len(self.cuts), bool)
        if goal.min_recall:
            bound = self.lower_bound("recall", goal.confidence)
            allowed = bound >= min(goal.min_recall, bound.max())
        if goal.min_precision:
            bound = np.where(allowed, self.lower_bound("precision", goal.confidence), -1)
            if bound.max() < goal.min_precision:
                enough = (self.flagged >= LEAST_FLAGGED) | (self.recall > 0.5)
                observed = allowed & enough & (self.precision >= goal.min_precision)
                return _middle_argmax(np.where(observed, bound, -1) if observed.any() else bound), bool(observed.any())
            allowed = bound >= goal.min_precision
        return _middle_argmax(np.where(allowed, self._objective(goal), -np.inf)), True

    def _objective(self, goal: Goal) -> FloatArray:
        if goal.costs:
            return goal.costs[1] * self.true_positives - goal.costs[0] * self.false_positives
        if len(goal.required) == 1:
            return self.precision if goal.min_recall else self.recall
        return _ratio(self.true_positives, self.positives + self.true_positives + self.false_positives)


def _cuts(scores: FloatArray, is_positive: BoolArray) -> list[float]:
    """A best threshold lies just under a positive row's score, or above all scores."""
    positives, distinct = np.sort(scores[is_positive]), np.unique(scores)
    if len(np.unique(positives)) > MOST_CUTS:
        levels = (1 - np.cos(np.linspace(0, np.pi, MOST_CUTS))) / 2
        positives = positives[(levels * (len(positives) - 1)).round().astype(int)]
    indices = np.unique(np.searchsorted(distinct, positives))
    inner = [_shortest_between(float(distinct[k - 1]), float(distinct[k])) for k in indices[indices > 0]]
    lowest, highest = float(distinct[0]), float(distinct[-1])
    return [0.0 if lowest > 0 else 2 * lowest - 1, *inner, max(highest, 1.0)]


def _shortest_between(low: float, high: float) -> float:
    """The shortest number in the middle half of a gap, so that it can be copied from a report."""
    middle = low / 2 + high / 2
    short = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    return next((cut for cut in short if abs(cut - middle) <= (high - low) / 4 and low <= cut < high), low)


def _ratio(part: FloatArray | float, total: FloatArray | float) -> FloatArray:
    return part / np.where(total > 0, total, 1)


def _middle_argmax(values: FloatArray) -> int:
    best = np.flatnonzero(values == values.max())
    return int(best[len(best) // 2])


def _metrics(curve: PrecisionRecallCurve, counts: FloatArray, goal: Goal) -> dict[str, Estimate]:
    true_positives, false_positives = counts.tolist()

    def share_of(positives: float, negatives: float) -> Estimate:
        share = min(float(_ratio(true_positives, positives + negatives)), 1.0)
        return wilson(share, float(curve.effective_rows(positives, negatives)))

    recall, jaccard = share_of(curve.positives, 0.0), share_of(curve.positives, false_positives)
    metrics = {"precision": share_of(true_positives, false_positives), "recall": recall, "f1": f1_from_jaccard(jaccard)}
    if goal.costs:
        fpr = wilson(min(false_positives / curve.negatives, 1.0), curve.negatives / curve.negative_unit)
        unit_costs = np.multiply(goal.costs, [curve.negatives, curve.positives]) / (curve.negatives + curve.positives)
        rates = np.array([[fpr.value, 1 - recall.value], [fpr.low, 1 - recall.high], [fpr.high, 1 - recall.low]])
        cost = float(rates[0] @ unit_costs)
        below, above = np.linalg.norm((rates[1:] - rates[0]) * unit_costs, axis=1).tolist()
        metrics["cost"] = Estimate(cost, max(cost - below, 0.0), cost + above)
    return metrics


def _one_class_notes(curve: PrecisionRecallCurve, index: int) -> Iterator[str]:
    flagged = curve.recall[index], curve.false_positives[index] / curve.negatives
    for side, share in (("positive", min(flagged)), ("negative", 1 - max(flagged))):
        if share >= NEARLY_ALL:
            extent = "only: every" if share == 1 else "for almost all rows: nearly every"
            yield f"This threshold predicts one class {extent} row is {side}. The scores add nothing for this goal."


def _unproven_notes(curve: PrecisionRecallCurve, index: int, goal: Goal) -> Iterator[str]:
    for name, least in goal.required.items():
        if (bound := float(curve.lower_bound(name, goal.confidence)[index])) < least:
            yield (
                f"These rows reach a {name} of {least:g}, but are too few to promise it: "
                f"on new rows count on {figure(bound)}."
            )


def _margin_notes(curve: PrecisionRecallCurve, index: int, goal: Goal) -> Iterator[str]:
    if len(goal.required) == 1 and not goal.costs:
        name = "precision" if goal.min_recall else "recall"
        now, bolder = getattr(curve, name)[[index, curve.choose(replace(goal, confidence=0.5))[0]]]
        if now < (1 - COSTLY_MARGIN) * bolder:
            yield (
                f"Meeting the goal with {100 * goal.confidence:g}% confidence costs {name}: {figure(now)}, against "
                f"{figure(bolder)} at even odds. To risk more, lower the confidence (--confidence, or confidence=)."
            )


def _refusal(curve: PrecisionRecallCurve, index: int, goal: Goal) -> str:
    bound = math.floor(1000 * curve.lower_bound("precision", goal.confidence)[index]) / 1000
    return (
        f"No threshold can be relied on for {replace(goal, costs=None)}. The best reachable precision "
        f"is {figure(curve.precision[index])}, at the threshold {curve.cuts[index]} with recall "
        f"{figure(curve.recall[index])}; on new rows count on {bound:g}. Ask for that or less, or improve the model."
    )
