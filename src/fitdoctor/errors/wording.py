"""An error analysis in words, for the terminal and the page alike."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import listed
from fitdoctor._core.formatting import counted, figure, with_interval
from fitdoctor.errors.classification import CLASS_METRICS, ClassQuality
from fitdoctor.errors.costs import Decision
from fitdoctor.errors.slices import Slice
from fitdoctor.errors.stored_columns import Cell, StoredIndex
from fitdoctor.errors.thresholds import Threshold

if TYPE_CHECKING:
    from fitdoctor.errors.result import ErrorAnalysis

NAMES = {"f1": "F1", "mse": "MSE", "rmse": "RMSE", "mae": "MAE", "mean_residual": "Offset"}
OUTCOMES = {"p_true": "probability of true", "p_predicted": "probability of predicted", "worst_label": "worst label"}


def error_name(analysis: ErrorAnalysis) -> str:
    return "Hamming loss" if analysis.several_labels else "error rate" if analysis.classes else "MSE"


def subject(analysis: ErrorAnalysis) -> str:
    return f"{analysis.target}, {counted(analysis.rows, 'weighted row' if analysis.weighted else 'row')}"


def headline(analysis: ErrorAnalysis) -> str:
    name = error_name(analysis)
    return f"{name[0].upper()}{name[1:]} {with_interval(analysis.error)}"


def metrics(analysis: ErrorAnalysis) -> list[tuple[str, Estimate, str]]:
    """Each metric's name, estimate and remark."""
    scope = (
        "mean over the classes" if analysis.positive is None else f"of the positive class {str(analysis.positive)!r}"
    )
    remarks = dict.fromkeys(CLASS_METRICS, scope) | {"mean_residual": "mean of true minus predicted"}
    if analysis.several_labels:
        remarks = dict.fromkeys(CLASS_METRICS, "mean over the labels") | {"accuracy": "rows with every label right"}
    return [(NAMES.get(name, name.title()), each, remarks.get(name, "")) for name, each in analysis.metrics.items()]


def confusions(analysis: ErrorAnalysis) -> list[tuple[int, int]]:
    """The true and predicted class of each cell off the diagonal, by their index, largest cell first."""
    weights = cell_weights(analysis)
    return sorted((pair for pair in weights if pair[0] != pair[1]), key=lambda pair: -weights[pair])


def cell_weights(analysis: ErrorAnalysis) -> dict[tuple[int, int], float]:
    cells = analysis.cells
    return dict(zip(zip(cells.true, cells.predicted, strict=True), cells.weight, strict=True)) if cells else {}


def matrix(analysis: ErrorAnalysis, classes: Sequence[int]) -> list[list[float]]:
    """The confusion matrix among the classes with these indices."""
    weights = cell_weights(analysis)
    return [[weights.get((true, predicted), 0.0) for predicted in classes] for true in classes]


def weakest_classes(analysis: ErrorAnalysis) -> list[ClassQuality]:
    return sorted(analysis.classes, key=lambda each: (not each.rows, each.f1.value))


def weakest_labels(analysis: ErrorAnalysis) -> list[tuple[ClassQuality, Threshold | None]]:
    chosen = {each.label: each.chosen for each in analysis.label_thresholds}
    return [(each, chosen.get(each.label)) for each in weakest_classes(analysis)]


def label_goal(analysis: ErrorAnalysis) -> str:
    """Empty where no label has a threshold."""
    goal = next((each.chosen.goal for each in analysis.label_thresholds if each.chosen), None)
    return f"Each threshold is for {goal}. The figures after it are from rows that did not choose it." if goal else ""


def label_caveats(analysis: ErrorAnalysis) -> list[str]:
    """On the thresholds. Labels that share one are named together."""
    labels: dict[str, list[object]] = {}
    for each in analysis.label_thresholds:
        for caveat in each.chosen.notes if each.chosen else [each.obstacle]:
            labels.setdefault(caveat, []).append(each.label)
    return [f"{listed(some)}: {caveat}" for caveat, some in labels.items()]


def amount(weight: float) -> str:
    return f"{weight:,.0f}" if weight == round(weight) else figure(weight)


def threshold_rule(analysis: ErrorAnalysis, chosen: Threshold) -> str:
    return f"Predict {str(analysis.positive)!r} above {chosen.value}, for {chosen.goal}."


def threshold_quality(chosen: Threshold) -> str:
    names = {"f1": "F1", "cost": "cost per row"}
    figures = ", ".join(f"{names.get(name, name)} {with_interval(each)}" for name, each in chosen.metrics.items())
    return f"On rows that did not choose it: {figures}."


def decision_quality(decision: Decision) -> str:
    return (
        f"Predict the class whose expected cost is least. A row then costs {with_interval(decision.cost)}, against "
        f"{with_interval(decision.likeliest_cost)} with the likeliest class. "
        f"That saves {with_interval(decision.saving)}."
    )


def slice_ceiling(each: Slice) -> Estimate:
    return Estimate(each.ceiling, *each.ceiling_interval)


def no_slices(analysis: ErrorAnalysis) -> str:
    return f"None confirmed. {analysis.slice_search}"


def suspects(analysis: ErrorAnalysis) -> str:
    if analysis.suspect_rows is None:
        return "Finding wrong labels needs the probability of each class."
    if not (count := analysis.suspect_rows.count):
        return "No label looks wrong."
    return f"{counted(count, 'label')} may be wrong."


def row_names(index: StoredIndex) -> list[str]:
    rows = zip(*(level.values for level in index), strict=True)
    return [", ".join(cell(label, 15) for label in labels) for labels in rows]


def cell(value: Cell, digits: int = 6) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"
    return "missing" if value is None else re.sub(r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1", str(value))
