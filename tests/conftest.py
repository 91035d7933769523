import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright
from sklearn.datasets import make_friedman1
from threadpoolctl import threadpool_limits

import fitdoctor

# An encoder that happens to be on this machine would be tried as a remedy.
os.environ["HF_HUB_CACHE"] = str(Path(__file__).with_name("no_encoders"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Tests run side by side, and OpenMP threads that outnumber the cores spin for minutes."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_raises():
    """A shell starts background jobs with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def friedman():
    """Rows whose target is curved in a to e, ignores f and g, and has noise of variance 1."""

    def rows(count, seed=0):
        X, y = make_friedman1(count, 7, noise=1, random_state=seed)
        return pd.DataFrame(X, columns=list("abcdefg")), pd.Series(y, name="yield")

    return rows


@pytest.fixture(scope="session")
def biased(friedman):
    """A straight line through curved data."""
    return fitdoctor.diagnose(*friedman(600), n_jobs=1)


@pytest.fixture(scope="session")
def raw_rows():
    """A table with every kind of column, each of which adds to the target."""

    def rows(count, seed=0):
        rng = np.random.default_rng(seed)
        shop, days = rng.integers(60, size=count), rng.integers(700, size=count)
        mood = rng.choice(["great", "awful"], count)
        filler = [" ".join(rng.choice(list("klmnopqrst"), 4)) for _ in range(count)]
        X = pd.DataFrame(
            {
                "size": rng.normal(size=count),
                "town": rng.choice(["Oslo", "Lima", None], count),
                "shop": [f"shop-{k}" for k in shop],
                "opened": pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D"),
                "review": [f"{words} {each}" for words, each in zip(filler, mood, strict=True)],
                "member": rng.random(count) < 0.5,
            }
        )
        y = X["size"] + 2 * (X.town == "Oslo") + 2 * np.sin(shop) + days / 200 + 2 * (mood == "great") + X.member
        return X.assign(size=X["size"].mask(rng.random(count) < 0.05)), y + rng.normal(0, 0.1, count)

    return rows


@pytest.fixture
def command(tmp_path):
    """Runs the installed command in a scratch folder, and checks its exit status."""

    def run(*arguments, status=0):
        line = [Path(sys.executable).with_name("fitdoctor"), *map(str, arguments)]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """A tab with its own storage. A console error or a request to the network fails the test."""
    context, faults = browser.new_context(offline=True), []
    tab = context.new_page()
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", faults.append)
    tab.on("request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request.url))
    yield tab
    context.close()
    assert not faults
