"""A series' own past as a feature."""

from dataclasses import dataclass

import numpy as np

from fitdoctor._core.exceptions import InputError, suggestion
from fitdoctor._core.types import ColumnName, FloatArray
from fitdoctor.models.feature_columns import Columns, joint_levels
from fitdoctor.models.features import Feature, named

MINUTES = 24 * 60
# Places in the calendar that come round again, with the days that it takes, and in words.
SEASONS = {
    "time_of_day": (1.0, "at the same time of day"),
    "time_of_week": (7.0, "at the same time of the week"),
    "day_of_year": (365.0, "on the same day of the year"),
    "week": (365.0, "in the same week of the year"),
    "month": (365.0, "in the same month of the year"),
}


@dataclass(frozen=True, repr=False)
class PastMean(Feature):
    """The mean target of a series at its latest known times, as a feature of `WithFeatures`.

    Parameters
    ----------
    series : str, optional
        The column that names each row's series. Without one, the rows are one series.
    count : int
        How many times are averaged.
    season : {"time_of_day", "time_of_week", "day_of_year", "week", "month"} or float, optional
        Only the times with the same place in the calendar count. For times that are numbers, give the period.

    Examples
    --------
    >>> print(fitdoctor.steps.PastMean("shop", season="month"))
    each shop's last value in the same month of the year
    """

    reads = "past"
    series: ColumnName | None = None
    count: int = 1
    season: str | float | None = None

    @property
    def inputs(self) -> tuple[ColumnName, ...]:
        return () if self.series is None else (self.series,)

    @property
    def period(self) -> float:
        """In the unit of the times, which for dates is days. 0 without a season."""
        if isinstance(self.season, str) and self.season not in SEASONS:
            raise InputError(f"There is no season {self.season!r}. {suggestion(self.season, SEASONS)}")
        return SEASONS[self.season][0] if isinstance(self.season, str) else self.season or 0.0

    def values(self, rows: Columns, known: Columns) -> FloatArray:
        if rows.time is None or known.time is None:
            raise InputError("PastMean needs the rows' times. Name their column: WithFeatures(..., time='date').")
        keys = (
            [self._phase(time), *(each[n] for n in self.inputs)]
            for each, time in ((rows, rows.time), (known, known.time))
        )
        own, theirs, _ = joint_levels(*keys)
        times, ranks = np.unique(known.time, return_inverse=True)
        # Sorted by series and phase, and then by time, so that each row's past is a run that ends at its own place.
        cells, cell = np.unique(theirs * len(times) + ranks, return_inverse=True)
        means = np.column_stack([np.bincount(cell, each) for each in known.targets.T]) / np.bincount(cell)[:, None]
        totals = np.vstack([np.zeros(means.shape[1]), means.cumsum(axis=0)])
        end = cells.searchsorted(own * len(times) + times.searchsorted(rows.time if rows.as_of is None else rows.as_of))
        start = np.maximum(end - self.count, cells.searchsorted(own * len(times)))
        return (totals[end] - totals[start]) / np.where(end > start, end - start, np.nan)[:, None]

    def _phase(self, time: FloatArray) -> FloatArray:
        if not self.period:
            return np.zeros(len(time))
        if self.period != SEASONS["month"][0] or not isinstance(self.season, str):
            return np.round(time * MINUTES) % np.round(self.period * MINUTES)
        days = np.floor(np.nan_to_num(time)).astype("M8[D]")
        month = days.astype("M8[M]")
        if self.season == "week":
            return np.minimum((days - days.astype("M8[Y]")).astype(float) // 7, 51)
        return month.astype(float) % 12 + (days - month).astype(float) * 12 * (self.season == "day_of_year")

    def __str__(self) -> str:
        whose = "the" if self.series is None else f"each {named(self.series)}'s"
        values = f"{whose} last value" if self.count == 1 else f"the mean of {whose} last {self.count} values"
        if isinstance(self.season, str):
            return f"{values} {SEASONS[self.season][1]}"
        return f"{values} at the same place in a period of {self.season:g}" if self.season else values
