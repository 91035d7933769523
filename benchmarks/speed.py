"""Every figure of docs/performance.md. Most are ratios of times taken in one run, on generated data.

    python benchmarks/speed.py [CASE ...]

Use an idle machine. PyTorch takes part in the network cases where it is installed.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import network
import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.datasets import make_classification, make_friedman1, make_regression
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fitdoctor

PENALTIES = np.geomspace(1e-2, 1e5, 20)
MOST_ANALYSIS_FITS, MOST_REPORT_BYTES = 3, 2_000_000  # above these, analysing every diagnosis would be a burden
CASES: dict[str, Callable[[], str]] = {}


def case(measure: Callable[[], str]) -> Callable[[], str]:
    CASES[measure.__name__] = measure
    return measure


def seconds(work: Callable[[], object], rounds: int = 3) -> float:
    """The least of several, since noise only ever adds time."""

    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(rounds))


def beside_scikit_learn(function: str, X: Any, y: Any, ours: dict[str, Any], theirs: dict[str, Any]) -> str:
    """Times the function of that name in both libraries, on one four-to-one split."""
    cut = len(y) * 4 // 5
    rows = np.arange(len(y))
    peer = seconds(lambda: getattr(model_selection, function)(X=X, y=y, cv=[(rows[:cut], rows[cut:])], **theirs))
    own = seconds(lambda: getattr(fitdoctor, function)(X[:cut], y[:cut], dev=(X[cut:], y[cut:]), **ours))
    return f"{peer / own:.1f} times faster than scikit-learn"


@case
def ridge_learning_curve() -> str:
    sizes = np.arange(1, 11) * 10_000
    peer = make_pipeline(StandardScaler(), Ridge())
    return beside_scikit_learn(
        "learning_curve",
        *make_regression(125_000, 100, noise=20, random_state=1),
        {"model": fitdoctor.LinearRegressor(1), "sizes": sizes, "shuffle": False},
        {"estimator": peer, "train_sizes": sizes, "scoring": "neg_mean_squared_error"},
    )


@case
def ridge_penalties() -> str:
    peer = make_pipeline(StandardScaler(), Ridge())
    return beside_scikit_learn(
        "validation_curve",
        *make_regression(125_000, 100, noise=20, random_state=1),
        {"model": fitdoctor.LinearRegressor(), "param": "l2", "values": PENALTIES},
        {
            "estimator": peer,
            "param_name": "ridge__alpha",
            "param_range": PENALTIES,
            "scoring": "neg_mean_squared_error",
        },
    )


@case
def logistic_penalties() -> str:
    peer = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return beside_scikit_learn(
        "validation_curve",
        *make_classification(62_500, 50, n_informative=30, n_redundant=0, random_state=1),
        {"model": fitdoctor.LinearClassifier(), "param": "l2", "values": PENALTIES, "metric": "log_loss"},
        {
            "estimator": peer,
            "param_name": "logisticregression__C",
            "param_range": 1 / PENALTIES,
            "scoring": "neg_log_loss",
        },
    )


@case
def boosting_diagnosis() -> str:
    X, y = make_friedman1(200_000, 20, noise=1, random_state=1)
    model = HistGradientBoostingRegressor(random_state=0)
    one_fit = seconds(lambda: model.fit(X, y))
    return f"{seconds(lambda: fitdoctor.diagnose(X, y, model), 1) / one_fit:.1f} single fits"


@case
def ten_times_the_rows() -> str:
    X, y = make_friedman1(1_000_000, 20, noise=1, random_state=1)
    tenth = seconds(lambda: fitdoctor.diagnose(X[:100_000], y[:100_000]), 2)
    return f"{seconds(lambda: fitdoctor.diagnose(X, y), 1) / tenth:.1f} times the time"


@case
def memory() -> str:
    """Proportional set sizes count a page that processes share once. Linux only."""
    script = "import fitdoctor, sklearn.datasets as d; fitdoctor.diagnose(*d.make_friedman1(10**6, 20, noise=1))"

    def kilobytes(process: str) -> int:
        try:
            lines = Path(f"/proc/{process}/smaps_rollup").read_text().splitlines()
            children = [
                each
                for task in Path(f"/proc/{process}/task").iterdir()
                for each in (task / "children").read_text().split()
            ]
        except OSError:  # it has just ended
            return 0
        return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) + sum(map(kilobytes, children))

    peak = 0
    with subprocess.Popen([sys.executable, "-c", script]) as run:
        while run.poll() is None:
            peak = max(peak, kilobytes(str(run.pid)))
            time.sleep(0.05)
    return f"{1024 * peak / (1_000_000 * 20 * 8):.1f} times the array, workers and libraries included"


@case
def start_up() -> str:
    def command(*line: str | Path) -> float:
        return seconds(lambda: subprocess.run(line, capture_output=True, check=True))

    unit, ours = command(sys.executable, "-c", "import sklearn.ensemble"), Path(sys.executable).with_name("fitdoctor")
    helped, shown = command(ours, "--help") / unit, command(ours, "demo") / unit
    return f"--help {helped:.2f} and demo {shown:.1f} imports of sklearn.ensemble"


@case
def small_network() -> str:
    return "; ".join(network.race("small"))


@case
def wide_network() -> str:
    return "; ".join(network.race("wide"))


@case
def compiling() -> str:
    """An empty cache stands for a fresh install. The second run finds the compiled code there."""
    script = "import fitdoctor; fitdoctor.NeuralClassifier(epochs=1).fit([[0.0], [1.0]] * 50, [0, 1] * 50)"
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}

        def fit() -> None:
            subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)

        return f"{seconds(fit, 1) - seconds(fit, 1):.0f} seconds more for the first fit after an install"


def analysis_cost(X: pd.DataFrame, y: pd.Series, model: Any) -> str:
    one_fit = seconds(lambda: model.fit(X, y), 1)
    predictions = {"proba": model.predict_proba(X)} if y.dtype == bool else {"predicted": model.predict(X)}
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "errors.html")
        fits = seconds(lambda: fitdoctor.analyze_errors(y, X=X, **predictions).save(report), 1) / one_fit
        size = report.stat().st_size
    cost = f"{fits:.2f} fits and a report of {size / 1e3:.0f} KB"
    if fits > MOST_ANALYSIS_FITS or size >= MOST_REPORT_BYTES:
        sys.exit(f"Error analysis costs too much: {cost}.")
    return cost


@case
def error_analysis() -> str:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1_000_000, 20))).add_prefix("x")
    signal = X.x0 + X.x1 * X.x2 + np.sin(2 * X.x3)
    y = signal + rng.normal(size=len(X)) * np.where((X.x4 > 1) & (X.x5 < 0), 3, 1)
    classification = analysis_cost(X, y > 0, HistGradientBoostingClassifier(random_state=0))
    regression = analysis_cost(X, y, HistGradientBoostingRegressor(random_state=0))
    return f"classification {classification}; regression {regression}"


@case
def reading() -> str:
    script = Path(__file__).with_name("reading.py")
    return "\n" + subprocess.run([sys.executable, script], stdout=subprocess.PIPE, text=True, check=True).stdout


def main(names: list[str]) -> None:
    if unknown := set(names) - set(CASES):
        sys.exit(f"Unknown case {', '.join(sorted(unknown))}. Choose from {', '.join(CASES)}.")
    for name in names or CASES:
        print(f"{name}: {CASES[name]()}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
