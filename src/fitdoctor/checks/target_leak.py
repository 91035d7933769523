"""Columns that give the target away."""

from collections.abc import Iterator

import numpy as np

from fitdoctor._core.exceptions import listed
from fitdoctor._core.results import Code, Finding
from fitdoctor.checks.context import CheckContext, CodedColumn, RowSample
from fitdoctor.checks.explained import by_level, by_neighbours

LEAST_LEAK_ROWS = 50  # among fewer, one of many columns may fit by chance
CERTAIN_LEAK = 0.98  # of the target's variance; the best honest column of 17 real tables explains 0.9
LIKELY_LEAK = {"regression": 0.95, "classification": 0.9}  # a copy of the label with 2% slips explains 0.92
LEAD_OVER_NEXT = 5  # times that column's error, for the next best column: an easy target has several good ones
MOST_CODE_LEVELS = 20  # numbers with no more, or with about one for each class, may be codes in no order
MOST_SUMMANDS, MOST_SUMMED_COLUMNS, SUMMED_ROWS = 4, 100, 1000
MARKED_SHARE, LEAST_MARKED = 0.5, 30  # of a class's rows, and a count
STRAY_SHARE = 0.01  # rows of other classes, for each marked row
SUM_TOLERANCE = 1e-3  # of the largest target, for rounding


def target_leaks(context: CheckContext) -> Iterator[Finding]:
    sample = context.sample
    ignore = {context.time_column or "", *context.flagged_columns(Code.GROUP_LEAK)}  # they have checks of their own
    ignore |= {str(context.data.given.roles.column("series")), *context.flagged_columns(Code.UNDECLARED_SERIES)}
    columns = [column for column in sample.columns if column.name not in ignore]
    is_lone = len(columns) + context.unread_columns < 2  # then it is all that the user has
    if not columns or is_lone or len(sample) < LEAST_LEAK_ROWS:
        return
    shares = sorted(((_explains(column, sample), column.name) for column in columns), key=lambda pair: -pair[0])
    count = sum(share >= CERTAIN_LEAK for share, _ in shares)
    if count + 1 < len(shares):
        (best, _), (second, _) = shares[count : count + 2]
        count += best >= LIKELY_LEAK[sample.task] and 1 - second >= LEAD_OVER_NEXT * (1 - best)
    if names := tuple(name for _, name in shares[:count]):
        share = f"{min(shares[count - 1][0], 0.999):.1%}"
        predicts = f"alone predicts {share}" if count == 1 else f"each predict {share} or more"
        yield _leak(f"{listed(names)} {predicts} of {sample.subject}'s variation.", names)
    elif marked := next(filter(None, (_marks_one_class(column, sample) for column in columns)), None):
        yield marked
    elif names := _summands(columns, sample):
        yield _leak(f"The target is a plain sum or difference of {listed(names)}.", names)


def _leak(evidence: str, names: tuple[str, ...]) -> Finding:
    them = "it" if len(names) == 1 else "them"
    fix = f"If that is not known at the time of prediction, drop {them} (--drop) and run again."
    return Finding(Code.TARGET_LEAK.value, f"{evidence} {fix}", names, undermines=True)


def _explains(column: CodedColumn, sample: RowSample) -> float:
    classes = sample.target.max() + 1 if sample.task == "classification" else 0
    targets = [sample.target] if classes else [sample.target, sample.y]
    readings = [(by_neighbours, column.codes)] if column.ordered else []
    if not column.ordered or len(column.levels) <= max(MOST_CODE_LEVELS, 2 * classes):
        readings.append((by_level, column.codes))
    if (gaps := column.codes < 0).any():
        readings.append((by_level, gaps.astype(np.intp)))
    return max(explain(codes, target) for explain, codes in readings for target in targets)


def _marks_one_class(column: CodedColumn, sample: RowSample) -> Finding | None:
    """For example a reason for leaving: only leavers have one, though not all of them."""
    if sample.task != "classification":
        return None
    sizes, gaps = np.bincount(sample.target), column.codes < 0
    ways = {"is filled": ~gaps, "is empty": gaps}
    if len(sizes) == 2 and len(column.levels):  # among more classes, a trait of one is ordinary
        ways["leaves its usual value"] = ~gaps & (column.codes != column.level_counts.argmax())
    for way, rows in ways.items():
        marked = np.bincount(sample.target[rows], minlength=len(sizes))
        top = marked.argmax()
        share, others = marked[top] / sizes[top], len(sample) - sizes[top]
        exclusive = rows.sum() - marked[top] <= STRAY_SHARE * marked[top]
        if exclusive and share >= MARKED_SHARE and min(marked[top], share * others) >= LEAST_MARKED:
            where = f"in {share:.0%} of the rows of class {listed(sample.y[sample.target == top][:1])}"
            where += f" of {sample.subject}" * (sample.subject != RowSample.subject)
            return _leak(f"{column.name!r} {way} {where}, and hardly ever in others.", (column.name,))
    return None


def _summands(columns: list[CodedColumn], sample: RowSample) -> tuple[str, ...]:
    """Columns that add up to the target, though none of them explains much alone."""
    numbers = [c for c in columns if c.kind == "number" and c.codes.min() >= 0 and np.isfinite(c.levels).all()]
    if sample.task != "regression" or not 2 <= len(numbers) <= min(MOST_SUMMED_COLUMNS, len(sample) // 2):
        return ()
    rows = slice(None, None, 1 + len(sample) // SUMMED_ROWS)
    values, y = np.column_stack([column.levels[column.codes[rows]] for column in numbers]), sample.y[rows]
    values, y = values - values.mean(axis=0), y - y.mean()
    spreads = np.where(values.any(axis=0), np.abs(values).max(axis=0), 1)
    signs = np.round(np.linalg.lstsq(values / spreads, y)[0] / spreads).clip(-1, 1)
    exact = np.abs(values @ signs - y).max() <= SUM_TOLERANCE * np.abs(y).max()
    # A target built from every column is a made-up exercise, and no leak.
    terms = tuple(column.name for column, sign in zip(numbers, signs, strict=True) if sign)
    return terms if exact and 2 <= len(terms) <= min(MOST_SUMMANDS, len(columns) - 1) else ()
