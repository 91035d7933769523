"""Errors that were measured elsewhere, ready to be judged: lower is better."""

from dataclasses import dataclass

import numpy as np

from fitdoctor._core.types import FloatArray


@dataclass(frozen=True)
class Series:
    """One error per epoch in which it was logged. NaN and infinity are what the log says, and never gaps."""

    epochs: FloatArray  # rising
    errors: FloatArray

    def __len__(self) -> int:
        return len(self.epochs)

    @property
    def finite(self) -> "Series":
        kept = np.isfinite(self.errors)
        return Series(self.epochs[kept], self.errors[kept])


@dataclass(frozen=True, kw_only=True)
class Log:
    metric: str
    reference: float | None
    notes: tuple[str, ...]  # how the file was read


@dataclass(frozen=True, kw_only=True)
class EpochLog(Log):
    unit: str
    train: Series
    dev: Series  # empty where none was logged


@dataclass(frozen=True, kw_only=True)
class SizeLog(Log):
    sizes: FloatArray  # rising
    train: FloatArray  # sizes × repeats, with NaN where a size has fewer
    dev: FloatArray


def numbered(epoch: float) -> int | float:
    """As the log writes it: 12, and not 12.0."""
    return int(epoch) if float(epoch).is_integer() else float(epoch)
