"""Rows are paired by position, as in scikit-learn. pandas users often expect them to be paired by index."""

from collections.abc import Iterator, Mapping

import pandas as pd


def index_order_notes(arguments: Mapping[str, object]) -> Iterator[str]:
    """For each pandas argument that has the first one's index labels in another order."""
    indexes = {name: each.index for name, each in arguments.items() if isinstance(each, pd.DataFrame | pd.Series)}
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        if not index.equals(indexes[first]) and _same_labels(index, indexes[first]):
            yield (
                f"{first} and {name} have the same index labels in different orders, and were paired by position. "
                "If the labels name the same rows, put them in one order with .loc, and run again."
            )


def _same_labels(one: pd.Index, other: pd.Index) -> bool:
    return one.nlevels == other.nlevels and bool(one.isin(other).all() and other.isin(one).all())
