"""How much of the split a candidate must earn: a few folds before all, and a subsample before every row."""

import math

from fitdoctor.measure.study import Rung, Study

SCREENING_DEV_ROWS = 400  # enough to tell a hopeless candidate from a hopeful one
GROWTH = 4  # each subsample is this many times the last
MOST_SUBSAMPLES = 3
LEAST_SUBSAMPLE = 3000  # on fewer rows, the simpler model wins for that reason alone


def rungs_of(study: Study) -> list[Rung]:
    """Rising, and ending with the whole split."""
    full = study.full
    folds = min(full.folds, math.ceil(SCREENING_DEV_ROWS * full.folds / study.dev_rows))
    subsamples = (round(full.rows / GROWTH**k) for k in range(MOST_SUBSAMPLES + 1))
    return sorted({full, *(Rung(folds, rows) for rows in subsamples if rows >= min(LEAST_SUBSAMPLE, full.rows))})
