"""Tables as CSV that is safe to open in a spreadsheet."""

import numpy as np
import pandas as pd

from fitdoctor._io.formula_guard import guarded
from fitdoctor._io.reading.cells import LARGEST_EXACT


def csv_of(frame: pd.DataFrame) -> bytes:
    """Text that could be taken for a formula gets an apostrophe before it."""
    safe = pd.DataFrame({k: guarded(_as_written(column)) for k, (_, column) in enumerate(frame.items())})
    header = guarded(pd.Series([str(name) for name in frame.columns], dtype=object)).tolist()
    # With both characters as the line's end, text that holds either is quoted, and so cannot start a row.
    return safe.to_csv(index=False, header=header, lineterminator="\r\n").encode()


def _as_written(column: pd.Series) -> pd.Series:
    """Whole numbers that only their gaps made floats, as whole numbers again."""
    if column.dtype.kind != "f" or not column.hasnans:
        return column
    known = column.dropna()
    return column.astype("Int64") if ((known == np.round(known)) & (known.abs() < LARGEST_EXACT)).all() else column
