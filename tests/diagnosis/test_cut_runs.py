"""Runs that a budget cuts short. The clock is a made-up one, on which a fit takes time by its rows."""

import re
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import fitdoctor
from fitdoctor._core.formatting import figure, percent, with_interval
from fitdoctor._evaluation.jobs import FitJob
from fitdoctor._parallel import runner

MODELS = [Ridge(), DecisionTreeRegressor(), KNeighborsRegressor(40)]


def cut_run(model, fits, signal=1.0, rows=500):
    """The budget pays for that many fits on all the rows. Returns the diagnosis, and the share of it that was spent."""
    rng, now, run = np.random.default_rng(0), [0.0], FitJob.run
    X = rng.normal(size=(rows, 3))

    def slowly(job):
        seconds = [size / rows * (each.name != "the constant") / 10 for size in job.sizes for each in job.learners]
        now[0] += sum(seconds)
        return [
            replace(fit, seconds=each + 1e-6) if hasattr(fit, "seconds") else fit
            for fit, each in zip(run(job), seconds, strict=True)
        ]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FitJob, "run", slowly)
        patch.setattr(runner, "time", type("Clock", (), {"perf_counter": staticmethod(lambda: now[0])}))
        y = 3 * signal * X[:, 0] * X[:, 1] + rng.normal(size=rows)
        return fitdoctor.diagnose(X, y, model, budget=fits / 10, n_jobs=1), now[0] / (fits / 10)


@settings(max_examples=20)
@given(st.sampled_from(MODELS), st.sampled_from([0.5, 1, 2, 4, 7, 12, 25, 50]), st.sampled_from([0.0, 1.0]))
def test_a_summary_never_contradicts_its_result(model, fits, signal):
    found, spent = cut_run(model, fits, signal)
    words, run = " ".join(str(found).split()), found.run
    helping = [each for each in found.remedies if each.status == "helps"]
    assert spent < 1.2 + 1 / fits
    assert words.startswith("Cut short") == any("budget" in note or "only those count" in note for note in found.notes)
    if re.search(r"beats? the constant", words):
        assert all(found.dev.value - each.gain.high > 0.7 * found.baseline.value for each in helping)
    if found.verdict == "good_fit":
        assert all(each.gain.value < 0.051 * found.dev.value for each in helping)
    assert found.reference.value <= min(found.dev.value, found.baseline.value)
    assert f"Dev {with_interval(found.dev)}" in words
    assert run.train_rows + run.unused_rows == 320
    assert f"Twice the rows: dev MSE {with_interval(found.outlook.at(640))}" in words
    promises = {
        (figure(found.dev.value - each.gain.value), percent(each.gain.value, found.dev.value)) for each in helping
    }
    assert set(re.findall(rf"falls from {figure(found.dev.value)} to ([\d.,]+): by (\d+%)", words)) <= promises


def test_a_budget_of_a_few_fits_finds_the_remedy_and_keeps_a_curve():
    found, _ = cut_run(Ridge(), fits=8)
    assert found.cut
    assert found.remedies[0].status == "helps"
    assert len(found.curve.points) > 2


def test_a_notebook_gets_a_provisional_verdict_and_a_script_stays_quiet(friedman, monkeypatch, capsys):
    fitdoctor.diagnose(*friedman(100), DecisionTreeRegressor(), budget=0.01, n_jobs=1)
    assert capsys.readouterr().err == ""
    monkeypatch.setitem(sys.modules, "ipykernel", np)
    found = fitdoctor.diagnose(*friedman(100), DecisionTreeRegressor(), budget=0.01, n_jobs=1)
    early = capsys.readouterr().err
    assert "Provisional verdict: high variance" in early
    assert f"train 0, dev {figure(found.dev.value)}, constant {figure(found.baseline.value)}" in early


def test_a_learning_curve_that_was_left_short_is_said():
    found, _ = cut_run(Ridge(), fits=12)
    assert f"{6 - len(found.curve.points)} sizes of the learning curve not fitted" in " ".join(found.cut)
