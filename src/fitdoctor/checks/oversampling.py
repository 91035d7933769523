"""Rows that were interpolated before the split, as by SMOTE. Each lies on a line between two rows of its class."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import listed
from fitdoctor._core.results import Code, Finding
from fitdoctor._core.types import FloatArray
from fitdoctor.checks.context import CheckContext

MOST_COLUMNS, MOST_CLASSES, MOST_ROWS = 20, 20, 60_000  # so that the check costs under a second
LEAST_CLASS_ROWS = 30
PROBED_ROWS, NEIGHBOURS = 100, 40
CHANCE = 1e-5  # about how often two neighbours in random directions pass for being in line
WIDEST_ANGLE = 0.05  # in radians; it allows for values that were rounded
COMMON = 0.25  # of a class's rows; the classes of real tables reach 0.16
CONTRAST = 5  # times the share in the most natural class. Columns that depend on each other put all classes in line.


def oversampled_rows(context: CheckContext) -> Iterator[Finding]:
    """Whole numbers lie on a grid, where lines are common, so only columns with fractions can tell."""
    columns = context.sample.columns
    fractional = [k for k, column in enumerate(columns) if column.kind == "number" and not column.whole_numbers]
    if len(fractional := [k for k in fractional if len(columns[k].levels) > 2][:MOST_COLUMNS]) < 2:
        return
    split = context.data.split
    rows = np.delete(np.arange(len(split.table)), split.test)
    rows = rows[:: 1 + len(rows) // MOST_ROWS]
    values = context.data.contents.own(split.table.X).iloc[rows, fractional].to_numpy(dtype=float, na_value=np.nan)
    complete = np.isfinite(values).all(axis=1)
    values, y = values[complete], split.table.y[rows[complete]]
    counts = pd.Series(y).value_counts()
    if len(labels := counts.index[counts >= LEAST_CLASS_ROWS][:MOST_CLASSES]) < 2:
        return
    with np.errstate(all="ignore"):
        values = np.nan_to_num((values - values.mean(axis=0)) / values.std(axis=0))
    shares = {label: _share_beyond_chance(values[y == label]) for label in labels}
    if made_up := [label for label in labels if shares[label] >= max(COMMON, CONTRAST * min(shares.values()))]:
        leak = "Dev rows are then made from training rows, so even noise looks learnable."
        if split.has_user_dev:
            leak = "That is sound if your dev set was left as it was, but train error and train-dev error mislead."
        yield Finding(
            Code.OVERSAMPLED_ROWS.value,
            f"At least {min(shares[label] for label in made_up):.0%} of the rows of {listed(made_up)} lie on a line "
            f"between two others of their class, as after SMOTE. {leak} Give the original rows, and oversample inside "
            "the model's pipeline.",
            (context.data.target,),
            undermines=True,
        )


def _share_beyond_chance(values: FloatArray) -> float:
    """Coarsely rounded values are in line by chance, and stay so when each column is shuffled."""
    return max(_share_in_line(values) - _share_in_line(np.random.default_rng(0).permuted(values, axis=0)), 0.0)


def _share_in_line(values: FloatArray) -> float:
    """Of the rows that see two of their nearest neighbours in opposite directions."""
    values = values[~pd.util.hash_pandas_object(pd.DataFrame(values + 0.0), index=False).duplicated()]
    if (neighbours := min(NEIGHBOURS, len(values) - 1)) < 2:
        return 0.0
    probes = np.random.default_rng(0).permutation(len(values))[:PROBED_ROWS]
    distances = np.square(values).sum(axis=1) - 2 * values[probes] @ values.T  # less each probe's own square
    distances[np.arange(len(probes)), probes] = np.inf
    directions = values[np.argpartition(distances, neighbours - 1)[:, :neighbours]] - values[probes, None]
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)
    directions[np.abs(directions).max(axis=2) > np.cos(WIDEST_ANGLE)] = 0  # rows that differ in one column are in line
    cosines = -directions @ directions.transpose(0, 2, 1)
    angle = min(CHANCE ** (1 / (values.shape[1] - 1)), WIDEST_ANGLE)
    return float((cosines.max(axis=(1, 2)) > np.cos(angle)).mean())
