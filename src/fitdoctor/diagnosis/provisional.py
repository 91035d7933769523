"""What the first fits alone suggest. It is shown while the refits run."""

from fitdoctor._core.formatting import figure
from fitdoctor._core.margins import MATTERS
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.results import Verdict
from fitdoctor._evaluation.first_fits import FirstFits
from fitdoctor.diagnosis.verdict import is_flawless, mismatch_is_real


def provisional_verdict(first: FirstFits, reference: float | None = None) -> Verdict:
    model, dev = first.user_model, first.user_model.error
    if first.divergence:
        return Verdict.INCONCLUSIVE
    if is_flawless(model, first.baseline) or (reference is not None and dev - reference < MATTERS * dev):
        return Verdict.GOOD_FIT
    if mismatch_is_real(model):
        return Verdict.DATA_MISMATCH
    if reference is None:
        overfits = model.likelier_fault == "variance"
    else:
        overfits = dev - model.train.value > model.train.value - reference
    return Verdict.HIGH_VARIANCE if overfits else Verdict.HIGH_BIAS


def provisional_summary(first: FirstFits, metric: str, reference: float | None) -> str:
    if first.divergence:
        return "Provisional: the model diverged. Refits will look for settings that train."
    model, verdict = first.user_model, provisional_verdict(first, reference)
    rungs = {
        "reference": reference,
        "train": model.train.value,
        "train-dev": model.train_dev.value if model.train_dev else None,
        "dev": model.error,
        "constant": first.baseline.error,
    }
    ladder = ", ".join(f"{name} {figure(error)}" for name, error in rungs.items() if error is not None)
    # Without a reference, the ladder cannot tell what a better model would remove from noise.
    doubt = " or a good fit" * (reference is None and verdict in (Verdict.HIGH_BIAS, Verdict.HIGH_VARIANCE))
    return f"Provisional verdict: {verdict.replace('_', ' ')}{doubt}. Ladder of {metric_label(metric)}: {ladder}."
