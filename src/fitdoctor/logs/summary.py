"""The summaries of errors that were measured elsewhere."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rich.console import Group, RenderableType

from fitdoctor._core.formatting import figure, with_interval
from fitdoctor._core.results import Remedy, Verdict
from fitdoctor._report import layout, wording
from fitdoctor._report.layout import labelled, note_rows, text
from fitdoctor.logs.result import Advice, EpochAdvice, EpochError, SizeAdvice, TrainingOutcome, Triage

MOST_DETAILED_REMEDIES = 3  # the rest are named without their detail
HEADLINES = wording.HEADLINES | {
    Verdict.GOOD_FIT: "Good fit: little is left to gain.",
    Verdict.INCONCLUSIVE: "Inconclusive: these figures cannot tell.",
}
OUTCOME_HEADLINES = {
    TrainingOutcome.DIVERGED: "Diverged at {when}.",
    TrainingOutcome.UNSTABLE: "Unstable: training got worse after {when}.",
    TrainingOutcome.OVERFITTING: "Overfitting after {when}.",
    TrainingOutcome.STILL_FALLING: "Still falling: training has not converged.",
    TrainingOutcome.FLAT: "Flat: training changed next to nothing.",
    TrainingOutcome.HEALTHY: "Healthy: training has levelled off.",
}


@dataclass(frozen=True)
class Step:
    label: str
    words: str
    bold: bool = False


@dataclass(frozen=True)
class Outline:
    """What both the terminal and the report show."""

    headline: str
    good: bool
    steps: list[Step]
    caption: str
    rows: list[tuple[str, str, str]]  # each a label, a figure and a remark


def summary(advice: Advice, outline: Outline) -> RenderableType:
    steps = [(step.label, text(step.words, "bold" * step.bold)) for step in outline.steps]
    return layout.paragraphs(
        Group(layout.headline(outline.headline, good=outline.good), text(advice.reason)),
        labelled(steps) if steps else None,
        layout.figures(outline.caption, outline.rows),
        labelled(note_rows(advice.notes)) if advice.notes else None,
        text("No model was refitted, so the remedies are untested.", "dim") if advice.remedies else None,
    )


def triage_outline(advice: Triage, show: Callable[[float], str] = figure) -> Outline:
    rows = [("Reference", show(advice.reference), "as you stated it")]
    below = advice.reference
    for name, error, rise in (
        ("Train", advice.train, "avoidable bias"),
        ("Train-dev", advice.train_dev, "variance"),
        ("Dev", advice.dev, "variance" if advice.train_dev is None else "mismatch"),
    ):
        if error is not None:
            rows.append((name, show(error), f"the rise is {rise}" if error > below else "no rise"))
            below = error
    steps = [*_steps(advice.remedies), *_skipped(advice)]
    return Outline(HEADLINES[advice.verdict], advice.verdict == Verdict.GOOD_FIT, steps, "Error ladder", rows)


def size_outline(advice: SizeAdvice) -> Outline:
    rows = [(f"{point.rows:,}", figure(point.dev), f"train {figure(point.train)}") for point in advice.curve]
    rows += [(f"{later.rows:,}", with_interval(later.dev), "forecast (90% interval)") for later in advice.forecasts]
    steps = list(_steps(tuple(remedy for remedy in advice.remedies if remedy.kind != advice.more_rows.kind)))
    steps += [
        Step("More rows", f"{advice.more_rows.detail} {advice.more_rows.caveat}".strip(), True),
        *_skipped(advice),
    ]
    caption = f"Dev {advice.metric} by training rows"
    return Outline(HEADLINES[advice.verdict], advice.verdict == Verdict.GOOD_FIT, steps, caption, rows)


def epoch_outline(advice: EpochAdvice) -> Outline:
    title = OUTCOME_HEADLINES[advice.course].format(when=f"{advice.unit} {advice.turning_point}")
    good = advice.course == TrainingOutcome.HEALTHY and advice.verdict in (None, Verdict.GOOD_FIT)
    if advice.course == TrainingOutcome.HEALTHY and advice.verdict:
        title = f"Training has levelled off. {HEADLINES[advice.verdict]}"
    points = (("First", advice.first), ("Best", advice.best), ("Last", advice.last))
    rows = [(name, f"{advice.unit} {point.epoch}", _errors(point)) for name, point in points if point]
    metric = advice.metric[0].upper() + advice.metric[1:]
    steps = [*_steps(advice.remedies), *_skipped(advice)]
    return Outline(title, good, steps, f"{metric}, by the log's own {advice.unit} numbers", rows)


def _steps(remedies: tuple[Remedy, ...]) -> Iterator[Step]:
    """A second fault's first cure is shown too, however many the first fault has."""
    leading = {remedy.cures: remedy for remedy in reversed(remedies)}.values()
    shown = sorted(remedies, key=lambda remedy: remedy not in leading)[:MOST_DETAILED_REMEDIES]
    before = None
    for remedy in (remedy for remedy in remedies if remedy in shown):
        label = "Do this" if before is None else "Or this" if remedy.cures == before.cures else "Then"
        yield Step(label, wording.action(remedy), bold=label != "Or this")
        before = remedy
    if rest := tuple(remedy for remedy in remedies if remedy not in shown):
        yield Step("Also try", _titles(rest))


def _skipped(advice: Advice) -> list[Step]:
    return [Step("Skip", _titles(advice.not_worth_it))] if advice.not_worth_it else []


def _titles(remedies: tuple[Remedy, ...]) -> str:
    first, *rest = (remedy.title for remedy in remedies)
    return "; ".join([first, *(title[0].lower() + title[1:] for title in rest)]) + "."


def _errors(point: EpochError) -> str:
    sides = (("train", point.train), ("dev", point.dev))
    return ", ".join(f"{side} {figure(error)}" for side, error in sides if error is not None) or "not finite"
