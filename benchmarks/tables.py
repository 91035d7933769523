"""What the benchmarks on real tables have in common: their arguments, the tables, and the scoring of a model.

DATA/tables/index.json lists each table's name, file, target and task. See docs/accuracy.md for the sources.
"""

import argparse
import json
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

LARGEST_SAMPLE = 1500
SAMPLES = 4  # of each table are for training, so that a forecast at four times the rows can be checked
MOST_HELD_OUT = 6000


@dataclass(frozen=True)
class Table:
    """The rows are in random order: four samples for training, then the held-out rows."""

    name: str
    X: pd.DataFrame
    y: pd.Series
    task: str

    @property
    def metric(self) -> str:
        return "mse" if self.task == "regression" else "brier"

    @property
    def sample_size(self) -> int:
        """At least a third of the table is left to hold out."""
        return min(LARGEST_SAMPLE, len(self.y) // 6)

    def rows(self, start: int, count: int) -> tuple[pd.DataFrame, pd.Series]:
        return self.X.iloc[start : start + count], self.y.iloc[start : start + count]

    def sample(self, number: int = 0) -> tuple[pd.DataFrame, pd.Series]:
        return self.rows(number * self.sample_size, self.sample_size)

    def all_samples(self) -> tuple[pd.DataFrame, pd.Series]:
        return self.rows(0, SAMPLES * self.sample_size)

    def held_out_error(self, fitted: BaseEstimator) -> float:
        """The MSE, or the Brier score as fitdoctor defines it."""
        X, y = self.rows(SAMPLES * self.sample_size, MOST_HELD_OUT)
        if self.task == "regression":
            return float(np.square(fitted.predict(X) - y.to_numpy()).mean())
        classes = self.y.unique()
        # A class that the model never saw gets a probability of 0.
        predicted = pd.DataFrame(fitted.predict_proba(X), columns=fitted.classes_).reindex(columns=classes).fillna(0)
        squares = np.square(predicted.to_numpy() - np.equal.outer(y.to_numpy(), np.asarray(classes)))
        return float(squares.mean() if len(classes) == 2 else squares.sum(axis=1).mean())

    def error_after_fit(self, model: BaseEstimator, training: tuple[pd.DataFrame, pd.Series]) -> float:
        # Poor models are fitted on purpose, so their warnings say nothing. Fits this small gain nothing from threads.
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            return self.held_out_error(clone(model).fit(*training))


def with_preprocessing(model: BaseEstimator, *terms: BaseEstimator) -> Pipeline:
    """The pipeline that a user would write: impute and scale the numbers, and one-hot encode the rest."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), *terms)
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = [
        ("numbers", numbers, make_column_selector(dtype_include="number")),
        ("categories", categories, make_column_selector(dtype_exclude="number")),
    ]
    return make_pipeline(ColumnTransformer(columns), model)


def boosting(task: str, **hyperparameters: object) -> Pipeline:
    kind = HistGradientBoostingRegressor if task == "regression" else HistGradientBoostingClassifier
    return with_preprocessing(kind(random_state=0, **hyperparameters))


def argument_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tables/index.json")
    parser.add_argument("--tables", nargs="+", metavar="NAME", help="run only these tables")
    return parser


def read_tables(data: Path, names: list[str] | None) -> list[Table]:
    index = data / "tables" / "index.json"
    if not index.is_file():
        raise SystemExit(f"{index} does not exist. docs/accuracy.md describes the data's folder.")
    entries = {entry["name"]: entry for entry in json.loads(index.read_text(encoding="utf-8"))}
    if unknown := set(names or ()) - set(entries):
        raise SystemExit(f"Unknown table {', '.join(sorted(unknown))}. Choose from {', '.join(entries)}.")
    tables = []
    for name in names or entries:
        entry = entries[name]
        frame = pd.read_csv(index.with_name(entry["file"]))
        task = "regression" if entry["task"] == "regression" else "classification"
        tables.append(Table(name, frame.drop(columns=entry["target"]), frame[entry["target"]], task))
    return tables
