"""Checks of the fits, each with a stable code."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy.special import entr

from fitdoctor._core.exceptions import listed
from fitdoctor._core.formatting import counted, figure
from fitdoctor._core.measurements import UNLIKE_SCALES, Failure, Inputs
from fitdoctor._core.remedies import BETTER_TRAINING
from fitdoctor._core.results import Code, Finding, Remedy, Verdict
from fitdoctor._core.types import Array, Task
from fitdoctor._evaluation.first_fits import FirstFits
from fitdoctor.checks.checked import Checked
from fitdoctor.checks.training import training_faults

MOST_NAMED_FITS = 3
AT_ITERATION_LIMIT = (
    "Training stopped at its limit of iterations before it converged, and an unconverged model looks biased. "
    "Raise the limit, or standardise the columns."
)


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


def training_health(first: FirstFits, y: Array, task: Task) -> list[Finding]:
    """The faults of the user's model that show in at least half of its fits. `y` is the training target."""
    if divergence := first.divergence:
        faults = training_faults(divergence.trace) if divergence.trace else {}
        advice = (
            f"{divergence.message.rstrip('.')}. Standardise the columns and the target, or lower the learning rate."
        )
        return [Finding(code, message) for code, message in ({Code.DIVERGED.value: advice} | faults).items()]
    # The scale where a trace has none of its own, as networks count it: half the squared error, or cross-entropy.
    constant_loss = float(
        np.var(y) / 2 if task == "regression" else entr(pd.Series(y).value_counts(normalize=True)).sum()
    )
    traces = [
        fit.trace and replace(fit.trace, constant_loss=fit.trace.constant_loss or constant_loss)
        for fit in first.user_model.fits
    ]
    by_fit = [training_faults(trace) if trace else {} for trace in traces]
    for fit, faults in zip(first.user_model.fits, by_fit, strict=True):
        if fit.hit_iteration_limit:
            faults.setdefault(Code.NOT_CONVERGED.value, AT_ITERATION_LIMIT)
    counts = Counter(code for faults in by_fit for code in faults)
    common = [code for code, count in counts.items() if 2 * count >= len(by_fit)]
    return [Finding(code, next(faults[code] for faults in by_fit if code in faults)) for code in common]


def check_training(
    health: Sequence[Finding], first: FirstFits, tested: Sequence[Remedy], verdict: Verdict, *, iterative: bool
) -> Checked:
    """The training's `health` and the columns' scales, in the light of the remedies that were tested."""
    trace, applied = first.user_model.fits[0].trace, {Code.UNSCALED_FEATURES}
    if iterative or trace is not None:
        applied |= {Code.DIVERGED, Code.NOT_CONVERGED}
    if trace and trace.first_gradient_norms:
        applied |= {Code.EXPLODING_GRADIENTS, Code.VANISHING_GRADIENTS, Code.DEAD_UNITS}
    return Checked(
        [*_weighed(health, tested, verdict), *_unscaled_features(first.inputs, tested, bool(health))], applied
    )


def check_failures(of_workers: Sequence[Finding], failures: Iterable[tuple[str, Failure]]) -> Checked:
    return Checked([*of_workers, *failed_fits(failures)], {Code.FAILED_FIT})


def _weighed(health: Iterable[Finding], tested: Sequence[Remedy], verdict: Verdict) -> Iterator[Finding]:
    """A training fault undermines a verdict of bias, unless refits show that the loss still to fall is no matter."""
    tried = [c for c in tested if c.kind in BETTER_TRAINING]
    in_vain = any(c.kind == "train_longer" for c in tried) and all(c.status in ("no_effect", "hurts") for c in tried)
    for finding in health:
        if finding.code == Code.NOT_CONVERGED and in_vain:
            yield replace(finding, message="Training ended before it converged, but more of it did not help on dev.")
        else:
            stuck = verdict == Verdict.INCONCLUSIVE and finding.code != Code.NOT_CONVERGED
            yield replace(finding, undermines=stuck or verdict in (Verdict.HIGH_BIAS, Verdict.HIGH_BIAS_AND_VARIANCE))


def _unscaled_features(inputs: Inputs, tested: Sequence[Remedy], unhealthy: bool) -> Iterator[Finding]:
    """Unlike scales are a finding only where they do harm."""
    scaling = next((c for c in tested if c.kind == "normalize_inputs"), None)
    if inputs.unscaled and scaling and (scaling.status == "helps" or unhealthy):
        unlike = inputs.extremes if inputs.max_std >= UNLIKE_SCALES * inputs.min_std else ()
        named = f" ({listed(unlike)})" if unlike else ""
        yield Finding(
            Code.UNSCALED_FEATURES.value,
            f"The columns' standard deviations run from {figure(inputs.max_std)} to {figure(inputs.min_std)}"
            f"{named}, and this model needs them near 1. Standardise them.",
            unlike,
        )
