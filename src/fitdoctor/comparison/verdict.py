"""From a gain and its interval to a verdict."""

import math
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from fitdoctor._core.bootstrap import TAIL, Losses
from fitdoctor._core.estimate import Estimate, Z
from fitdoctor._core.margins import MIN_GAIN

Outcome = Literal["better", "worse", "same", "inconclusive"]

POWER = 0.8416  # the normal quantile at which a second comparison settles it four times in five


def paired_gain(before: Losses, after: Losses) -> Estimate:
    """The fall in error.

    Where only a few blocks differ, a bootstrap is too sure. Student's interval for that many is as wide as a sign test.
    """
    resampled = before.resampled - after.resampled
    gain = before.interval(before.value - after.value, resampled)
    differing = int((before.sums != after.sums).sum())
    margin = float(stdtrit(max(differing - 1, 1), 1 - TAIL) * np.std(resampled))
    return Estimate(gain.value, min(gain.low, gain.value - margin), max(gain.high, gain.value + margin))


def unpaired_gain(before: Estimate, after: Estimate) -> Estimate:
    """On the same rows the two errors move together, so this is wider than it need be."""
    gain = before.value - after.value
    below = math.hypot(before.value - before.low, after.high - after.value)
    return Estimate(gain, gain - below, gain + math.hypot(before.high - before.value, after.value - after.low))


def decide(gain: Estimate, before: float) -> Outcome:
    """A difference that is sure but too small to matter counts as `same`."""
    if max(-gain.low, gain.high) <= MIN_GAIN * before:
        return "same"
    return "better" if gain.low > 0 else "worse" if gain.high < 0 else "inconclusive"


def rows_to_settle(gain: Estimate, before: float, rows: int) -> int | None:
    """In all, if the true gain is the measured one. None where both errors are 0."""
    room = max(abs(gain.value), MIN_GAIN * before - abs(gain.value))
    if not room:
        return None
    needed = rows * max((gain.standard_error * (Z + POWER) / room) ** 2, 1.5)
    return int(float(f"{needed:.2g}"))
