"""How often the checks and the error analysis are right on real texts and images.

python benchmarks/media.py DATA [labels] [noise] [planted] [copies]

docs/accuracy.md describes the folder DATA. The part `labels` also needs cleanlab.
"""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import fitdoctor
from fitdoctor import analyze_errors
from fitdoctor._data.dataset import UserData
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.experiment import Options, set_up
from fitdoctor.checks import check_data

TRIALS, ROWS = 50, 1000


def labels(data: Path) -> None:
    """Both tools rank the rows from the same probabilities, and the longer list is cut to the length of the other."""
    from cleanlab.filter import find_label_issues

    counts = {}
    for file in sorted((data / "label_errors").glob("*.npz")):
        stored = np.load(file)
        y, proba = stored["labels"].astype(int), stored["proba"].astype(float)
        lists = {"fitdoctor": analyze_errors(y, proba=proba).suspects}
        for ranking in ("normalized_margin", "self_confidence"):
            lists[f"cleanlab by {ranking}"] = find_label_issues(y, proba, return_indices_ranked_by=ranking, n_jobs=1)
        length = min(map(len, lists.values()))
        found = {name: np.isin(rows[:length], stored["wrong"]).sum() for name, rows in lists.items()}
        whole = {f"whole list, {name}": len(rows) for name, rows in lists.items()}
        counts[file.stem] = {"confirmed": len(stored["wrong"]), "length": length} | found | whole
    table = pd.DataFrame(counts)
    print(table.assign(total=table.sum(axis=1)).to_string())


def sets(data: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    images = {file.stem: np.load(file) for file in sorted((data / "images").glob("*.npz"))}
    texts = {file.name.split(".")[0]: pd.read_csv(file) for file in sorted((data / "text").glob("*.csv.gz"))}
    pairs = {name: (stored["images"], stored["labels"]) for name, stored in images.items()}
    return pairs | {name: (table.text.to_numpy(object), table.label.to_numpy(object)) for name, table in texts.items()}


def slices_of(wrong: np.ndarray, X: np.ndarray) -> tuple:
    return analyze_errors(np.zeros_like(wrong), wrong, X=X, keep=0).slices


def noise(data: Path) -> None:
    for name, (X, _) in sets(data).items():
        rngs = map(np.random.default_rng, range(TRIALS))
        alarms = sum(bool(slices_of(rng.random(ROWS) < 0.2, X[rng.permutation(len(X))[:ROWS]])) for rng in rngs)
        print(f"{name}: a slice in {alarms} of {TRIALS}")


def planted(data: Path) -> None:
    """Errors are four times as common in darkened images, or in texts with a common word."""
    for name, (whole, _) in sets(data).items():
        hits = 0
        for rng in map(np.random.default_rng, range(TRIALS // 5)):
            X = whole[rng.permutation(len(whole))[: 2 * ROWS]]
            if X.ndim > 1:
                X[weak := rng.random(len(X)) < 0.15] //= 4
                expected = ("brightness", "contrast")
            else:
                weak, expected = pd.Series(X).str.contains(r"(?i)\bis\b").to_numpy(), ('text has the word "is"',)
            found = slices_of(rng.random(len(X)) < np.where(weak, 0.4, 0.1), X)
            hits += any(first.rule.startswith(expected) or first.columns[0] in expected for first in found[:1])
        print(f"{name}: ranked first in {hits} of {TRIALS // 5}")


def altered(item: np.ndarray | str, rng: np.random.Generator) -> np.ndarray | str:
    """An image is enlarged, brightened, compressed and reduced again. A text gets capitals and a wrong letter."""
    if isinstance(item, str):
        place = rng.integers(len(item))
        return f"{item[:place]}x{item[place + 1 :]}".upper()
    image = Image.fromarray(item)
    image.resize((45, 45)).point(lambda value: 1.1 * value).save(output := io.BytesIO(), "JPEG", quality=50)
    return np.asarray(Image.open(output).resize(image.size))


def copies(data: Path) -> None:
    def reported(X: np.ndarray, y: np.ndarray, dev: tuple[np.ndarray, np.ndarray] | None = None) -> str:
        made = set_up(UserData(X, y, Roles(), dev), "linear", Options(task="classification", n_jobs=1))
        found = check_data(made.data, "error", made.evaluator.dev_rows, fitdoctor.Estimate(1.0, 0.9, 1.1)).findings
        return next((each.message.split(" of ")[0] for each in found if each.code == "duplicate_rows"), "none")

    for name, (X, y) in sets(data).items():
        rng = np.random.default_rng(0)
        order = rng.permutation(len(X))
        train, copied, new = order[:3000], order[:250], order[3000:3250]
        dev = np.concatenate([np.array([altered(each, rng) for each in X[copied]], X.dtype), X[new]])
        half = reported(X[train], y[train], (dev, np.r_[y[copied], y[new]]))
        print(f"{name}: as it is {reported(X, y)}; with 50% of dev copied and altered {half}")


def main(data: str, *names: str) -> None:
    parts = {part.__name__: part for part in (labels, noise, planted, copies)}
    if unknown := set(names) - set(parts):
        sys.exit(f"Unknown part {', '.join(sorted(unknown))}. Choose from {', '.join(parts)}.")
    for name in names or parts:
        print(f"# {name}")
        parts[name](Path(data))


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
