"""Examples for the forecast prior: the start of a real curve, and the errors that came after."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitdoctor._core.estimate import Z
from fitdoctor.forecast.curve import MeasuredCurve, usable_points
from fitdoctor.forecast.features import curve_features

Array = NDArray[Any]
Rng = np.random.Generator

DEGRADED_COPIES = 3  # of each curve measured on a table; LCDB is large enough with one
FARTHEST = 64  # times the rows, among LCDB's later sizes

# OpenML ids that may share rows with a table or with each other. They are left out together.
RELATED = {
    "abalone": [720],
    "california_housing": [823],
    "cpu_activity": [735, 761],
    "letter": [6, 977],
    "optdigits": [28, 980],
    "page_blocks": [30, 1021],
    "phoneme": [1489],
    "mfeat": [12, 14, 16, 18, 22, 962, 971, 978, 995, 1020],
    "ova": [1128, 1130, 1134, 1138, 1139, 1142, 1146, 1161, 1166],
    "kddcup09": [1111, 1112, 1114],
}


@dataclass(frozen=True)
class Examples:
    """One row per example. The last axis of the first three holds a near, a middle and a far size."""

    distance: Array  # ln(later size / largest measured size)
    level: Array  # ln(later error / measured dev error): what the interval must hold
    change: Array  # the same with both errors on one large set of rows, so free of the dev rows' luck
    features: Array
    margin: Array  # the interval's reach at the largest measured size
    error: Array  # the measured dev error
    group: Array
    source: Array  # "lcdb" or "tables"
    family: Array
    metric: Array
    points: Array
    repeats: Array
    whole: Array  # false for a degraded copy

    @classmethod
    def stack(cls, rows: Iterable[dict[str, Any]]) -> Self:
        listed = [row for row in rows if row["error"] > 0]  # an error of 0 is forecast to stay there
        return cls(**{field.name: np.array([row[field.name] for row in listed]) for field in fields(cls)})

    def where(self, chosen: Array) -> Self:
        return type(self)(**{field.name: getattr(self, field.name)[chosen] for field in fields(self)})


def degrade(curve: MeasuredCurve, rng: Rng) -> MeasuredCurve:
    """The curve as a user may bring it: fewer sizes, fewer repeats or only their mean, less context."""
    kept = np.arange(len(curve.sizes))[::-1][:: rng.choice([1, 1, 2])]
    kept = kept[: rng.choice([1, 2, 3, 4, 6, 99], p=[0.07, 0.08, 0.15, 0.15, 0.25, 0.3])][::-1]
    repeats = rng.permutation(curve.dev.shape[1])[: rng.choice([1, 1, 2, 3, 5, 5])]
    train, dev = curve.train[np.ix_(kept, repeats)], curve.dev[np.ix_(kept, repeats)]
    if rng.random() < 0.1:
        train, dev = train.mean(axis=1, keepdims=True), dev.mean(axis=1, keepdims=True)
    if curve.dev_standard_error is None or rng.random() < 0.4:
        return MeasuredCurve(curve.sizes[kept], train, dev)
    standard_error = curve.dev_standard_error * np.sqrt(curve.dev.shape[1] / len(repeats))
    metric = curve.metric if rng.random() < 0.75 else None
    return MeasuredCurve(curve.sizes[kept], train, dev, standard_error, curve.baseline, metric)


def example(curve: MeasuredCurve, later: Array, errors: Array, change: Array | None = None) -> dict[str, Any]:
    level = curve.log_relative(errors)
    return {
        "distance": np.log(later / curve.sizes[-1]),
        "level": level,
        "change": level if change is None else change,
        "features": curve_features(curve),
        "margin": Z * curve.noise[-1],
        "error": curve.errors[-1],
        "points": len(curve.sizes),
        "repeats": curve.dev.shape[1],
    }


def lcdb_examples(path: Path, rng: Rng) -> Iterator[dict[str, Any]]:
    """Each published curve, cut at every size that has a measured error at four times the rows."""
    group_of = {dataset: name for name, datasets in RELATED.items() for dataset in datasets}
    for (dataset, learner), rows in pd.read_csv(path).groupby(["dataset", "learner"]):
        wide = rows.pivot(index="size", columns="repeat", values=["train_error", "dev_error"])
        sizes, train, dev = usable_points(wide.index, wide["train_error"], wide["dev_error"])
        labels = {"group": group_of.get(dataset, str(dataset)), "source": "lcdb", "family": learner, "metric": "error"}
        for last, size in enumerate(sizes):
            fourfold = np.flatnonzero(np.isclose(sizes, 4 * size, rtol=0.03))
            if last < 2 or not len(fourfold) or fourfold[0] == last + 1:
                continue
            middle, end = fourfold[0], np.searchsorted(sizes, FARTHEST * size, side="right")
            later = [rng.integers(last + 1, middle), middle, rng.integers(min(middle + 1, end - 1), end)]
            whole = MeasuredCurve(sizes[: last + 1], train[: last + 1], dev[: last + 1])
            # LCDB's datasets reach further than the tables, so they also teach curves that come with context.
            standard_error = np.sqrt(whole.errors[-1] * (1 - whole.errors[-1]) / rows["n_dev"].iloc[0] / dev.shape[1])
            copy = degrade(replace(whole, dev_standard_error=standard_error if rng.random() < 0.3 else None), rng)
            for curve in (whole, copy):
                yield example(curve, sizes[later], dev[later].mean(axis=1)) | labels | {"whole": curve is whole}


def table_examples(path: Path, rng: Rng) -> Iterator[dict[str, Any]]:
    """The curves of measure_forecast_curves.py, under every metric."""
    for line in path.read_text().splitlines():
        task = json.loads(line)
        if "mse" in task["curves"]:
            task["curves"]["rmse"] = rooted(task["curves"]["mse"])
        for metric, measured in task["curves"].items():
            points = usable_points(task["sizes"], measured["train"], measured["dev"])
            whole = MeasuredCurve(*points, measured["standard_error"], measured["baseline"], metric)
            # The geometric mean of the refits, so that one exploding fit does not stand for all.
            truth = np.array([whole.log_relative(np.array(refits)).mean() for refits in measured["truth"]])
            errors = (np.exp(truth[1:]) * whole.level - whole.offset).clip(0)
            labels = {"group": task["table"], "source": "tables", "family": task["family"], "metric": metric}
            for curve in (whole, *(degrade(whole, rng) for _ in range(DEGRADED_COPIES))):
                row = example(curve, np.array(task["later"][1:]), errors, truth[1:] - truth[0])
                yield row | labels | {"whole": curve is whole}


def rooted(mse: dict[str, Any]) -> dict[str, Any]:
    return {name: np.sqrt(mse[name]) for name in ("train", "dev", "baseline")} | {
        "standard_error": mse["standard_error"] / (2 * np.sqrt(np.mean(mse["dev"][-1])) + 1e-300),
        "truth": [np.sqrt(refits) for refits in mse["truth"]],
    }
