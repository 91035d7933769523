"""The dev error as a function of the number of training rows."""

import math
from bisect import bisect_left
from numbers import Real
from typing import Literal

from msgspec import Struct

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError

REACH = 1000  # times the largest measured size; past this, a number of rows would be a guess, not an answer
SEARCH_STEPS = 200  # geometric steps up to REACH, each 3.5% more rows
WIDEST_INTERVAL = 12.0  # in log error; keeps an interval finite at any distance


class Forecast(Struct, frozen=True):
    """A measured learning curve and its continuation.

    With r = n / sizes[-1] above 1, the error is errors[-1] · (1 + Σ weight · (r^-exponent − 1)).
    On each side, the interval's reach in log error is √(margins[-1]² + (spread · (ln r)^widening)²).
    """

    sizes: tuple[int, ...]
    errors: tuple[float, ...]  # mean dev error at each size
    margins: tuple[float, ...]  # the interval's reach in log error at each size
    exponents: tuple[float, ...]
    weights: tuple[float, ...]
    spread_below: float
    spread_above: float
    widening: float
    offset: float  # added to an error before its log is taken, so that an error of 0 has an interval
    steady: bool  # false where the measured curve rises by more than its noise, or falls only after a plateau
    calibrated_rows: int  # the largest n at which the interval was checked against real curves

    def at(self, n: float) -> Estimate:
        """The dev error with n training rows."""
        if not _is_number(n) or n < 1:
            raise InputError(f"Cannot forecast at {n!r} rows. Give a number of training rows, 1 or more.")
        value, margin = self._value(n), self._margin(n)
        distance = max(math.log(n) - math.log(self.sizes[-1]), math.log(self.sizes[0]) - math.log(n), 0)
        # Under the smallest size the curve's shape is unknown: the error may double when the rows halve.
        spreads = (self.spread_below, self.spread_above) if n >= self.sizes[0] else (0.2, 1.0)
        below, above = (
            min(math.hypot(margin, spread * distance**self.widening), WIDEST_INTERVAL) for spread in spreads
        )
        level = value + self.offset
        return Estimate(value, max(value + level * math.expm1(-below), 0.0), value + level * math.expm1(above))

    def rows_needed(self, error: float, end: Literal["value", "low", "high"] = "value") -> int | None:
        """The training rows that bring the dev error, or that end of its interval, down to `error`.

        None where that is out of reach. Where the measured curve is there already, this is the size from which it
        stays there.
        """
        if not _is_number(error) or error < 0:
            raise InputError(f"Cannot aim at an error of {error!r}. Give a number, 0 or more, on the metric's scale.")

        def reached(rows: int) -> bool:
            return bool(getattr(self.at(rows), end) <= error)

        def crossing(too_few: int, enough: int) -> int:
            return too_few + bisect_left(range(too_few, enough), True, key=reached)

        if reached(too_few := self.sizes[-1]):
            worse = [k for k, size in enumerate(self.sizes) if not reached(size)]
            return crossing(*self.sizes[worse[-1] : worse[-1] + 2]) if worse else self.sizes[0]
        for step in range(1, SEARCH_STEPS + 1):
            if reached(rows := math.ceil(self.sizes[-1] * REACH ** (step / SEARCH_STEPS))):
                return crossing(too_few, rows)
            too_few = rows
        return None

    def caveat_at(self, n: float) -> str:
        unchecked = f"Past {self.calibrated_rows:,} rows, the interval has not been checked against real curves."
        return unchecked if n > self.calibrated_rows else ""

    def _value(self, n: float) -> float:
        if n > self.sizes[-1]:
            distance = math.log(n) - math.log(self.sizes[-1])
            terms = zip(self.weights, self.exponents, strict=True)
            return self.errors[-1] * max(1 + sum(weight * math.expm1(-c * distance) for weight, c in terms), 0.0)
        return self._between(self.errors, n)

    def _margin(self, n: float) -> float:
        return self._between(self.margins, min(n, self.sizes[-1]))

    def _between(self, measured: tuple[float, ...], n: float) -> float:
        """A power law through the two nearest sizes, or a line in log n where one of them holds 0."""
        upper = bisect_left(self.sizes, n)
        if upper == 0 or self.sizes[upper] == n:
            return measured[upper]
        share = math.log(n / self.sizes[upper - 1]) / math.log(self.sizes[upper] / self.sizes[upper - 1])
        before, after = measured[upper - 1], measured[upper]
        if before == after or min(before, after) == 0:
            return before + share * (after - before)
        return before ** (1 - share) * after**share


def _is_number(given: object) -> bool:
    return isinstance(given, Real) and not isinstance(given, bool) and bool(given < math.inf)
