"""Random learning tasks for the forecast prior: a variant of a real table, and a model of any common family."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import discriminant_analysis, ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree
from sklearn.base import BaseEstimator

Array = NDArray[Any]
Rng = np.random.Generator

MOST_EXPANDED = 20  # columns that get products; more would make one fit cost seconds
MOST_CLASSES = 6  # for models whose cost grows with the classes; the rest are merged


@dataclass(frozen=True)
class Table:
    name: str
    X: Array  # standardised numeric columns first, then indicators
    numeric: int
    y: Array
    regression: bool


def read_tables(folder: Path) -> list[Table]:
    """The tables that the folder's index.json lists, each with a name, file, target and task."""
    tables = []
    for entry in json.loads((folder / "index.json").read_text()):
        frame = pd.read_csv(folder / entry["file"])
        target, regression = frame.pop(entry["target"]), entry["task"] == "regression"
        numbers = frame.select_dtypes("number")
        numbers = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
        X = pd.get_dummies(pd.concat([numbers, frame.select_dtypes(exclude="number")], axis=1)).to_numpy(float)
        y = ((target - target.mean()) / target.std()).to_numpy() if regression else pd.factorize(target)[0]
        tables.append(Table(entry["name"], X, numbers.shape[1], y, regression))
    return tables


def vary(table: Table, rng: Rng) -> Table:
    """Another task on the same rows, so that a few tables show many kinds of curve."""
    X, numeric, y, regression = table.X, table.numeric, table.y, table.regression
    kind = rng.choice(["same", "column", "classes", "linear"], p=[0.55, 0.25, 0.12, 0.08])
    if kind in ("column", "classes"):
        column = rng.choice([j for j in range(numeric) if len(np.unique(X[:500, j])) > 5])
        X, numeric, y, regression = np.delete(X, column, axis=1), numeric - 1, X[:, column], kind == "column"
        if not regression:
            cuts = np.sort(rng.uniform(0.15, 0.85, rng.choice([1, 1, 3])))
            y = np.digitize(y, np.quantile(y, cuts), right=True)
    elif kind == "linear":
        signal = X @ rng.normal(size=X.shape[1])
        y, regression = signal / signal.std() + log_uniform(rng, 0.01, 2) * rng.normal(size=len(X)), True
    if rng.random() < 0.25:
        kept = np.less(rng.random(X.shape[1]), 0.6)
        kept[rng.integers(numeric)] = True
        X, numeric = X[:, kept], int(kept[:numeric].sum())
    if rng.random() < 0.12:
        X = np.hstack([X, rng.normal(size=(len(X), int(log_uniform(rng, 2, 60))))])
    return Table(table.name, X, numeric, y, regression)


def with_products(table: Table) -> Array:
    left, right = np.triu_indices(min(table.numeric, MOST_EXPANDED))
    return np.hstack([table.X, table.X[:, left] * table.X[:, right]])


def with_hinges(table: Table) -> Array:
    columns = table.X[:, : min(table.numeric, MOST_EXPANDED)]
    return np.hstack([table.X, *(np.clip(columns - knot, 0, 1) for knot in (-2, -1, 0, 1, 2))])


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pick(rng: Rng, options: Sequence[Any]) -> Any:
    return options[int(rng.integers(len(options)))]


def linear(rng: Rng, regression: bool) -> BaseEstimator:
    alpha = pick(rng, [log_uniform(rng, 1e-4, 1e-2), 1, log_uniform(rng, 0.1, 100), log_uniform(rng, 100, 1e4)])
    return linear_model.Ridge(alpha) if regression else linear_model.LogisticRegression(C=1 / alpha, max_iter=150)


def lasso_or_bayes(rng: Rng, regression: bool) -> BaseEstimator:
    if regression:
        lasso = linear_model.Lasso(log_uniform(rng, 1e-3, 0.5), max_iter=200)
        return pick(rng, [lasso, lasso, linear_model.LinearRegression()])
    return pick(rng, [naive_bayes.GaussianNB(), discriminant_analysis.LinearDiscriminantAnalysis()])


def single_tree(rng: Rng, regression: bool) -> BaseEstimator:
    limit = pick(rng, [{}, {}, {"max_depth": pick(rng, [1, 2, 3])}, {"max_depth": pick(rng, [4, 6, 8])}, None])
    family = tree.DecisionTreeRegressor if regression else tree.DecisionTreeClassifier
    return family(**({"min_samples_leaf": pick(rng, [5, 10, 30])} if limit is None else limit), random_state=0)


def nearest(rng: Rng, regression: bool) -> BaseEstimator:
    family = neighbors.KNeighborsRegressor if regression else neighbors.KNeighborsClassifier
    return family(pick(rng, [1, 3, 5, 5, 10, 20]), weights=pick(rng, ["uniform"] * 4 + ["distance"]), algorithm="brute")


def forest(rng: Rng, regression: bool) -> BaseEstimator:
    regressors = [ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor]
    classifiers = [ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier]
    family = (regressors if regression else classifiers)[int(rng.random() < 0.35)]
    share = pick(rng, [0.33, 0.6]) if regression else "sqrt"
    return family(20, min_samples_leaf=pick(rng, [1, 1, 1, 3, 10]), max_features=share, random_state=0)


def boosting(rng: Rng, regression: bool) -> BaseEstimator:
    family = lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier
    settings = {"num_leaves": pick(rng, [4, 8, 31, 31]), "min_child_samples": pick(rng, [3, 20, 20])}
    rounds, rate = pick(rng, [(100, 0.1), (60, 0.17), (60, 0.06)])
    return family(**settings, n_estimators=rounds, learning_rate=rate, max_bin=63, n_jobs=1, verbose=-1)


def kernel(rng: Rng, regression: bool) -> BaseEstimator:
    return (svm.SVR if regression else svm.SVC)(C=log_uniform(rng, 0.1, 20), max_iter=20_000)


def network(rng: Rng, regression: bool) -> BaseEstimator:
    family = neural_network.MLPRegressor if regression else neural_network.MLPClassifier
    settings = {"alpha": log_uniform(rng, 1e-4, 1), "learning_rate_init": log_uniform(rng, 2e-3, 2e-2)}
    return family(hidden_layer_sizes=pick(rng, [(16,), (64,), (32, 32)]), **settings, max_iter=60, random_state=0)


@dataclass(frozen=True)
class Family:
    build: Callable[[Rng, bool], BaseEstimator]
    share: float  # of the tasks; costly families get fewer
    most_rows: int  # keeps a fit near a second at most
    basis: Callable[[Table], Array] = lambda table: table.X
    few_classes: bool = False


FAMILIES = {
    "linear": Family(linear, 0.19, 16_000),
    "products": Family(linear, 0.11, 7_000, with_products, few_classes=True),
    "hinges": Family(linear, 0.04, 7_000, with_hinges, few_classes=True),
    "lasso_or_bayes": Family(lasso_or_bayes, 0.10, 16_000),
    "tree": Family(single_tree, 0.20, 16_000),
    "nearest": Family(nearest, 0.10, 10_000),
    "forest": Family(forest, 0.08, 7_000),
    "boosting": Family(boosting, 0.08, 10_000, few_classes=True),
    "kernel": Family(kernel, 0.05, 4_000),
    "network": Family(network, 0.05, 5_000),
}
