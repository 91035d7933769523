"""How often the slices, suspect labels, thresholds and intervals of error analysis are right.

python benchmarks/errors.py [noise] [planted] [suspects] [thresholds] [intervals]

For texts, images and labels that people confirmed to be wrong, see media.py.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn import datasets, metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fitdoctor import InputError, analyze_errors

TRIALS = 200


def people(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    income = np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(size=rows))
    columns = {"age": rng.integers(18, 80, rows), "city": rng.choice(list("ABCDE"), rows), "income": income}
    return pd.DataFrame(columns | {f"n{k}": rng.normal(size=rows) for k in range(6)})


def slices_of(errors: np.ndarray, X: pd.DataFrame, **options: object) -> tuple:
    """`errors` mark the wrong rows, or are residuals."""
    task = "classification" if errors.dtype == bool else "regression"
    return analyze_errors(errors, np.zeros_like(errors), X=X, task=task, **options).slices


def noise() -> None:
    kinds = {
        "10% wrong": lambda rng, rows: rng.random(rows) < 0.1,
        "normal residuals": lambda rng, rows: rng.normal(size=rows),
        "Cauchy residuals": lambda rng, rows: rng.standard_cauchy(rows),
    }
    for name, errors in kinds.items():
        for rows in (200, 4000):
            rngs = map(np.random.default_rng, range(TRIALS))
            alarms = sum(bool(slices_of(errors(rng, rows), people(rng, rows))) for rng in rngs)
            print(f"{name}, {rows:,} rows: a slice in {alarms} of {TRIALS}")
    alarms = 0
    for rng in map(np.random.default_rng, range(TRIALS)):
        groups = rng.integers(100, size=2000)
        wrong = rng.random(2000) < rng.beta(0.3, 1.7, 100)[groups]
        alarms += bool(slices_of(wrong, people(rng, 100).iloc[groups], groups=groups))
    print(f"100 groups, each with its own error rate and columns: a slice in {alarms} of {TRIALS}")


def planted() -> None:
    rules = {
        "age > 70": {"age"},
        "city == 'C'": {"city"},
        "income != income": {"income"},
        "30 < age <= 40": {"age"},
        "age > 60 and city == 'C'": {"age", "city"},
    }
    trials = TRIALS // 4
    for rule, columns in rules.items():
        found = []
        for rows, binary in ((500, True), (2000, True), (500, False), (2000, False)):
            hits = 0
            for rng in map(np.random.default_rng, range(trials)):
                weak = (X := people(rng, rows)).eval(rule).to_numpy()
                errors = rng.random(rows) < np.where(weak, 0.4, 0.1) if binary else rng.normal(0, np.where(weak, 2, 1))
                hits += any(set(first.columns) == columns for first in slices_of(errors, X)[:1])
            found.append(f"{'classes' if binary else 'amounts'}, {rows:,} rows {hits / trials:.0%}")
        print(f"{rule}: {'; '.join(found)}")


def suspects() -> None:
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=300))
    overlapping = datasets.make_classification(2000, class_sep=0.7, flip_y=0, random_state=0)
    for name, (X, y) in {
        "digits": datasets.load_digits(return_X_y=True),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "overlapping classes": overlapping,
    }.items():
        counts = []
        for seed, share in [(0, 0.0), *((seed, 0.05) for seed in range(5))]:
            rng = np.random.default_rng(seed)
            flipped = rng.random(len(y)) < share
            labels = np.where(flipped, (y + rng.integers(1, y.max() + 1, len(y))) % (y.max() + 1), y)
            folds = StratifiedKFold(shuffle=True, random_state=0)
            proba = cross_val_predict(model, X, labels, cv=folds, method="predict_proba")
            doubted = analyze_errors(labels, proba=proba).suspects
            counts.append((len(doubted), flipped[doubted].sum(), flipped.sum()))
        doubted, right, flips = np.sum(counts[1:], axis=0)
        print(f"{name}: precision {right / doubted:.0%}, recall {right / flips:.0%}; {counts[0][0]} with no flips")


def scored(rng: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray]:
    proba = expit(rng.normal(-2.5, 2.5, rows))
    return rng.random(rows) < proba, proba


def thresholds() -> None:
    new_y, new_proba = scored(np.random.default_rng(TRIALS), 500_000)
    for name, least in (("recall", 0.9), ("precision", 0.7)):
        for rows in (300, 1000, 10_000):
            reached, covered, unproven = [], [], 0
            for rng in map(np.random.default_rng, range(TRIALS)):
                y, proba = scored(rng, rows)
                try:
                    chosen = analyze_errors(y, proba=proba).threshold(**{f"min_{name}": least})
                except InputError:
                    continue
                said = new_proba > chosen.value
                new = {"recall": said[new_y].mean(), "precision": new_y[said].mean()}
                reached.append(new[name])
                covered += [chosen.metrics[key].low <= value <= chosen.metrics[key].high for key, value in new.items()]
                unproven += bool(chosen.notes)
            print(
                f"{name} {least}, {rows:,} rows: held in {np.mean(np.array(reached) >= least):.0%}, mean "
                f"{np.mean(reached):.3f}, intervals cover {np.mean(covered):.0%}; {unproven} with a warning and "
                f"{TRIALS - len(reached)} refused of {TRIALS}"
            )


def intervals() -> None:
    def classes(rng: np.random.Generator, rows: int, group_size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        groups = np.arange(rows) // group_size
        y = rng.choice(5, rows, p=softmax(-np.arange(5) / 2))
        return y, np.where(rng.random(rows) < rng.beta(0.5, 1.5, rows)[groups], rng.integers(5, size=rows), y), groups

    y, said, _ = classes(np.random.default_rng(TRIALS), 1_000_000, 1)
    truth = [metrics.accuracy_score(y, said), *metrics.precision_recall_fscore_support(y, said, average="macro")[:3]]
    for rows, group_size in ((200, 1), (2000, 1), (2000, 40)):
        covered = []
        for rng in map(np.random.default_rng, range(TRIALS)):
            y, said, groups = classes(rng, rows, group_size)
            found = analyze_errors(y, said, groups=groups if group_size > 1 else None).metrics
            covered.append([each.low <= true <= each.high for each, true in zip(found.values(), truth, strict=True)])
        shares = ", ".join(f"{name} {share:.0%}" for name, share in zip(found, np.mean(covered, axis=0), strict=True))
        print(f"{rows:,} rows in groups of {group_size}: {shares}")


def main(names: list[str]) -> None:
    parts = {part.__name__: part for part in (noise, planted, suspects, thresholds, intervals)}
    if unknown := set(names) - set(parts):
        sys.exit(f"Unknown part {', '.join(sorted(unknown))}. Choose from {', '.join(parts)}.")
    for name in names or parts:
        print(f"# {name}")
        parts[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
