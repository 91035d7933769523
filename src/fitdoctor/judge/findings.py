"""Checks of the fits, each with a stable code."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from fitdoctor.core.errors import listed
from fitdoctor.core.figures import counted, figure
from fitdoctor.core.measurements import UNLIKE_SCALES, Failure, Inputs, Result
from fitdoctor.core.results import BETTER_TRAINING, Code, Finding, Verdict
from fitdoctor.judge.gains import Comparison
from fitdoctor.judge.health import training_faults

MOST_NAMED_FITS = 3
AT_ITERATION_LIMIT = (
    "Training stopped at its limit of iterations before it converged, and an unconverged model looks biased. "
    "Raise the limit, or standardise the columns."
)


def in_order(*findings: Finding) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: list(Code).index(Code(finding.code))))


def passed(applied: Collection[Code], found: Sequence[Finding]) -> tuple[str, ...]:
    return tuple(code.value for code in Code if code in applied and all(each.code != code for each in found))


def missing_target(rows: int) -> Iterator[Finding]:
    if rows:
        yield Finding(
            Code.MISSING_TARGET.value,
            f"The target is missing in {counted(rows, 'row')}, which the diagnosis leaves out. "
            "If those rows differ from the rest, so will their error.",
        )


def failed_fits(failures: Iterable[tuple[str, Failure]]) -> Iterator[Finding]:
    """One finding for each cause."""
    by_cause: dict[str, list[tuple[str, Failure]]] = defaultdict(list)
    for name, failure in failures:
        by_cause["diverged" if failure.diverged else "".join(filter(str.isalpha, failure.message))].append(
            (name, failure)
        )
    for failed in by_cause.values():
        names = list(dict.fromkeys(name for name, _ in failed))
        more = f"; and {len(names) - MOST_NAMED_FITS} more" if len(names) > MOST_NAMED_FITS else ""
        cause = "training diverged" if failed[0][1].diverged else failed[0][1].message
        yield Finding(
            Code.FAILED_FIT.value,
            f"Left out because the fit failed ({cause}): {'; '.join(names[:MOST_NAMED_FITS])}{more}.",
        )


def training_health(own: Result, divergence: Failure | None, constant_loss: float) -> list[Finding]:
    """The faults of the user's model that show in at least half of its fits.

    `constant_loss` gives the scale where a trace has none of its own.
    """
    if divergence:
        faults = training_faults(divergence.trace) if divergence.trace else {}
        advice = (
            f"{divergence.message.rstrip('.')}. Standardise the columns and the target, or lower the learning rate."
        )
        return [Finding(code, message) for code, message in ({Code.DIVERGED.value: advice} | faults).items()]
    traces = [
        fit.trace and replace(fit.trace, constant_loss=fit.trace.constant_loss or constant_loss) for fit in own.fits
    ]
    by_fit = [training_faults(trace) if trace else {} for trace in traces]
    for fit, faults in zip(own.fits, by_fit, strict=True):
        if fit.hit_iteration_limit:
            faults.setdefault(Code.NOT_CONVERGED.value, AT_ITERATION_LIMIT)
    counts = Counter(code for faults in by_fit for code in faults)
    common = [code for code, count in counts.items() if 2 * count >= len(by_fit)]
    return [Finding(code, next(faults[code] for faults in by_fit if code in faults)) for code in common]


def weighed(health: Iterable[Finding], comparisons: Sequence[Comparison], verdict: Verdict) -> Iterator[Finding]:
    """A training fault undermines a verdict of bias, unless refits show that the loss still to fall is no matter."""
    tried = [c for c in comparisons if c.trial.topic.kind in BETTER_TRAINING]
    in_vain = any(c.trial.topic.kind == "train_longer" for c in tried) and all(
        c.status in ("no_effect", "hurts") for c in tried
    )
    for finding in health:
        if finding.code == Code.NOT_CONVERGED and in_vain:
            yield replace(finding, message="Training ended before it converged, but more of it did not help on dev.")
        else:
            stuck = verdict == Verdict.INCONCLUSIVE and finding.code != Code.NOT_CONVERGED
            yield replace(finding, undermines=stuck or verdict in (Verdict.HIGH_BIAS, Verdict.HIGH_BIAS_AND_VARIANCE))


def unscaled_features(inputs: Inputs, comparisons: Sequence[Comparison], unhealthy: bool) -> Iterator[Finding]:
    """Unlike scales are a finding only where they do harm."""
    scaling = next((c for c in comparisons if c.trial.topic.kind == "normalize_inputs"), None)
    if inputs.unscaled and scaling and (scaling.status == "helps" or unhealthy):
        unlike = inputs.extremes if inputs.most_spread >= UNLIKE_SCALES * inputs.least_spread else ()
        named = f" ({listed(unlike)})" if unlike else ""
        yield Finding(
            Code.UNSCALED_FEATURES.value,
            f"The columns' standard deviations run from {figure(inputs.most_spread)} to {figure(inputs.least_spread)}"
            f"{named}, and this model needs them near 1. Standardise them.",
            unlike,
        )
