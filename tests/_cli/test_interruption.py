import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace
from sklearn.linear_model import Ridge

import fitdoctor
from fitdoctor._core.exceptions import Interrupted
from fitdoctor._io.json_results import to_json
from fitdoctor._learners import NamedModel

STALLING = """
import ctypes, os, signal
from sklearn.linear_model import Ridge
class Stalling(Ridge):
    def fit(self, X, y):
        if self.alpha > 1 and "STALL" in os.environ:
            if signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, []):
                os.write(2, b"Ctrl-C could have reached this worker while it started\\n")
            open("stalled", "w").close()
            while True:
                ctypes.CDLL(None).sleep(100)
        return super().fit(X, y)
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these are POSIX signals")


def eventually(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def stalled(tmp_path, friedman):
    """The command, once a remedy's fit has hung in a worker, and the processes that it has started."""
    X, y = friedman(150)
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "stalling.py").write_text(STALLING)
    (tmp_path / "scratch").mkdir()
    line = "diagnose rows.csv --target y --model stalling:Stalling --jobs 1 --cache cache --json out.json"
    with subprocess.Popen(
        [Path(sys.executable).with_name("fitdoctor"), *line.split()],
        cwd=tmp_path,
        env=os.environ | {"STALL": "1", "TMPDIR": str(tmp_path / "scratch")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        try:
            assert eventually((tmp_path / "stalled").exists)
            yield process, psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()


@pytest.mark.parametrize("send", [os.kill, getattr(os, "killpg", None)], ids=["to the process", "from a terminal"])
def test_ctrl_c_delivers_a_partial_diagnosis_and_leaves_nothing_behind(stalled, send, tmp_path):
    process, children = stalled
    send(process.pid, signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert process.returncode == 130
    starts = [" ".join(line.split()[:2]) for line in err.splitlines()]
    assert starts == ["fitdoctor: Provisional", "Wrote out.json", "fitdoctor: Interrupted"]
    written = (tmp_path / "out.json").read_text()
    assert json.loads(written)["dev"]["value"] > 0
    for text in (out, written):
        assert "interrupted" in text
        assert "budget ran out" not in text
    assert eventually(lambda: all(map(is_gone, children)))
    assert not list((tmp_path / "scratch").iterdir())


def test_a_killed_run_leaves_no_workers_and_resumes_to_the_same_result(stalled, tmp_path, monkeypatch):
    process, children = stalled
    process.kill()
    assert eventually(lambda: all(map(is_gone, children)))
    assert not list((tmp_path / "scratch").iterdir())
    monkeypatch.syspath_prepend(tmp_path)
    X = fitdoctor.read_table(tmp_path / "rows.csv")
    resumed, fresh = (
        fitdoctor.diagnose(X.drop(columns="y"), X["y"], NamedModel("stalling:Stalling"), cache=cache, n_jobs=2)
        for cache in (tmp_path / "cache", None)
    )
    assert any("came from the cache" in note for note in resumed.notes)
    assert to_json(replace(resumed, notes=())) == to_json(replace(fresh, notes=()))


@pytest.fixture
def pressing():
    """A model that presses Ctrl-C in one of its fits, and swallows it as scikit-learn's networks do."""

    def model(at):
        fits = iter(range(10**6))

        class Pressing(Ridge):
            def fit(self, X, y):
                if next(fits) == at:
                    with suppress(KeyboardInterrupt):
                        signal.raise_signal(signal.SIGINT)
                return super().fit(X, y)

        return Pressing(1e4)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield model
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.parametrize("at", [0, 3, 6, 15, 32, 60])
def test_in_python_it_stops_the_caller_and_carries_what_was_finished(pressing, friedman, at):
    with pytest.raises(KeyboardInterrupt, match=r"Interrupted after \d+ fits?\. No cache") as stop:
        fitdoctor.diagnose(*friedman(150), pressing(at), n_jobs=1)
    if at < 6:  # a probe and five folds measure the model itself
        assert stop.value.partial is None
    else:
        assert "interrupted" in stop.value.partial.reason
        assert "budget ran out" not in to_json(stop.value.partial).decode()


def test_tuning_says_which_steps_it_finished(pressing, friedman, tmp_path):
    with pytest.raises(Interrupted, match=r"The cache in .* keeps \d+.*Finished steps: .*dev MSE") as stop:
        fitdoctor.tune(*friedman(150), pressing(12), cache=tmp_path, n_jobs=1)
    assert stop.value.partial[0].kind == "start"
