import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from fitdoctor.models._engine.kernel import Kernel, solve
from fitdoctor.models._engine.kernel_learning import LEAST_ERROR, LEAVE_ONE_OUT_WEIGHT, _Batch, _gradients, learn_kernel

RNG = np.random.default_rng(0)
POINTS, TARGETS, NOISE = RNG.normal(size=(70, 3)), RNG.normal(size=(70, 2)), RNG.uniform(0.1, 0.3, 70)
MATERN = {True: Matern(np.sqrt(3), "fixed", nu=1.5), False: Matern(1.0, "fixed", nu=0.5)}


@pytest.mark.parametrize(("smooth", "shares"), [([False], [1.0]), ([True], [1.0]), ([True, False], [0.7, 0.3])])
def test_the_solution_is_a_gaussian_process(smooth, shares):
    def process(rows):
        terms = [share * MATERN[each] for share, each in zip(shares, smooth, strict=True)]
        model = GaussianProcessRegressor(sum(terms[1:], terms[0]), alpha=NOISE[:rows], optimizer=None)
        return model.fit(POINTS[:rows], TARGETS[:rows])

    kernel, points = Kernel(smooth, shares), np.tile(POINTS, len(shares))
    coefficients, predicted = solve(kernel, points, TARGETS, NOISE)
    expected = process(70).predict(POINTS[:5] + 0.3)
    assert kernel.matrix(points[:5] + 0.3, points) @ coefficients == pytest.approx(expected, abs=1e-4)
    assert predicted[50] == pytest.approx(process(50).predict(POINTS[50:51])[0], abs=1e-4)


@pytest.mark.parametrize("smooth", [[False], [True], [True, False, False]])
def test_the_gradients_are_those_of_the_loss(smooth):
    terms, targets, noise = len(smooth), TARGETS[:15], NOISE[:15]
    weights = 0.2 / noise
    points, variances = np.random.default_rng(1).normal(size=(terms, 15, 2)), np.linspace(0.5, 2, terms)

    def loss(theta):
        changed, moved = variances * np.exp(theta[1 : 1 + terms]), theta[1 + terms :].reshape(points.shape)
        covariance = sum(v * MATERN[each](p) for v, each, p in zip(changed, smooth, moved, strict=True))
        covariance += np.diag(changed.sum() * noise * np.exp(theta[0]))
        others = [np.delete(np.arange(15), row) for row in range(15)]
        predicted = [covariance[k, o] @ np.linalg.solve(covariance[o][:, o], targets[o]) for k, o in enumerate(others)]
        error = np.mean((targets - predicted) ** 2)
        likelihood = multivariate_normal(cov=covariance).logpdf(targets.T).sum()
        return LEAVE_ONE_OUT_WEIGHT * targets.size * np.log(error + LEAST_ERROR) - 2 * likelihood

    d_noise, d_variances, d_points = _gradients(_Batch(points, targets, weights), smooth, variances, 0.2)
    expected = approx_fprime(np.r_[np.zeros(1 + terms), points.ravel()], loss, 1e-7)
    assert np.r_[d_noise, d_variances, d_points.ravel()] == pytest.approx(expected, abs=1e-3)


def test_the_metric_ignores_a_column_of_noise():
    X = np.random.default_rng(0).normal(size=(150, 2))
    metric = learn_kernel(X, np.sin(2 * X[:, :1]), np.ones(150), smooth=[True], mixed=False, rng=RNG).metric
    assert metric[1, 1] < 0.05 * metric[0, 0]
