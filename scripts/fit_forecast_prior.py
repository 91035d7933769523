"""Rebuild the forecast prior, and print its figures on datasets left out of the fit.

python scripts/fit_forecast_prior.py CURVES_DIR MEASURED.jsonl

CURVES_DIR holds lcdb.csv.gz, with the columns dataset, learner, size, repeat, n_dev, train_error and
dev_error. MEASURED.jsonl comes from measure_forecast_curves.py.
"""

import argparse
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from forecast_examples import Array, Examples, lcdb_examples, table_examples
from forecast_training import SIDES, TAIL, Settings, fit_prior, predicted_change, predicted_reach

from fitdoctor.forecast.prior import Continuation, Prior

SHIPPED = Path(__file__).resolve().parents[1] / "src" / "fitdoctor" / "forecast" / "prior.npz"
FOLDS = 5
DISTANCES = (1, 2, 3.9, 4.1, 8, 16, 32, np.inf)  # times the rows; the narrow band holds LCDB's fourfold sizes


def fold_of_groups(examples: Examples) -> dict[str, int]:
    """Tables are dealt first, so that every fold gets its share of them."""
    groups = dict.fromkeys([*np.unique(examples.group[examples.source == "tables"]), *np.unique(examples.group)])
    return {group: place % FOLDS for place, group in enumerate(groups)}


def left_out(examples: Examples, settings: Settings) -> tuple[Continuation, list[Prior]]:
    """Each example's continuation by a prior that never saw its dataset, and those priors."""
    fold_of = fold_of_groups(examples)
    folds = np.array([fold_of[group] for group in examples.group])
    priors = [fit_prior(examples.where(folds != k), settings) for k in range(FOLDS)]
    parts = [prior.continuation(examples.features[folds == k]) for k, prior in enumerate(priors)]
    original_order = np.argsort(np.argsort(folds, kind="stable"))
    return Continuation(*(np.concatenate(part)[original_order] for part in zip(*parts, strict=True))), priors


def conformal_stretch(continuation: Continuation, examples: Examples) -> Array:
    """The factors on the two spreads that leave TAIL of the truths on each side. Both sources weigh the same."""
    beyond = (examples.level - predicted_change(continuation, examples.distance))[..., None] * SIDES
    growth = continuation.spreads[:, None, :] * (examples.distance**continuation.widening)[..., None]
    needed = np.sqrt((beyond.clip(0) ** 2 - examples.margin[:, None, None] ** 2).clip(0)) / growth
    from_tables = examples.source == "tables"
    weights = np.where(from_tables, 1 / from_tables.sum(), 1 / (~from_tables).sum()).repeat(needed.shape[1])
    return np.quantile(needed.reshape(-1, 2), 1 - TAIL, axis=0, weights=weights, method="inverted_cdf")


def outcomes(continuation: Continuation, examples: Examples) -> pd.DataFrame:
    """One row per forecast. Misses are in points of error rate for LCDB, and in log error for the tables."""
    said, reach = predicted_change(continuation, examples.distance), predicted_reach(continuation, examples)
    in_points, error = (examples.source == "lcdb")[:, None], examples.error[:, None]
    true, forecast = (
        np.where(in_points, error * np.expm1(change), change.clip(-1, 1)) for change in (examples.change, said)
    )
    labels = ("source", "family", "metric", "points", "repeats", "whole")
    return pd.DataFrame(
        {name: getattr(examples, name).repeat(said.shape[1]) for name in labels}
        | {
            "times the rows": pd.cut(np.exp(examples.distance).ravel(), DISTANCES),
            "miss": np.abs(forecast - true).ravel(),
            "flat": np.abs(true).ravel(),
            "covered": ((examples.level - said)[..., None] * SIDES <= reach).all(axis=2).ravel(),
            "width": (np.exp(reach[..., 1]) - np.exp(-reach[..., 0])).ravel(),
        }
    )


def summary(forecasts: pd.DataFrame, *by: str) -> str:
    groups = forecasts.groupby(["source", *by], observed=True)
    figures = {
        "forecasts": groups.size(),
        "error vs flat": groups["miss"].mean() / groups["flat"].mean(),
        "coverage": groups["covered"].mean(),
        "median width": groups["width"].median(),
    }
    return pd.DataFrame(figures).round(3).to_string()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curves", type=Path)
    parser.add_argument("measured", type=Path)
    parser.add_argument("--out", type=Path, default=SHIPPED)
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    examples = Examples.stack(
        chain(lcdb_examples(args.curves / "lcdb.csv.gz", rng), table_examples(args.measured, rng))
    )
    continuation, _ = left_out(examples, Settings())
    stretch = conformal_stretch(continuation, examples)
    prior = replace(fit_prior(examples, Settings()), stretch=stretch)
    np.savez_compressed(args.out, allow_pickle=False, **{k: v.astype(np.float32) for k, v in asdict(prior).items()})

    forecasts = outcomes(continuation._replace(spreads=continuation.spreads * stretch), examples)
    whole = forecasts[forecasts["whole"]]
    print(f"Stretch below and above: {stretch.round(3)}", summary(whole), summary(whole, "times the rows"), sep="\n\n")
    for chosen, by in [(whole, "metric"), (whole, "family"), (forecasts, "repeats")]:
        print(f"\n{summary(chosen, by)}")
    print(f"\n{summary(forecasts.assign(points=forecasts['points'].clip(upper=6)), 'points')}")


if __name__ == "__main__":
    main()
