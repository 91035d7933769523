"""The held-out error of `tune` and of FLAML, given the same rows, seconds and cores.

    python benchmarks/tuning.py DATA [--tables NAME ...] [--seconds 20]

It needs flaml and the dev extra. Both searches run against the clock, so use an idle machine.
"""

import warnings
from dataclasses import replace
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from flaml import AutoML
from tables import Table, argument_parser, boosting, read_tables

import fitdoctor

LEVEL = 0.01  # a smaller relative difference counts as a tie
LARGEST_LEADS = 3  # left out of a second mean, to show how much rests on a few tables


def flaml_brier(X: Any, y: Any, estimator: Any, *_: Any, **__: Any) -> tuple[float, dict]:
    """FLAML has no Brier score of its own, and should search by the metric that it is judged by."""
    misses = estimator.predict_proba(X) - np.equal.outer(np.asarray(y), estimator.model.classes_)
    return np.square(misses).sum() / len(misses), {}


def relative_errors(table: Table, seconds: float) -> dict[str, float]:
    """Each search's held-out error over that of default boosting."""
    # LightGBM, which FLAML uses, refuses some characters in the names of columns.
    table = replace(table, X=table.X.set_axis([f"x{place}" for place in range(table.X.shape[1])], axis=1))
    X, y = table.all_samples()
    flaml, metric = AutoML(), "mse" if table.task == "regression" else flaml_brier
    flaml.fit(X.copy(), y.copy(), task=table.task, metric=metric, time_budget=seconds, seed=0, verbose=0)
    tuned = fitdoctor.tune(X, y, task=table.task, metric=table.metric, budget=seconds, seed=0)
    default = table.error_after_fit(boosting(table.task), (X, y))
    return {"fitdoctor": table.held_out_error(tuned.model) / default, "FLAML": table.held_out_error(flaml) / default}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="for each search on each table")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = read_tables(arguments.data, arguments.tables)
    errors = pd.DataFrame([relative_errors(table, arguments.seconds) for table in tables], [t.name for t in tables])
    errors["ratio"] = ratios = errors.fitdoctor / errors.FLAML
    errors.loc["geometric mean"] = errors.apply(geometric_mean)
    print(f"Held-out error over that of default boosting:\n{errors.round(3).to_string()}")
    ahead, behind = (ratios < 1 - LEVEL).sum(), (ratios > 1 + LEVEL).sum()
    print(f"fitdoctor is ahead on {ahead}, level on {len(ratios) - ahead - behind} and behind on {behind}")
    if len(others := ratios.sort_values().iloc[LARGEST_LEADS:]):
        print(f"Without its {LARGEST_LEADS} largest leads, the ratio is {geometric_mean(others):.3f}")


if __name__ == "__main__":
    main()
