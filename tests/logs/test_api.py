import csv

import numpy as np
import pandas as pd
import pytest

from fitdoctor import InputError, extrapolate
from fitdoctor._io.file_options import FileOptions
from fitdoctor.logs.api import judge_log
from fitdoctor.logs.hints import LogHints
from fitdoctor.logs.reading import read_log
from fitdoctor.logs.sources import open_logs

TIME = np.linspace(0, 1, 20)
TRAIN, DEV = 0.05 + 0.8 * np.exp(-5 * TIME), 0.2 + 0.7 * np.exp(-10 * TIME) + 0.3 * TIME**2
BEST = int(DEV.argmin())
SIZES = np.array([50, 100, 200, 400, 800])


@pytest.fixture
def judge(tmp_path):
    def write_and_judge(rows, at=(), gap="", **hints):
        path = tmp_path / "log.csv"
        if isinstance(rows, str):
            path.write_text(rows, encoding="utf-8")
        elif isinstance(rows, dict):
            pd.DataFrame(rows).to_csv(path, index=False)
        else:
            with path.open("w", newline="") as file:
                writer = csv.DictWriter(file, sorted({name for row in rows for name in row}), restval=gap)
                writer.writeheader()
                writer.writerows(rows)
        hints = LogHints(**hints)
        return judge_log(read_log(open_logs([path], FileOptions(), hints), hints), at)

    return write_and_judge


def keras(train=TRAIN, dev=DEV, every=1, first=0):
    """One row an epoch, train columns without a prefix, and dev columns only where validation ran."""
    rows = []
    for epoch, (loss, val_loss) in enumerate(zip(train, dev, strict=True), first):
        scores = np.nan_to_num([1 - loss, 1 - val_loss], nan=0.1, neginf=0.1)
        rows.append({"epoch": epoch, "accuracy": scores[0], "learning_rate": 0.001, "loss": loss})
        if (epoch + 1) % every == 0:
            rows[-1] |= {"val_accuracy": scores[1], "val_loss": val_loss}
    return rows


def lightning(train=TRAIN, dev=DEV, forked=True, steps=6, every=2):
    """A row for each call of the logger. Those with a step of their own have no epoch."""
    rng, rows = np.random.default_rng(0), []
    for epoch, (loss, val_loss) in enumerate(zip(train, dev, strict=True)):
        for step in range(epoch * steps, (epoch + 1) * steps):
            if (step + 1) % every == 0:
                rows.append({"lr-Adam": 0.001, "step": step})
                name = "train_loss_step" if forked else "train_loss"
                rows.append({"epoch": epoch, "step": step, name: loss * rng.uniform(0.8, 1.2)})
        rows += [{"step": epoch, "val_loss_step": 9.0}] * forked
        rows.append({"epoch": epoch, "step": step, "val_loss_epoch" if forked else "val_loss": val_loss})
        rows += [{"epoch": epoch, "step": step, "train_loss_epoch": loss}] * forked
    return [*rows, {"epoch": len(train), "step": step + 1, "test_loss": 0.4}]


@pytest.mark.parametrize(
    "rows", [keras(), keras()[::-1], lightning(), lightning(forked=False), lightning(forked=False, every=15)]
)
def test_logs_give_the_planted_epoch(judge, rows):
    found = judge(rows)
    assert (found.course, found.turning_point, found.last.epoch) == ("overfitting", BEST, 19)
    assert found.best.dev == pytest.approx(DEV.min())


def test_epochs_keep_the_logs_numbers(judge):
    assert judge(keras(first=101)).turning_point == 101 + BEST


def test_epochs_without_validation_are_gaps(judge):
    assert judge(keras(every=2), gap="NA").turning_point == 1 + 2 * DEV[1::2].argmin()


@pytest.mark.parametrize("wreck", [np.nan, np.inf])
@pytest.mark.parametrize("log", [keras, lightning])
def test_nan_and_infinity_are_not_gaps(judge, log, wreck):
    found = judge(log(*(np.r_[errors[:7], [wreck] * 3] for errors in (TRAIN, DEV))))
    assert (found.course, found.turning_point) == ("diverged", 7)


def test_a_nan_loss_counts_when_accuracy_is_read(judge):
    assert judge(keras(*(np.r_[e[:7], [np.nan] * 3] for e in (TRAIN, DEV))), metric="accuracy").course == "diverged"


def test_nan_as_pandas_writes_it(judge):
    found = judge(
        {"epoch": range(10), "loss": np.r_[TRAIN[:7], [np.nan] * 3], "val_loss": np.r_[DEV[:7], [np.nan] * 3]}
    )
    assert (found.course, found.turning_point) == ("diverged", 7)


def test_an_appended_run_replaces_the_first(judge):
    found = judge(keras(np.full(30, 0.9), np.full(30, 0.01)) + keras())
    assert (found.turning_point, found.last.epoch) == (BEST, 19)
    assert "2 runs" in found.notes[-1]


def test_a_closing_figure_is_no_curve(judge):
    found = judge([*keras(), {"epoch": 19, "train_loss": 0.3}])
    assert (found.turning_point, found.first.train) == (BEST, TRAIN[0])


def test_a_lone_column_of_losses(judge):
    assert judge({"loss": np.linspace(1, 0.5, 9)}).course == "still_falling"


def test_one_long_epoch_is_read_by_step(judge):
    found = judge({"epoch": 0, "step": 100 * np.arange(20), "train/loss": TRAIN, "eval/loss": DEV})
    assert (found.unit, found.turning_point) == ("step", 100 * BEST)


