"""The summary: what is wrong, what to do, what it will gain, and what not to bother with."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from fitdoctor.core.figures import metric_label, with_interval
from fitdoctor.core.results import DiagnosisRecord, Verdict
from fitdoctor.report import layout, words
from fitdoctor.report.layout import finding_rows, labelled, note_rows, text

MOST_ALSO = 3
MOST_SKIPPED = 6


def print_summary(found: DiagnosisRecord) -> None:
    layout.show(_summary(found))
    if code := next((step.code for step in words.next_steps(found) if step.code), ""):
        layout.show_code("The remedy as code", code)


def plain_summary(found: DiagnosisRecord) -> str:
    return layout.plain(_summary(found))


def _summary(found: DiagnosisRecord) -> RenderableType:
    first = words.undermining(found)
    rest = [*finding_rows(f for f in found.findings if f not in first), *note_rows(found.notes)]
    return Group(
        layout.headline(words.headline(found), good=found.verdict == Verdict.GOOD_FIT),
        text(found.reason),
        "",
        labelled([*finding_rows(first), *_advice(found)]),
        "",
        _ladder(found),
        Group("", labelled(rest)) if rest else Group(),
        "",
        text(f"{words.subject(found)}: {words.split(found)}.", "dim"),
    )


def _advice(found: DiagnosisRecord) -> Iterator[tuple[str, Text]]:
    steps = words.next_steps(found)
    for label, step in zip(("Do this", "Or this"), steps, strict=False):
        yield label, text(words.action(step), "bold")
        if outcome := " ".join(filter(None, [words.promise(found, step), step.caveat])):
            yield "", text(outcome)
    if others := words.also_helps(found):
        yield "Also helps", text(words.brief(found, others, with_gain=True, most=MOST_ALSO))
    if (rows := words.more_rows(found)) not in steps:
        yield "More rows", text(f"{rows.detail} {rows.caveat}".strip())
    if useless := words.not_worth_it(found):
        yield "Skip", text(words.brief(found, useless, with_gain=False, most=MOST_SKIPPED))


def _ladder(found: DiagnosisRecord) -> RenderableType:
    rungs = [(rung.name, with_interval(rung.error), rung.remark) for rung in words.ladder(found)]
    return layout.figures(f"Error ladder: {metric_label(found.metric)} (90% interval)", rungs)
