"""The features that are worth scoring. Their number is bounded, however wide the table is."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd

from fitdoctor._core.types import ColumnName, FloatArray
from fitdoctor.models import features
from fitdoctor.models.feature_columns import Coding, Columns
from fitdoctor.models.features import Feature
from fitdoctor.models.neighbourhoods import NeighbourMean

MOST_PAIRED = 20  # columns, which make 190 pairs
MOST_GROUPING, MOST_GROUPED = 6, 8  # categories, and the amounts that are compared within their levels
MOST_MAPPED = 7  # columns whose pairs may form a map, as latitude and longitude do
NEIGHBOURHOODS = (3, 5, 10, 30)  # of the best columns
MOST_ROWS_FOR_WIDE_NEIGHBOURHOODS = 30_000  # their time grows faster than the rows, and their gain shrinks
FEW_LEVELS = 12  # a column with no more is one that any model has learnt in full
LEAST_LEVEL_ROWS = 3  # on average; with fewer, the levels are names of rows
LIKE_SCALES = 3  # a ratio of spreads, up to which two amounts may be in the same unit
LEAST_DISTINCT = 0.3  # of the rows; where more points tie, which of them are neighbours is arbitrary
SLANTS = (0.5, 1.0, 2.0)  # of a rotation, between standardised columns


def candidates(known: Columns, coding: Coding, ranked: Sequence[ColumnName], rows: int) -> Iterator[Feature]:
    """`ranked` has the columns, the most relevant first. `rows` is the size of the training set."""
    levels = {name: len(pd.unique(known[name])) for name in ranked}
    numbers = [name for name in ranked if name not in coding.levels and name not in coding.zones]
    amounts = [name for name in numbers if levels[name] > 2]
    coded = (name for name in ranked if name in coding.levels or (name in numbers and _is_whole(known[name])))
    repeating = [name for name in coded if 1 < levels[name] <= len(known) / LEAST_LEVEL_ROWS]
    categories = sorted(repeating, key=lambda name: name not in coding.levels)[:MOST_GROUPING]

    paired = sorted(amounts[:MOST_PAIRED], key=coding.names.index)
    spreads = {name: float(np.nanstd(known[name])) or 1.0 for name in paired}
    zeros = {name: float(np.mean(known[name] == 0)) for name in paired if not (known[name] < 0).any()}
    for first, second in combinations(paired, 2):
        yield from _of_pair(first, second, spreads[first] / spreads[second], zeros)
    dates = [name for name in coding.names if name in coding.zones][:MOST_GROUPING]
    yield from (features.Difference(second, first) for first, second in combinations(dates, 2))

    many_levels = [name for name in categories if levels[name] > FEW_LEVELS]
    yield from map(features.Count, many_levels)
    for by, column in product(categories, amounts[:MOST_GROUPED]):
        if by != column and by in coding.levels:
            yield features.GroupRank(column, by)
        if by != column and by in many_levels:
            yield features.GroupMean(column, by)
    yield from (features.TargetMean((name,)) for name in many_levels)
    yield from map(features.TargetMean, combinations(categories, 2))

    widest = len(numbers) if rows <= MOST_ROWS_FOR_WIDE_NEIGHBOURHOODS else 0
    leading = (tuple(numbers[:size]) for size in sorted({min(size, widest) for size in NEIGHBOURHOODS}) if size > 2)
    for columns in (*combinations(sorted(amounts[:MOST_MAPPED], key=coding.names.index), 2), *leading):
        if pd.DataFrame({name: known[name] for name in columns}).duplicated().mean() < 1 - LEAST_DISTINCT:
            yield NeighbourMean(columns)


def _of_pair(first: ColumnName, second: ColumnName, slant: float, zeros: dict[ColumnName, float]) -> Iterator[Feature]:
    """The plainest first, since it wins a tie. `zeros` has their share in each column that is never negative."""
    if divisors := [name for name in (second, first) if name in zeros]:
        divisor = min(divisors, key=zeros.__getitem__)
        yield features.Ratio(first if divisor == second else second, divisor)
    yield features.Product(first, second)
    if 1 / LIKE_SCALES < slant < LIKE_SCALES:
        yield features.Difference(first, second)
        yield features.Rotation(first, second, 1.0)
    for weight in (float(f"{slant * each:.2g}") for each in SLANTS):
        if not 0.7 < weight < 1.4:
            yield from (features.Rotation(first, second, sign * weight) for sign in (1, -1))


def _is_whole(values: FloatArray) -> bool:
    return not (values % 1 > 0).any()
