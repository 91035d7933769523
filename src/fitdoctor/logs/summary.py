"""The summaries of errors that were measured elsewhere."""

from collections.abc import Callable, Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from fitdoctor._core.formatting import figure, with_interval
from fitdoctor._core.results import Remedy, Verdict
from fitdoctor._report import layout, wording
from fitdoctor._report.layout import labelled, note_rows, text
from fitdoctor.logs.result import Advice, Course, EpochAdvice, EpochError, SizeAdvice, TriageRecord

MOST_STEPS = 3  # the rest are named without their detail
HEADLINES = wording.HEADLINES | {
    Verdict.GOOD_FIT: "Good fit: little is left to gain.",
    Verdict.INCONCLUSIVE: "Inconclusive: these figures cannot tell.",
}
COURSE_HEADLINES = {
    Course.DIVERGED: "Diverged at {when}.",
    Course.UNSTABLE: "Unstable: training got worse after {when}.",
    Course.OVERFITTING: "Overfitting after {when}.",
    Course.STILL_FALLING: "Still falling: training has not converged.",
    Course.FLAT: "Flat: training changed next to nothing.",
    Course.HEALTHY: "Healthy: training has levelled off.",
}


def triage_summary(found: TriageRecord, show: Callable[[float], str] = figure) -> RenderableType:
    rungs = [("Reference", show(found.reference), "as you stated it")]
    below = found.reference
    for name, error, rise in (
        ("Train", found.train, "avoidable bias"),
        ("Train-dev", found.train_dev, "variance"),
        ("Dev", found.dev, "variance" if found.train_dev is None else "mismatch"),
    ):
        if error is not None:
            rungs.append((name, show(error), f"the rise is {rise}" if error > below else "no rise"))
            below = error
    headline = layout.headline(HEADLINES[found.verdict], good=found.verdict == Verdict.GOOD_FIT)
    return _summary(found, headline, list(_steps(found.remedies)), layout.figures("Error ladder", rungs))


def size_summary(found: SizeAdvice) -> RenderableType:
    rows = [(f"{point.rows:,}", figure(point.dev), f"train {figure(point.train)}") for point in found.curve]
    rows += [(f"{later.rows:,}", with_interval(later.dev), "forecast (90% interval)") for later in found.forecasts]
    steps = list(_steps(tuple(remedy for remedy in found.remedies if remedy.kind != found.more_rows.kind)))
    steps.append(("More rows", text(f"{found.more_rows.detail} {found.more_rows.caveat}".strip(), "bold")))
    headline = layout.headline(HEADLINES[found.verdict], good=found.verdict == Verdict.GOOD_FIT)
    return _summary(found, headline, steps, layout.figures(f"Dev {found.metric} by training rows", rows))


def epoch_summary(found: EpochAdvice) -> RenderableType:
    title = COURSE_HEADLINES[found.course].format(when=f"{found.unit} {found.turning_point}")
    good = found.course == Course.HEALTHY and found.verdict in (None, Verdict.GOOD_FIT)
    if found.course == Course.HEALTHY and found.verdict:
        title = f"Training has levelled off. {HEADLINES[found.verdict]}"
    points = (("First", found.first), ("Best", found.best), ("Last", found.last))
    rows = [(name, f"{found.unit} {point.epoch}", _errors(point)) for name, point in points if point]
    table = layout.figures(f"{found.metric[0].upper()}{found.metric[1:]}, by the log's own {found.unit} numbers", rows)
    return _summary(found, layout.headline(title, good=good), list(_steps(found.remedies)), table)


def _summary(found: Advice, headline: Text, steps: list[tuple[str, Text]], table: RenderableType) -> RenderableType:
    if found.not_worth_it:
        steps = [*steps, ("Skip", text(_titles(found.not_worth_it)))]
    return Group(
        headline,
        text(found.reason),
        Group("", labelled(steps)) if steps else Group(),
        "",
        table,
        Group("", labelled(note_rows(found.notes))) if found.notes else Group(),
        Group("", text("No model was refitted, so the remedies are untested.", "dim")) if found.remedies else Group(),
    )


def _steps(remedies: tuple[Remedy, ...]) -> Iterator[tuple[str, Text]]:
    """A second fault's first cure is shown too, however many the first fault has."""
    leading = {remedy.cures: remedy for remedy in reversed(remedies)}.values()
    shown = sorted(remedies, key=lambda remedy: remedy not in leading)[:MOST_STEPS]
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
