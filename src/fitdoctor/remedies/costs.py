"""How long a fit will take: a formula for each family, corrected by the fits timed so far."""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import mean, median

from fitdoctor.core.measurements import Result
from fitdoctor.measure.kept import KeptFit
from fitdoctor.models import kernel
from fitdoctor.models.anatomy import parts_of
from fitdoctor.models.linear import LinearModel
from fitdoctor.models.network_base import NeuralNetwork
from fitdoctor.models.ranks import MOST_RAMPS, AddRanks
from fitdoctor.models.steps import MOST_SPLINE_COLUMNS, AddTerms
from fitdoctor.models.terms import term_count
from fitdoctor.remedies.directions import Problem
from fitdoctor.remedies.families import family_of
from fitdoctor.remedies.recipe import Recipe

OVERHEAD = 0.02  # seconds of any fit
CAUTION = 1.5  # for a family not yet timed, since cores are slower when all are busy
EPOCHS_WITH_EARLY_STOPPING = 60
GROWTH = {"kernel": 2.2, "knn": 1.5, "unknown": 1.5}  # of time, as a power of the rows
USUAL_GROWTH = 1.15


@dataclass(frozen=True)
class Timing:
    ratio: float  # of the time that training took to the formula's
    scoring_seconds: float


class Costs:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._by_model: dict[str, Timing] = {}
        self._by_kind: dict[tuple[str, bool], list[Timing]] = defaultdict(list)
        self._nominal: dict[tuple[str, int], float] = {}

    def record(self, recipe: Recipe, result: Result) -> None:
        scoring = mean(fit.scoring_seconds if isinstance(fit, KeptFit) else 0.0 for fit in result.fits)
        training = mean(fit.seconds for fit in result.fits) - scoring
        self._by_model[recipe.code] = timing = Timing(training / self.nominal(recipe, result.rows), scoring)
        self._by_kind[_kind_of(recipe)].append(timing)

    def training_seconds(self, recipe: Recipe, rows: int) -> float:
        return self.nominal(recipe, rows) * self._timing(recipe).ratio

    def seconds(self, recipe: Recipe, rows: int) -> float:
        """To train it and score it on one fold."""
        return self.training_seconds(recipe, rows) + self._timing(recipe).scoring_seconds

    def _timing(self, recipe: Recipe) -> Timing:
        if recipe.code in self._by_model:
            return self._by_model[recipe.code]
        if kin := self._by_kind.get(_kind_of(recipe)):
            return Timing(median(each.ratio for each in kin), median(each.scoring_seconds for each in kin))
        return Timing(max(CAUTION, median([CAUTION, *(each.ratio for each in self._by_model.values())])), 0.0)

    def nominal(self, recipe: Recipe, rows: int) -> float:
        """Seconds on one core of a typical machine. No clock enters, so it can bound a search reproducibly."""
        if (recipe.code, rows) not in self._nominal:
            self._nominal[recipe.code, rows] = OVERHEAD + self._formula(recipe, rows)
        return self._nominal[recipe.code, rows]

    def width(self, recipe: Recipe) -> int:
        """About how many columns reach the last step."""
        raw = width = self._problem.inputs.width
        for _, part in parts_of(recipe.entry.estimator):
            if isinstance(part, AddTerms):
                width += term_count(min(raw, part.columns), part.degree) * (part.degree > 1)
                width += min(raw, MOST_SPLINE_COLUMNS) * (part.knots + 1) * bool(part.knots)
            elif isinstance(part, AddRanks):
                amounts = min(raw, self._problem.columns)
                width += min(amounts * part.ramps, max(amounts, MOST_RAMPS))
            elif isinstance(part, LinearModel):
                width += term_count(raw, part.degree) - raw
        return width

    def _formula(self, recipe: Recipe, rows: int) -> float:
        core, width, classes = recipe.origin.core, self.width(recipe), self._problem.classes
        settings = {name: recipe.setting(core.prefix + name) for name in core.estimator.get_params(deep=False)}
        outputs, family = classes if classes > 2 else 1, family_of(core.estimator).name
        if isinstance(core.estimator, kernel.KernelModel):
            thousands = min(rows, kernel.MOST_ROWS) / 1000
            return 0.3 * min(1, rows / 350) ** 2 * (1 + width / 300) + 0.012 * thousands**2 + 0.004 * thousands**3
        if isinstance(core.estimator, NeuralNetwork):
            hidden = [settings["hidden"]] if isinstance(settings["hidden"], int) else list(settings["hidden"])
            weights = sum(a * b for a, b in zip([width, *hidden], [*hidden, outputs], strict=True))
            epochs = min(settings["epochs"], EPOCHS_WITH_EARLY_STOPPING if settings["early_stopping"] else math.inf)
            return 1.6e-10 * rows * epochs * (weights + 2000)
        if family == "boosting":
            rounds = settings.get("max_iter") or settings.get("n_estimators") or 100
            leaves = min(settings.get("max_leaf_nodes") or settings.get("num_leaves") or 31, max(2, rows / 20))
            return rounds * outputs * (leaves * (6e-5 + 1.5e-6 * width) + rows * (8e-8 + 5e-9 * width))
        if family == "forest":
            share = settings["max_features"] if isinstance(settings["max_features"], float) else 0.3
            return settings["n_estimators"] * (1e-3 + 2e-7 * rows**1.1 * (1 + (share * min(width, 300)) ** 0.6))
        if family == "linear":
            width = min(width, 300) if self._problem.inputs.sparse else width
            return rows * (5e-7 * self._problem.columns + (2e-7 * outputs * width if classes else 1e-10 * width**2))
        return 0.1 * (rows / 1000) ** GROWTH.get(family, USUAL_GROWTH)


def _kind_of(recipe: Recipe) -> tuple[str, bool]:
    """Added terms change a linear model's time more than the formula can tell."""
    core = recipe.origin.core.estimator
    return type(core).__name__, family_of(core).linear and any(isinstance(step, AddTerms) for step in recipe.steps)
