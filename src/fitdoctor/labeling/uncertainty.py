"""How much a label would teach: by the model's doubt between classes, or by trees' disagreement on an amount."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from fitdoctor._core.formatting import figure
from fitdoctor._core.types import FloatArray, IntArray
from fitdoctor.labeling.forests import SecondOpinion

RARE = 0.25  # of an even share of the pool
RARE_SHARE = 0.25  # of a batch, for all the rare classes together
EXTREME = 0.97  # the quantile past which more disagreement is the mark of an outlier
SURE = 3  # times the second class's probability, from which a reason no longer speaks of a tie
TINY = 1e-12

Predict = Callable[[IntArray], FloatArray]  # probabilities for those rows of the pool


class Uncertainty(Protocol):
    """Its constants were chosen with benchmarks/labels.py."""

    @property
    def reach(self) -> float:
        """How far one label informs, in usual distances between labelled rows."""

    @property
    def labelled_rows_cover(self) -> bool:
        """Whether a row near a labelled one is worth less. Doubt between classes already allows for that."""

    def order(self, size: int, rng: np.random.Generator) -> IntArray:
        """All the pool's rows, those to look at first in front."""

    def weights(self, rows: IntArray, vectors: FloatArray, wanted: FloatArray, count: int) -> FloatArray:
        """The worth of each row for a batch of `count`. `wanted` is how much it is like the rows that matter."""

    def reasons(self, rows: IntArray, vectors: FloatArray | None) -> list[str]: ...


@dataclass(frozen=True, eq=False)
class ClassUncertainty(Uncertainty):
    proba: FloatArray  # for the whole pool, by class or by each of several labels
    names: Sequence[object]
    several_labels: bool = False
    linear: bool = False
    forest: SecondOpinion | None = None  # a model that overfits is sure of much that the forest doubts
    refits: Sequence[Predict] = ()  # a margin that they all agree on is noise, which no label removes

    @property
    def reach(self) -> float:
        return 2.0 if self.linear else 1.0

    @property
    def labelled_rows_cover(self) -> bool:
        return False

    def order(self, size: int, rng: np.random.Generator) -> IntArray:
        shuffled = rng.permutation(size)  # forests give many ties
        proba = self.proba[shuffled]
        return shuffled[np.argsort(self._ranks(self._margins(proba, proba), proba), kind="stable")]

    def weights(self, rows: IntArray, vectors: FloatArray, wanted: FloatArray, count: int) -> FloatArray:
        proba = self.proba[rows]
        if self.forest:
            proba = (proba + self.forest.probabilities(vectors)) / 2
        margins = self._margins(proba, proba)
        if len(self.refits) > 1:
            spread = np.std([self._margins(refit(rows), proba) for refit in self.refits], axis=0)
            margins = margins / (spread + np.median(spread) / 2 + TINY)
        order = np.argsort(self._ranks(margins, proba), kind="stable")
        ahead = np.empty(len(rows))
        ahead[order] = np.cumsum(wanted[order])
        return wanted * np.exp(-ahead / (count if self.linear else 1.5 * count))

    def reasons(self, rows: IntArray, vectors: FloatArray | None) -> list[str]:
        def named(proba: FloatArray, place: int) -> str:
            return f"{'the rare ' * (place in self._rare)}{str(self.names[place])!r} ({proba[place]:.0%})"

        if self.several_labels:
            return [f"Unsure of {named(each, int(np.abs(each - 0.5).argmin()))}" for each in self.proba[rows]]
        pairs = [(each, *np.argsort(-each, kind="stable")[:2]) for each in self.proba[rows]]
        forms = ["Between {} and {}" if each[a] < SURE * each[b] else "Likely {}, or else {}" for each, a, b in pairs]
        return [form.format(named(each, a), named(each, b)) for form, (each, a, b) in zip(forms, pairs, strict=True)]

    @cached_property
    def _rare(self) -> list[int]:
        shares = self.proba.mean(axis=0)
        even = 0.5 if self.several_labels else 1 / len(shares)
        return np.flatnonzero((shares < RARE * even) & (shares > 0)).tolist()

    def _margins(self, proba: FloatArray, deciding: FloatArray) -> FloatArray:
        """From 0 at a tie to 1. `deciding` says which two classes compete, or which label is in doubt."""
        rows = np.arange(len(proba))
        if self.several_labels:
            doubted = np.abs(deciding - 0.5).argmin(axis=1)
            return (2 * proba[rows, doubted] - 1) * np.sign(deciding[rows, doubted] - 0.5)
        best = np.argpartition(-deciding, 1, axis=1)
        first, second = proba[rows, best[:, 0]], proba[rows, best[:, 1]]
        return (first - second) / (first + second + TINY)

    def _ranks(self, margins: FloatArray, proba: FloatArray) -> FloatArray:
        """The rows on the edge of each rare class are dealt in among the others, however sure the model is."""
        ranks = _ranks_of(margins)
        for place in self._rare if self.several_labels or proba.shape[1] > 2 else ():
            turn = len(self._rare) / RARE_SHARE
            ranks = np.minimum(ranks, (_ranks_of(np.abs(proba[:, place] - 0.5)) + 0.5) * turn)
        return ranks


@dataclass(frozen=True, eq=False)
class AmountUncertainty(Uncertainty):
    forest: SecondOpinion | None
    linear: bool  # rows that are hard for trees mislead a line, so it gets a fairer sample

    @property
    def reach(self) -> float:
        return 1.0

    @property
    def labelled_rows_cover(self) -> bool:
        return True

    def order(self, size: int, rng: np.random.Generator) -> IntArray:
        return rng.permutation(size)

    def weights(self, rows: IntArray, vectors: FloatArray, wanted: FloatArray, count: int) -> FloatArray:
        assert self.forest is not None
        spread = self.forest.disagreement(vectors)
        spread = np.minimum(spread / (np.quantile(spread, EXTREME) or 1), 1) + TINY
        return wanted * (spread if self.linear else spread**2)

    def reasons(self, rows: IntArray, vectors: FloatArray | None) -> list[str]:
        if self.forest is None or vectors is None:
            return ["Drawn at random"] * len(rows)
        return [f"Estimates of it differ by {figure(spread)}" for spread in self.forest.disagreement(vectors)]


def _ranks_of(values: FloatArray) -> FloatArray:
    ranks = np.empty(len(values))
    ranks[np.argsort(values, kind="stable")] = np.arange(len(values))
    return ranks
