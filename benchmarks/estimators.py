"""Every scikit-learn estimator and meta-estimator through `diagnose`, on a tiny table.

Each should work, or be refused with its true cause.

python benchmarks/estimators.py [--weights] [--groups] [--budget SECONDS] [NAME ...]
"""

import argparse
import inspect
import time
import warnings
from collections import Counter

import numpy as np
from sklearn.base import is_regressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import all_estimators, get_tags

import fitdoctor

ROWS = 100
SMALL = {"n_estimators": 5, "max_subpopulation": 50, "max_trials": 10}  # only to save time
NEEDED = {
    "LocalOutlierFactor": {"novelty": True},
    "RadiusNeighborsClassifier": {"radius": 3.0},
    "RadiusNeighborsRegressor": {"radius": 3.0},
    **{name: {"n_components": 1} for name in ("CCA", "PLSCanonical")},
}


def rows(regression: bool) -> tuple[np.ndarray, np.ndarray]:
    """Nothing is negative, which some models require."""
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 2, (ROWS, 3))
    y = 2 + X[:, 0] ** 2 + X[:, 1] + rng.normal(0, 0.3, ROWS)
    return X, y if regression else (y > np.median(y)).astype(int)


def build(name: str, kind: type, by_group: bool) -> object:
    regression = "Regressor" in name
    inner = Ridge() if regression else LogisticRegression()
    tree = (DecisionTreeRegressor if regression else DecisionTreeClassifier)(max_depth=2)
    parts = {
        "estimator": inner.fit(*rows(regression)) if kind is FrozenEstimator else inner,
        "estimators": [("linear", inner), ("tree", tree)],
        "steps": [("scale", StandardScaler()), ("model", inner)],
        "param_grid": {"C": [0.1, 1]},
        "param_distributions": {"C": [0.1, 1]},
    }
    parameters = inspect.signature(kind).parameters
    arguments = {key: parts[key] for key, each in parameters.items() if each.default is each.empty and key in parts}
    if "estimator" in parameters and name.startswith(("SelfTraining", "ClassifierChain", "RegressorChain")):
        arguments["estimator"] = inner
    arguments |= {key: value for key, value in SMALL.items() if key in parameters}
    if by_group and "cv" in parameters:
        arguments["cv"] = GroupKFold(2)
    return kind(**arguments, **NEEDED.get(name, {}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--weights", action="store_true")
    parser.add_argument("--groups", action="store_true", help="only the models that have a cv, with GroupKFold")
    parser.add_argument("--budget", type=float)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    roles = {"sample_weight": 1 + np.arange(ROWS) % 3} if arguments.weights else {}
    roles |= {"groups": np.arange(ROWS) % 50} if arguments.groups else {}
    counts: Counter[str] = Counter()
    for name, kind in all_estimators():
        wanted = name in arguments.names or not arguments.names
        if not wanted or not (hasattr(kind, "predict") or kind is FrozenEstimator):
            continue
        if arguments.groups and "cv" not in inspect.signature(kind).parameters:
            continue
        model, started = build(name, kind, arguments.groups), time.perf_counter()
        X, y = rows(is_regressor(model))
        X = X if get_tags(model).input_tags.two_d_array else X[:, :1]
        try:
            diagnosis = fitdoctor.diagnose(X, y, model, n_jobs=1, budget=arguments.budget, **roles)
            failed = [finding.message for finding in diagnosis.findings if finding.code == "failed_fit"]
            remarks = [note for note in diagnosis.notes if "warned" in note or "weights" in note]
            outcome = "works, but some fits failed" if failed else "works"
            detail = " ".join([diagnosis.verdict, *failed, *remarks])
        except fitdoctor.InputError as refusal:
            outcome, detail = "refused", str(refusal)
        except Exception as error:
            outcome, detail = "CRASHED", repr(error)
        counts[outcome] += 1
        print(f"{name} ({time.perf_counter() - started:.0f} s) {outcome}: {detail}", flush=True)
    print("; ".join(f"{outcome}: {count}" for outcome, count in counts.items()))
    raise SystemExit(bool(counts["CRASHED"]))


if __name__ == "__main__":
    main()
