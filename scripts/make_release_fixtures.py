"""Write the stored files that pin a release into tests/fixtures/VERSION. Run it at a release, with that release's code.

Existing fixtures are never rewritten: they stand for what users have stored. It needs the default image encoder.
"""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import skops.io
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import fitdoctor
from fitdoctor import optim, steps
from fitdoctor.models.blend import BlendClassifier, BlendRegressor
from fitdoctor.models.encoder import Encoder
from fitdoctor.models.kernel import KernelClassifier, KernelRegressor
from fitdoctor.models.ranks import AddRanks
from fitdoctor.models.saving import TrainingColumns, save_model
from fitdoctor.models.trust import OURS

TEXT = ["town", "shop", "review"]
TRAINING = (
    (optim.SGD(), optim.ExponentialDecay(0.9)),
    (optim.Momentum(0.8), optim.InverseSqrtDecay(2.0)),
    (optim.RMSprop(0.95), optim.InverseTimeDecay(0.1)),
    (optim.Adam(0.85), optim.StepDecay({5: 0.5})),
)
FEATURES = [
    *(each("size", "age") for each in (steps.Ratio, steps.Product, steps.Difference)),
    steps.Rotation("size", "age", 0.1),
    steps.Count("shop"),
    *(each("age", "town") for each in (steps.GroupMean, steps.GroupRank)),
    steps.TargetMean(("town", "shop")),
    *(steps.NeighbourMean(("size", "age"), learnt) for learnt in (False, True)),
]


