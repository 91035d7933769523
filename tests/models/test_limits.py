"""Each case would need many gigabytes, so under the cap only a refusal before allocating can pass."""

import sys

import numpy as np
import psutil
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import fitdoctor
from fitdoctor import InputError, LinearClassifier, LinearRegressor, NeuralRegressor
from fitdoctor._learners import NamedModel
from fitdoctor.models.steps import AddTerms

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
SPARE_BYTES = 2**30


@pytest.fixture(autouse=True)
def capped_memory():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + SPARE_BYTES, before[1]))
    yield
    process.rlimit(psutil.RLIMIT_AS, before)


def dense(rows, columns, classes=0):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    return X, np.arange(rows) % classes if classes else X[:, 0]


def wide(rows, columns, classes=2):
    return sparse.eye_array(rows, columns, format="csr"), np.arange(rows) % classes


@pytest.mark.parametrize(
    ("model", "data", "counted"),
    [
        (LinearRegressor(degree=10), lambda: dense(50, 30), "terms"),
        (LinearRegressor(degree=10**9), lambda: wide(50, 200_000), "terms"),
        (LinearRegressor(degree=6), lambda: dense(150_000, 10), "cells"),
        (LinearRegressor(degree=6), lambda: (sparse.csr_array(dense(150_000, 10)[0]), np.ones(150_000)), "cells"),
        (LinearClassifier(), lambda: dense(100_000, 2, 20_000), "cells"),
        (LinearClassifier(), lambda: wide(4000, 1_000_000, 1000), "weights"),
        (AddTerms("regression", degree=10), lambda: dense(50, 30), "terms"),
        (AddTerms("regression", degree=6), lambda: dense(150_000, 10), "cells"),
        (AddTerms("regression", knots=10**9), lambda: dense(50, 3), "terms"),
        (NeuralRegressor((100_000, 100_000)), lambda: dense(50, 3), "weights"),
        (NeuralRegressor(10**30), lambda: dense(50, 3), "weights"),
        (NeuralRegressor(), lambda: wide(50, 10_000_000), "weights"),
        (NeuralRegressor([1] * 100_000), lambda: dense(50, 3), "layers"),
    ],
)
def test_a_model_past_a_limit_is_refused(model, data, counted):
    with pytest.raises(InputError, match=f"{counted}, and the limit is"):
        model.fit(*data())


@pytest.mark.parametrize("run", [fitdoctor.diagnose, fitdoctor.tune])
@pytest.mark.parametrize(
    ("model", "data", "counted"),
    [
        ("linear", lambda: (np.broadcast_to(0.0, (1000, 2_000_000)), np.arange(1000.0)), "columns"),
        ("linear", lambda: wide(100, 2**31), "columns"),
        ("linear", lambda: (dense(90_000, 1)[0], (np.arange(90_000) // 3).astype(str)), "classes"),
        (NamedModel("linear", {"degree": 10}), lambda: dense(100, 30), "terms"),
        (NamedModel("linear", {"degree": 5}), lambda: dense(100_000, 15), "cells"),
        (make_pipeline(StandardScaler(), PolynomialFeatures(8), Ridge()), lambda: dense(100, 30), "cells"),
        (make_pipeline(PolynomialFeatures(20, interaction_only=True), Ridge()), lambda: dense(100, 40), "terms"),
        (fitdoctor.preset("forest", "classification"), lambda: dense(30_000, 2, 1000), "cells"),
    ],
)
def test_a_run_past_a_limit_is_refused(run, model, data, counted):
    with pytest.raises(InputError, match=f"{counted}, and the limit is"):
        run(*data(), model, n_jobs=1)


def test_a_candidate_past_a_limit_is_skipped_aloud():
    curve = fitdoctor.validation_curve(*dense(100, 30), LinearRegressor(), "degree", [1, 10], n_jobs=1)
    assert curve.x.tolist() == [1]
    assert "847,660,527 terms, and the limit is 20,000" in curve.findings[0].message


def test_wide_sparse_input_is_within_the_limits():
    X, y = wide(60, 2**20)
    assert LinearClassifier().fit(X, y).score(X, y) == 1


def test_a_polynomial_predicts_more_rows_than_its_terms_would_fit():
    X, y = dense(200_000, 8)
    model = LinearRegressor(l2=1, degree=5).fit(X[:50], y[:50])  # 1,286 terms: 2 GB for all rows
    np.testing.assert_allclose(model.predict(X)[-5:], model.predict(X[-5:]))
