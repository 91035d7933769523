"""Picks a batch: a shortlist of distinct, uncertain rows, and from it those that stand best for the rest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from fitdoctor._core.formatting import counted
from fitdoctor._core.types import FloatArray, IntArray
from fitdoctor.labeling.coverage import Neighbourhood, cover, distances
from fitdoctor.labeling.uncertainty import Uncertainty

SHORTLIST = 2000  # rows; the distances between them all are worked out
ROUND = 500  # picks from one shortlist
PATIENCE = 10  # times the shortlist, looked through to fill it where the pool is mostly copies
LIKE_DEV = 0.25  # rows that are less like dev come after all the others
UNJUDGED = 0.01  # the likeness to dev of rows outside the sample


@dataclass
class Picks:
    rows: list[int] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Selection:
    uncertainty: Uncertainty
    vectors_of: Callable[[IntArray], FloatArray]  # for rows of the pool
    relevance: FloatArray  # of each dimension, to distances
    neighbourhood: Neighbourhood
    like_dev: FloatArray | None  # for each row of the pool, where dev rows differ from it

    def pick(self, order: IntArray, count: int) -> Picks:
        if self.like_dev is not None:
            order = order[np.argsort(self.like_dev[order] < LIKE_DEV, kind="stable")]
        shortlist, picks = _Shortlist(self, order), Picks()
        while (wanted := min(ROUND, count - len(picks.rows))) and (size := shortlist.fill(wanted)):
            places, reasons = self._round(shortlist.rows, shortlist.vectors, min(wanted, size))
            picks.rows += shortlist.rows[places].tolist()
            picks.reasons += reasons
            shortlist.remove(places)
        passed_over = [(row, "A near copy") for row in shortlist.copies]
        passed_over += [(row, "An outlier") for row in shortlist.outliers]
        if lacking := count - len(picks.rows):
            picks.rows += [row for row, _ in passed_over[:lacking]]
            picks.reasons += [f"{what}, since no better row is left." for _, what in passed_over[:lacking]]
            picks.notes.append(
                f"The last {lacking:,} are near copies or outliers, since the pool has no others. You can skip them."
            )
        elif passed_over:
            kinds = {"near duplicate": len(shortlist.copies), "outlier": len(shortlist.outliers)}
            found = " and ".join(counted(number, kind) for kind, number in kinds.items() if number)
            picks.notes.append(f"Of the {counted(shortlist.seen, 'row')} looked at closely, it passed over {found}.")
        return picks

    def _round(self, rows: IntArray, vectors: FloatArray, count: int) -> tuple[IntArray, list[str]]:
        uncertainty, usual, scaled = self.uncertainty, self.neighbourhood.usual, vectors * self.relevance
        wanted = np.ones(len(rows)) if self.like_dev is None else np.maximum(self.like_dev[rows], UNJUDGED)
        apart, width = distances(scaled), uncertainty.reach**2 * usual
        covered = np.exp(-self.neighbourhood.to_labelled(scaled) / width) * uncertainty.labelled_rows_cover
        places = uncertainty.pick(rows, vectors, wanted, count, partial(cover, np.exp(-apart / width), covered))
        reasons = []
        for place, doubt in zip(places, uncertainty.reasons(rows[places], vectors[places]), strict=True):
            similar = int((apart[place] <= usual).sum()) - 1
            parts = [doubt, *[f"stands for {counted(similar, 'similar row')}"] * (similar > 0)]
            parts += ["like the dev rows"] * bool(self.like_dev is not None and wanted[place] >= LIKE_DEV)
            reasons.append(f"{'; '.join(parts)}.")
        return places, reasons


class _Shortlist:
    """Takes rows from the front of the order, and admits those that are neither copies nor outliers."""

    def __init__(self, selection: Selection, order: IntArray) -> None:
        self._selection = selection
        self._chunks: Iterator[IntArray] = (order[k : k + SHORTLIST] for k in range(0, len(order), SHORTLIST))
        self.rows, self.vectors = order[:0], np.empty((0, len(selection.relevance)))
        self._admitted = self.vectors
        self.copies: list[int] = []
        self.outliers: list[int] = []
        self.seen = 0

    def fill(self, least: int) -> int:
        """Returns its size, which is under `least` only where the pool has run out."""
        tries = 0
        while len(self.rows) < (SHORTLIST // 2 if tries < PATIENCE else least):
            if (rows := next(self._chunks, None)) is None:
                break
            self._admit(rows)
            tries += 1
        return len(self.rows)

    def remove(self, places: IntArray) -> None:
        self.rows, self.vectors = np.delete(self.rows, places), np.delete(self.vectors, places, axis=0)

    def _admit(self, rows: IntArray) -> None:
        neighbourhood, vectors = self._selection.neighbourhood, self._selection.vectors_of(rows)
        scaled = vectors * self._selection.relevance
        is_copy = neighbourhood.copies(scaled, self._admitted)
        self.copies += rows[is_copy].tolist()
        self.seen += len(rows)
        if len(distinct := np.flatnonzero(~is_copy)):
            is_outlier = neighbourhood.outliers(scaled[distinct], beside=scaled)
            self.outliers += rows[distinct[is_outlier]].tolist()
            kept = distinct[~is_outlier]
            self.rows, self.vectors = np.r_[self.rows, rows[kept]], np.vstack([self.vectors, vectors[kept]])
            self._admitted = np.vstack([self._admitted, scaled[distinct]])