def rows(count: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """Every kind of column, and gaps."""
    rng = np.random.default_rng(seed)
    size, shop, days = rng.normal(size=count).round(3), rng.integers(40, size=count), rng.integers(700, size=count)
    X = pd.DataFrame(
        {
            "size": np.where(np.arange(count) % 11 == 3, np.nan, size),
            "age": rng.integers(80, size=count),
            "town": rng.choice(["Oslo", "Lima", "Pune"], count),
            "shop": [f"s{k}" for k in shop],
            "opened": (pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d"),
            "review": [" ".join(rng.choice(["good", "bad", "slow", "kind", "cheap"], 4)) for _ in range(count)],
            "weight": rng.random(count).round(2),
        }
    )
    y = 2 + size**2 + X.age / 40 + (X.town == "Oslo") + np.sin(shop) + days / 400 + X.review.str.count("good")
    return X, (y + rng.normal(0, 0.2, count)).round(3).rename("spend")


def blend(task: Any, kind: Any, linear: Any, kernel: Any, network: Any) -> Any:
    """With both tasks, it holds every class of ours that serves one target in a table."""
    networks = [network((4, 3), optimizer=rule, decay=decay, epochs=10, random_state=0) for rule, decay in TRAINING]
    terms = steps.AddTerms(task, degree=2, knots=3, columns=3)
    members = [
        make_pipeline(steps.ClipToRange(), terms, Encoder(task), steps.KeepBest(task, 0.5), linear(l2=1.0)),
        make_pipeline(Encoder(task, scale=True), kernel(smooth=task == "regression", random_state=0)),
        make_pipeline(Encoder(task), AddRanks(2), kind(networks, [0.1, 0.2, 0.3, 0.4])),
        make_pipeline(Encoder(task, scale=True), kernel(smooth=True, mixed=True, terms=6, random_state=0)),
        make_pipeline(Encoder(task), steps.with_early_stopping(network(3, epochs=10, random_state=0))),
    ]
    plain, level = make_pipeline(Encoder(task), linear(l2=10.0)), steps.PastMean("town", 3)
    if task == "regression":
        past = steps.WithFeatures(plain, [steps.PastMean("town", season="month")], "opened", relative_to=level)
        members += [steps.WithFeatures(plain, FEATURES), past, steps.LogTarget(plain)]
    else:
        members += [steps.WithFeatures(plain, FEATURES), steps.WithFeatures(plain, [level], "opened")]
        members += [steps.Calibrated(plain)]
    weights = [0.2, 0.2, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1]
    return make_pipeline(steps.DropColumns(["weight"]), kind(members, weights, power=1.2))


def write_model(path: Path, model: Any) -> None:
    """The model, and beside it new rows with what it predicts for them."""
    new = rows(12, seed=1)[0]
    new.loc[0, ["size", "town", "shop", "review"]] = [9.0, "Kyiv", "s99", "never seen before"]
    labels = getattr(model, "labels", [])
    said = pd.DataFrame(model.predict(new), columns=[f"prediction_{label}" for label in labels] or ["prediction"])
    if hasattr(model, "predict_proba"):
        said[[f"p_{label}" for label in labels or model.classes_]] = model.predict_proba(new)
    save_model(path, model, TrainingColumns(columns=tuple(new.columns), text_columns=tuple(TEXT)))
    new.to_csv(path.with_suffix(".rows.csv"), index=False)
    said.to_csv(path.with_suffix(".predictions.csv"), index=False)


def write_image_model(path: Path) -> None:
    """With the vectors of some images, so that it can be tested without the encoder."""
    images, y = np.random.default_rng(0).integers(256, size=(20, 8, 8, 3), dtype=np.uint8), np.arange(20.0)
    model = steps.Augmented(fitdoctor.preset("image", "regression"), flip=True, blur=(0.5, 1)).fit(images, y)
    save_model(path, model, TrainingColumns())
    vectors, predictions = fitdoctor.embed(images[:3]), model.predict(images[:3])
    np.savez(path.with_suffix(".npz"), images=images[:3], vectors=vectors, predictions=predictions)


def write_other_results(folder: Path) -> None:
    (X, y), (pool, _) = rows(200, seed=3), rows(40, seed=4)
    X, pool, high = X[["size", "age", "town"]], pool[["size", "age", "town"]], y > y.median()
    fitdoctor.compare(y, y + X.age / 100, y + (X.town == "Oslo"), X=X).save(folder / "comparison.json")
    before, after = (fitdoctor.diagnose(X[:count], high[:count], n_jobs=1) for count in (100, 200))
    fitdoctor.compare_diagnoses(before, after).save(folder / "progress.json")
    fitdoctor.label_next(X, high, pool=pool, count=5, n_jobs=1).save(folder / "batch.json")
    (sizes := folder / "sizes.csv").write_text("size,train,dev\n100,0.01,0.30\n200,0.02,0.22\n400,0.03,0.17\n")
    lines = (f"{k},{1 / k},{1 / k + k / 20}\n" for k in range(1, 21))
    (epochs := folder / "epochs.csv").write_text("epoch,loss,val_loss\n" + "".join(lines))
    for name, words in {
        "triage": ["triage", "--train=2%", "--train-dev=12%", "--dev=13%", "--reference=1%"],
        "sizes": ["curve", sizes.name],
        "epochs": ["curve", epochs.name],
    }.items():
        subprocess.run([sys.executable, "-m", "fitdoctor", *words, f"--json={name}.json"], cwd=folder, check=True)
    sizes.unlink()
    epochs.unlink()


def main() -> None:
    folder = Path(__file__).parents[1] / "tests" / "fixtures" / version("fitdoctor")
    folder.mkdir()  # fails where the release has its fixtures
    X, y = rows(120, seed=0)
    regressors = BlendRegressor, fitdoctor.LinearRegressor, KernelRegressor, fitdoctor.NeuralRegressor
    write_model(folder / "regressor.skops", blend("regression", *regressors).fit(X, y))
    classifiers = BlendClassifier, fitdoctor.LinearClassifier, KernelClassifier, fitdoctor.NeuralClassifier
    tier = pd.qcut(y, 3, labels=["low", "middle", "high"]).astype(str)
    write_model(folder / "classifier.skops", blend("classification", *classifiers).fit(X, tier))

    X, y = rows(400, seed=2)
    fate = (y > y.median()).map({True: "stayed", False: "left"}).rename("fate")
    tuned = fitdoctor.tune(X, fate, "linear", positive="left", min_recall=0.8, n_jobs=1)
    tuned.save(folder / "tuning.json")
    write_model(folder / "tuned.skops", tuned.model)
    labels = pd.DataFrame({"stayed": fate == "stayed", "lavish": y > y.quantile(0.8)})
    write_model(folder / "labels.skops", fitdoctor.tune(X, labels, "linear", min_recall=0.8, max_fits=3).model)
    on_age = make_pipeline(
        steps.DropColumns(list(X.columns.drop("age"))), MLPClassifier(3, solver="lbfgs", random_state=0)
    )
    write_model(folder / "joint_labels.skops", fitdoctor.tune(X, labels, on_age, max_fits=3).model)
    write_image_model(folder / "images.skops")
    write_other_results(folder)
    fitdoctor.diagnose(X[["size"]].fillna(0), y, n_jobs=1).save(folder / "diagnosis.json")
    held = {name for file in folder.glob("*.skops") for name in skops.io.get_untrusted_types(file=file)}
    if lacking := sorted(set(OURS) - held):
        raise SystemExit(f"No model file holds {', '.join(lacking)}. Add a model with each, and run this again.")


if __name__ == "__main__":
    main()
