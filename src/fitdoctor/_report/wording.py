"""Verdicts and remedies in words, for a diagnosis and for advice on the user's own figures."""

from fitdoctor._core.results import Remedy, Verdict

HEADLINES = {
    Verdict.HIGH_BIAS: "High bias: the model is too simple for the data.",
    Verdict.HIGH_VARIANCE: "High variance: the model fits noise in its training rows.",
    Verdict.HIGH_BIAS_AND_VARIANCE: "High bias and high variance: the model misses the pattern and fits noise.",
    Verdict.GOOD_FIT: "Good fit: no change of model would gain much.",
    Verdict.DATA_MISMATCH: "Data mismatch: the training rows are unlike the dev rows.",
    Verdict.NO_SIGNAL: "No signal: these columns do not predict the target.",
    Verdict.INCONCLUSIVE: "Inconclusive: there is too little evidence to tell.",
}


def action(remedy: Remedy) -> str:
    if remedy.status in ("forecast", "untested"):
        return f"{remedy.title}. {remedy.detail}"
    return f"{remedy.title}: {remedy.detail}." if remedy.detail else f"{remedy.title}."
