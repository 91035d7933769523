"""The sentences that the terminal summary and the HTML report share."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.formatting import counted, figure, percent
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.remedies import AUGMENTATION, BETTER_TRAINING, OTHER_FAMILY
from fitdoctor._core.results import TRAINING_FAULTS, Code, Finding, Remedy, Verdict
from fitdoctor._report.wording import HEADLINES

if TYPE_CHECKING:
    from fitdoctor.diagnosis.result import Diagnosis

WORTH_SWITCHING = 0.03  # of dev error, beyond what the model's own family gains
WORTH_LABELLING = 0.1  # of dev error, beyond what copies of the training images gain
WORTH_COLLECTING = 0.04  # of dev error, from twice the rows
SLIGHT = 0.002  # of an error: a smaller rise does not show in three digits


@dataclass(frozen=True)
class LadderRow:
    name: str
    error: Estimate
    remark: str


def headline(diagnosis: Diagnosis) -> str:
    if _training_is_at_fault(diagnosis):
        return "Training is at fault: the model looks biased because it has not converged."
    if undermining(diagnosis):
        return f"In doubt until that is fixed: {diagnosis.verdict.replace('_', ' ')}."
    return HEADLINES[diagnosis.verdict]


def reason(diagnosis: Diagnosis) -> str:
    """The verdict rests on a change within the model's family, but the first remedy may gain more. Then that leads."""
    first = next(iter(next_steps(diagnosis)), None)
    quoted = re.search(r"lowers dev .+? by (\d+%)\.", diagnosis.reason)
    if not (quoted and first and first.status == "helps"):
        return diagnosis.reason
    if (gain := percent(_gain(first), diagnosis.dev.value)) == quoted[1]:
        return diagnosis.reason
    change = "Replacing the model" if first.kind == OTHER_FAMILY.name else "Changing the model as below"
    return f"{change} lowers dev {metric_label(diagnosis.metric)} by {gain}. {diagnosis.reason}"


def notes(diagnosis: Diagnosis) -> list[str]:
    """Those on a cut stand at the top instead."""
    return [note for note in diagnosis.notes if note not in diagnosis.cut]


def undermining(diagnosis: Diagnosis) -> list[Finding]:
    """The findings to read before the verdict."""
    return [finding for finding in diagnosis.findings if finding.undermines]


def inapplicable(diagnosis: Diagnosis) -> list[str]:
    """The checks that neither passed nor found anything."""
    return [code.value for code in Code if code not in (*diagnosis.passed, *(each.code for each in diagnosis.findings))]


def subject(diagnosis: Diagnosis) -> str:
    run = diagnosis.run
    model = run.model[0].upper() + run.model[1:]
    size = counted(run.rows, run.items or "row")
    if run.columns and not run.items:  # a dataset shows none
        size += f" by {counted(run.columns, 'column')}"
    return f"{model} for {run.target} ({diagnosis.task}), {size}"


def split(diagnosis: Diagnosis) -> str:
    run = diagnosis.run
    sealed = f", {run.test_rows:,} test rows sealed" if run.test_rows else ""
    train_dev = f"{run.train_dev_rows:,} train-dev, " if run.train_dev_rows else ""
    dev = f"{round(run.dev_rows / run.folds):,} dev" + (
        f" in each of {run.split}" if run.folds > 1 else f" ({run.split})"
    )
    used = f"{run.train_rows:,} of " * bool(run.unused_rows)
    return f"{used}{run.train_rows + run.unused_rows:,} train, {train_dev}{dev}{sealed}"


def next_steps(diagnosis: Diagnosis) -> list[Remedy]:
    """The best remedy, and the best that keeps the family where that gains clearly less."""
    helpful = _helpful(diagnosis)
    cures = [remedy for remedy in helpful if remedy.cures == "mismatch"]
    if diagnosis.verdict == Verdict.DATA_MISMATCH and cures:  # the verdict's own cure is always shown
        copies = next((remedy for remedy in cures if remedy.kind == AUGMENTATION.name), None)
        if copies and copies is not helpful[0]:  # they need no new labels, so they may gain a little less
            near = _gain(helpful[0]) - _gain(copies) < WORTH_LABELLING * diagnosis.dev.value
            return [copies, helpful[0]] if near else [helpful[0], copies]
        return cures[:1] if cures[0] is helpful[0] else [helpful[0], cures[0]]
    if helpful:
        in_family = [remedy for remedy in helpful if remedy.keeps_family]
        if in_family and _gain(helpful[0]) - _gain(in_family[0]) < WORTH_SWITCHING * diagnosis.dev.value:
            return in_family[:1]
        return [*in_family[:1], helpful[0]] if _training_is_at_fault(diagnosis) else [helpful[0], *in_family[:1]]
    if all(remedy.kind in ("more_data", "new_features") for remedy in diagnosis.remedies):  # nothing needed trying
        return []
    rows = more_rows(diagnosis)
    if diagnosis.verdict == Verdict.INCONCLUSIVE and any(
        r.status == "untested" and r.caveat and r.kind != "new_features" for r in diagnosis.remedies
    ):
        return []
    if diagnosis.verdict == Verdict.DATA_MISMATCH:
        return [remedy for remedy in diagnosis.remedies if remedy.kind == "dev_like_rows"]
    lacks_features = diagnosis.verdict in (Verdict.NO_SIGNAL, Verdict.HIGH_BIAS)
    if diagnosis.verdict == Verdict.INCONCLUSIVE or (_worth_collecting(diagnosis) and not lacks_features):
        return [rows]
    return [remedy for remedy in diagnosis.remedies if remedy.kind == "new_features" and not remedy.code][:1]


