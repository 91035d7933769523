"""The models that tuning starts from when any family will do. They differ widely, so that their errors do too."""

import math
from collections.abc import Iterator
from typing import Any

from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.pipeline import Pipeline

from fitdoctor.models.anatomy import seed_settings
from fitdoctor.models.encoder import Encoder
from fitdoctor.models.kernel import KernelClassifier, KernelRegressor
from fitdoctor.models.network import NeuralClassifier, NeuralRegressor
from fitdoctor.models.ranks import AddRanks
from fitdoctor.models.steps import AddTerms
from fitdoctor.optim import ExponentialDecay
from fitdoctor.remedies.directions import FEW_COLUMNS, KNOTS, Problem
from fitdoctor.remedies.origins import Start
from fitdoctor.remedies.recipe import Origin, Recipe

Line = list[Recipe]  # one family's models, the most often useful first

KERNEL, NETWORK = "a kernel machine", "a neural network"
LAST_RATE = 0.03  # of a network's first learning rate
MOST_MIXED_COLUMNS = 150  # a kernel that mixes more has too many weights to learn from small batches
ROWS_PER_LEAF_ROW = 10_000  # leaves grow with the table, which bounds the size of a forest
MANY_ROWS = 20_000  # from here on, large trees and large batches pay


def portfolio(start: Recipe, problem: Problem, all_rows: int, absolute_error: bool) -> dict[str, Line]:
    """By the family's name. `start` is the linear preset."""
    lines = (
        _kernels(problem),
        _boosters(problem, absolute_error),
        _networks(problem),
        _forests(problem, all_rows),
        _curved(start, problem),
    )
    return {line[0].origin.name: line for line in map(list, lines)}


def _kernels(problem: Problem) -> Iterator[Recipe]:
    model = KernelClassifier() if problem.classes else KernelRegressor()
    plain = _recipe(KERNEL, problem, model, AddRanks())
    for smooth, mixed in ((True, True), (False, False), (False, True), (True, False)):
        if not mixed or problem.inputs.width <= MOST_MIXED_COLUMNS:
            yield _with(plain, smooth=smooth, mixed=mixed)


def _boosters(problem: Problem, absolute_error: bool) -> Iterator[Recipe]:
    plain = Recipe(Start("boosting", settings={"early_stopping": False}).origin(problem.task, problem.seed))
    plain = _with(plain, loss="absolute_error") if absolute_error else plain
    haste = min(3.0, math.sqrt(max(problem.classes, 2) / 2))  # each round grows a tree for every class
    usual, calm = (20, 10, 0.06, 200, 0.4), (6, 20, 0.06, 220, 0.5)
    rich, additive = (48, 5, 0.04, 350, 0.3), (3, 10, 0.12, 350, 0.6)
    large = [(63, 20, 0.1, 200, 0.6), usual, (127, 20, 0.06, 500, 0.5), calm]
    for leaves, leaf_rows, rate, rounds, share in large if problem.rows >= MANY_ROWS else [usual, calm, rich, additive]:
        yield _with(
            plain,
            max_leaf_nodes=leaves,
            min_samples_leaf=min(leaf_rows, max(2, problem.rows // 20)),
            learning_rate=round(rate * haste, 2),
            max_iter=round(rounds / haste),
            max_features=share,
            l2_regularization=1.0,
        )


def _networks(problem: Problem) -> Iterator[Recipe]:
    model = NeuralClassifier() if problem.classes else NeuralRegressor()

    def scheduled(ramps: int, hidden: tuple[int, ...], epochs: int, **more: float) -> Recipe:
        # A rate that decays to a fixed end beats early stopping, and needs no held-out rows.
        return _with(
            _recipe(NETWORK, problem, model, AddRanks(ramps)),
            hidden=hidden,
            epochs=epochs,
            early_stopping=False,
            batch_size=256 if problem.rows >= MANY_ROWS else 64,
            decay=ExponentialDecay(round(LAST_RATE ** (1 / epochs), 3)),
            learning_rate=0.005,
            **more,
        )

    yield scheduled(8, (128, 64), 25, l2=5.0, dropout=0.2)
    yield scheduled(1, (128, 128), 40, l2=1.5, dropout=0.1)
    yield scheduled(4, (64, 32), 12, l2=20.0, dropout=0.3)
    yield scheduled(4, (192, 128, 64), 60, l2=0.5, dropout=0.1)
    yield _recipe(NETWORK, problem, model, AddRanks())


def _forests(problem: Problem, all_rows: int) -> Iterator[Recipe]:
    model = ExtraTreesClassifier() if problem.classes else ExtraTreesRegressor()
    extra, leaf = _recipe("extra trees", problem, model), max(1, all_rows // ROWS_PER_LEAF_ROW)
    yield _with(extra, max_features=0.5, min_samples_leaf=leaf)
    yield _with(extra, max_features=0.9, min_samples_leaf=4 * leaf)


def _curved(start: Recipe, problem: Problem) -> Iterator[Recipe]:
    for terms in (AddTerms(problem.task, knots=KNOTS), AddTerms(problem.task, 2, KNOTS, 2 * FEW_COLUMNS)):
        yield _with(start.with_step(terms), l2=20.0)


def _recipe(name: str, problem: Problem, model: Any, *ranks: AddRanks) -> Recipe:
    steps = [("encode", Encoder(problem.task, dense=True)), *(("ranks", each) for each in ranks), ("model", model)]
    pipeline = Pipeline(steps)
    # Tuning shows no code, so the expression only has to tell pipelines apart.
    return Recipe(Origin(name, pipeline, repr(steps), frozenset(), seed_settings(pipeline, problem.seed)))


def _with(recipe: Recipe, **settings: Any) -> Recipe:
    return recipe.with_settings({recipe.origin.core.prefix + name: value for name, value in settings.items()})
