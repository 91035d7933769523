"""How much a label would teach: by the model's doubt between classes, or by trees' disagreement on an amount."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from fitdoctor._core.formatting import figure
from fitdoctor._core.types import FloatArray, IntArray
from fitdoctor.labeling.forests import SecondOpinion
from fitdoctor.labeling.influence import Influence

RARE = 0.25  # of an even share of the pool
RARE_SHARE = 0.25  # of a batch, for all the rare classes together
EXTREME = 0.97  # the quantile past which more disagreement is the mark of an outlier
SURE = 3  # times the second class's probability, from which a reason no longer speaks of a tie
CANDIDATES = 2.5  # times the batch, for influence to choose from
TINY = 1e-12

Cover = Callable[[FloatArray, int], IntArray]  # that many places, which stand best for rows of those weights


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

    def pick(self, rows: IntArray, vectors: FloatArray, wanted: FloatArray, count: int, cover: Cover) -> IntArray:
        """Places among the rows. `wanted` is how much each is like the rows that matter."""

    def reasons(self, rows: IntArray, vectors: FloatArray | None) -> list[str]: ...


@dataclass(frozen=True, eq=False)
class ClassUncertainty(Uncertainty):
    proba: FloatArray  # for the whole pool, by class or by each of several labels
    names: Sequence[object]
    several_labels: bool = False
    linear: bool = False
    forest: SecondOpinion | None = None  # a model that overfits is sure of much that the forest doubts
    influence: Influence | None = None  # of a linear model, which then takes the forest's opinion as the truth

    @property
    def reach(self) -> float:
        return 2.0 if self.linear else 1.0

    @property
    def labelled_rows_cover(self) -> bool:
        return False

    def order(self, size: int, rng: np.random.Generator) -> IntArray:
        shuffled = rng.permutation(size)  # forests give many ties
        proba = self.proba[shuffled]
        return shuffled[np.argsort(self._ranks(proba), kind="stable")]

    def pick(self, rows: IntArray, vectors: FloatArray, wanted: FloatArray, count: int, cover: Cover) -> IntArray:
        proba = self.proba[rows]
        opinion = self.forest.probabilities(vectors) if self.forest else proba
        doubt = proba if self.influence else (proba + opinion) / 2
        order = np.argsort(self._ranks(doubt), kind="stable")
        ahead = np.empty(len(rows))
        ahead[order] = np.cumsum(wanted[order])
        weights = wanted * np.exp(-ahead / (count if self.linear else 1.5 * count))
        if not self.influence:
            return cover(weights, count)
        places = cover(weights, min(len(rows), round(CANDIDATES * count)))
        # The error rate would hardly miss a rare class, so those that are among the first picks stay.
        first = places[:count]
        rare = np.isin(np.argsort(-proba[first], axis=1)[:, :2], self._dealt_in).any(axis=1)
        stays = rare & (np.cumsum(rare) <= RARE_SHARE * count)
        stays[: count // 2] |= self.influence.overfits
        among, picks = places[~np.isin(places, first[stays])], first.copy()
        picks[~stays] = self.influence.pick(vectors, proba, opinion, wanted, among, int((~stays).sum()))
        return picks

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

    @property
    def _dealt_in(self) -> list[int]:
        """Of two classes, every doubt is about the rare one anyway."""
        return self._rare if self.several_labels or self.proba.shape[1] > 2 else []

    def _margins(self, proba: FloatArray) -> FloatArray:
        """From 0 at a tie to 1, between the two likeliest classes or for the label most in doubt."""
        if self.several_labels:
            return np.abs(2 * proba - 1).min(axis=1)
        second, first = np.partition(proba, -2, axis=1)[:, -2:].T
        return (first - second) / (first + second + TINY)

    def _ranks(self, proba: FloatArray) -> FloatArray:
        """The rows on the edge of each rare class are dealt in among the others, however sure the model is."""
        ranks = _ranks_of(self._margins(proba))
        for place in self._dealt_in:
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

    def pick(self, rows: IntArray, vectors: FloatArray, wanted: FloatArray, count: int, cover: Cover) -> IntArray:
        assert self.forest is not None
        spread = self.forest.disagreement(vectors)
        spread = np.minimum(spread / (np.quantile(spread, EXTREME) or 1), 1) + TINY
        return cover(wanted * (spread if self.linear else spread**2), count)

    def reasons(self, rows: IntArray, vectors: FloatArray | None) -> list[str]:
        if self.forest is None or vectors is None:
            return ["Drawn at random"] * len(rows)
        return [f"Estimates of it differ by {figure(spread)}" for spread in self.forest.disagreement(vectors)]


def _ranks_of(values: FloatArray) -> FloatArray:
    ranks = np.empty(len(values))
    ranks[np.argsort(values, kind="stable")] = np.arange(len(values))
    return ranks