def more_rows(diagnosis: Diagnosis) -> Remedy:
    return next(remedy for remedy in diagnosis.remedies if remedy.kind == "more_data")


def answers(diagnosis: Diagnosis) -> list[str]:
    """To the user's own questions on more rows."""
    rows, cost = diagnosis.asked_rows, diagnosis.asked_cost
    return [*([f"{rows.detail} {rows.caveat}".strip()] if rows else []), *([str(cost)] if cost else [])]


def also_helps(diagnosis: Diagnosis) -> list[Remedy]:
    shown = next_steps(diagnosis)
    return [remedy for remedy in _helpful(diagnosis) if not any(remedy is step for step in shown)]


def not_worth_it(diagnosis: Diagnosis) -> list[Remedy]:
    """Where the rows are too few, only what surely hurts can be ruled out."""
    if diagnosis.verdict == Verdict.INCONCLUSIVE:
        return [remedy for remedy in diagnosis.remedies if remedy.status == "hurts"]
    # What does nothing alone may still be part of the recommended change.
    recommended = {change for step in next_steps(diagnosis) for change in re.split("[,;] ", step.detail)}
    useless = [r for r in diagnosis.remedies if r.status in ("no_effect", "hurts") and r.detail not in recommended]
    advice = " ".join(step.title for step in next_steps(diagnosis) if step.kind == "several_settings").lower()
    useless = [remedy for remedy in useless if remedy.title.lower() not in advice]  # a shorter step of the same
    if _training_is_at_fault(diagnosis):  # its cures often work only together
        useless = [remedy for remedy in useless if remedy.kind not in BETTER_TRAINING]
    return useless if _worth_collecting(diagnosis) else [more_rows(diagnosis), *useless]


def promise(diagnosis: Diagnosis, remedy: Remedy) -> str:
    if remedy.gain is None or remedy.status != "helps":
        return ""
    dev, gain = diagnosis.dev.value, remedy.gain
    return (
        f"Dev {metric_label(diagnosis.metric)} falls from {figure(dev)} to {figure(dev - gain.value)}: "
        f"by {percent(gain.value, dev)} ({percent(gain.low, dev)} to {percent(min(gain.high, dev), dev)})."
    )


def brief(diagnosis: Diagnosis, remedies: list[Remedy], with_gain: bool, most: int | None = None) -> str:
    def one(remedy: Remedy) -> str:
        title = remedy.title[0].lower() + remedy.title[1:]
        if not (with_gain and remedy.gain):
            return title
        cost = f", with worse {remedy.trade_off}" * bool(remedy.trade_off)
        return f"{title} ({percent(remedy.gain.value, diagnosis.dev.value)}{cost})"

    shown = remedies[:most]
    text = "; ".join([*map(one, shown), *[f"and {len(remedies) - len(shown)} more"] * (len(shown) < len(remedies))])
    return f"{text[0].upper()}{text[1:]}." if text else ""


def ladder(diagnosis: Diagnosis) -> list[LadderRow]:
    source = (
        "as you stated it" if diagnosis.reference_model is None else f"an upper bound, from {diagnosis.reference_model}"
    )

    def row(name: str, error: Estimate, below: Estimate, cause: str) -> LadderRow:
        rise = error.value - below.value
        return LadderRow(
            name, error, f"+{figure(rise)}: {cause}" if rise > SLIGHT * error.value else f"no {cause} seen"
        )

    rows = [
        LadderRow("Reference", diagnosis.reference, source),
        row("Train", diagnosis.train, diagnosis.reference, "avoidable bias"),
    ]
    if diagnosis.train.value <= diagnosis.reference.value and diagnosis.verdict in (
        Verdict.HIGH_BIAS,
        Verdict.HIGH_BIAS_AND_VARIANCE,
    ):
        rows[-1] = LadderRow("Train", diagnosis.train, "the bias shows only in refits")
    if diagnosis.train_dev:
        rows.append(row("Train-dev", diagnosis.train_dev, diagnosis.train, "variance"))
    rows.append(row("Dev", diagnosis.dev, rows[-1].error, "mismatch" if diagnosis.train_dev else "variance"))
    if diagnosis.baseline_rule:
        return [*rows, LadderRow("Naive", diagnosis.baseline, diagnosis.baseline_rule)]
    return [*rows, LadderRow("Constant", diagnosis.baseline, "the same prediction for every row")]


def _training_is_at_fault(diagnosis: Diagnosis) -> bool:
    return any(finding.code in TRAINING_FAULTS for finding in undermining(diagnosis))


def _helpful(diagnosis: Diagnosis) -> list[Remedy]:
    return [] if diagnosis.verdict == Verdict.NO_SIGNAL else [r for r in diagnosis.remedies if r.status == "helps"]


def _worth_collecting(diagnosis: Diagnosis) -> bool:
    return _gain(more_rows(diagnosis)) > WORTH_COLLECTING * diagnosis.dev.value


def _gain(remedy: Remedy) -> float:
    return remedy.gain.value if remedy.gain else 0.0
