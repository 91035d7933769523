"""The test of a proposed rule, on rows that the search did not see."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaincc, gammaln, logsumexp, ndtr

from fitdoctor._core.types import FloatArray
from fitdoctor.errors.sampling import Sampling
from fitdoctor.errors.slice_search import Mask

LEVEL = 0.05  # over all rules
LEAST_LIFT = 1.25  # times the error elsewhere; on many rows, smaller differences are real but not worth a look


class SliceTrial:
    """`rules` is the number of rules that share the level. `binary` losses are 0 or 1."""

    def __init__(self, losses: FloatArray, sampling: Sampling, binary: bool, rules: int) -> None:
        self._losses, self._sampling, self._binary, self._rules = losses, sampling, binary, rules
        self._badness = badness_of(losses, binary)

    def confirm(self, meets: dict[int, Mask]) -> tuple[list[int], float]:
        """The columns that the rule needs, or none where it fails, and its p-value."""
        needed = sorted(meets)
        inside = np.all(list(meets.values()), axis=0)
        if (p_value := self._p_value(inside)) > LEVEL:
            return [], p_value
        for column in needed.copy():
            wider = np.all([meets[k] for k in needed if k != column], axis=0)
            if len(needed) > 1 and self._spreads(inside, wider) and (shorter := self._p_value(wider)) <= LEVEL:
                needed.remove(column)
                inside, p_value = wider, shorter
        return needed, p_value

    def _spreads(self, inside: Mask, wider: Mask) -> bool:
        """Whether the rows that a condition shuts out are more like those inside than like the rest."""
        if not (between := wider & ~inside).any():
            return True
        means = [self._badness[part].mean() for part in (between, inside, ~wider) if part.any()]
        return len(means) == 3 and bool(2 * means[0] > means[1] + means[2])

    def _p_value(self, inside: Mask) -> float:
        """The chance of so high an error inside, were the rules blind. 1 where the rise is too small to matter."""
        losses, badness = self._losses, self._badness
        if inside.all() or not inside.any() or losses[inside].mean() <= LEAST_LIFT * losses[~inside].mean():
            return 1.0
        chance = _fisher(inside, badness) if self._binary else _savage(inside, badness)
        if self._sampling.groups is not None:
            # A score test whose units are the groups, so that a few bad groups do not pass for a rule.
            by_group = self._sampling.by_unit((inside - inside.mean()) * (badness - badness.mean()))
            chance = max(chance, float(ndtr(-by_group.sum() / (np.linalg.norm(by_group) or 1))))
        return self._rules * chance


def badness_of(losses: FloatArray, binary: bool) -> FloatArray:
    """Ranks on an exponential scale (Savage's scores): the largest errors count most, but no one row decides."""
    return losses if binary else -np.log1p(-pd.Series(losses).rank().to_numpy() / (len(losses) + 1))


def _fisher(inside: Mask, wrong: FloatArray) -> float:
    def log_choices(whole: Any, part: Any) -> Any:
        return gammaln(whole + 1) - gammaln(part + 1) - gammaln(whole - part + 1)

    rows, size, errors = len(wrong), inside.sum(), wrong.sum()
    as_many = np.arange(wrong[inside].sum(), min(size, errors) + 1)
    ways = log_choices(errors, as_many) + log_choices(rows - errors, size - as_many)
    return float(np.exp(logsumexp(ways) - log_choices(rows, size)))


def _savage(inside: Mask, badness: FloatArray) -> float:
    """A gamma distribution with the mean and variance that the sum has under shuffling."""
    rows, size = len(badness), inside.sum()
    mean, variance = size * badness.mean(), size * (rows - size) / (rows - 1) * badness.var()
    return float(gammaincc(mean**2 / variance, badness[inside].sum() * mean / variance))
