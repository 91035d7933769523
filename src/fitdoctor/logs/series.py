"""A log's errors, ready to be judged: one for each epoch, or repeats for each size. Lower is better."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fitdoctor._core.types import FloatArray

FEWEST_EPOCHS = 5  # fewer cannot tell a turn from noise
FEWEST_VALIDATIONS = 3  # fine-tuning is often validated this seldom, beside a long train curve
OTHER_COUNT = 3  # a train count that gets this many times as far as dev's counts something else
FEWEST_BLANK_EPOCHS = 2  # one blank row at the end may be a line that is still being written


@dataclass(frozen=True)
class EpochErrors:
    """One error per epoch in which it was logged. NaN and infinity are logged values, and never gaps."""

    epochs: FloatArray  # rising
    errors: FloatArray

    def __len__(self) -> int:
        return len(self.epochs)

    def at(self, epoch: float) -> float | None:
        """None where no finite error was logged."""
        return next((float(error) for error in self.errors[self.epochs == epoch] if np.isfinite(error)), None)


@dataclass(frozen=True, kw_only=True)
class ErrorLog:
    metric: str
    reference: float | None
    notes: tuple[str, ...]  # how the file was read


@dataclass(frozen=True, kw_only=True)
class EpochLog(ErrorLog):
    unit: str
    train: EpochErrors
    dev: EpochErrors  # empty where none was logged
    by_batch: bool = False  # a train figure may be that of a single batch

    def when(self, epoch: float) -> str:
        return f"{self.unit} {numbered(epoch)}"


@dataclass(frozen=True, kw_only=True)
class SizeLog(ErrorLog):
    sizes: FloatArray  # rising
    train: FloatArray  # sizes × repeats, with NaN where a size has fewer
    dev: FloatArray


def numbered(epoch: float) -> int | float:
    """As the log writes it: 12, and not 12.0."""
    return int(epoch) if float(epoch).is_integer() else float(epoch)


def restarts_of(counts: pd.Series) -> pd.Series:
    """Where the count steps back, a run was restarted or resumed. One that never repeats is just unsorted."""
    return counts[:0] if counts.is_unique else counts[counts.diff() < 0]


def not_superseded(counts: pd.Series, restarts: pd.Series) -> pd.Index:
    """The rows that no later restart goes back over."""
    superseded_from = restarts.reindex(counts.index).shift(-1)[::-1].fillna(np.inf).cummin()[::-1]
    return counts.index[counts < superseded_from]


@dataclass
class EpochRows:
    """The train and dev figures of a log, and each row's epoch, all indexed by row."""

    epochs: pd.Series
    train: pd.Series
    dev: pd.Series
    unit: str
    notes: list[str] = field(default_factory=list)

    def series(self) -> tuple[EpochErrors, EpochErrors]:
        self._read_blanks_as_nan()
        self._drop_superseded_rows()
        train, dev = self._per_epoch(self.train), self._per_epoch(self.dev)
        if len(self.train) >= 2 * len(train) > 0:
            self.notes.append(f"Each train figure is the mean of those logged in its {self.unit}.")
        return train, dev

    def align(self, *, named_by_epoch: bool) -> None:
        """For series that were logged apart, each with its own count. Rows that only other series fill are dropped."""
        trained, validated = self.epochs[self.train.index], self.epochs[self.dev.index]
        ends = np.unique(validated if len(validated) else trained)
        one_by_one = len(ends) > 1 and bool((np.diff(ends) == 1).all())
        if one_by_one and trained.max() >= OTHER_COUNT * (ends[-1] + 1):
            place = np.ceil((trained + 1) / (trained.max() + 1) * len(ends)).clip(1).astype(int) - 1
            trained, named_by_epoch = pd.Series(ends[place], -trained.index[::-1]), True
            self.train = self.train.set_axis(trained.index)  # rows of their own, since dev may share some
            self.notes.append("Train counts steps and dev epochs, so the steps were shared evenly among the epochs.")
        self.epochs = trained.combine_first(validated)
        self.unit = "epoch" if one_by_one and named_by_epoch else self.unit

    def _read_blanks_as_nan(self) -> None:
        """pandas writes NaN as an empty cell, so a history saved through it just stops where it diverged."""
        filled = self.train.index.union(self.dev.index)
        blank = self.epochs[self.epochs.index > filled.max()]
        if self.epochs.is_unique and len(blank) >= FEWEST_BLANK_EPOCHS and len(self.train) == len(filled):
            self.train = pd.concat([self.train, blank * np.nan])
            self.notes.append(
                f"The cells are empty from {self.unit} {numbered(blank.iloc[0])} on. "
                "That is how pandas writes NaN, so they were read as NaN."
            )

    def _drop_superseded_rows(self) -> None:
        if (restarts := restarts_of(self.epochs[self.train.index])).empty:
            return
        kept = not_superseded(self.epochs, restarts)
        self.train, self.dev = (figures[figures.index.isin(kept)] for figures in (self.train, self.dev))
        self.notes.append(
            f"The log holds {len(restarts) + 1} runs: the count last goes back to {self.unit} "
            f"{numbered(restarts.iloc[-1])} in row {restarts.index[-1]:,}. Later rows replaced earlier ones."
        )

    def _per_epoch(self, figures: pd.Series) -> EpochErrors:
        """The mean of an epoch's finite figures, as mixed precision skips bad steps. NaN where its last step is bad."""
        epochs, values = self.epochs[figures.index].to_numpy(float), figures.to_numpy(float)
        finite = pd.Series(np.isfinite(values))
        means = pd.Series(values).where(finite).groupby(epochs).mean().where(finite.groupby(epochs).last())
        return EpochErrors(means.index.to_numpy(float), means.to_numpy(float))
