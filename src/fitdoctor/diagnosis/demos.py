"""Real data that ships with the package or with scikit-learn, and a first model for each main verdict."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import as_file, files
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from fitdoctor._core.exceptions import InputError, suggestion
from fitdoctor._core.results import Verdict
from fitdoctor._core.types import Task
from fitdoctor._data.image_changes import ImageChanges
from fitdoctor._io.reading import read_table

Pair = tuple[Any, pd.Series]  # X is a frame, or an array of images
UCI = "UCI Machine Learning Repository, CC BY 4.0"
YEH = f"I-Cheng Yeh (1998), {UCI}"
ALPAYDIN = f"Alpaydin and Kaynak (1998), {UCI}"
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
    dev_changes: ImageChanges | None = None  # or what is done to a third of the images, which become the dev set

    def arguments(self) -> tuple[Pair, Pair | None]:
        X, y = self.read()
        if changes := self.dev_changes:
            dev = np.arange(len(X)) % 3 == 0
            photos = [changes.applied(Image.fromarray(each).convert("RGB")).convert("L") for each in X[dev]]
            return (X[~dev], y[~dev]), (np.array(photos), y[dev])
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


def _scanned_digits() -> Pair:
    """Black on white. The data counts the inked pixels in blocks of a larger scan, whose edges this restores."""
    X, y = _bundled("digits", "digit")()
    y = y[y.isin([3, 5, 8, 9])]  # the four that look most alike
    counts = (Image.fromarray(each) for each in X.loc[y.index].to_numpy(np.float32).reshape(-1, 8, 8))
    inked = np.array([each.resize((16, 16), Image.Resampling.BICUBIC) for each in counts]) > 8
    return np.where(inked, 20, 235).astype(np.uint8), y.reset_index(drop=True)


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
        ALPAYDIN,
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
    "blurry": Demo(
        Verdict.DATA_MISMATCH,
        "Does a model of sharp scans suit blurry photos?",
        f"{ALPAYDIN}. The dev images were blurred and dimmed for this demo.",
        _scanned_digits,
        "classification",
        "linear",
        dev_changes=ImageChanges(brightness=(0.5, 0.8), blur=(1.2, 2)),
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
