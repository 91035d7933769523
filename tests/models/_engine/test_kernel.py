import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from fitdoctor.models._engine.kernel import _gradients, kernel_matrix, learn_metric, solve

RNG = np.random.default_rng(0)
POINTS, TARGETS, NOISE = RNG.normal(size=(30, 3)), RNG.normal(size=(30, 2)), RNG.uniform(0.1, 0.3, 30)


def process(smooth, noise):
    kernel = Matern(np.sqrt(3), "fixed", nu=1.5) if smooth else Matern(1.0, "fixed", nu=0.5)
    return GaussianProcessRegressor(kernel, alpha=noise)


@pytest.mark.parametrize("smooth", [False, True])
def test_the_solution_is_a_gaussian_process(smooth):
    (coefficients, predicted), new = solve(POINTS, TARGETS, NOISE, smooth), POINTS[:5] + 0.3
    expected = process(smooth, NOISE).fit(POINTS, TARGETS).predict(new)
    assert kernel_matrix(new, POINTS, smooth) @ coefficients == pytest.approx(expected, abs=1e-4)
    earlier = process(smooth, NOISE[:20]).fit(POINTS[:20], TARGETS[:20])
    assert predicted[20] == pytest.approx(earlier.predict(POINTS[20:21])[0], abs=1e-4)


@pytest.mark.parametrize("smooth", [False, True])
def test_the_gradients_are_those_of_the_marginal_likelihood(smooth):
    def loss(theta):
        fitted = process(smooth, NOISE * np.exp(theta[0])).fit(theta[2:].reshape(30, 3), TARGETS / np.exp(theta[1] / 2))
        return TARGETS.size * theta[1] - 2 * fitted.log_marginal_likelihood_value_

    d_points, *others = _gradients(POINTS, TARGETS, NOISE, smooth)
    expected = approx_fprime(np.r_[0, 0, POINTS.ravel()], loss, 1e-7)
    assert np.r_[others, d_points.ravel()] == pytest.approx(expected, abs=1e-3)


def test_the_metric_ignores_a_column_of_noise():
    X = np.random.default_rng(0).normal(size=(150, 2))
    metric, _ = learn_metric(X, np.sin(2 * X[:, :1]), np.ones(150), smooth=True, mixed=False, rng=RNG)
    assert metric[1, 1] < 0.05 * metric[0, 0]
