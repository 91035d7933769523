"""Whether higher or lower is better for a log's metric, and how a score becomes an error."""

from dataclasses import dataclass

import numpy as np

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.metrics import METRICS
from fitdoctor._core.types import FloatArray
from fitdoctor._io.typed_figures import is_percentage, read_figure
from fitdoctor.logs.ladder import CLEAR_DIFFERENCE, PERFECT_SCORES, USUAL_SCORE

LOSS_WORDS = {"loss", "error", "cost", "mse", "rmse", "mae", "mape", "msle", "brier", "logloss", "mlogloss", "nll"}
LOSS_WORDS |= {"crossentropy", "entropy", "perplexity", "ppl", "wer", "cer", "hinge", "deviance", "divergence"}
SCORE_WORDS = {"accuracy", "auc", "auroc", "f1", "fbeta", "precision", "recall", "r2", "iou", "miou", "io", "dice"}
SCORE_WORDS |= {"map", "ap", "jaccard", "kappa", "mcc", "bleu", "rouge", "ndcg", "top1", "top5", "acc1", "acc5"}
ROUNDED_UP = 1 + 1e-6  # float32 can land a perfect score just above 1


@dataclass(frozen=True)
class ErrorScale:
    """How the log's figures become errors."""

    metric: str  # the name of the error
    perfect: int | None = None  # the best that a score can be; None for a loss
    in_percent: bool = False
    note: str = ""

    def errors(self, figures: FloatArray) -> FloatArray:
        return figures if self.perfect is None else np.maximum(self.perfect - figures, 0)

    def reference(self, typed: str | None, dev: FloatArray) -> tuple[float | None, str]:
        """The best possible error, and how it was read. Beside scores, people give a score as often as an error."""
        if typed is None:
            return None, ""
        in_points = is_percentage(typed) and self.in_percent
        value = read_figure(typed, "--reference") * (100 if in_points else 1)
        if not np.isfinite(value):
            raise InputError(f"--reference is {value}. Give a finite number.")
        if self.perfect is None:
            return value, f"The log seems to be in percent, so the reference is {value:g}." * in_points
        if self.perfect == 0:
            return abs(value), ""
        if value > self.perfect:
            raise InputError(
                f"--reference {typed} is on another scale than the log's scores, which end at {self.perfect}. "
                "Give the best possible score in the same unit."
            )
        if self.in_percent and not in_points and USUAL_SCORE < value <= 1:
            raise InputError(
                f"The log is in percent. Write --reference as {100 * value:g}%, or {value:g}% for an error."
            )
        if value < min(USUAL_SCORE * self.perfect, dev[np.isfinite(dev)].max(initial=-np.inf)):
            return value, f"The reference, {value:g}, is too low for a best score, so it was read as an error."
        return self.perfect - value, f"The reference was read as a score, so its error is {self.perfect - value:.6g}."


def find_scale(
    metric: str, train: FloatArray, dev: FloatArray, higher_is_better: bool | None, *, by_size: bool
) -> ErrorScale:
    """`train` and `dev` are in the order of the curve."""
    train, dev = train[np.isfinite(train)], dev[np.isfinite(dev)]
    figures, words = np.concatenate([train, dev]), set(metric.split())
    top = float(figures.max(initial=-np.inf))
    negated = top <= 0 and bool((figures < 0).any()) and not words & SCORE_WORDS
    note = ""
    if higher_is_better is None:
        if words & LOSS_WORDS:
            higher_is_better = negated and (by_size or "neg" in words)
        elif words & SCORE_WORDS or (negated and by_size):
            higher_is_better = True
        else:
            higher_is_better = _seems_a_score(metric, train, dev, by_size)
            note = "" if higher_is_better else "The names do not say which way is better, so lower was taken as better."
    if not higher_is_better:
        label = METRICS[key].label if (key := metric.replace(" ", "_")) in METRICS else metric
        return ErrorScale("error" if metric in ("", "error", "score") else label, in_percent=1 < top <= 100, note=note)
    name = metric or "score"
    if negated:
        note = f"The {name} is negative, so the error is that figure with its sign flipped."
        return ErrorScale("error", perfect=0, note=note)
    for perfect in PERFECT_SCORES:
        if top <= perfect * ROUNDED_UP:
            note = f"Higher {name} is better, so error is {perfect} − {name}."
            return ErrorScale("error", perfect, in_percent=perfect == 100, note=note)
    raise InputError(f"The {name} reaches {top:g}, and a score must end at 1 or 100 to give an error. Use a loss.")


def _seems_a_score(metric: str, train: FloatArray, dev: FloatArray, by_size: bool) -> bool:
    """A guess is made only where the name and the curve agree."""
    called_score = "score" in metric.split()
    improving = dev if by_size else train
    if len(improving) < 2:
        return called_score
    early, late = (float(np.median(half)) for half in np.array_split(improving, 2))
    rises, falls = late - early > CLEAR_DIFFERENCE * abs(early), early - late > CLEAR_DIFFERENCE * abs(early)
    if by_size and len(train) and not (rises or falls):
        rises = bool(np.median(train) - np.median(dev) > CLEAR_DIFFERENCE * abs(np.median(dev)))
    if falls if called_score else (rises and improving.max() <= PERFECT_SCORES[-1]):
        raise InputError(
            f"Cannot tell which way is better for {metric or 'these figures'}: they run as "
            f"{'an error' if called_score else 'a score'} would. Add --higher-is-better or --lower-is-better."
        )
    return called_score
