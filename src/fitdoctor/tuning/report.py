"""The summary and the report of tuning: how good the model is, and the steps that led to it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from fitdoctor._core.formatting import counted, share_with_interval, with_interval
from fitdoctor._core.metrics import metric_label
from fitdoctor._report import layout
from fitdoctor._report.html import render
from fitdoctor._report.layout import finding_rows, labelled, note_rows, text
from fitdoctor.errors import error_section, label_table

if TYPE_CHECKING:
    from fitdoctor.tuning.result import TunedThreshold, Tuning


def print_tuning(tuned: Tuning, verbose: bool = False) -> None:
    """The steps lose their settings and reasons where the result would otherwise scroll away."""
    whole = _summary(tuned, brief=False)
    layout.show(whole if verbose or layout.height(whole) <= layout.SCREEN else _summary(tuned, brief=True))


def plain_tuning(tuned: Tuning) -> str:
    return layout.plain(_summary(tuned, brief=False))


def tuning_page(tuned: Tuning) -> str:
    # The header has precision and recall on the test rows, and those of the dev rows would only confuse.
    section = tuned.errors and replace(error_section(tuned.errors), qualities=tuned.threshold is None)
    return render(
        "tuning/templates/page.html",
        tuned=tuned,
        headline=_headline(tuned),
        rule=_rule(tuned),
        work=_work(tuned),
        sureness=_sureness(tuned),
        section=section,
    )


def _headline(tuned: Tuning) -> str:
    part, error = ("Dev", tuned.dev) if tuned.test is None else ("Test", tuned.test)
    return f"{part} {metric_label(tuned.metric)}: {with_interval(error)}"


def _sureness(tuned: Tuning) -> str:
    gaps = [each.behind for each in tuned.leaderboard if each.behind]
    if not gaps:
        return "No other model was compared with it."
    nearest, close = share_with_interval(min(gaps, key=lambda gap: gap.value), 1), sum(gap.low <= 0 for gap in gaps)
    if not close:
        return f"It is surely better on dev than each other model tried. Its lead on the nearest is {nearest}."
    return (
        f"Dev cannot tell it from {close:,} of the {counted(len(gaps), 'other model')}, so that choice may be luck. "
        f"Its lead on the nearest is {nearest}."
    )


def _rule(tuned: Tuning) -> str:
    if each := tuned.label_thresholds:
        recall, precision = (_lowest(each, name) for name in ("recall", "precision"))
        return (
            f"It predicts each label above a probability of its own, for {each[0].goal}. "
            f"The lowest recall is {recall}, and the lowest precision {precision}."
        ) + (f" The highest cost for each row is {_highest_cost(each)}." if "cost" in each[0].metrics else "")
    if (chosen := tuned.threshold) is None:
        return ""
    recall, precision = (with_interval(chosen.metrics[name]) for name in ("recall", "precision"))
    return (
        f"It predicts {str(chosen.positive)!r} above a probability of {chosen.value}, for {chosen.goal}. "
        f"Recall is {recall}, and precision {precision}."
    ) + (f" The cost is {with_interval(cost)} for each row." if (cost := chosen.metrics.get("cost")) else "")


def _lowest(thresholds: Sequence[TunedThreshold], name: str) -> str:
    lowest = min(thresholds, key=lambda each: each.metrics[name].value)
    return f"{with_interval(lowest.metrics[name])} for {str(lowest.positive)!r}"


def _highest_cost(thresholds: Sequence[TunedThreshold]) -> str:
    highest = max(thresholds, key=lambda each: each.metrics["cost"].value)
    return f"{with_interval(highest.metrics['cost'])} for {str(highest.positive)!r}"


def _work(tuned: Tuning) -> str:
    tested = "" if tuned.test is None else f", {counted(tuned.test_rows, 'test row')}"
    return f"{tuned.task.capitalize()}: {counted(tuned.models_tried, 'model')} tried{tested}; 90% intervals."


def _summary(tuned: Tuning, brief: bool) -> RenderableType:
    errors = tuned.errors
    first = [finding for finding in tuned.findings if finding.undermines]
    rest = [*finding_rows(f for f in tuned.findings if not f.undermines), *note_rows(tuned.notes)]
    closing = [_work(tuned), *["--verbose adds: each step's settings and reason."] * brief]
    return layout.paragraphs(
        layout.fix_first(first),
        Group(
            layout.headline(_headline(tuned), good=tuned.test is not None and not first),
            *map(text, filter(None, [_rule(tuned)])),
        ),
        labelled(_steps(tuned, brief)),
        Group(text("On the dev rows", "dim"), label_table(errors)) if errors and errors.several_labels else None,
        Group(labelled(rest) if rest else Group(), *(text(line, "dim") for line in closing)),
    )


def _steps(tuned: Tuning, brief: bool) -> Iterator[tuple[str, Text]]:
    for number, step in enumerate(tuned.steps, 1):
        yield f"Step {number}", Text.assemble(text(step.title, "bold"), text(f": dev {with_interval(step.dev)}"))
        if brief:
            continue
        if step.detail:
            yield "", text(step.detail, "dim")
        yield "", text(step.reason)
