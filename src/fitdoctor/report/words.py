"""The sentences that the terminal summary and the HTML report share."""

from dataclasses import dataclass

from fitdoctor.core.estimate import Estimate
from fitdoctor.core.figures import counted, figure, metric_label, percent
from fitdoctor.core.results import BETTER_TRAINING, TRAINING_FAULTS, Code, DiagnosisRecord, Finding, Remedy, Verdict

HEADLINES = {
    Verdict.HIGH_BIAS: "High bias: the model is too simple for the data.",
    Verdict.HIGH_VARIANCE: "High variance: the model fits noise in its training rows.",
    Verdict.HIGH_BIAS_AND_VARIANCE: "High bias and high variance: the model misses the pattern and fits noise.",
    Verdict.GOOD_FIT: "Good fit: no change of model would gain much.",
    Verdict.DATA_MISMATCH: "Data mismatch: the training rows are unlike the dev rows.",
    Verdict.NO_SIGNAL: "No signal: these columns do not predict the target.",
    Verdict.INCONCLUSIVE: "Inconclusive: there is too little evidence to tell.",
}
WORTH_SWITCHING = 0.03  # of dev error, beyond what the model's own family gains
WORTH_COLLECTING = 0.04  # of dev error, from twice the rows
SLIGHT = 0.002  # of a rung: a smaller rise does not show in three digits


@dataclass(frozen=True)
class Rung:
    name: str
    error: Estimate
    remark: str


def headline(found: DiagnosisRecord) -> str:
    if _training_is_at_fault(found):
        return "Training is at fault: the model looks biased because it has not converged."
    if undermining(found):
        return f"In doubt until that is fixed: {found.verdict.replace('_', ' ')}."
    return HEADLINES[found.verdict]


def undermining(found: DiagnosisRecord) -> list[Finding]:
    """The findings to read before the verdict."""
    return [finding for finding in found.findings if finding.undermines]


def inapplicable(found: DiagnosisRecord) -> list[str]:
    """The checks that neither passed nor found anything."""
    return [code.value for code in Code if code not in (*found.passed, *(each.code for each in found.findings))]


def subject(found: DiagnosisRecord) -> str:
    run = found.run
    model = run.model[0].upper() + run.model[1:]
    return f"{model} for {run.target} ({found.task}), {counted(run.rows, 'row')} by {counted(run.columns, 'column')}"


def split(found: DiagnosisRecord) -> str:
    run = found.run
    sealed = f", {run.test_rows:,} test rows sealed" if run.test_rows else ""
    train_dev = f"{run.train_dev_rows:,} train-dev, " if run.train_dev_rows else ""
    dev = f"{round(run.dev_rows / run.folds):,} dev" + (
        f" in each of {run.split}" if run.folds > 1 else f" ({run.split})"
    )
    return f"{run.train_rows:,} train, {train_dev}{dev}{sealed}"


def next_steps(found: DiagnosisRecord) -> list[Remedy]:
    """The best remedy, and the best that keeps the family where that gains clearly less."""
    helpful = _helpful(found)
    cures = [remedy for remedy in helpful if remedy.cures == "mismatch"]
    if found.verdict == Verdict.DATA_MISMATCH and cures:  # the verdict's own cure is always shown
        return cures[:1] if cures[0] is helpful[0] else [helpful[0], cures[0]]
    if helpful:
        kin = [remedy for remedy in helpful if remedy.keeps_family]
        if kin and _gain(helpful[0]) - _gain(kin[0]) < WORTH_SWITCHING * found.dev.value:
            return kin[:1]
        return [*kin[:1], helpful[0]] if _training_is_at_fault(found) else [helpful[0], *kin[:1]]
    if all(remedy.kind in ("more_data", "new_features") for remedy in found.remedies):  # nothing needed trying
        return []
    rows = more_rows(found)
    if found.verdict == Verdict.INCONCLUSIVE and any(r.status == "untested" and r.caveat for r in found.remedies):
        return []
    if found.verdict == Verdict.DATA_MISMATCH:
        return [remedy for remedy in found.remedies if remedy.kind == "dev_like_rows"]
    lacks_features = found.verdict in (Verdict.NO_SIGNAL, Verdict.HIGH_BIAS)
    if found.verdict == Verdict.INCONCLUSIVE or (_worth_collecting(found) and not lacks_features):
        return [rows]
    return [remedy for remedy in found.remedies if remedy.kind == "new_features"]


