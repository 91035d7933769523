"""What a series' own past offers: naive forecasts to beat, and features to test."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fitdoctor._core.remedies import ADD_PAST, RELATIVE_TARGET
from fitdoctor._core.types import Array, ColumnName, FloatArray
from fitdoctor._data.splits import Fold, Split
from fitdoctor.features.additions import Addition
from fitdoctor.models.feature_columns import Coding, Columns, target_columns
from fitdoctor.models.new_columns import MOST_KNOWN_ROWS
from fitdoctor.models.past import MINUTES, SEASONS, PastMean

PERIODS = (4, 7, 12, 24, 52, 168)  # of steps, where times are numbers: quarters, days, months, hours and weeks
BACKTEST_SHARE = 1 / 3  # of the training times, at most
LEAST_KNOWN = 0.5  # of the rows must have a value for a season to count
LEAST_GAIN = 0.02  # of the backtest's error, for a season over no season, and for the past over the overall mean
SEASONS_AVERAGED, TIMES_AVERAGED = 4, 12
MOST_ROWS_PER_TIME = 1.5  # with more and no series named, the rows are not one series


class Past:
    """The training rows' times and targets. The season is chosen by a backtest on those alone."""

    def __init__(self, split: Split, fold: Fold, classes: Array | None) -> None:
        train, dev = split.table.take(fold.train[:MOST_KNOWN_ROWS]), split.dev_table.take(fold.dev)
        assert train.timeline is not None
        assert dev.timeline is not None
        self._series = "series" if "series" in train.timeline and "series" in dev.timeline else None
        coding = Coding.of(train.timeline, filter(None, [self._series]), "time")
        self._known, self._dev = (
            coding.read(train.timeline, target_columns(train.y, classes)),
            coding.read(dev.timeline),
        )
        self._is_regression, self._times = classes is None, np.unique(self._known["time"])
        self._horizon = len(np.unique(self._dev["time"]))
        origin = self._times[-max(1, min(self._horizon, int(BACKTEST_SHARE * len(self._times))))]
        held_out = self._known.take(self._known["time"] >= origin)
        self._backtest = replace(held_out, as_of=np.full(len(held_out), origin))
        self._last = PastMean(self._series)
        plain = min(self._error(replace(self._last, count=count)) for count in (1, TIMES_AVERAGED))
        seasonal = {
            season: min(self._error(PastMean(self._series, count, season)) for count in (1, SEASONS_AVERAGED))
            for season in self._seasons(dated="time" in coding.zones)
        }
        best = min(seasonal, key=seasonal.__getitem__, default=None)
        self._season = best if best is not None and seasonal[best] < (1 - LEAST_GAIN) * plain else None
        earlier = self._known.targets[self._known["time"] < origin]
        constant = np.mean((held_out.targets - earlier.mean(axis=0)) ** 2) if len(earlier) else 0.0
        self._informs = min([plain, *seasonal.values()]) < (1 - LEAST_GAIN) * constant

    @classmethod
    def of(cls, split: Split, fold: Fold, classes: Array | None) -> "Past | None":
        """None without times, and for several labels to a row."""
        timed = split.table.timeline is not None and split.dev_table.timeline is not None
        return cls(split, fold, classes) if timed and not split.table.labels else None

    def naive_forecasts(self, series: ColumnName | None) -> dict[str, FloatArray]:
        """The dev rows' outputs by each rule, under its name. Only training rows are known to it, as to a model."""
        rules = dict.fromkeys([self._last, replace(self._last, season=self._season)])
        name = self._series and (series or self._series)
        return {str(replace(rule, series=name)): self._forecast(rule, self._dev) for rule in rules}

    def additions(self, time: ColumnName, series: ColumnName | None) -> list[Addition]:
        """For a model that can read those two columns."""
        if not self._informs or (series is None and len(self._known) > MOST_ROWS_PER_TIME * len(self._times)):
            return []
        last, seasonal = PastMean(series), PastMean(series, season=self._season)
        in_season = int(np.sum(self._times > self._times[-1] - seasonal.period))
        level = PastMean(series, in_season if in_season > 1 else TIMES_AVERAGED)
        features = (last, *([seasonal, replace(seasonal, count=SEASONS_AVERAGED)] if self._season else []))
        past = Addition(ADD_PAST, (*features, level), time, self._horizon)
        if not self._is_regression:
            return [past]
        relative = Addition(RELATIVE_TARGET, (), time, self._horizon, level)
        return [past, relative, replace(past, features=features) + relative]

    def _seasons(self, dated: bool) -> Iterator[str | float]:
        """Those that span several times, and that the training rows hold more than once."""
        if len(self._times) < 2:
            return
        step, span = float(np.median(np.diff(self._times))), float(np.ptp(self._times))
        seasons: list[str | float] = [*SEASONS] if dated else [float(f"{step * count:.6g}") for count in PERIODS]
        if dated and step > SEASONS["time_of_week"][0] / 2:  # the coarsest that tells the times apart
            seasons = ["month" if step > 2 * SEASONS["time_of_week"][0] else "week"]
        yield from (each for each in seasons if max(1.5 * step, 1 / MINUTES) < PastMean(season=each).period < span)

    def _error(self, rule: PastMean) -> float:
        if np.isnan(rule.values(self._backtest, self._known)).mean() > 1 - LEAST_KNOWN:
            return np.inf
        return float(np.mean((self._forecast(rule, self._backtest) - self._backtest.targets) ** 2))

    def _forecast(self, rule: PastMean, rows: Columns) -> FloatArray:
        """Where the rule knows nothing, the last value stands in, and for a new series the mean."""
        values = rule.values(rows, self._known)
        for fallback in (self._last.values(rows, self._known), self._known.targets.mean(axis=0)):
            values = np.where(np.isnan(values), fallback, values)
        return values
