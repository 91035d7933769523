"""The summary: what is wrong, what to do, what it will gain, and what not to bother with."""

from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from fitdoctor.core.errors import harmless
from fitdoctor.core.figures import metric_label, with_interval
from fitdoctor.core.results import DiagnosisRecord, Finding, Verdict
from fitdoctor.report import words

WIDTH = 80
WIDEST = 100
MOST_ALSO = 3


def print_summary(found: DiagnosisRecord) -> None:
    console = Console(highlight=False)
    console.print(_unpadded(_summary(found), min(console.width, WIDEST)), soft_wrap=True)
    if code := next((step.code for step in words.next_steps(found) if step.code), ""):
        console.print(Text("\n# The remedy as code", "dim"))
        console.print(Text("\n".join(map(harmless, code.splitlines()))), soft_wrap=True)


def plain_summary(found: DiagnosisRecord) -> str:
    return _unpadded(_summary(found), WIDTH).plain


def _unpadded(content: RenderableType, width: int) -> Text:
    """Laid out, without the spaces that tables leave at the ends of lines."""
    rendered = Console(width=width, force_jupyter=False).render_lines(content, pad=False)
    lines = [Text.assemble(*((segment.text, segment.style or "") for segment in line)) for line in rendered]
    for line in lines:
        line.rstrip()
    return Text("\n").join(lines)


def _summary(found: DiagnosisRecord) -> RenderableType:
    colour = "green" if found.verdict == Verdict.GOOD_FIT else "yellow"
    first = words.undermining(found)
    rest = [*_findings([f for f in found.findings if f not in first]), *(("Note", _text(note)) for note in found.notes)]
    return Group(
        _text(words.headline(found), f"bold {colour}"),
        _text(found.reason),
        "",
        _labelled([*_findings(first), *_advice(found)]),
        "",
        _ladder(found),
        Group("", _labelled(rest)) if rest else Group(),
        "",
        _text(f"{words.subject(found)}: {words.split(found)}.", "dim"),
    )


def _advice(found: DiagnosisRecord) -> Iterator[tuple[str, Text]]:
    steps = words.next_steps(found)
    for label, step in zip(("Do this", "Or this"), steps, strict=False):
        yield label, _text(words.action(step), "bold")
        if outcome := " ".join(filter(None, [words.promise(found, step), step.caveat])):
            yield "", _text(outcome)
    if others := words.also_helps(found):
        yield "Also helps", _text(words.brief(found, others[:MOST_ALSO], with_gain=True))
    if (rows := words.more_rows(found)) not in steps:
        yield "More rows", _text(f"{rows.detail} {rows.caveat}".strip())
    if useless := words.not_worth_it(found):
        yield "Skip", _text(words.brief(found, useless, with_gain=False))


def _findings(findings: list[Finding]) -> Iterator[tuple[str, Text]]:
    for finding in findings:
        yield "Finding", Text.assemble(_text(f"{finding.code}: ", "yellow"), _text(finding.message))


def _labelled(rows: list[tuple[str, Text]]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="cyan", width=10, no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def _ladder(found: DiagnosisRecord) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="cyan", width=10, no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(style="dim", overflow="fold")
    for rung in words.ladder(found):
        table.add_row(rung.name, _text(with_interval(rung.error)), _text(rung.remark))
    return Group(_text(f"Error ladder: {metric_label(found.metric)} (90% interval)", "dim"), table)


def _text(text: str, style: str = "") -> Text:
    return Text(harmless(text), style)
