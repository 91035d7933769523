"""A figure with its uncertainty."""

from msgspec import Struct

COVERAGE = 0.9
Z = 1.6448536269514722  # the normal quantile that gives COVERAGE


class Estimate(Struct, frozen=True):
    """A `value`, with the `low` and `high` ends of its 90% interval.

    Examples
    --------
    >>> print(fitdoctor.Estimate(23.14, 20.5, 26.08))
    23.1 (20.5 to 26.1)
    """

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        from fitdoctor._core.formatting import with_interval  # which imports this module

        return with_interval(self)

    @property
    def standard_error(self) -> float:
        return (self.high - self.low) / (2 * Z)
