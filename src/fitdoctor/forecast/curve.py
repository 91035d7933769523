"""A measured learning curve made ready for forecasting: checked, sorted, and with its noise worked out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.margins import MATTERS
from fitdoctor._core.types import FloatArray

FEWEST_SIZES = 3  # two points show a slope, but not whether it is flattening
LARGEST_ERROR = 1e150  # its square is still finite
LARGEST_FALL = 1e4  # an error this many times under the last one counts as 0
UNKNOWN_NOISE = 0.05  # the relative standard error assumed where one repeat leaves no way to measure it
ZERO_RESOLUTION = 0.01  # of the constant prediction's error: what a curve that is 0 throughout may hide
REAL_STEP = 3.0  # standard errors; a curve has many steps, so a lower bar would flag noise
LATE_FALL = 0.15  # in log error per doubling; after a flat stretch, no smooth curve falls this fast


@dataclass(frozen=True)
class MeasuredCurve:
    sizes: FloatArray  # rising
    train: FloatArray  # sizes × repeats
    dev: FloatArray
    dev_standard_error: float | None = None
    baseline: float | None = None
    metric: str | None = None

    @cached_property
    def errors(self) -> FloatArray:
        return self.dev.mean(axis=1)

    @cached_property
    def offset(self) -> float:
        """The smallest error that the dev rows can show, where some repeat ends at 0; else 0."""
        if self.dev[-1].all():
            return 0.0
        if self.dev.any():
            return float(self.dev[self.dev > 0].min())
        return ZERO_RESOLUTION * (self.baseline or 0.0)

    @cached_property
    def level(self) -> float:
        """The last dev error, kept above 0. Dividing by it frees the curve of its unit."""
        return float(self.errors[-1] + self.offset) or 1.0

    @cached_property
    def scatter(self) -> FloatArray:
        """The relative standard error of the mean at each size, from the repeats alone."""
        repeats = self.dev.shape[1]
        if repeats == 1:
            return np.full(len(self.sizes), UNKNOWN_NOISE)
        levels = self.errors[:, None] + self.offset
        return (self.dev / np.where(levels > 0, levels, 1)).std(axis=1, ddof=1) / np.sqrt(repeats)

    @cached_property
    def noise(self) -> FloatArray:
        """The relative standard error at each size, counting the sampling error of the dev rows where that is known."""
        known = None if self.dev_standard_error is None else self.dev_standard_error / self.level
        noise = np.maximum(self.scatter, known or 0.0)
        if known is not None:
            noise[-1] = known
        # An error of 0 has no scatter, yet the next dev row may be the first one missed.
        return np.clip(noise, self.offset / self.level / self.dev.shape[1], 1.0)

    @cached_property
    def log_dev(self) -> FloatArray:
        return self.log_relative(self.errors)

    def log_relative(self, errors: FloatArray) -> FloatArray:
        """Log errors, with the last dev error at 0."""
        if not self.dev.any():
            return np.zeros_like(errors)
        return np.log(np.maximum(errors + self.offset, self.level / LARGEST_FALL)) - np.log(self.level)

    def is_steady(self) -> bool:
        """False where the error really rises with more rows (a peak), or falls only after a plateau."""
        change = self.log_dev[None, :] - self.log_dev[:, None]  # from the row's size to the column's
        each = self.log_relative(self.dev)
        repeats = each.shape[1]
        if repeats == 1:
            real = np.abs(change) > REAL_STEP * np.sqrt(2) * self.noise[-1]
        else:
            # Paired and in logs, so that one exploding repeat does not hide a peak that all of them show.
            paired = each[None, :] - each[:, None]
            real = np.abs(paired.mean(axis=2)) > REAL_STEP * paired.std(axis=2, ddof=1) / np.sqrt(repeats)
        # A small change in log error is a share of the error, so the method's margin applies.
        if np.triu(real & (change > MATTERS)).any():
            return False
        steps = np.diff(self.log_dev)
        flat = np.abs(steps) < MATTERS / 5 * np.diff(np.log2(self.sizes))
        falls = (steps < -LATE_FALL * np.diff(np.log2(self.sizes))) & np.diagonal(real, 1)
        return not (falls[1:] & flat[:-1]).any()


def usable_points(sizes: ArrayLike, train: ArrayLike, dev: ArrayLike) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Sorted distinct sizes and their errors. A repeat that is not finite takes the mean of the others."""
    rows = np.asarray(sizes, dtype=float).round()
    errors = np.stack([np.asarray(given, dtype=float).reshape(len(rows), -1) for given in (train, dev)])
    finite = np.isfinite(errors)
    errors = np.where(finite, errors, 0).clip(0, LARGEST_ERROR)
    means = errors.sum(axis=2, keepdims=True) / finite.sum(axis=2, keepdims=True).clip(1)
    errors, usable = np.where(finite, errors, means), finite[1].any(axis=1)
    if not usable.any():
        raise InputError("The curve has no finite dev error to forecast from. Check that the model fits at all.")
    distinct = np.unique(rows[usable])
    merged = np.stack([errors[:, usable & (rows == size)].mean(axis=1) for size in distinct], axis=1)
    return distinct, merged[0], merged[1]


def check_curve(sizes: ArrayLike, train: ArrayLike, dev: ArrayLike) -> None:
    """Raise InputError where a user's curve cannot be extrapolated."""
    rows, errors = _numbers("sizes", sizes), {"train": _numbers("train", train), "dev": _numbers("dev", dev)}
    if rows.ndim != 1:
        raise InputError(f"sizes has shape {rows.shape}. Give a flat list, with one number of training rows per point.")
    if (rows < 1).any():
        raise InputError(f"sizes holds {rows.min():g}. Give numbers of training rows (1 or more), not fractions.")
    for name, given in errors.items():
        if given.ndim not in (1, 2) or len(given) != len(rows) or 0 in given.shape[1:]:
            raise InputError(
                f"{name} has shape {given.shape}, but there are {len(rows)} sizes."
                " Give one error per size, or one row per size and one column per repeat."
            )
        if (given < 0).any():
            raise InputError(
                f"{name} holds a negative error ({given.min():g}). Give losses, where lower is better:"
                " flip the sign of a neg_* score, and turn a score such as accuracy into 1 − score."
            )
    if errors["train"].size != errors["dev"].size:
        raise InputError(
            f"train has shape {errors['train'].shape} and dev has shape {errors['dev'].shape}."
            " Give the same repeats for both, or the mean of each."
        )
    if (distinct := len(np.unique(rows.round()))) < FEWEST_SIZES:
        raise InputError(
            f"The curve has too few points: {distinct} different sizes. Measure at least {FEWEST_SIZES}, better 5 or 6."
        )


def _numbers(name: str, given: ArrayLike) -> FloatArray:
    try:
        numbers = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} is not an array of numbers. Give numbers only, in rows of equal length.") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} holds NaN or infinity. Leave out the sizes or repeats whose fit failed.")
    return numbers
