"""Each tool's layout, filled with one planted curve."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

TIME = np.linspace(0, 1, 20)
TRAIN, DEV = 0.05 + 0.8 * np.exp(-5 * TIME), 0.2 + 0.7 * np.exp(-10 * TIME) + 0.3 * TIME**2
BEST, EPOCHS = int(DEV.argmin()), np.arange(20)


@pytest.fixture
def curve(run):
    def advice(line):
        status, out, err = run(f"curve {line} --json -")
        assert status == 0, err
        found = json.loads(out)
        return found | {"notes": " ".join(found["notes"])}

    return advice


@pytest.fixture
def refusal(run):
    def message(line):
        status, out, err = run(f"curve {line}")
        assert (status, out, err.count("\n")) == (2, "", 1)
        return err

    return message


def assert_planted(found, unit="epoch", at=BEST):
    assert (found["course"], found["unit"], found["turning_point"]) == ("overfitting", unit, at)
    assert (found["best"]["train"], found["best"]["dev"]) == pytest.approx((TRAIN[BEST], DEV[BEST]), rel=1e-4)
    assert found["last"]["dev"] == pytest.approx(DEV[-1], rel=1e-4)


def history(train=TRAIN, dev=DEV, epoch_steps=100):
    records = []
    for k, (loss, eval_loss) in enumerate(zip(train, dev, strict=True), 1):
        for step in (100 * k - 50, 100 * k):
            records.append({"epoch": step / epoch_steps, "grad_norm": 2.0, "loss": loss, "step": step})
        records.append({"epoch": step / epoch_steps, "eval_loss": eval_loss, "eval_runtime": 1.0, "step": step})
    return records


def closed(records):
    """With the summary of the run, then an evaluation of the best checkpoint."""
    end = {name: records[-1][name] for name in ("epoch", "step")}
    return [*records, end | {"train_loss": 0.3, "train_runtime": 9.0}, end | {"eval_loss": 0.01}]


def save_state(folder, records):
    folder.mkdir(parents=True, exist_ok=True)
    state = {"best_metric": None, "log_history": records, "stateful_callbacks": {"TrainerControl": {"args": {}}}}
    (folder / "trainer_state.json").write_text(json.dumps(state, indent=2))


@pytest.mark.parametrize(("epoch_steps", "unit", "at"), [(100, "epoch", BEST + 1), (730, "step", 100 * BEST + 100)])
def test_a_trainer_state(curve, tmp_path, epoch_steps, unit, at):
    save_state(tmp_path, closed(history(epoch_steps=epoch_steps)))
    assert_planted(curve("trainer_state.json"), unit, at)


def test_the_highest_checkpoint_is_read_and_not_overwritten(curve, refusal, tmp_path):
    save_state(tmp_path / "out" / "checkpoint-900", history()[:27])
    save_state(tmp_path / "out" / "checkpoint-2000", history())
    assert_planted(curve("out"), at=BEST + 1)
    assert "also an input" in refusal("out --json out/checkpoint-2000/trainer_state.json")


@pytest.mark.parametrize(
    ("dev", "course"),
    [([0.5, 0.4, 0.48], "overfitting"), ([0.6, 0.5, 0.45], "still_falling"), ([0.5, 0.4, 0.402], "healthy")],
)
def test_three_validations_give_a_first_reading(curve, tmp_path, dev, course):
    save_state(tmp_path, history([0.6, 0.4, 0.2], dev))
    found = curve("trainer_state.json")
    assert found["course"] == course
    assert "first reading" in found["notes"]


def test_nan_that_the_trainer_hides(curve, tmp_path):
    records = [{"step": k, "loss": (k < 7) / k, "grad_norm": 1 if k < 7 else np.nan} for k in range(1, 12)]
    save_state(tmp_path, records)
    found = curve("trainer_state.json")
    assert (found["course"], found["turning_point"]) == ("diverged", 7)


@pytest.mark.parametrize(("last", "diverged"), [(2.0, False), (50.0, True)])
def test_one_hard_batch_is_no_divergence(curve, tmp_path, last, diverged):
    losses = [0.3, *np.random.default_rng(0).exponential(0.5, 200), last]
    save_state(tmp_path, [{"step": step, "loss": loss} for step, loss in enumerate(losses)])
    assert (curve("trainer_state.json")["course"] == "diverged") == diverged


@pytest.mark.parametrize(("records", "cause"), [([], "no figures yet"), ([{"loss": 1}], "have a step"), (3, "no list")])
def test_bad_trainer_states(refusal, tmp_path, records, cause):
    save_state(tmp_path, records)
    assert cause in refusal("trainer_state.json")


@pytest.mark.parametrize("width", [0, 23])
@pytest.mark.parametrize("terms", [["box_", "cls_", "dfl_"], ["box_", "seg_", "cls_", "dfl_"], [""]])
def test_ultralytics(curve, tmp_path, terms, width):
    table = {"epoch": EPOCHS, "metrics/mAP50(B)": TIME, "lr/pg0": 0.01 - TIME / 100}
    for side, losses in (("train", TRAIN), ("val", DEV)):
        table |= {f"{side}/{term}loss": losses / len(terms) for term in terms}
    rows = [table, *zip(*table.values(), strict=True)]
    (tmp_path / "train").mkdir()
    (tmp_path / "train/results.csv").write_text("\n".join(",".join(str(c).rjust(width) for c in r) for r in rows))
    assert_planted(curve("train"))


def test_a_term_that_rises_under_a_falling_sum(curve, tmp_path):
    terms = {"train/box_loss": TRAIN, "val/box_loss": DEV, "train/cls_loss": 9 - 5 * TIME, "val/cls_loss": 9 - 5 * TIME}
    pd.DataFrame({"epoch": EPOCHS} | terms).to_csv(tmp_path / "results.csv", index=False)
    found = curve("results.csv")
    assert found["course"] == "still_falling"
    assert "'val/box_loss' turned upward" in found["notes"]
    assert_planted(curve("results.csv --metric box_loss"))


def mlflow(run="calm-owl", identifier="0a1b2c3d4e", train=TRAIN):
    series = {"loss": train, "val_loss": DEV, "system/cpu": np.ones(40)}
    rows = [(run, identifier, name, k, 1000 + k, x) for name, xs in series.items() for k, x in enumerate(xs)]
    return pd.DataFrame(rows, columns=["Run", "Run ID", "metric", "step", "timestamp", "value"])


@pytest.mark.parametrize(
    "table",
    [
        mlflow(),
        mlflow()[::-1],
        mlflow().assign(step=0),
        mlflow().drop(columns="Run").rename(columns={"Run ID": "run_id", "metric": "key"}),
    ],
)
def test_mlflow(curve, tmp_path, table):
    table.to_csv(tmp_path / "loss.csv", index=False)
    assert_planted(curve("loss.csv"), "step")


def test_mlflow_runs_of_one_name(curve, refusal, tmp_path):
    pd.concat([mlflow(), mlflow(identifier="ffffffffff", train=DEV)]).to_csv(tmp_path / "loss.csv", index=False)
    assert "'calm-owl-0a1b2c3d', 'calm-owl-ffffffff'" in refusal("loss.csv")
    assert_planted(curve("loss.csv --run calm-owl-0a1b2c3d"), "step")


def save_chart(path, lines, axis="Step"):
    bands = {name + band: line for name, line in lines.items() for band in ("", "__MIN", "__MAX")}
    pd.DataFrame(bands).to_csv(path, index_label=axis)


def test_a_sparse_chart_of_several_runs(curve, refusal, tmp_path):
    lines = {"a - 1 - train/loss": pd.Series(TRAIN.repeat(2)), "a - 1 - val/loss": pd.Series(DEV, 2 * EPOCHS + 1)}
    save_chart(tmp_path / "export.csv", lines | {"longer - train/loss": pd.Series(np.ones(60))})
    assert "2 runs: 'a - 1', 'longer'" in refusal("export.csv")
    assert "Did you mean 'longer'" in refusal("export.csv --run longr")
    assert_planted(curve("export.csv --run 'a - 1'"), "step", 2 * BEST + 1)


def test_flags_that_name_a_charts_own_columns(curve, tmp_path):
    save_chart(tmp_path / "export.csv", {"a - loss": TRAIN, "a - val_loss": DEV})
    assert_planted(curve("export.csv --train 'a - loss' --dev 'a - val_loss'"), "step")


@pytest.mark.parametrize("tool", ["wandb", "tensorboard", "own"])
def test_a_file_for_each_side(curve, tmp_path, tool):
    for name, metric, losses in (("train_loss.csv", "loss", TRAIN), ("val_loss.csv", "val_loss", DEV)):
        if tool == "wandb":
            save_chart(tmp_path / name, {"a - _step": 600 * EPOCHS, f"a - epoch/{metric}": losses}, "epoch/epoch")
        else:
            table = {"loss": losses} if tool == "own" else {"Wall time": 1.5 * EPOCHS, "Value": losses}
            pd.DataFrame(table).to_csv(tmp_path / name, index_label="epoch" if tool == "own" else "Step")
    found = curve("train_loss.csv val_loss.csv")
    assert_planted(found, "step" if tool == "tensorboard" else "epoch")
    assert "restarted" not in found["notes"]


def test_tables_that_hold_no_curve(refusal, tmp_path):
    pd.DataFrame({"Run ID": list("abcdef"), "loss": TRAIN[:6]}).to_csv(tmp_path / "runs.csv", index=False)
    assert "one row for each run" in refusal("runs.csv")
    save_chart(tmp_path / "export.csv", {"a - loss": TRAIN}, "Relative Time (Process)")
    assert "steps or epochs as x axis" in refusal("export.csv")
    assert "Found no log" in refusal(".")


@pytest.fixture
def events(tmp_path):
    """Writes (tag, step, figure) to a new event file. Later files get later times, and names that sort earlier."""
    pytest.importorskip("tensorboard")
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter
    from tensorboard.util.tensor_util import make_tensor_proto

    times = iter(range(1, 100))

    def write(folder, scalars, tensors=False):
        path = tmp_path / folder / f"events.out.tfevents.{1000 - (time := next(times))}.host"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            RecordWriter(file).write(Event(wall_time=time, file_version="brain.Event:2").SerializeToString())
            for tag, step, figure in scalars:
                event = Event(wall_time=time, step=step)
                event.summary.value.add(
                    tag=tag, **{"tensor": make_tensor_proto(figure)} if tensors else {"simple_value": figure}
                )
                RecordWriter(file).write(event.SerializeToString())
        return path

    return write


def series(tag, figures, steps=EPOCHS):
    return [(tag, int(step), float(figure)) for step, figure in zip(steps, figures, strict=False)]


@pytest.mark.parametrize(
    ("train", "dev", "tag"),
    [
        ("train", "validation", "loss"),
        ("", "eval", "loss"),
        ("lstm_train", "lstm_val", "loss"),
        ("a_loss_train", "a_loss_val", "a/loss"),
        ("my loss/train", "my loss/val", "my_loss"),
        (
            "Training vs. Validation Loss_Training",
            "Training vs. Validation Loss_Validation",
            "Training vs. Validation Loss",
        ),
    ],
)
def test_subfolders_make_one_run(curve, events, train, dev, tag):
    events("run", [])
    events("run/1712345678.123456", [("hparam/loss", 0, 1.0)])
    events(f"run/{train}", series(tag, TRAIN))
    events(f"run/{dev}", series(tag, DEV))
    assert_planted(curve("run"), "step")


def test_keras_tensors(curve, events, tmp_path):
    events("run/train", [("keras", 0, "a model as text"), ("w", 0, [1.0, 2.0]), *series("epoch_loss", TRAIN)], True)
    events("run/validation", series("epoch_loss", DEV) + series("evaluation_loss_vs_iterations", DEV, 9 * EPOCHS), True)
    (tmp_path / "run/results.csv").write_text("model,accuracy\nmine,0.9\n")
    assert_planted(curve("run"))


def test_train_by_step_and_dev_by_epoch(curve, events):
    events("run", series("Loss/train", TRAIN.repeat(7), range(140)) + series("Loss/val", DEV))
    assert_planted(curve("run"))


def test_lightning_versions(curve, refusal, events):
    logged = series("train_loss", TRAIN.repeat(2), range(4, 200, 5)) + series("val_loss", DEV, 10 * EPOCHS + 9)
    logged = sorted(logged + series("epoch", EPOCHS.repeat(2), range(4, 200, 5)), key=lambda scalar: scalar[1])
    events("logs/version_0", [("hp_metric", 0, -1.0), *logged[:60]])
    events("logs/version_1", [("hp_metric", 0, -1.0), *logged[40:]])
    assert "2 runs: 'version_0', 'version_1'" in refusal("logs")
    assert curve("logs --run version_1")["first"]["epoch"] == 8
    assert_planted(curve("logs/version_0 logs/version_1"))


def test_the_trainers_events(curve, events):
    tags = {"eval_loss": "eval/loss", "eval_runtime": "eval/runtime"}
    records = [dict(sorted(record.items(), reverse=True)) for record in closed(history())]
    events("run", [(tags.get(k, f"train/{k}"), r["step"], v) for r in records for k, v in r.items() if k != "step"])
    assert_planted(curve("run"), at=BEST + 1)


def test_a_restart_after_a_record_was_cut_short(curve, events):
    lost = np.r_[DEV[:3], np.full(27, 0.01)]
    first = events("run", series("Loss/train", TRAIN[:9]) + series("Loss/val", lost, range(30)))
    first.write_bytes(first.read_bytes()[:-7])
    events("run", series("Loss/train", TRAIN)[3:] + series("Loss/val", DEV)[3:])
    found = curve("run")
    assert_planted(found, "step")
    assert "goes back to 3" in found["notes"]
    assert "cut short" in found["notes"]


def test_a_file_that_holds_no_events(refusal, events):
    file = events("run", [])
    file.write_text("version https://git-lfs")
    assert "damaged" in refusal(f"run/{file.name}")
    assert "damaged" in refusal("run")


def test_without_tensorboard(refusal, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard.backend.event_processing.event_file_loader", None)
    (tmp_path / "events.out.tfevents.1.host").write_bytes(b"0")
    assert "pip install 'fitdoctor[tensorboard]'" in refusal(".")


def test_a_chart_that_went_through_a_spreadsheet(curve, refusal, tmp_path):
    save_chart(file := tmp_path / "export.csv", {"a - loss": TRAIN, "a - val_loss": DEV})
    chart = pd.read_csv(file).iloc[:, ::-1]
    chart.to_csv(file, index=False)
    assert_planted(curve("export.csv"), "step")
    chart.assign(Step=[f"{300 * step:,}".replace(",", ".") for step in EPOCHS]).to_csv(file, index=False)
    assert "group thousands" in refusal("export.csv")
