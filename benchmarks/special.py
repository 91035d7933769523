"""Advice on grouped, timed and shifted rows, against brute force on rows of the kind that the model will meet.

    python benchmarks/special.py DATA [--models NAME ...]

DATA/special/index.json describes the three tables. See docs/accuracy.md for their sources.
"""

import argparse
import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from advice import FIRST_MODELS, HARM
from sklearn.base import BaseEstimator, clone
from threadpoolctl import threadpool_limits

import fitdoctor

MODELS = ("linear", "shallow_tree", "knn", "boosting")
HELD_OUT = 1 / 3  # of the groups, the times, or the shifted rows
MOST_ROWS = 6000
Rows = tuple[pd.DataFrame, pd.Series]


class Case(NamedTuple):
    name: str
    train: Rows
    held_out: Rows
    arguments: dict[str, Any]  # of `diagnose`

    def error(self, model: BaseEstimator) -> float:
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            return float(np.mean((clone(model).fit(*self.train).predict(self.held_out[0]) - self.held_out[1]) ** 2))


def cases(folder: Path) -> Iterator[Case]:
    for entry in json.loads((folder / "index.json").read_text(encoding="utf-8")):

        def rows(frame: pd.DataFrame, target: str = entry["target"]) -> Rows:
            return frame.drop(columns=target), frame[target]

        frame = pd.read_csv(folder / entry.get("file", entry.get("train_file")))
        if entry["kind"] == "group":
            groups = frame.pop(entry["group_column"])
            names = np.random.default_rng(0).permutation(groups.unique())
            new = groups.isin(names[: round(HELD_OUT * len(names))])
            yield Case(entry["name"], rows(frame[~new]), rows(frame[new]), {"groups": groups[~new].to_numpy()})
        elif entry["kind"] == "time":
            time, frame = entry["time_column"], frame[-MOST_ROWS:]
            frame = frame.assign(**{time: pd.to_datetime(frame[time])})
            new = np.arange(len(frame)) >= (1 - HELD_OUT / 2) * len(frame)
            yield Case(entry["name"], rows(frame[~new]), rows(frame[new]), {"time": time})
        else:
            shifted = pd.read_csv(folder / entry["deploy_file"])
            new = np.arange(len(shifted)) >= HELD_OUT * len(shifted)
            yield Case(entry["name"], rows(frame), rows(shifted[new]), {"dev": rows(shifted[~new])})


def measure(case: Case, name: str) -> dict[str, object]:
    """Gains are shares of the model's own held-out error."""

    def pipeline(model: Any) -> BaseEstimator:
        made = model.pipeline("regression")
        made[0].transformers = made[0].transformers[:1]  # all columns but a date are numbers, and that one is left out
        return made

    first = FIRST_MODELS[name]
    diagnosis, own = (
        fitdoctor.diagnose(*case.train, pipeline(first.own), **case.arguments),
        case.error(pipeline(first.own)),
    )
    # More rows from the dev set's source are no change of the model, so a refit cannot check that remedy.
    helping = [each for each in diagnosis.remedies if each.status == "helps" and each.kind != "dev_like_rows"]
    step = next((each for each in helping if each.keeps_family), None)
    return {
        "table": case.name,
        "model": name,
        "verdict": diagnosis.verdict.value,
        "remedy": step.kind if step else "",
        "promised": step.gain.value / diagnosis.dev.value if step and step.gain else 0.0,
        "gained": 1 - case.error(step.estimator) / own if step else 0.0,
        "simpler": 1 - min(case.error(pipeline(each)) for each in first.simpler) / own,
        "richer": 1 - min(case.error(pipeline(each)) for each in first.richer) / own,
        "first": 1 - case.error(helping[0].estimator) / own if helping else 0.0,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds special/index.json")
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    arguments = parser.parse_args()
    results = pd.DataFrame(
        measure(case, name) for case in cases(arguments.data / "special") for name in arguments.models
    )
    results["brute_force"] = results[["simpler", "richer"]].max(axis=1).clip(lower=0)
    print(results.round(2).to_string(index=False))
    print(results.groupby("table")[["promised", "gained", "brute_force", "first"]].mean().round(2).to_string())
    print(f"Harmed: {(results.gained < -HARM).sum()} of {len(results)} cases")


if __name__ == "__main__":
    main()
