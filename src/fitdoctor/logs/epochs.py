"""From the rows of a training log to one figure per epoch."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fitdoctor.logs.series import Series, numbered

FEWEST_BLANK_EPOCHS = 2  # one blank row at the end may be a line that is still being written


@dataclass
class EpochRows:
    """The train and dev figures of a log, and each row's epoch, all indexed by row."""

    epochs: pd.Series
    train: pd.Series
    dev: pd.Series
    unit: str
    notes: list[str] = field(default_factory=list)

    def series(self) -> tuple[Series, Series]:
        self._read_blanks_as_nan()
        self._drop_superseded_rows()
        train, dev = self._per_epoch(self.train), self._per_epoch(self.dev)
        if len(self.train) >= 2 * len(train) > 0:
            self.notes.append(f"Each train figure is the mean of those logged in its {self.unit}.")
        return train, dev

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
        """Where the count steps back, a run was restarted or resumed, and its rows replace the earlier ones."""
        trained = self.epochs[self.train.index]
        if trained.is_unique or trained.is_monotonic_increasing:
            return
        restarts = trained[trained.diff() < 0]
        superseded_from = restarts.reindex(self.epochs.index).shift(-1)[::-1].fillna(np.inf).cummin()[::-1]
        kept = self.epochs.index[self.epochs < superseded_from]
        self.train, self.dev = (figures[figures.index.isin(kept)] for figures in (self.train, self.dev))
        self.notes.append(
            f"The log holds {len(restarts) + 1} runs: the count last goes back to {self.unit} "
            f"{numbered(restarts.iloc[-1])} in row {restarts.index[-1]:,}. Later rows replaced earlier ones."
        )

    def _per_epoch(self, figures: pd.Series) -> Series:
        """The mean of an epoch's finite figures, since mixed precision skips a bad step, unless it ends on one."""
        epochs, values = self.epochs[figures.index].to_numpy(float), figures.to_numpy(float)
        finite = pd.Series(np.isfinite(values))
        means = pd.Series(values).where(finite).groupby(epochs).mean().where(finite.groupby(epochs).last())
        return Series(means.index.to_numpy(float), means.to_numpy(float))
