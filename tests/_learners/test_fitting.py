import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import make_regression

import fitdoctor
from fitdoctor._learners.sklearn.inspection import inputs_of

X, y = make_regression(100, 3, random_state=0)


def test_a_subclass_of_a_linear_model_predicts_in_its_own_way():
    class Zero(fitdoctor.LinearRegressor):
        def predict(self, X):
            return np.zeros(len(X))

    curve = fitdoctor.learning_curve(X, y, Zero(), dev=(X, y), sizes=[10, 20], n_jobs=1)
    np.testing.assert_allclose(curve.dev, np.mean(y**2))


def test_unlike_scales_show_in_a_polars_frame_as_in_a_pandas_one():
    columns = {"town": ["Oslo"] * 100, "rooms": X[:, 0], "price": (1000 * X[:, 1]).astype(int)}
    seen, expected = inputs_of(pl.DataFrame(columns)), inputs_of(pd.DataFrame(columns))
    assert (seen.unscaled, seen.extremes) == (True, ("price", "rooms"))
    assert seen.variance == pytest.approx(expected.variance)


def test_the_variance_of_sparse_bytes_does_not_overflow():
    pixels = 200 * np.eye(4, dtype=np.uint8)
    assert inputs_of(sparse.csr_array(pixels)).variance == pytest.approx(pixels.var())
