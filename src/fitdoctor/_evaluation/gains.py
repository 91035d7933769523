"""What a change gains, from a paired bootstrap of the dev losses."""

from collections.abc import Sequence

import numpy as np

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.types import FloatArray
from fitdoctor._evaluation.evaluation import Evaluation

RIVALRY = 0.2  # a model further behind the best had no real chance to be picked


def relative_gain(changed: Evaluation, before: Evaluation) -> Estimate:
    """The fall in dev error, as a share of it."""
    resampled = _shares(changed.dev.resampled, before.dev.resampled)
    return before.dev.interval(float(_shares(changed.error, before.error)), resampled)


def corrected_gain(best: Evaluation, rivals: Sequence[Evaluation], before: Evaluation) -> Estimate:
    """The relative gain of `best`, less the selection bias of picking it from among its rivals."""
    raw, bias = relative_gain(best, before), selection_bias(best, rivals, before)
    return Estimate(raw.value - bias, raw.low - bias, raw.high - bias)


def selection_bias(best: Evaluation, rivals: Sequence[Evaluation], before: Evaluation) -> float:
    """As a share of dev error. Each resample picks its own winner, which is then scored on its out-of-bag rows."""
    close = [best.dev, *(rival.dev for rival in rivals if rival.error <= (1 + RIVALRY) * best.error)]
    winners = np.argmin([losses.resampled for losses in close], axis=0)
    out_of_bag = np.array([losses.out_of_bag for losses in close])
    regret = np.nanmean(out_of_bag[winners, np.arange(len(winners))] - out_of_bag[0]) if len(best.dev.sums) > 1 else 0.0
    return max(float(regret), 0.0) / before.error if before.error > 0 else 0.0


def _shares(changed: FloatArray | float, before: FloatArray | float) -> FloatArray:
    """A model that errs where a flawless one does not has lost 100%."""
    with np.errstate(all="ignore"):
        return np.where(np.asarray(before) > 0, 1 - np.divide(changed, before), -np.sign(np.maximum(changed, 0)))
