"""The summary: what is wrong, what to do, what it will gain, and what not to bother with."""

from collections.abc import Collection, Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from fitdoctor.core.figures import metric_label, with_interval
from fitdoctor.core.results import DiagnosisRecord, Verdict
from fitdoctor.report import layout, words
from fitdoctor.report.layout import finding_rows, labelled, note_rows, text

MOST_ALSO = 3
MOST_SKIPPED = 6
OPTIONAL = ("error ladder", "code", "other remedies", "split")  # each is shown if it still fits, in this order


def print_summary(found: DiagnosisRecord, verbose: bool = False) -> None:
    """One screen, so that the verdict does not scroll away. Findings and notes are never left out."""
    code = next((step.code for step in words.next_steps(found) if step.code), "")
    present = [part for part in OPTIONAL if {"code": code, "other remedies": words.also_helps(found)}.get(part, True)]
    left_out = [] if verbose else present
    for part in present:
        fewer = [other for other in left_out if other != part]
        code_lines = len(code.splitlines()) + 2 if code and "code" not in fewer else 0
        if layout.height(_summary(found, fewer)) + code_lines <= layout.SCREEN:
            left_out = fewer
    layout.show(_summary(found, left_out))
    if code and "code" not in left_out:
        layout.show_code("The remedy as code", code)


def plain_summary(found: DiagnosisRecord) -> str:
    return layout.plain(_summary(found, ()))


def _summary(found: DiagnosisRecord, left_out: Collection[str]) -> RenderableType:
    first = words.undermining(found)
    rest = [*finding_rows(f for f in found.findings if f not in first), *note_rows(found.notes)]
    closing = [f"{words.subject(found)}: {words.split(found)}."] * ("split" not in left_out)
    closing += [f"--verbose adds: {', '.join(left_out)}."] * bool(left_out)
    return layout.paragraphs(
        layout.fix_first(first),
        Group(layout.headline(words.headline(found), good=_is_good(found)), text(found.reason)),
        labelled(_advice(found, "other remedies" not in left_out)),
        None if "error ladder" in left_out else _ladder(found),
        Group(labelled(rest) if rest else Group(), *(text(line, "dim") for line in closing)),
    )


def _is_good(found: DiagnosisRecord) -> bool:
    return found.verdict == Verdict.GOOD_FIT and not words.undermining(found)


def _advice(found: DiagnosisRecord, with_others: bool) -> Iterator[tuple[str, Text]]:
    steps = words.next_steps(found)
    for label, step in zip(("Do this", "Or this"), steps, strict=False):
        yield label, text(words.action(step), "bold")
        if outcome := " ".join(filter(None, [words.promise(found, step), step.caveat])):
            yield "", text(outcome)
    if with_others and (others := words.also_helps(found)):
        yield "Also helps", text(words.brief(found, others, with_gain=True, most=MOST_ALSO))
    if (rows := words.more_rows(found)) not in steps:
        yield "More rows", text(f"{rows.detail} {rows.caveat}".strip())
    if useless := words.not_worth_it(found):
        yield "Skip", text(words.brief(found, useless, with_gain=False, most=MOST_SKIPPED))


def _ladder(found: DiagnosisRecord) -> RenderableType:
    rungs = [(rung.name, with_interval(rung.error), rung.remark) for rung in words.ladder(found)]
    return layout.figures(f"Error ladder: {metric_label(found.metric)} (90% interval)", rungs)
