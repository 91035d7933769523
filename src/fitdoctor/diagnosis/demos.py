"""Real data that ships with the package or with scikit-learn, and a first model for each main verdict."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import as_file, files

import pandas as pd

from fitdoctor._core.exceptions import InputError, suggestion
from fitdoctor._core.results import Verdict
from fitdoctor._core.types import Task
from fitdoctor._io.reading import read_table

Pair = tuple[pd.DataFrame, pd.Series]
UCI = "UCI Machine Learning Repository, CC BY 4.0"
YEH = f"I-Cheng Yeh (1998), {UCI}"
WOLBERG = f"Wolberg, Mangasarian and Street (1995), {UCI}"


@dataclass(frozen=True)
class Demo:
    shows: Verdict
    story: str
    credit: str
    read: Callable[[], Pair]
    task: Task
    model: str
    settings: dict[str, object] = field(default_factory=dict)
    dev_rows: str | None = None  # a query that picks the dev set

    def arguments(self) -> tuple[Pair, Pair | None]:
        X, y = self.read()
        if self.dev_rows is None:
            return (X, y), None
        dev = X.eval(self.dev_rows)
        return (X[~dev], y[~dev]), (X[dev], y[dev])


def _concrete() -> Pair:
    with as_file(files(__package__) / "demo_data" / "concrete.csv") as path:
        X = read_table(path)
    return X, X.pop("compressive_strength")


def _shuffled_concrete() -> Pair:
    X, y = _concrete()
    return X, y.sample(frac=1, random_state=0).set_axis(X.index)


def _bundled(name: str, target: str) -> Callable[[], Pair]:
    def read() -> Pair:
        from sklearn import datasets  # slow to import, and a list of the demos does not need it

        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        return X, y.rename(target)

    return read


DEMOS = {
    "concrete": Demo(
        Verdict.HIGH_BIAS,
        "Does a straight line fit concrete strength?",
        YEH,
        _concrete,
        "regression",
        "linear",
    ),
    "digits": Demo(
        Verdict.HIGH_BIAS_AND_VARIANCE,
        "Why does a small network misread digits?",
        f"Alpaydin and Kaynak (1998), {UCI}",
        _bundled("digits", "digit"),
        "classification",
        "network",
        {"hidden": (4,)},
    ),
    "tumours": Demo(
        Verdict.HIGH_VARIANCE,
        "Does one nearest case tell a benign tumour?",
        WOLBERG,
        _bundled("breast_cancer", "benign"),
        "classification",
        "knn",
        {"n_neighbors": 1},
    ),
    "diabetes": Demo(
        Verdict.GOOD_FIT,
        "Can anything beat a line on diabetes?",
        "Efron, Hastie, Johnstone and Tibshirani (2004), as shipped in scikit-learn",
        _bundled("diabetes", "progression"),
        "regression",
        "linear",
    ),
    "aged": Demo(
        Verdict.DATA_MISMATCH,
        "Does a model of young concrete suit old?",
        YEH,
        _concrete,
        "regression",
        "linear",
        dev_rows="age > 28",
    ),
    "shuffled": Demo(
        Verdict.NO_SIGNAL,
        "What if a bad join has shuffled the target?",
        YEH,
        _shuffled_concrete,
        "regression",
        "linear",
    ),
}


def demo_named(name: str) -> Demo:
    if name not in DEMOS:
        raise InputError(f"There is no demo {name!r}. {suggestion(name, DEMOS)}")
    return DEMOS[name]
