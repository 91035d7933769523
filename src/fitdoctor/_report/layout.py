"""How every summary is laid out on the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from fitdoctor._core.exceptions import printable
from fitdoctor._core.results import Finding

WIDTH = 80
WIDEST = 100
LABEL_WIDTH = 10
SCREEN = 22  # lines: a terminal of 24 then still shows a file written, and the next prompt


def show(content: RenderableType) -> None:
    console = Console(highlight=False)
    console.print(_unpadded(content, min(console.width, WIDEST)), soft_wrap=True)


def show_code(title: str, code: str) -> None:
    """Never wrapped, so that it can be pasted."""
    console = Console(highlight=False)
    console.print(Text(f"\n# {title}", "dim"))
    console.print(Text("\n".join(map(printable, code.splitlines()))), soft_wrap=True)


def plain(content: RenderableType) -> str:
    return _unpadded(content, WIDTH).plain


def height(content: RenderableType) -> int:
    return len(plain(content).splitlines())


def text(words: str, style: str = "") -> Text:
    """Shown as it is: neither markup nor control characters take effect."""
    return Text(printable(words), style)


def headline(words: str, *, good: bool) -> Text:
    return text(words, f"bold {'green' if good else 'yellow'}")


def labelled(rows: Iterable[tuple[str, Text]]) -> Table:
    table = _grid()
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def figures(title: str, rows: Iterable[tuple[str, str, str]]) -> RenderableType:
    """Each row is a label, a figure and a remark."""
    table = _grid()
    table.add_column(no_wrap=True)
    table.add_column(style="dim", overflow="fold")
    for row in rows:
        table.add_row(*map(text, row))
    return Group(text(title, "dim"), table)


def finding_rows(findings: Iterable[Finding]) -> Iterator[tuple[str, Text]]:
    for finding in findings:
        yield "Finding", Text.assemble(text(f"{finding.code}: ", "yellow"), text(finding.message))


def fix_first(findings: Sequence[Finding]) -> Table | None:
    return labelled(("Fix first", message) for _, message in finding_rows(findings)) if findings else None


def paragraphs(*parts: RenderableType | None) -> RenderableType:
    return Group(*[each for part in parts if part is not None for each in ("", part)][1:])


def note_rows(notes: Iterable[str]) -> Iterator[tuple[str, Text]]:
    return (("Note", text(note)) for note in notes)


def _grid() -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="cyan", width=LABEL_WIDTH, no_wrap=True)
    return table


def _unpadded(content: RenderableType, width: int) -> Text:
    """Laid out, without the spaces that tables leave at the ends of lines."""
    rendered = Console(width=width, force_jupyter=False).render_lines(content, pad=False)
    lines = [Text.assemble(*((segment.text, segment.style or "") for segment in line)) for line in rendered]
    for line in lines:
        line.rstrip()
    return Text("\n").join(lines)
