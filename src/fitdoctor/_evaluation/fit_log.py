"""Where fits are few and long: what each has shown, and what the rest will cost."""

import math
from collections import Counter
from copy import copy
from typing import NamedTuple, Self

from fitdoctor._core.formatting import counted, figure, percent
from fitdoctor._core.measurements import Failure, Fit
from fitdoctor._core.metrics import Metric, metric_label
from fitdoctor._learners import Learner
from fitdoctor._parallel.runner import Runner

UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


class Sizes(NamedTuple):
    """In training rows."""

    fit: int
    full: int  # of a fit on the whole training set
    waiting: int  # of the fits that are already planned


class FitLog:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._seeds: Counter[tuple[str, int]] = Counter()  # the fits of each model on each size
        self._first = self._lowest = math.nan  # dev errors on the whole training set
        self._user_model, self._announced = "", False
        self._purpose = ""

    def aside(self, purpose: str) -> Self:
        """For fits on other rows, which are counted on but compared with nothing."""
        other = copy(self)
        other._purpose = purpose
        return other

    def report(self, learner: Learner, outcome: object, sizes: Sizes, metric: Metric) -> None:
        self._user_model = self._user_model or learner.name
        family = [learner.name] * (learner.name != self._user_model)
        which = ", ".join(filter(None, [*family, learner.detail])) or "your model"
        which += f" ({self._purpose})" * bool(self._purpose)
        self._seeds[which, sizes.fit] += 1
        is_repeat = self._seeds[which, sizes.fit] > 1
        which += f" on {counted(sizes.fit, 'row')}" * (sizes.fit != sizes.full) + ", another seed" * is_repeat
        start = f"Fit {self._seeds.total()}, {which}"
        if isinstance(outcome, Failure):
            self._runner.progress.say(f"{start}, failed: {outcome.message.rstrip('.')}.")
        elif isinstance(outcome, Fit):
            errors = f"train {figure(outcome.train.value)}, dev {figure(outcome.dev.value)}"
            comparable = sizes.fit == sizes.full and not (is_repeat or self._purpose)
            news = self._news(outcome.dev.value) if comparable else ""
            label = f"{metric_label(metric.name)} on " * (not self._announced)
            self._runner.progress.say(f"{start}: {label}{errors}{news} ({duration(outcome.seconds)}).")
            self._announce_cost(outcome.seconds / sizes.fit, sizes)

    def _news(self, error: float) -> str:
        if math.isnan(self._first):
            self._first = self._lowest = error
            return ""
        best, self._lowest = error < self._lowest, min(error, self._lowest)
        change = f"{percent(abs(error - self._first), self._first)} {'under' if error < self._first else 'over'}"
        return f", {change} the first{', the best so far' * best}" if self._first else ""

    def _announce_cost(self, seconds_per_row: float, sizes: Sizes) -> None:
        runner, limited = self._runner, math.isfinite(self._runner.rows_left)
        if self._announced:
            return
        self._announced = True
        if not (rows := runner.max_rows - sizes.fit if limited else sizes.waiting):
            return
        seconds = seconds_per_row * rows / runner.cluster_size
        fits = counted(round(rows / sizes.full), "full fit")
        cost = f"The rest costs {'up to' if limited else 'about'} {fits}: {duration(seconds)}"
        if runner.budget:
            cost += f" at this pace, within the budget of {duration(runner.budget)}."
        elif limited:
            cost += " at this pace, and more where a change trains longer or is larger. max_fits and budget limit it."
        runner.progress.say(cost.removesuffix(".") + ".")
        for note in runner.cache.problems if runner.cache else ():
            runner.progress.say(note)  # now, and not after days that cannot be resumed


def duration(seconds: float) -> str:
    if seconds < 1:
        return "under a second"
    unit, length = next((unit, length) for unit, length in UNITS if seconds >= 2 * length or length == 1)
    return counted(round(seconds / length), unit)
