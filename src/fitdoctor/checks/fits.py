"""Findings about the fits: failures, faults of training, and unscaled inputs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy.special import entr

from fitdoctor._core.exceptions import listed
from fitdoctor._core.formatting import figure
from fitdoctor._core.measurements import UNLIKE_SCALES, Failure, Inputs
from fitdoctor._core.remedies import BETTER_TRAINING, NORMALIZE, TRAIN_LONGER
from fitdoctor._core.results import Code, Finding, Remedy, Verdict
from fitdoctor._core.types import Array, Task
from fitdoctor._data.several_labels import columns_of
from fitdoctor._evaluation.first_fits import FirstFits
from fitdoctor._learners import Traits
from fitdoctor.checks.checked import Checked
from fitdoctor.checks.training import training_faults

MOST_NAMED_FITS = 3
AT_ITERATION_LIMIT = (
    "Training stopped at its limit of iterations before it converged, and an unconverged model looks biased. "
    "Raise the limit, or standardise the columns."
)


def failed_fits(failures: Iterable[tuple[str, Failure]]) -> Iterator[Finding]:
    """One finding for each cause."""
    by_cause: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for name, failure in failures:
        cause = "training diverged" if failure.diverged else failure.message
        by_cause["".join(filter(str.isalpha, cause))].append((name, cause))  # figures differ from fit to fit
    for failed in by_cause.values():
        names, cause = list(dict.fromkeys(name for name, _ in failed)), failed[0][1]
        more = f"; and {len(names) - MOST_NAMED_FITS} more" if len(names) > MOST_NAMED_FITS else ""
        message = f"Left out because the fit failed ({cause}): {'; '.join(names[:MOST_NAMED_FITS])}{more}."
        yield Finding(Code.FAILED_FIT.value, message)


def training_health(first: FirstFits, y: Array, task: Task) -> list[Finding]:
    """The faults of the user's model that show in at least half of its fits. `y` is the training target."""
    if divergence := first.divergence:
        faults = training_faults(divergence.trace) if divergence.trace else {}
        fix = "Standardise the columns and the target, or lower the learning rate."
        faults = {Code.DIVERGED: f"{divergence.message.rstrip('.')}. {fix}"} | faults
        return [Finding(code.value, message) for code, message in faults.items()]
    # The scale for a trace that has none, as networks count it: half the squared error, or cross-entropy.
    entropies = (entr(pd.Series(column).value_counts(normalize=True)).sum() for column in columns_of(y))
    scale = float(np.var(y) / 2 if task == "regression" else sum(entropies))
    fits = first.user_model.fits
    messages: dict[Code, list[str]] = defaultdict(list)
    for fit in fits:
        trace = fit.trace
        faults = training_faults(replace(trace, constant_loss=trace.constant_loss or scale)) if trace else {}
        if fit.hit_iteration_limit:
            faults.setdefault(Code.NOT_CONVERGED, AT_ITERATION_LIMIT)
        for code, message in faults.items():
            messages[code].append(message)
    return [Finding(code.value, each[0]) for code, each in messages.items() if 2 * len(each) >= len(fits)]


def check_training(
    health: Sequence[Finding], first: FirstFits, tested: Sequence[Remedy], verdict: Verdict, traits: Traits
) -> Checked:
    """The training's `health` and the columns' scales, in the light of the remedies that were tested."""
    trace, applied = first.user_model.fits[0].trace, {Code.UNSCALED_FEATURES}
    if traits.function:  # neither its inputs nor its epochs can be seen
        applied = {Code.DIVERGED}
    elif traits.iterative or trace is not None:
        applied |= {Code.DIVERGED, Code.NOT_CONVERGED}
    if trace and trace.first_gradient_norms:
        applied |= {Code.EXPLODING_GRADIENTS, Code.VANISHING_GRADIENTS, Code.DEAD_UNITS}
    findings = [*_after_refits(health, tested, verdict), *_unscaled_features(first.inputs, tested, bool(health))]
    return Checked(findings, applied)


def check_failures(of_workers: Sequence[Finding], failures: Iterable[tuple[str, Failure]]) -> Checked:
    return Checked([*of_workers, *failed_fits(failures)], {Code.FAILED_FIT})


def _after_refits(health: Iterable[Finding], tested: Sequence[Remedy], verdict: Verdict) -> Iterator[Finding]:
    """A training fault undermines a verdict of bias, unless refits show that better training does not help."""
    tried = [remedy for remedy in tested if remedy.kind in BETTER_TRAINING]
    trained_longer = any(remedy.kind == TRAIN_LONGER.name for remedy in tried)
    in_vain = trained_longer and all(remedy.status in ("no_effect", "hurts") for remedy in tried)
    for finding in health:
        if finding.code == Code.NOT_CONVERGED and in_vain:
            yield replace(finding, message="Training ended before it converged, but more of it did not help on dev.")
        else:
            stuck = verdict == Verdict.INCONCLUSIVE and finding.code != Code.NOT_CONVERGED
            yield replace(finding, undermines=stuck or verdict in (Verdict.HIGH_BIAS, Verdict.HIGH_BIAS_AND_VARIANCE))


def _unscaled_features(inputs: Inputs, tested: Sequence[Remedy], unhealthy: bool) -> Iterator[Finding]:
    """Unlike scales are a finding only where they do harm."""
    scaling = next((remedy for remedy in tested if remedy.kind == NORMALIZE.name), None)
    if inputs.unscaled and scaling and (scaling.status == "helps" or unhealthy):
        unlike = inputs.extremes if inputs.max_std >= UNLIKE_SCALES * inputs.min_std else ()
        named = f" ({listed(unlike)})" if unlike else ""
        yield Finding(
            Code.UNSCALED_FEATURES.value,
            f"The columns' standard deviations run from {figure(inputs.max_std)} to {figure(inputs.min_std)}"
            f"{named}, and this model needs them near 1. Standardise them.",
            unlike,
        )
