"""The rows that `label_next` chooses, beside random rows and margin sampling.

    python benchmarks/labels.py DATA [tables] [media] [pool]

Each figure is the held-out error over that with as many random labels. docs/accuracy.md describes the folder DATA.
"""

import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from media import sets
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import _safe_indexing as take
from tables import read_tables, with_preprocessing

import fitdoctor

START, BATCH, ROUNDS, POOL, HELD_OUT = 300, 100, 3, 4000, 6000


def against_random(X: object, y: np.ndarray, model: BaseEstimator, repeats: int) -> dict[str, float]:
    """By MSE or the error rate. Margin sampling has no form for amounts, and picks at random there."""
    end, amounts = min(START + POOL, 2 * len(y) // 3), is_regressor(model)
    held_out = np.arange(end, min(end + HELD_OUT, len(y)))

    def fitted(rows: np.ndarray) -> BaseEstimator:
        return clone(model).fit(take(X, rows), y[rows])

    def by_fitdoctor(known: np.ndarray, pool: np.ndarray) -> np.ndarray:
        given = {"pool": take(X, pool), "count": BATCH, "metric": "mse" if amounts else "error"}
        return np.array(fitdoctor.label_next(take(X, known), y[known], model, **given).rows)

    def by_margin(known: np.ndarray, pool: np.ndarray) -> np.ndarray:
        if amounts:
            return np.arange(BATCH)
        proba = np.sort(fitted(known).predict_proba(take(X, pool)), axis=1)
        return np.argsort(proba[:, -1] - proba[:, -2], kind="stable")[:BATCH]

    def error(pick: Callable[..., np.ndarray], seed: int) -> float:
        known, pool = np.split(np.random.default_rng(seed).permutation(end), [START])
        for _ in range(ROUNDS):
            known, pool = np.r_[known, pool[chosen := pick(known, pool)]], np.delete(pool, chosen)
        y_pred = fitted(known).predict(take(X, held_out))
        return float(np.mean((y_pred - y[held_out]) ** 2 if amounts else y_pred != y[held_out]))

    pickers = {"random": lambda *_: np.arange(BATCH), "fitdoctor": by_fitdoctor, "margin": by_margin}
    errors = {name: np.median([error(pick, seed) for seed in range(repeats)]) for name, pick in pickers.items()}
    return {name: errors[name] / errors["random"] for name in ("fitdoctor", "margin")}


def tables(data: Path) -> None:
    models = {
        "regression": [Ridge(), RandomForestRegressor(50, random_state=0)],
        "classification": [LogisticRegression(max_iter=500), RandomForestClassifier(50, random_state=0)],
    }
    results = {
        (table.task, table.name, type(model).__name__): against_random(
            table.X, table.y.to_numpy(), with_preprocessing(model), repeats=4
        )
        for table in read_tables(data, None)
        for model in models[table.task]
    }
    report(results)


def media(data: Path) -> None:
    """The linear preset, on the texts' n-grams and on the images' pixels."""
    results = {}
    for name, (X, y) in sets(data).items():
        order = np.random.default_rng(0).permutation(len(y))
        rows = X[order] if X.ndim > 1 else pd.DataFrame({"text": X[order]})
        model = fitdoctor.preset("linear", "classification")
        results["images" if X.ndim > 1 else "texts", name] = against_random(rows, y[order], model, repeats=2)
    report(results)


def pool(data: Path) -> None:
    X, y = make_classification(1_002_000, 20, n_informative=10, random_state=0)
    model = HistGradientBoostingClassifier(random_state=0).fit(X[:2000], y[:2000])
    started = time.perf_counter()
    model.predict_proba(X[2000:])
    between = time.perf_counter()
    fitdoctor.label_next(X[:2000], y[:2000], model, pool=X[2000:], count=100)
    ratio = (time.perf_counter() - between) / (between - started)
    print(f"A pool of a million rows: {ratio:.1f} times one prediction of it")


def report(results: dict[tuple[str, ...], dict[str, float]]) -> None:
    table = pd.DataFrame(results).T
    print(table.round(2).to_string(), table.groupby(level=0).agg(geometric_mean).round(3).to_string(), sep="\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (tables, media, pool)}
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(parts):
        raise SystemExit(__doc__)
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
