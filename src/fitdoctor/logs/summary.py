"""The summaries of errors that were measured elsewhere."""

from collections.abc import Callable, Iterable, Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from fitdoctor._core.formatting import figure, with_interval
from fitdoctor._core.results import Remedy, Verdict
from fitdoctor._report import layout, wording
from fitdoctor._report.layout import labelled, note_rows, text
from fitdoctor.logs.result import Advice, EpochAdvice, EpochError, SizeAdvice, TrainingOutcome, Triage

LabelledText = tuple[str, Text]  # a label, and what to do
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


def triage_summary(advice: Triage, show: Callable[[float], str] = figure) -> RenderableType:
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
    return _summary(advice, _headline(advice.verdict), _steps(advice.remedies), layout.figures("Error ladder", rows))


def size_summary(advice: SizeAdvice) -> RenderableType:
    rows = [(f"{point.rows:,}", figure(point.dev), f"train {figure(point.train)}") for point in advice.curve]
    rows += [(f"{later.rows:,}", with_interval(later.dev), "forecast (90% interval)") for later in advice.forecasts]
    steps = list(_steps(tuple(remedy for remedy in advice.remedies if remedy.kind != advice.more_rows.kind)))
    steps.append(("More rows", text(f"{advice.more_rows.detail} {advice.more_rows.caveat}".strip(), "bold")))
    table = layout.figures(f"Dev {advice.metric} by training rows", rows)
    return _summary(advice, _headline(advice.verdict), steps, table)


def epoch_summary(advice: EpochAdvice) -> RenderableType:
    title = OUTCOME_HEADLINES[advice.course].format(when=f"{advice.unit} {advice.turning_point}")
    good = advice.course == TrainingOutcome.HEALTHY and advice.verdict in (None, Verdict.GOOD_FIT)
    if advice.course == TrainingOutcome.HEALTHY and advice.verdict:
        title = f"Training has levelled off. {HEADLINES[advice.verdict]}"
    points = (("First", advice.first), ("Best", advice.best), ("Last", advice.last))
    rows = [(name, f"{advice.unit} {point.epoch}", _errors(point)) for name, point in points if point]
    metric = advice.metric[0].upper() + advice.metric[1:]
    table = layout.figures(f"{metric}, by the log's own {advice.unit} numbers", rows)
    return _summary(advice, layout.headline(title, good=good), _steps(advice.remedies), table)


def _headline(verdict: Verdict) -> Text:
    return layout.headline(HEADLINES[verdict], good=verdict == Verdict.GOOD_FIT)


def _summary(advice: Advice, headline: Text, steps: Iterable[LabelledText], table: RenderableType) -> RenderableType:
    steps = list(steps)
    if advice.not_worth_it:
        steps.append(("Skip", text(_titles(advice.not_worth_it))))
    return layout.paragraphs(
        Group(headline, text(advice.reason)),
        labelled(steps) if steps else None,
        table,
        labelled(note_rows(advice.notes)) if advice.notes else None,
        text("No model was refitted, so the remedies are untested.", "dim") if advice.remedies else None,
    )


def _steps(remedies: tuple[Remedy, ...]) -> Iterator[LabelledText]:
    """A second fault's first cure is shown too, however many the first fault has."""
    leading = {remedy.cures: remedy for remedy in reversed(remedies)}.values()
    shown = sorted(remedies, key=lambda remedy: remedy not in leading)[:MOST_DETAILED_REMEDIES]
    before = None
    for remedy in (remedy for remedy in remedies if remedy in shown):
        label = "Do this" if before is None else "Or this" if remedy.cures == before.cures else "Then"
        yield label, text(wording.action(remedy), "" if label == "Or this" else "bold")
        before = remedy
    if rest := tuple(remedy for remedy in remedies if remedy not in shown):
        yield "Also try", text(_titles(rest))


def _titles(remedies: tuple[Remedy, ...]) -> str:
    first, *rest = (remedy.title for remedy in remedies)
    return "; ".join([first, *(title[0].lower() + title[1:] for title in rest)]) + "."


def _errors(point: EpochError) -> str:
    sides = (("train", point.train), ("dev", point.dev))
    return ", ".join(f"{side} {figure(error)}" for side, error in sides if error is not None) or "not finite"
