"""The summary: what is wrong, what to do, what it will gain, and what not to bother with."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from fitdoctor._core.formatting import with_interval
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.results import Verdict
from fitdoctor._report import layout
from fitdoctor._report.layout import finding_rows, labelled, note_rows, text
from fitdoctor._report.wording import action
from fitdoctor.diagnosis import wording
from fitdoctor.errors import label_table

if TYPE_CHECKING:
    from fitdoctor.diagnosis.result import Diagnosis

MOST_ALSO = 3
MOST_SKIPPED = 6
OPTIONAL = (
    "each label",
    "error ladder",
    "code",
    "other remedies",
    "split",
)  # each is shown if it still fits, in this order


def print_summary(diagnosis: Diagnosis, verbose: bool = False) -> None:
    """One screen, so that the verdict does not scroll away. Findings and notes are never left out."""
    code = next((step.code for step in wording.next_steps(diagnosis) if step.code), "")
    contents = {"code": code, "other remedies": wording.also_helps(diagnosis), "each label": _labels(diagnosis)}
    present = [part for part in OPTIONAL if contents.get(part, True)]
    left_out = [] if verbose else present
    for part in present:
        fewer = [other for other in left_out if other != part]
        code_lines = len(code.splitlines()) + 2 if code and "code" not in fewer else 0
        if layout.height(_summary(diagnosis, fewer)) + code_lines <= layout.SCREEN:
            left_out = fewer
    layout.show(_summary(diagnosis, left_out))
    if code and "code" not in left_out:
        layout.show_code("The remedy as code", code)


def plain_summary(diagnosis: Diagnosis) -> str:
    return layout.plain(_summary(diagnosis, ()))


def _summary(diagnosis: Diagnosis, left_out: Collection[str]) -> RenderableType:
    first = wording.undermining(diagnosis)
    rest = [*finding_rows(f for f in diagnosis.findings if f not in first), *note_rows(wording.notes(diagnosis))]
    closing = [f"{wording.subject(diagnosis)}: {wording.split(diagnosis)}."] * ("split" not in left_out)
    closing += [f"--verbose adds: {', '.join(left_out)}."] * bool(left_out)
    return layout.paragraphs(
        labelled([("Cut short", text(" ".join(diagnosis.cut), "yellow"))]) if diagnosis.cut else None,
        layout.fix_first(first),
        Group(layout.headline(wording.headline(diagnosis), good=_is_good(diagnosis)), text(wording.reason(diagnosis))),
        labelled(_advice(diagnosis, "other remedies" not in left_out)),
        None if "each label" in left_out else _labels(diagnosis),
        None if "error ladder" in left_out else _ladder(diagnosis),
        Group(labelled(rest) if rest else Group(), *(text(line, "dim") for line in closing)),
    )


def _is_good(diagnosis: Diagnosis) -> bool:
    return diagnosis.verdict == Verdict.GOOD_FIT and not wording.undermining(diagnosis)


def _advice(diagnosis: Diagnosis, with_others: bool) -> Iterator[tuple[str, Text]]:
    steps = wording.next_steps(diagnosis)
    for label, step in zip(("Do this", "Or this"), steps, strict=False):
        yield label, text(action(step), "bold")
        if outcome := " ".join(filter(None, [wording.promise(diagnosis, step), step.caveat])):
            yield "", text(outcome)
    if with_others and (others := wording.also_helps(diagnosis)):
        yield "Also helps", text(wording.brief(diagnosis, others, with_gain=True, most=MOST_ALSO))
    yield from (("You asked", text(answer)) for answer in wording.answers(diagnosis))
    if (rows := wording.more_rows(diagnosis)) not in steps and not diagnosis.asked_rows:
        yield "More rows", text(f"{rows.detail} {rows.caveat}".strip())
    if useless := wording.not_worth_it(diagnosis):
        yield "Skip", text(wording.brief(diagnosis, useless, with_gain=False, most=MOST_SKIPPED))


def _labels(diagnosis: Diagnosis) -> RenderableType | None:
    return label_table(diagnosis.errors) if diagnosis.errors and diagnosis.errors.several_labels else None


def _ladder(diagnosis: Diagnosis) -> RenderableType:
    rows = [(row.name, with_interval(row.error), row.remark) for row in wording.ladder(diagnosis)]
    return layout.figures(f"Error ladder: {metric_label(diagnosis.metric)} (90% interval)", rows)
