"""Measure learning curves as `diagnose` does, and the error that more rows then really give.

python scripts/measure_forecast_curves.py TABLES_DIR OUT.jsonl --tasks 1300

Task k depends on k alone, so a stopped run resumes where OUT.jsonl ends.
"""

import argparse
import json
import warnings
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from forecast_tasks import FAMILIES, MOST_CLASSES, Array, Rng, Table, log_uniform, read_tables, vary
from sklearn.base import BaseEstimator, clone

FOLDS = 5
STEPS = 6
JUDGING_ROWS = 3000  # held out to measure the true error; at most a third of a table
SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Task:
    table: Table
    model: BaseEstimator

    def losses(self, train: Array, *scored: Array) -> list[dict[str, Array]]:
        """Fit on the train rows; for each set of scored rows, give every metric's loss per row."""
        fitted = clone(self.model).fit(self.table.X[train], self.table.y[train])
        rows = np.concatenate(scored)
        by_metric = self.row_losses(fitted, self.table.X[rows], self.table.y[rows])
        ends = np.cumsum([len(part) for part in scored])
        return [
            {metric: loss[end - len(part) : end] for metric, loss in by_metric.items()}
            for part, end in zip(scored, ends, strict=True)
        ]

    def row_losses(self, fitted: BaseEstimator, X: Array, y: Array) -> dict[str, Array]:
        if self.table.regression:
            miss = y - fitted.predict(X)
            return {"mse": miss**2, "mae": np.abs(miss)}
        if not hasattr(fitted, "predict_proba"):
            return {"error": (fitted.predict(X) != y).astype(float)}
        proba, hit = fitted.predict_proba(X), y[:, None] == fitted.classes_
        return {
            "error": (fitted.classes_[proba.argmax(axis=1)] != y).astype(float),
            "brier": (((proba - hit) ** 2).sum(axis=1) + ~hit.any(axis=1)) / 2,
            "log_loss": -np.log((proba * hit).sum(axis=1).clip(SMALLEST_PROBABILITY)),
        }

    def stratified(self, rows: Array, rng: Rng) -> Array:
        """The rows in an order whose every prefix holds the classes in proportion."""
        rows = rng.permutation(rows)
        if self.table.regression:
            return rows
        place = np.empty(len(rows))
        for label in np.unique(self.table.y[rows]):
            members = self.table.y[rows] == label
            place[members] = np.arange(members.sum()) / members.sum()
        return rows[np.argsort(place, kind="stable")]

    def baseline(self, rows: Array) -> dict[str, float]:
        y = self.table.y[rows]
        if self.table.regression:
            return {"mse": y.var(), "mae": np.abs(y - np.median(y)).mean()}
        share = np.unique(y, return_counts=True)[1] / len(y)
        return {"error": 1 - share.max(), "brier": (1 - share @ share) / 2, "log_loss": -share @ np.log(share)}


def measure_curve(task: Task, rows: Array, rng: Rng) -> tuple[list[int], dict[str, dict[str, Any]]]:
    """Sizes, and for each metric the errors (sizes × folds) and the standard errors at the largest size."""
    rows = task.stratified(rows, rng)
    if not task.table.regression:
        rows = rows[np.argsort(task.table.y[rows], kind="stable")]
    fold = np.arange(len(rows)) % FOLDS
    orders = [task.stratified(rows[fold != k], rng) for k in range(FOLDS)]
    full = min(map(len, orders))
    classes = 1 if task.table.regression else len(np.unique(task.table.y[rows]))
    sizes, measured = [], []
    for size in np.unique(np.geomspace(max(full / 32, min(20, full / 4), classes), full, STEPS).round().astype(int)):
        try:
            measured.append([task.losses(o[:size], o[:size], rows[fold == k]) for k, o in enumerate(orders)])
            sizes.append(int(size))
        except ValueError:
            if size == full:
                raise
    curves = {}
    for metric in measured[-1][0][0]:
        last = [dev[metric] for _, dev in measured[-1]]
        curves[metric] = {
            "train": [[train[metric].mean() for train, _ in folds] for folds in measured],
            "dev": [[dev[metric].mean() for _, dev in folds] for folds in measured],
            "standard_error": np.concatenate(last).std() / np.sqrt(len(rows)),
            "fold_standard_errors": [loss.std() / np.sqrt(len(loss)) for loss in last],
            "baseline": task.baseline(rows)[metric],
        }
    return sizes, curves


def measure_task(tables: list[Table], number: int) -> dict[str, Any]:
    rng = np.random.default_rng(number)
    name = str(rng.choice(list(FAMILIES), p=[family.share for family in FAMILIES.values()]))
    family, table = FAMILIES[name], vary(tables[number % len(tables)], rng)
    y = table.y % MOST_CLASSES if family.few_classes and not table.regression else table.y
    task = Task(replace(table, X=family.basis(table), y=y), family.build(rng, table.regression))
    judging, pool = np.split(rng.permutation(len(y)), [min(JUDGING_ROWS, len(y) // 3)])
    most = min(len(pool), family.most_rows)
    full = int(log_uniform(rng, 30, 300) if rng.random() < 0.25 else log_uniform(rng, most / 14, most / 4))
    sizes, curves = measure_curve(task, pool[: full * FOLDS // (FOLDS - 1)], rng)

    farthest = min(most / full, log_uniform(rng, 6, 100))
    later = [round(full * farthest**power) for power in (0, rng.uniform(0.15, 0.35), rng.uniform(0.5, 0.8), 1)]
    truth = defaultdict(list)
    for size, repeats in zip(later, (3, 2, 2 if later[2] < 2000 else 1, 1), strict=True):
        runs = [task.losses(rng.permutation(pool)[:size], judging)[0] for _ in range(repeats)]
        for metric in curves:
            truth[metric].append([run[metric].mean() for run in runs])
    for metric, curve in curves.items():
        curve["truth"] = truth[metric]
    return {"task": number, "table": table.name, "family": name, "sizes": sizes, "later": later, "curves": curves}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--tasks", type=int, default=1300)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    tables = read_tables(args.tables)
    done = args.out.read_text().splitlines() if args.out.exists() else []
    with args.out.open("a") as out:
        for number in range(json.loads(done[-1])["task"] + 1 if done else 0, args.tasks):
            try:
                print(json.dumps(measure_task(tables, number)), file=out, flush=True)
            except (ValueError, IndexError) as failure:
                print(f"Task {number} is skipped: {failure}", flush=True)


if __name__ == "__main__":
    main()
