import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import fitdoctor


def rows(count, seed, in_use=False):
    """In training a watermark gives the target away. In use it is unrelated, and lies elsewhere."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=count)
    y = signal + rng.normal(0, 0.5, count)
    watermark = rng.normal(2, 1, count) if in_use else y + rng.normal(0, 0.1, count)
    return pd.DataFrame({"signal": signal, "watermark": watermark}), y


def flagged(found):
    return {finding.code: finding.columns for finding in found.findings}


def test_mismatch_is_named_with_its_column_and_cured():
    train = rows(500, 0)
    found = fitdoctor.diagnose(*train, LinearRegression(), dev=rows(300, 1, in_use=True), n_jobs=1)
    assert found.verdict == "data_mismatch"
    assert found.train_dev.high < found.dev.low
    assert flagged(found) == {"shifted_column": ("watermark",)}
    cures = {remedy.kind: remedy for remedy in found.remedies if remedy.cures == "mismatch"}
    assert set(cures) == {"drop_shifted_columns", "dev_like_rows", "reweight"}
    assert cures["dev_like_rows"].status == cures["drop_shifted_columns"].status == "helps"
    X, y = rows(3000, 2, in_use=True)
    for kind in ("drop_shifted_columns", "reweight"):
        names = {"model": LinearRegression()}
        exec(cures[kind].code, names)
        error = np.mean((names["model"].fit(*train).predict(X) - y) ** 2)
        assert error == pytest.approx(found.dev.value - cures[kind].gain.value, rel=0.25)


def test_one_distribution_is_no_mismatch_but_an_unlike_test_set_is_reported():
    found = fitdoctor.diagnose(*rows(500, 0), dev=rows(300, 1), test=rows(300, 2, in_use=True), n_jobs=1)
    assert found.verdict == "good_fit"
    assert flagged(found) == dict.fromkeys(("target_leak", "dev_test_mismatch"), ("watermark",))
    assert not [remedy for remedy in found.remedies if remedy.cures == "mismatch"]
