"""Behaviour that only a fresh process shows."""

import os
import signal
import subprocess
import sys

import pytest

# A small kernel, since the real ones take seconds to compile.
TOY = """
from fitdoctor.models._engine.compiling import kernel
double = kernel(lambda x: 2 * x)
print(double(21))
"""

ENDLESS_EPOCH = """
import signal
import numpy as np
from fitdoctor import NeuralRegressor
from fitdoctor.models._engine.network import Network

X = np.random.default_rng(0).normal(size=(1_000_000, 2))
NeuralRegressor(epochs=1).fit(X[:9], X[:9, 0])
train_epoch = Network.train_epoch

def interrupted_epoch(*args):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    train_epoch(*args)

Network.train_epoch = interrupted_epoch
NeuralRegressor((1024,) * 4, batch_size=len(X), early_stopping=False).fit(X, X[:, 0])
"""


def run(folder, source, **variables):
    script = folder / "script.py"
    if not script.exists():
        script.write_text(source)
    command = [sys.executable, str(script)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=120, check=False)


def test_constructing_a_network_does_not_import_numba(tmp_path):
    source = "import sys, fitdoctor\nrepr(fitdoctor.NeuralClassifier())\nprint('numba' in sys.modules)"
    assert run(tmp_path, source).stdout == "False\n"


def test_the_first_compile_is_announced_and_the_second_run_is_cached(tmp_path):
    first, second = run(tmp_path, TOY), run(tmp_path, TOY)
    assert first.stdout == second.stdout == "42\n"
    assert "compiling" in first.stderr
    assert not second.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the user's cache on Linux only")
def test_it_works_where_no_cache_can_be_written(tmp_path):
    obstacle = tmp_path / "__pycache__"
    obstacle.touch()  # a file in the folder's place stops root too, unlike permissions
    done = run(tmp_path, TOY, XDG_CACHE_HOME=str(obstacle), NUMBA_CACHE_DIR="")
    assert done.stdout == "42\n"
    assert "NUMBA_CACHE_DIR" in done.stderr


@pytest.mark.skipif(not hasattr(signal, "SIGALRM"), reason="needs a timer signal")
def test_an_interrupt_stops_a_batch_that_would_take_minutes(tmp_path):
    assert run(tmp_path, ENDLESS_EPOCH, OPENBLAS_NUM_THREADS="1").stderr.endswith("KeyboardInterrupt\n")
