"""How often a diagnosis is right, what its remedy gains, and how close its forecast comes.

    python benchmarks/advice.py DATA [--tables NAME ...] [--models NAME ...] [--out CASES.csv]

A case is one table and one first model. `diagnose` sees one small sample of the table. The right answer comes from
fitting a grid of models on that sample, and scoring each on thousands of held-out rows.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import SAMPLES, Table, argument_parser, boosting, read_tables, with_preprocessing

import fitdoctor

# Shares of the first model's held-out error. The gap between CLEAR and NEGLIGIBLE leaves doubtful cases unscored.
CLEAR, NEGLIGIBLE = 0.08, 0.03
NEAR_BEST = 0.04
WORTHWHILE = 0.05
SECOND_FAULT = 0.1
HARM = 0.02
DOMINANT_CLASS = 0.9  # of the rows


class Model(NamedTuple):
    family: str
    hyperparameters: tuple[tuple[str, Any], ...] = ()

    def pipeline(self, task: str) -> Pipeline:
        chosen, regression = dict(self.hyperparameters), task == "regression"
        match self.family:
            case "boosting":
                return boosting(task, **chosen)
            case "tree":
                kind = DecisionTreeRegressor if regression else DecisionTreeClassifier
                return with_preprocessing(kind(random_state=0, **chosen))
            case "forest":
                kind = RandomForestRegressor if regression else RandomForestClassifier
                return with_preprocessing(kind(random_state=0, **chosen))
            case "knn":
                return with_preprocessing((KNeighborsRegressor if regression else KNeighborsClassifier)(**chosen))
        terms = {"linear": [], "quadratic": [PolynomialFeatures(include_bias=False)], "spline": [SplineTransformer()]}
        linear = Ridge(chosen["alpha"]) if regression else LogisticRegression(C=1 / chosen["alpha"], max_iter=300)
        return with_preprocessing(linear, *terms[self.family])


def model(family: str, **hyperparameters: Any) -> Model:
    return Model(family, tuple(hyperparameters.items()))


def penalised(family: str, *alphas: float) -> list[Model]:
    return [model(family, alpha=alpha) for alpha in alphas]


class FirstModel(NamedTuple):
    """A model that a user might start with, and the alternatives within its family."""

    own: Model
    simpler: list[Model]
    richer: list[Model]


QUADRATIC = penalised("quadratic", 1, 10, 100, 1000.0)
NONLINEAR = QUADRATIC + penalised("spline", 0.1, 1, 10, 100)
MEDIUM_TREES = [
    *(model("tree", max_depth=depth, min_samples_leaf=5) for depth in (4, 6, 8)),
    *(model("tree", min_samples_leaf=rows) for rows in (10, 30)),
]
FIRST_MODELS = {
    "linear": FirstModel(
        model("linear", alpha=1),
        simpler=penalised("linear", 10, 100, 1000.0),
        richer=penalised("linear", 0.01) + NONLINEAR,
    ),
    "overpenalised": FirstModel(
        model("linear", alpha=3000.0),
        simpler=penalised("linear", 30_000.0),
        richer=penalised("linear", 1, 10, 100) + NONLINEAR,
    ),
    "quadratic": FirstModel(
        model("quadratic", alpha=0.001), simpler=QUADRATIC + penalised("linear", 1, 10, 100), richer=[]
    ),
    "shallow_tree": FirstModel(model("tree", max_depth=2), simpler=[model("tree", max_depth=1)], richer=MEDIUM_TREES),
    "full_tree": FirstModel(model("tree"), simpler=[*MEDIUM_TREES, model("tree", max_depth=2)], richer=[]),
    "knn": FirstModel(
        model("knn", n_neighbors=3),
        simpler=[model("knn", n_neighbors=count) for count in (5, 10, 20, 50)],
        richer=[model("knn", n_neighbors=1)],
    ),
    "forest": FirstModel(
        model("forest"),
        simpler=[
            *(model("forest", min_samples_leaf=rows) for rows in (3, 10)),
            model("forest", max_features=0.33, min_samples_leaf=2),
        ],
        richer=[model("forest", max_features=0.6)],
    ),
    "boosting": FirstModel(
        model("boosting"),
        simpler=[
            *(model("boosting", max_depth=depth) for depth in (2, 4)),
            *(model("boosting", learning_rate=rate, max_leaf_nodes=8) for rate in (0.03, 0.05)),
        ],
        richer=[model("boosting", min_samples_leaf=rows, max_iter=250) for rows in (5, 20)],
    ),
}
GRID = [each for first in FIRST_MODELS.values() for each in (first.own, *first.simpler, *first.richer)]
BEST = "best"  # the winner of the whole grid is a first model too, and should be left alone


def right_verdicts(own: float, simpler: float, richer: float, best: float, rows_gain: float) -> dict[str, bool]:
    """From held-out errors: the right verdict, then another and whether it is right too. Empty in a doubtful case."""
    simpler_gain, richer_gain = 1 - simpler / own, 1 - richer / own
    if 1 - best / own < NEAR_BEST:
        return {"good_fit": True, "high_variance": rows_gain >= WORTHWHILE}
    if richer_gain >= CLEAR and simpler_gain < NEGLIGIBLE:
        return {"high_bias": True, "high_bias_and_variance": rows_gain >= SECOND_FAULT}
    if simpler_gain >= CLEAR and richer_gain < NEGLIGIBLE:
        return {"high_variance": True, "high_bias_and_variance": 1 - best / simpler >= SECOND_FAULT}
    return {}


def measure_cases(table: Table, names: list[str]) -> Iterator[dict[str, Any]]:
    @cache
    def error(candidate: Model, sample: int = 0) -> float:
        return table.error_after_fit(candidate.pipeline(table.task), table.sample(sample))

    best, size = min(GRID, key=error), table.sample_size
    for name in names:
        first = FirstModel(best, [], []) if name == BEST else FIRST_MODELS[name]
        pipeline, own = first.own.pipeline(table.task), error(first.own)
        simpler = min(map(error, first.simpler), default=own)
        richer = min(map(error, first.richer), default=own)
        # Averaging over the samples keeps one sample's luck out of the true effect of more rows.
        on_one_sample = geometric_mean([own, *(error(first.own, sample) for sample in range(1, SAMPLES))])
        on_all_samples = table.error_after_fit(pipeline, table.all_samples())
        verdicts = right_verdicts(own, simpler, richer, error(best), 1 - on_all_samples / on_one_sample)
        truth = next(iter(verdicts), None)

        found = fitdoctor.diagnose(*table.sample(), pipeline, metric=table.metric, seed=0)
        helping = [remedy for remedy in found.remedies if remedy.status == "helps"]
        in_family = [remedy for remedy in helping if remedy.keeps_family]
        right = verdicts.get(found.verdict, False)
        if not right and truth == "good_fit" and found.verdict.startswith("high_") and helping:
            # The grid is finite, so a diagnosis may know better. It has to prove that on the held-out rows.
            right = table.error_after_fit(helping[0].estimator, table.sample()) < (1 - NEAR_BEST) * own
        forecast = found.forecast(SAMPLES * size)
        yield {
            "table": table.name,
            "model": name,
            "rare_classes": table.task != "regression" and table.y.value_counts(normalize=True).max() > DOMINANT_CLASS,
            "truth": truth,
            "verdict": str(found.verdict),
            "right": right,
            "own": own,
            "family_best": min(own, simpler, richer),
            "after_remedy": table.error_after_fit(in_family[0].estimator, table.sample()) if in_family else own,
            "true_ratio": on_all_samples / on_one_sample,
            "forecast_ratio": forecast.value / found.forecast(size).value,
            "covered": forecast.low <= on_all_samples <= forecast.high,
            "width": (forecast.high - forecast.low) / on_all_samples,
        }


def gain_captured(cases: pd.DataFrame) -> str:
    cases = cases[cases.family_best < (1 - WORTHWHILE) * cases.own]
    shares = ((cases.own - cases.after_remedy) / (cases.own - cases.family_best)).clip(-1, 1)
    return f"{shares.mean():.2f} ± {shares.sem():.2f} in {len(shares)} cases" if len(shares) else "no such case"


def print_figures(cases: pd.DataFrame) -> None:
    by_truth = cases.groupby("truth").right.agg(["mean", "size"])
    print(f"\nVerdicts right: {by_truth['mean'].mean():.2f} in {by_truth['size'].sum()} clear cases of {len(cases)}")
    for truth, share, count in by_truth.itertuples():
        print(f"  {truth}: {share:.2f} in {count}")
    print(f"Gain captured: {gain_captured(cases)}")
    print(f"  with rare classes: {gain_captured(cases[cases.rare_classes])}")
    print(f"  for default boosting: {gain_captured(cases[cases.model == 'boosting'])}")
    print(f"Error raised by over {HARM:.0%}: {(cases.after_remedy > (1 + HARM) * cases.own).sum()} of {len(cases)}")
    # The cap keeps one exploding fit from deciding the mean.
    true, forecast = np.log(cases[["true_ratio", "forecast_ratio"]].to_numpy()).clip(-1, 1).T
    print(f"Forecast error over that of no change: {np.abs(forecast - true).mean() / np.abs(true).mean():.2f}")
    print(f"Its interval covers {cases.covered.mean():.0%}, with a median width of {cases.width.median():.0%}")


def main() -> None:
    parser, names = argument_parser(__doc__), [*FIRST_MODELS, BEST]
    parser.add_argument("--models", nargs="+", choices=names, default=names, help="run only these first models")
    parser.add_argument("--out", type=Path, help="write every case to this CSV file")
    arguments = parser.parse_args()
    cases = []
    for table in read_tables(arguments.data, arguments.tables):
        for case in measure_cases(table, arguments.models):
            print(f"{table.name}, {case['model']}: {case['verdict']} (truth: {case['truth'] or 'unclear'})", flush=True)
            cases.append(case)
    if arguments.out:
        pd.DataFrame(cases).to_csv(arguments.out, index=False)
    print_figures(pd.DataFrame(cases))


if __name__ == "__main__":
    main()
