"""An error analysis in words, for the terminal and the page alike."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.formatting import counted, figure, with_interval
from fitdoctor.errors.records import Cells, ClassQuality, ErrorRecord, Slice, Tag
from fitdoctor.errors.stored_columns import Cell, StoredIndex
from fitdoctor.errors.threshold_records import Decision, Threshold

NAMES = {"f1": "F1", "mse": "MSE", "rmse": "RMSE", "mae": "MAE", "mean_residual": "Offset"}
OUTCOMES = {"p_true": "probability of true", "p_predicted": "probability of predicted"}


class Metric(NamedTuple):
    name: str
    estimate: Estimate
    remark: str


def error_name(found: ErrorRecord) -> str:
    return "error rate" if found.classes else "MSE"


def subject(found: ErrorRecord) -> str:
    return f"{found.target}, {counted(found.rows, 'weighted row' if found.weighted else 'row')}"


def headline(found: ErrorRecord) -> str:
    return f"{'Error rate' if found.classes else 'MSE'} {with_interval(found.error)}"


def metrics(found: ErrorRecord) -> list[Metric]:
    scope = "mean over the classes" if found.positive is None else f"of the positive class {str(found.positive)!r}"
    remarks = dict.fromkeys(("precision", "recall", "f1"), scope) | {"mean_residual": "mean of true minus predicted"}
    return [Metric(NAMES.get(name, name.title()), each, remarks.get(name, "")) for name, each in found.metrics.items()]


def confusions(found: ErrorRecord) -> Iterator[tuple[str, str, float]]:
    """True class, predicted class and weight, commonest first."""
    if cells := found.cells:
        labels = found.labels
        for true, said, weight in sorted(
            zip(cells.true, cells.predicted, cells.weight, strict=True), key=lambda c: -c[2]
        ):
            if true != said:
                yield str(labels[true]), str(labels[said]), weight


def matrix(found: ErrorRecord, places: list[int] | None = None) -> list[list[float]]:
    """The confusion matrix among some classes, or all."""
    cells, places = found.cells or Cells((), (), ()), places or list(range(len(found.classes)))
    weights = dict(zip(zip(cells.true, cells.predicted, strict=True), cells.weight, strict=True))
    return [[weights.get((true, said), 0.0) for said in places] for true in places]


def weakest_classes(found: ErrorRecord) -> list[ClassQuality]:
    return sorted(found.classes, key=lambda each: (not each.rows, each.f1.value))


def amount(weight: float) -> str:
    return f"{weight:,.0f}" if weight == round(weight) else figure(weight)


def threshold_rule(found: ErrorRecord, chosen: Threshold) -> str:
    return f"Predict {str(found.positive)!r} above {chosen.value}, for {chosen.goal}."


def threshold_quality(chosen: Threshold) -> str:
    names = {"f1": "F1", "cost": "cost per row"}
    told = ", ".join(f"{names.get(name, name)} {with_interval(each)}" for name, each in chosen.metrics.items())
    return f"On rows that did not choose it: {told}."


def decision_quality(decision: Decision) -> str:
    return (
        f"Predict the class whose expected cost is least. A row then costs {with_interval(decision.cost)}, against "
        f"{with_interval(decision.likeliest_cost)} with the likeliest class. "
        f"That saves {with_interval(decision.saving)}."
    )


def slice_ceiling(found: Slice) -> Estimate:
    return Estimate(found.ceiling, *found.ceiling_interval)


def slice_figures(found: ErrorRecord, each: Slice) -> str:
    return (
        f"{counted(each.rows, 'row')}, {error_name(found)} {figure(each.error.value)} against "
        f"{figure(each.error_elsewhere.value)} in no slice; ceiling {with_interval(slice_ceiling(each))}"
    )


def no_slices(found: ErrorRecord) -> str:
    return f"None confirmed. {found.slice_search}"


def tag_figures(found: ErrorRecord, tag: Tag) -> str:
    return (
        f"{len(tag.positions):,} of {len(found.read):,} read ({tag.share.value:.0%}); "
        f"ceiling {with_interval(tag.ceiling)}"
    )


def suspects(found: ErrorRecord) -> str:
    if found.suspect_rows is None:
        return "Finding wrong labels needs the probability of each class."
    if not (count := found.suspect_rows.count):
        return "No label looks wrong."
    return f"{counted(count, 'label')} may be wrong."


def row_names(index: StoredIndex) -> list[str]:
    return [
        ", ".join(cell(label, 15) for label in labels)
        for labels in zip(*(level.values for level in index), strict=True)
    ]


def cell(value: Cell, digits: int = 6) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"
    return "missing" if value is None else re.sub(r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1", str(value))
