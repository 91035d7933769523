"""Columns that give the target away."""

from collections.abc import Collection, Iterator

import numpy as np

from fitdoctor._core.exceptions import listed
from fitdoctor._core.results import Code, Finding
from fitdoctor.checks.explained import by_level, by_neighbours
from fitdoctor.checks.sample import Column, Sample

LEAST_ROWS = 50  # among fewer, one of many columns may fit by chance
GIVES_AWAY = 0.98  # of the target's variance; the best honest column of 17 real tables explains 0.9
SUSPECT = {"regression": 0.95, "classification": 0.9}  # a copy of the label with 2% slips explains 0.92
ALONE = 5  # times the suspect's error, for the next best column: an easy target has several good ones
FEW_LEVELS = 20  # numbers with no more, or with about one for each class, may be codes in no order
MOST_TERMS, MOST_SUMMED_COLUMNS, SUMMED_ROWS = 4, 100, 1000
MARKED, LEAST_MARKED = 0.5, 30  # of a class's rows, and a count
STRAY = 0.01  # rows of other classes, for each marked row
ROUNDING = 1e-3
FIX = "If that is not known at the time of prediction, drop {} (--drop) and run again."


def target_leaks(sample: Sample, ignore: Collection[str]) -> Iterator[Finding]:
    columns = [column for column in sample.columns if column.name not in ignore]
    if len(columns) < 2 or len(sample) < LEAST_ROWS:  # a lone column is all that the user has
        return
    shares = sorted(((_explains(column, sample), column.name) for column in columns), key=lambda pair: -pair[0])
    count = sum(share >= GIVES_AWAY for share, _ in shares)
    if count + 1 < len(shares):
        (best, _), (second, _) = shares[count : count + 2]
        count += best >= SUSPECT[sample.task] and 1 - second >= ALONE * (1 - best)
    if names := tuple(name for _, name in shares[:count]):
        share = f"{min(shares[count - 1][0], 0.999):.1%}"
        told = f"alone predicts {share}" if count == 1 else f"each predict {share} or more"
        fix = FIX.format("it" if count == 1 else "them")
        yield Finding(Code.TARGET_LEAK.value, f"{listed(names)} {told} of the target's variation. {fix}", names, True)
    elif marked := next(filter(None, (_marks_one_class(column, sample) for column in columns)), None):
        yield marked
    elif names := _summands(columns, sample):
        message = f"The target is a plain sum or difference of {listed(names)}. {FIX.format('them')}"
        yield Finding(Code.TARGET_LEAK.value, message, names, True)


def _explains(column: Column, sample: Sample) -> float:
    classes = sample.target.max() + 1 if sample.task == "classification" else 0
    targets = [sample.target] if classes else [sample.target, sample.y]
    ordered, gaps = column.kind in ("number", "date"), column.codes < 0
    readings = [(by_neighbours, column.codes)] * ordered
    if not ordered or len(column.levels) <= max(FEW_LEVELS, 2 * classes):
        readings.append((by_level, column.codes))
    if gaps.any():
        readings.append((by_level, gaps.astype(np.intp)))
    return max(explain(codes, target) for explain, codes in readings for target in targets)


def _marks_one_class(column: Column, sample: Sample) -> Finding | None:
    """As a reason for leaving does, which only leavers have, though some gave none."""
    if sample.task != "classification":
        return None
    sizes, gaps = np.bincount(sample.target), column.codes < 0
    ways = {"is filled": ~gaps, "is empty": gaps}
    if len(sizes) == 2 and len(column.levels):  # among more classes, a trait of one is ordinary
        ways["leaves its usual value"] = ~gaps & (column.codes != column.counts.argmax())
    for way, rows in ways.items():
        marked = np.bincount(sample.target[rows], minlength=len(sizes))
        own = marked.argmax()
        share, others = marked[own] / sizes[own], len(sample) - sizes[own]
        if (
            share >= MARKED
            and min(marked[own], share * others) >= LEAST_MARKED
            and rows.sum() - marked[own] <= STRAY * marked[own]
        ):
            label = listed(sample.y[sample.target == own][:1])
            told = f"{column.name!r} {way} in {share:.0%} of the rows of class {label}, and hardly ever in others."
            return Finding(Code.TARGET_LEAK.value, f"{told} {FIX.format('it')}", (column.name,), True)
    return None


def _summands(columns: list[Column], sample: Sample) -> tuple[str, ...]:
    """Parts that add up to the target, though none of them says much alone."""
    numbers = [c for c in columns if c.kind == "number" and c.codes.min() >= 0 and np.isfinite(c.levels).all()]
    if sample.task != "regression" or not 2 <= len(numbers) <= min(MOST_SUMMED_COLUMNS, len(sample) // 2):
        return ()
    rows = slice(None, None, 1 + len(sample) // SUMMED_ROWS)
    values, y = np.column_stack([column.levels[column.codes[rows]] for column in numbers]), sample.y[rows]
    values, y = values - values.mean(axis=0), y - y.mean()
    spreads = np.where(values.any(axis=0), np.abs(values).max(axis=0), 1)
    signs = np.round(np.linalg.lstsq(values / spreads, y)[0] / spreads).clip(-1, 1)
    exact = np.abs(values @ signs - y).max() <= ROUNDING * np.abs(y).max()
    # A target built from every column is a made-up exercise, and no leak.
    terms = tuple(column.name for column, sign in zip(numbers, signs, strict=True) if sign)
    return terms if exact and 2 <= len(terms) <= min(MOST_TERMS, len(columns) - 1) else ()
