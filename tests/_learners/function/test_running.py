"""How a function is run: where, how often, and what happens when it fails."""

import os
import threading
import weakref
from functools import partial

import numpy as np
import pytest
from joblib.parallel import get_active_backend
from threadpoolctl import threadpool_info, threadpool_limits

import fitdoctor


def test_its_process_threads_and_output_are_left_alone(line, ridge, capsys):
    def surroundings():
        threads = max(pool["num_threads"] for pool in threadpool_info())
        return os.getpid(), threading.get_ident(), threads, type(get_active_backend()[0])

    seen = set()

    def train(X, y, *, weight_decay=1e4):
        print("epoch 1")
        seen.add(surroundings())
        return ridge(X, y, weight_decay=weight_decay)

    with threadpool_limits(2):
        fitdoctor.diagnose(*line, train, max_fits=4, n_jobs=2)
        assert seen == {surroundings()}
    assert capsys.readouterr().out.startswith("epoch 1\n")


@pytest.mark.parametrize("run", [fitdoctor.diagnose, fitdoctor.tune])
def test_each_model_is_let_go_before_the_next(line, ridge, run):
    models = []

    class Model:
        def __init__(self, X, y, weight_decay):
            self.predict, self.cycle = ridge(X, y, weight_decay=weight_decay), self

    def train(X, y, *, weight_decay=1e4):
        assert not any(each() for each in models)
        models.append(weakref.ref(model := Model(X, y, weight_decay)))
        if weight_decay == 100:
            raise MemoryError
        return model

    result = run(*line, train)
    assert len(models) > 5
    assert "AssertionError" not in repr(result)


@pytest.mark.parametrize("max_fits", [1, 2, 3.5, 7, 12])
@pytest.mark.parametrize("with_dev", [False, True])
def test_max_fits_is_a_hard_cap(line, ridge, max_fits, with_dev):
    sizes = []

    def train(X, y, *, weight_decay=1e4, lr=0.01, epochs=3, seed=0):
        sizes.append(len(y))
        return ridge(X, y + np.random.default_rng(seed).normal(size=len(y)), weight_decay=weight_decay)

    dev = (line[0][:200] + 5, line[1][:200]) if with_dev else None
    fitdoctor.diagnose(*line, train, max_fits=max_fits, dev=dev)
    assert 0 < sum(sizes) <= max_fits * 600
    if max_fits > 1:
        sizes.clear()
        fitdoctor.tune(*line, train, max_fits=max_fits, dev=dev)
        assert sum(sizes) <= max_fits * 600


def test_the_cost_is_said_before_the_second_fit_and_each_fit_is_reported(line, ridge, capsys):
    said = []

    def train(X, y, *, weight_decay=1e4):
        said.append(capsys.readouterr().err)
        return ridge(X, y, weight_decay=weight_decay)

    fitdoctor.diagnose(*line, train)
    assert "The rest costs up to 19 full fits" in said[1]
    assert all(f"Fit {number}, " in text for number, text in enumerate(said[1:], 1))
    assert any("weight_decay=0." in text and "the best so far" in text for text in said)


def test_the_cost_is_said_even_if_the_first_fit_diverges(line, ridge, capsys):
    said = []

    def train(X, y, *, lr=1.0):
        said.append(capsys.readouterr().err)
        return ridge(X, y) if lr < 1 else lambda X: np.full(len(X), np.nan)

    fitdoctor.diagnose(*line, train, max_fits=3)
    assert "The rest costs up to 4 full fits" in said[1]
    assert "MSE on train" in said[2]


def test_the_cost_of_a_curve_includes_its_other_seeds(line, ridge, capsys):
    fitdoctor.validation_curve(*line, lambda X, y, l2=1, seed=0: ridge(X, y + seed), "l2", [1, 2])
    said = capsys.readouterr().err
    assert "about 3 full fits" in said
    assert said.count("Fit ") == 4
    assert "about the same as the first" in said


def test_a_declared_setting_without_a_default_is_tried(line, ridge):
    def train(X, y, **settings):
        return ridge(X, y, weight_decay=1e5 / settings.get("width", 1) ** 2)

    found = fitdoctor.diagnose(*line, train, search={"width": [512]}, max_fits=4)
    assert found.remedies[0].settings == {"width": 512}


def test_a_seed_may_have_another_usual_name(line, ridge):
    seeds = set()
    fitdoctor.diagnose(*line, lambda X, y, rng_seed=0: seeds.add(rng_seed) or ridge(X, y), max_fits=3)
    assert seeds == {0, 1}


def test_running_out_of_memory_is_known_by_the_errors_type(line, ridge):
    class OutOfMemoryError(RuntimeError):
        pass

    def train(X, y, *, width=8):
        if width != 8:
            raise OutOfMemoryError("Tried to allocate 2 GiB")
        return ridge(X, y)

    assert any("ran out of memory" in each.message for each in fitdoctor.diagnose(*line, train, max_fits=4).findings)