@pytest.mark.parametrize(("perfect", "reference"), [(1, "0.98"), (1, "98%"), (1, "0.02"), (100, "98"), (100, "2%")])
def test_scores_are_read_the_right_way_up(judge, perfect, reference):
    found = judge(
        {"Epoch": range(20), "acc": perfect * (1 - TRAIN), "Val Acc": perfect * (1 - DEV)}, reference=reference
    )
    assert (found.course, found.turning_point) == ("overfitting", BEST)
    assert (found.best.dev, found.reference) == pytest.approx((perfect * DEV.min(), perfect * 0.02))


def test_flags_settle_unknown_names(judge):
    log = {"pass": range(20), "a": 1 - TRAIN, "b": 1 - DEV}
    with pytest.raises(InputError, match="--higher-is-better"):
        judge(log, epoch="pass", train="a", dev="b")
    assert judge(log, epoch="pass", train="a", dev="b", higher_is_better=True).turning_point == BEST


def least_squares(columns, floor):
    """The expected MSE of least squares with Gaussian columns, where `floor` is what it cannot explain."""
    return floor * (1 - columns / SIZES), floor * (1 + columns / (SIZES - columns - 1))


@pytest.mark.parametrize(
    ("sizes", "columns", "reference", "verdict"),
    [
        (3, 40, None, "high_variance"),
        (3, 40, "10", "high_variance"),
        (5, 2, None, "high_bias"),
        (5, 2, "4", "high_bias"),
        (5, 2, "10", "good_fit"),
    ],
)
def test_verdicts_by_size(judge, sizes, columns, reference, verdict):
    train, dev = least_squares(columns, 10)
    found = judge({"n": SIZES[:sizes], "train_mse": train[:sizes], "val_mse": dev[:sizes]}, reference=reference)
    assert found.verdict == verdict
    assert (found.more_rows in found.remedies) == (verdict == "high_variance")


@pytest.mark.parametrize("layout", ["long", "wide", "negated"])
def test_repeats_give_the_forecast_of_extrapolate(judge, layout):
    rng = np.random.default_rng(0)
    train, dev = (errors[:, None] * rng.uniform(0.9, 1.1, (5, 3)) for errors in least_squares(20, 10))
    logs = {
        "long": {"size": SIZES.repeat(3), "fold": [0, 1, 2] * 5, "train": train.ravel(), "dev": dev.ravel()},
        "wide": {"rows": SIZES}
        | {f"{side}_{i}": e[:, i] for side, e in (("train", train), ("dev", dev)) for i in range(3)},
        "negated": {"train_sizes": SIZES.repeat(3), "train_scores": -train.ravel(), "test_scores": -dev.ravel()},
    }
    found = judge(logs[layout], at=[5000])
    assert [later.rows for later in found.forecasts] == [1600, 3200, 5000]
    later, expected = found.forecasts[-1].dev, extrapolate(SIZES, train, dev, at=5000)
    assert (later.value, later.low, later.high) == pytest.approx((expected.value, expected.low, expected.high))
    assert found.more_rows.detail.startswith("Twice the rows: dev error ")


def test_typed_figures_and_failed_repeats(judge):
    found = judge("size;train;dev\n1,000;1%;30%\n2,000;2%;20,5%\n4,000;3%;15%\n4,000;3%;nan\n")
    assert [(point.rows, point.dev) for point in found.curve] == [(1000, 0.3), (2000, 0.205), (4000, 0.15)]
    assert "Left out 1 of 4" in " ".join(found.notes)


@pytest.mark.parametrize(
    ("log", "hints", "cause"),
    [
        ("", {}, "empty"),
        ("epoch,loss,val_loss\n", {}, "no rows"),
        ("size,train,dev\n10,0.1,0.4\n20,0.1,0.3\n", {}, "too few points"),
        ("size,train,dev\n10,0.1,0.4\n", {}, "too few points"),
        ("size,train,dev\n0.1,0.1,0.4\n0.5,0.1,0.3\n1,0.1,0.2\n", {}, "shares"),
        ("size,train,dev\n10,0.1,0.4\n20,0.1,0.3\n40,0.1,0.2\n", {"reference": "5"}, "another scale"),
        ("size,train,dev\n10,0.1,0.4\n20,0.1,oops\n", {}, "'dev' in row 2 is 'oops'"),
        ("size,model,train,dev\n10,a,0.1,0.4\n10,b,0.1,0.3\n", {}, "several curves"),
        ("size,epoch,train,dev\n10,1,0.1,0.4\n20,2,0.1,0.3\n", {}, "--size COL or --epoch COL"),
        ("size;train;dev\n500;0,1;0,4\n1.000;0,1;0,3\n", {}, "group thousands"),
        ("epoch,val_loss\n0,1\n", {}, "no train column"),
        ("a,b\n1,2\n", {}, "no train and dev columns"),
        ("epoch,loss,val_loss\n0,1,1,1\n", {}, "more cells"),
        ("epoch,loss,val_loss\n0,1,1\n", {"dev": "val_los"}, "Did you mean 'val_loss'"),
        ("epoch,mae,auc,val_mae,val_auc\n0,1,1,1,1\n", {}, "several metrics"),
        ("epoch,train_loss,val_loss/dataloader_idx_0,val_loss/dataloader_idx_1\n0,1,1,1\n", {}, "--dev COL"),
    ],
)
def test_bad_logs_are_named(judge, log, hints, cause):
    with pytest.raises(InputError, match=cause):
        judge(log, **hints)
