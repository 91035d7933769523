"""Cells so far from the rest of their column that no model can compute with them."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import listed
from fitdoctor._core.types import TableLike
from fitdoctor._data.frames import as_frame

FAR = 1e9  # times a column's usual size. Incomes and populations stay far under it.
GAP = 1e6  # times the next smaller value
LARGEST = 1e150  # its square is still a float, and so is that of its inverse
SAMPLE = 1000  # rows enough to tell the usual size


def extreme_cells(X: TableLike) -> Iterator[tuple[str, str]]:
    """Each such column's name, and a sentence on it. X is dense."""
    numbers = as_frame(X).infer_objects().select_dtypes(["integer", "floating"])
    highs, lows = (each.to_numpy(dtype=float, na_value=np.nan) for each in (numbers.max(), numbers.min()))
    extremes = np.where(highs >= -lows, highs, lows)
    sample = np.abs(numbers.iloc[:: 1 + len(numbers) // SAMPLE].to_numpy(dtype=float, na_value=np.nan))
    usual = pd.DataFrame(np.where(sample > 0, sample, np.nan)).quantile(0.9, interpolation="lower").to_numpy()
    sizes = np.where(np.isfinite(extremes) & (extremes != 0), np.abs(extremes), np.nan)
    for k in np.flatnonzero((sizes / FAR > usual) | (sizes > LARGEST) | (sizes < 1 / LARGEST)):
        name = str(numbers.columns[k])
        if sizes[k] / FAR > usual[k] and _has_gap(numbers.iloc[:, k], usual[k]):
            fix = "Correct it, or make it empty if it marks a missing value."
            yield name, f"{name!r} holds {extremes[k]:.3g}, where most values stay within ±{usual[k]:.3g}. {fix}"
        elif not 1 / LARGEST <= sizes[k] <= LARGEST:
            yield name, f"{name!r} has values of size {sizes[k]:.3g}, whose squares cannot be computed. Rescale it."


def _has_gap(column: pd.Series, usual: float) -> bool:
    """P-values span any number of powers of ten, with no value apart from the rest."""
    sizes = np.abs(column.to_numpy(dtype=float, na_value=np.nan))
    sizes = np.unique(sizes[np.isfinite(sizes) & (sizes >= usual)])
    return bool((sizes[1:] / GAP > sizes[:-1]).any())


def in_words(cells: Mapping[str, str]) -> str:
    more = f" So it is with {listed(list(cells)[1:])}." if len(cells) > 1 else ""
    return f"Column {next(iter(cells.values()))}{more}"