def test_the_first_fit_raises_the_users_own_error(line):
    def train(X, y):
        return {}["missing"]

    for run in (fitdoctor.diagnose, fitdoctor.tune, fitdoctor.learning_curve):
        with pytest.raises(KeyError, match="missing") as raised:
            run(*line, train)
        assert raised.traceback[-1].name == "train"


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (RuntimeError("CUDA out of memory. Tried to allocate 2 GiB"), "it ran out of memory"),
        (ValueError("too wide"), "ValueError in test_running.py, line"),
        (SystemExit(1), "sys.exit(1)"),
        (None, "training diverged"),
    ],
)
def test_a_later_fit_that_fails_is_a_finding(line, ridge, failure, words):
    def train(X, y, *, weight_decay=1e4, width=8):
        if width > 8 and failure:
            raise failure
        return ridge(X, y * (np.nan if width > 8 else 1), weight_decay=weight_decay)

    found = fitdoctor.diagnose(*line, train)
    assert words in next(each.message for each in found.findings if each.code == "failed_fit")
    assert (found.verdict, found.remedies[0].status) == ("high_bias", "helps")
    assert found.remedies[0].settings["weight_decay"] < 100


def test_a_function_that_diverges_gets_a_lower_rate(line, ridge):
    def train(X, y, *, lr=1.0, epochs=10):
        return ridge(X, y * (np.nan if lr > 0.05 else 1), weight_decay=1)

    found = fitdoctor.diagnose(*line, train)
    assert found.findings[0].code == "diverged"
    assert found.remedies[0].status == "helps"
    assert found.remedies[0].settings["lr"] <= 0.05


SCRIPT = """
def train(X, y, *, weight_decay=1e4):
    import scaling
    calls = log.read_text() + "."
    log.write_text(calls)
    if len(calls) == 7:
        raise KeyboardInterrupt
    return ridge(X, y, weight_decay=weight_decay * scaling.FACTOR{edit})
"""


def test_a_stopped_run_resumes_and_an_edit_trains_again(line, ridge, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "scaling.py").write_text("FACTOR = 1")
    (log := tmp_path / "calls").write_text("")

    def calls(edit="", cache=tmp_path / "cache"):
        exec(SCRIPT.format(edit=edit), names := {"ridge": ridge, "log": log})
        before = len(log.read_text())
        found = fitdoctor.diagnose(*line, names["train"], cache=cache)
        return len(log.read_text()) - before, found.remedies[0].settings

    with pytest.raises(fitdoctor.Interrupted) as stop:
        calls()
    assert stop.value.partial.verdict == "high_bias"
    whole, settings = calls(cache=None)
    assert calls() == (whole - 6, settings)
    assert calls() == (0, settings)
    assert calls(edit=" * 1.0")[0] == whole
    (tmp_path / "scaling.py").write_text("FACTOR = 1.0")
    assert calls()[0] == whole


def test_equal_tensors_share_a_cache(line, ridge, tmp_path):
    torch = pytest.importorskip("torch")
    runs = [fitdoctor.diagnose(*map(torch.tensor, line), ridge, cache=tmp_path, max_fits=2) for _ in range(2)]
    assert f"{runs[1].run.fits} fits came from the cache." in runs[1].notes


def test_a_remedy_gives_its_change_as_settings_code_and_estimator(line, ridge, tmp_path):
    found = fitdoctor.diagnose(*line, partial(ridge, weight_decay=1e6))
    remedy, (X, y) = found.remedies[0], line
    exec(remedy.code, names := {"model": ridge})
    expected = ridge(X, y, **remedy.settings)(X)
    assert np.mean((expected - y) ** 2) < 1.1
    assert np.array_equal(names["model"](X, y)(X), expected)
    assert np.array_equal(remedy.estimator.fit(X, y).predict(X), expected)
    found.save(tmp_path / "found.json")
    assert fitdoctor.load(tmp_path / "found.json").remedies[0].settings == remedy.settings


def test_tuning_returns_the_tested_model_and_its_settings(line, ridge, tmp_path):
    tuned = fitdoctor.tune(*line, ridge)
    assert tuned.settings["weight_decay"] < 100
    assert (tuned.test.value, tuned.trained_rows) == (pytest.approx(1, abs=0.3), 480)
    assert np.array_equal(tuned.model.trained_(line[0]), tuned.model.predict(line[0]))
    tuned.save(tmp_path / "tuned.json")
    with pytest.raises(fitdoctor.InputError, match="with your own framework"):
        tuned.save(tmp_path / "model.skops")


def test_tuning_sets_a_threshold(line, ridge):
    def train(X, y, *, weight_decay=1.0):
        predict = ridge(X, y, weight_decay=weight_decay)
        return lambda X: predict(X).clip(0, 1)

    X, y = line[0].tolist(), line[1] > 0
    tuned = fitdoctor.tune(X, y, train, min_recall=0.95)
    assert tuned.model.predict(X)[y].mean() >= 0.95


def test_the_curves_use_one_dev_set(line, ridge):
    sizes = []

    def train(X, y, *, weight_decay=1.0):
        sizes.append(len(y))
        return ridge(X, y, weight_decay=weight_decay)

    assert fitdoctor.learning_curve(*line, train).x.tolist() == [45, 90, 180, 360]
    assert len(sizes) == 5  # one is repeated, and gives the same
    assert fitdoctor.validation_curve(*line, train, "weight_decay", [1, 1e3, 1e6]).dev.argsort().tolist() == [0, 1, 2]
    with pytest.raises(fitdoctor.InputError, match="Did you mean 'weight_decay'"):
        fitdoctor.validation_curve(*line, train, "weight_dcay", [1])
