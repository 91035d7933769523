"""Whether a series of errors rises or falls by more than its noise."""

import math
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fitdoctor._core.margins import MATTERS
from fitdoctor._core.types import FloatArray
from fitdoctor.logs.series import FEWEST_EPOCHS, EpochErrors

MOST_TREND_POINTS = 1000  # a longer series is judged on the medians of its stretches
WINDOW_SHARE = 8  # a window this many times shorter than the run smooths noise, and still shows a turn
SHORTEST_SMOOTHED = 9  # in a shorter run, a median of three would erase the turn
NORMAL_MAD = 0.6745
MEDIAN_SPREAD = 1.25  # a median's standard error over a mean's
REAL_RISE = 3.5  # standard errors; the low is the luckiest of many points, so the usual 2 would flag noise
REAL_FALL = 2.0  # no low is picked here, and the last quarter must fall as well
CLIMB = 0.3  # of the error, over the number of steps: the fewer the steps, the higher they must climb
SHORT_RUN_ALLOWANCE = 10  # over the number of points, added to those: few points measure their own noise badly
DRIFT_CHANCE, FEWEST_DRIFTING = 0.005, 8  # of a rank test, and the points that it needs after the low
LONGEST_DRIFT_TEST = 30  # points; in a longer run errors wander, which a rank test takes for a trend
NOTABLE_FALL = 0.03  # of the error, within the last quarter: a slower fall is not worth more epochs
NEGLIGIBLE_FALL = 0.005  # of the whole fall: an error on its way to 0 always moves by a large share of itself


class Trend(EpochErrors):
    @classmethod
    def of(cls, logged: EpochErrors) -> Self:
        """Errors that are not finite are left out."""
        finite = np.isfinite(logged.errors)
        return cls(logged.epochs[finite], logged.errors[finite])

    @cached_property
    def points(self) -> FloatArray:
        if len(self) <= MOST_TREND_POINTS:
            return self.errors
        return np.array([np.median(stretch) for stretch in np.array_split(self.errors, MOST_TREND_POINTS)])

    @cached_property
    def window(self) -> int:
        count = len(self.points)
        return 1 if count < SHORTEST_SMOOTHED else max(3, count // WINDOW_SHARE | 1)

    @cached_property
    def smooth(self) -> FloatArray:
        """Running medians, so that a spike counts for nothing. The i-th starts at the i-th point."""
        return np.median(sliding_window_view(self.points, self.window), axis=1)

    @property
    def start(self) -> float:
        return float(self.points[0])

    @property
    def low(self) -> float:
        return float(self.smooth.min())

    @property
    def end(self) -> float:
        return float(self.smooth[-1])

    @cached_property
    def best(self) -> int:
        """Where in the series the lowest error lies, among the windows with the lowest median."""
        lowest, stretch = np.flatnonzero(self.smooth == self.low), len(self) / len(self.points)
        first, last = int(lowest[0] * stretch), math.ceil((lowest[-1] + self.window) * stretch)
        return first + int(self.errors[first:last].argmin())

    @cached_property
    def noise(self) -> float:
        """The scatter of one point, past the first steep fall. Second differences cancel the trend.

        An error also wanders for several epochs at a time, which only differences at a longer lag show.
        """
        settled = self.points[len(self.points) // 4 :]
        scatters = [0.0]
        for lag in {1, max(1, self.window // 2)}:
            if len(settled) > 2 * lag:
                bends = np.abs(settled[2 * lag :] - 2 * settled[lag:-lag] + settled[: -2 * lag])
                # An error rate moves in whole rows, so most of its bends can be 0.
                scatters.append(max(float(np.median(bends)) / NORMAL_MAD, float(np.quantile(bends, 0.75))))
        return max(scatters) / math.sqrt(6)

    @cached_property
    def window_noise(self) -> float:
        """The standard error of a window's median."""
        return self.noise if self.window == 1 else MEDIAN_SPREAD * self.noise / math.sqrt(self.window)

    def margin(self, share: float) -> float:
        """The least change that matters. A loss that can be negative has no 0 to measure shares from."""
        scale = self.low if self.points.min() >= 0 else float(np.ptp(self.smooth))
        return max(share * scale, NEGLIGIBLE_FALL * max(self.start - self.low, 0.0))

    @property
    def ends_higher(self) -> bool:
        return self.end - self.low > self.margin(MATTERS)

    @property
    def rises(self) -> bool:
        """It ends above its low, by more than noise would lift it, where there are points enough to show noise."""
        real = self.end - self.low > self._threshold(REAL_RISE) * math.sqrt(2) * self.window_noise
        return self.ends_higher and (real or len(self) < FEWEST_EPOCHS)

    @property
    def climbs(self) -> bool:
        """It rises at every step from its low. Noise seldom does, so this shows in a run too short for `rises`."""
        lowest = int(self.points.argmin())
        down, up = np.diff(self.points[: lowest + 1]), np.diff(self.points[lowest:])
        lasting = len(up) >= max(2 if (down < 0).all() else 3, len(self.points) / 4)
        return bool(lasting and (up > 0).all() and up.sum() > self.margin(max(CLIMB / len(up), MATTERS)))

    @property
    def drifts_up(self) -> bool:
        """From its low, later points mostly lie above earlier ones. That shows a rise that is small beside noise."""
        since = self.errors[self.best + 1 :]  # the low itself was picked for being under the rest
        if not (self.ends_higher and len(since) >= FEWEST_DRIFTING and len(self) <= LONGEST_DRIFT_TEST):
            return False
        from scipy.stats import kendalltau  # it takes half a second to import

        return bool(kendalltau(np.arange(len(since)), since, alternative="greater").pvalue < DRIFT_CHANCE)

    def descends_from(self, epoch: float) -> bool:
        """It falls at every step from there, by enough to matter."""
        since = self.errors[self.epochs >= epoch]
        return len(since) > 2 and bool((np.diff(since) < 0).all() and since[0] - since[-1] > self.margin(MATTERS))

    @property
    def ends_lower(self) -> bool:
        quarter = self.points[-max(3, len(self.points) // 4) :]
        return _fall(quarter) > self.margin(NOTABLE_FALL) and bool(self.points[-1] < quarter[:-1].max())

    @property
    def falls(self) -> bool:
        """The second half falls by more than noise would, and the last quarter by enough to matter."""
        if len(self) < FEWEST_EPOCHS:
            return bool(self.points[-2] - self.points[-1] > self.margin(NOTABLE_FALL) and not self.ends_higher)
        half = self.points[-max(3, len(self.points) // 2) :]
        unbroken = bool((np.diff(self.points) < 0).all())
        real = _fall(half) > self._threshold(REAL_FALL) * self.noise * math.sqrt(12 / len(half))
        return self.ends_lower and (unbroken or real)

    @property
    def moved(self) -> bool:
        """It ever got clearly under its start."""
        return self.start - self.low > NOTABLE_FALL * abs(self.start)

    def _threshold(self, standard_errors: float) -> float:
        return standard_errors + SHORT_RUN_ALLOWANCE / len(self.points)


def _fall(points: FloatArray) -> float:
    """From the first point to the last, along the median of all slopes (Theil-Sen)."""
    before, after = np.triu_indices(len(points), 1)
    return float(np.median((points[before] - points[after]) / (after - before))) * (len(points) - 1)