def more_rows(found: DiagnosisRecord) -> Remedy:
    return next(remedy for remedy in found.remedies if remedy.kind == "more_data")


def also_helps(found: DiagnosisRecord) -> list[Remedy]:
    shown = next_steps(found)
    return [remedy for remedy in _helpful(found) if not any(remedy is step for step in shown)]


def not_worth_it(found: DiagnosisRecord) -> list[Remedy]:
    """Where the rows are too few, only what surely hurts can be ruled out."""
    if found.verdict == Verdict.INCONCLUSIVE:
        return [remedy for remedy in found.remedies if remedy.status == "hurts"]
    # What does nothing alone may still be part of the recommended change.
    recommended = {change for step in next_steps(found) for change in step.detail.split(", ")}
    useless = [r for r in found.remedies if r.status in ("no_effect", "hurts") and r.detail not in recommended]
    if _training_is_at_fault(found):  # its cures often work only together
        useless = [remedy for remedy in useless if remedy.kind not in BETTER_TRAINING]
    return useless if _worth_collecting(found) else [more_rows(found), *useless]


def action(remedy: Remedy) -> str:
    if remedy.status in ("forecast", "untested"):
        return f"{remedy.title}. {remedy.detail}"
    return f"{remedy.title}: {remedy.detail}." if remedy.detail else f"{remedy.title}."


def promise(found: DiagnosisRecord, remedy: Remedy) -> str:
    if remedy.gain is None or remedy.status != "helps":
        return ""
    dev, gain = found.dev.value, remedy.gain
    return (
        f"Dev {metric_label(found.metric)} falls from {figure(dev)} to {figure(dev - gain.value)}: "
        f"by {percent(gain.value, dev)} ({percent(gain.low, dev)} to {percent(min(gain.high, dev), dev)})."
    )


def brief(found: DiagnosisRecord, remedies: list[Remedy], with_gain: bool, most: int | None = None) -> str:
    def one(remedy: Remedy) -> str:
        title = remedy.title[0].lower() + remedy.title[1:]
        return f"{title} ({percent(remedy.gain.value, found.dev.value)})" if with_gain and remedy.gain else title

    shown = remedies[:most]
    text = "; ".join([*map(one, shown), *[f"and {len(remedies) - len(shown)} more"] * (len(shown) < len(remedies))])
    return f"{text[0].upper()}{text[1:]}." if text else ""


def ladder(found: DiagnosisRecord) -> list[Rung]:
    source = "as you stated it" if found.reference_model is None else f"an upper bound, from {found.reference_model}"

    def rung(name: str, error: Estimate, below: Estimate, cause: str) -> Rung:
        rise = error.value - below.value
        return Rung(name, error, f"+{figure(rise)}: {cause}" if rise > SLIGHT * error.value else f"no {cause} seen")

    rungs = [Rung("Reference", found.reference, source), rung("Train", found.train, found.reference, "avoidable bias")]
    if found.train.value <= found.reference.value and found.verdict in (
        Verdict.HIGH_BIAS,
        Verdict.HIGH_BIAS_AND_VARIANCE,
    ):
        rungs[-1] = Rung("Train", found.train, "the bias shows only in refits")
    if found.train_dev:
        rungs.append(rung("Train-dev", found.train_dev, found.train, "variance"))
    rungs.append(rung("Dev", found.dev, rungs[-1].error, "mismatch" if found.train_dev else "variance"))
    return [*rungs, Rung("Constant", found.baseline, "the same prediction for every row")]


def _training_is_at_fault(found: DiagnosisRecord) -> bool:
    return any(finding.code in TRAINING_FAULTS for finding in undermining(found))


def _helpful(found: DiagnosisRecord) -> list[Remedy]:
    return [] if found.verdict == Verdict.NO_SIGNAL else [r for r in found.remedies if r.status == "helps"]


def _worth_collecting(found: DiagnosisRecord) -> bool:
    return _gain(more_rows(found)) > WORTH_COLLECTING * found.dev.value


def _gain(remedy: Remedy) -> float:
    return remedy.gain.value if remedy.gain else 0.0
