from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

from fitdoctor import InputError, LinearClassifier, LinearRegressor
from fitdoctor.models.linear import fit_path, fit_prefixes


def normalised_terms(X, degree):
    terms = PolynomialFeatures(degree, include_bias=False).fit_transform(X)
    return (terms - terms.mean(0)) / terms.std(0, ddof=1)


@pytest.mark.parametrize("model", [LinearRegressor(), LinearClassifier()], ids=type)
def test_scikit_learns_contract(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize(("rows", "l2"), [(200, 0.0), (200, 3.0), (15, 3.0)])
def test_regression_is_ridge_on_normalised_terms(rows, l2):
    X, y = make_regression(rows, 3, noise=5, random_state=0)
    terms = normalised_terms(X, 3)
    expected = Ridge(l2, solver="svd").fit(terms, y).predict(terms)
    np.testing.assert_allclose(LinearRegressor(l2, 3).fit(X, y).predict(X), expected, atol=1e-7)


@pytest.mark.parametrize(("classes", "degree"), [(2, 2), (4, 1), (4, 3)], ids=["binary", "newton", "lbfgs"])
def test_classification_is_logistic_regression_on_normalised_terms(classes, degree):
    X, y = make_classification(300, 6, n_informative=5, n_redundant=0, n_classes=classes, random_state=0)
    terms = normalised_terms(X, degree)
    expected = LogisticRegression(C=1 / 2, tol=1e-10, max_iter=5000).fit(terms, y).predict_proba(terms)
    np.testing.assert_allclose(LinearClassifier(2, degree).fit(X, y).predict_proba(X), expected, atol=1e-3)


def exact_least_squares(x, y, degree):
    """Gauss–Jordan elimination in fractions, which has no rounding at all."""
    powers = np.array([[Fraction(each) ** k for k in range(degree + 1)] for each in x.tolist()])
    system = np.column_stack([powers.T @ powers, powers.T @ np.array([Fraction(each) for each in y.tolist()])])
    for k in range(degree + 1):
        system[k] /= system[k, k]
        others = np.arange(degree + 1) != k
        system[others] -= np.outer(system[others, k], system[k])
    return (powers @ system[:, -1]).astype(float)


def test_ill_conditioned_terms_are_solved_accurately():
    x = np.linspace(1, 3, 40)
    y = np.sin(4 * x) + np.random.default_rng(0).normal(0, 0.1, 40)
    assert np.linalg.cond(normalised_terms(x[:, None], 10)) > 1e9  # a Gram matrix would keep no digit
    fitted = LinearRegressor(degree=10).fit(x[:, None], y)
    np.testing.assert_allclose(fitted.predict(x[:, None]), exact_least_squares(x, y, 10), atol=1e-5)


def test_copied_constant_and_far_off_columns_do_no_harm():
    X, y = make_regression(100, 3, noise=5, random_state=0)
    awkward = np.column_stack([X + 1e6, X[:, 0] * 0.1, np.full(100, 0.7)])
    expected = LinearRegressor().fit(X, y).predict(X)
    np.testing.assert_allclose(LinearRegressor().fit(awkward, y).predict(awkward), expected, atol=1e-5)


@pytest.mark.parametrize(("model", "method"), [(LinearRegressor(1), "predict"), (LinearClassifier(), "predict_proba")])
def test_sparse_columns_give_the_dense_answer(model, method):
    X, y = make_classification(200, 8, random_state=0)
    X[X < 0.5] = 0
    dense, thin = (getattr(clone(model).fit(each, y), method)(each) for each in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(thin, dense, atol=1e-3)


@pytest.mark.parametrize("kind", [LinearRegressor, LinearClassifier])
def test_a_path_of_penalties_equals_separate_fits(kind):
    X, y = make_classification(300, 5, n_informative=3, n_redundant=0, n_classes=3, random_state=0)
    weights = np.random.default_rng(0).random(300)
    models = [kind(l2, 2) for l2 in (10, 0.01, 1000, 1)]
    for together, model in zip(fit_path(models, X, y, weights), models, strict=True):
        np.testing.assert_allclose(together.coef_, model.fit(X, y, weights).coef_, atol=1e-4)


def test_a_running_gram_matrix_equals_separate_fits():
    X, y = make_regression(30_000, 20, noise=5, random_state=0)
    X += np.linspace(0, 50, len(X))[:, None]  # the mean drifts, so blocks must be merged with care
    sizes = [10, 25, 12_000, 30_000]
    for size, (grown,) in zip(sizes, fit_prefixes([LinearRegressor(2)], X, y, None, sizes), strict=True):
        terms = normalised_terms(X[:size], 1)
        np.testing.assert_allclose(grown.predict(X[:size]), Ridge(2).fit(terms, y[:size]).predict(terms), atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "words"), [({"l2": -1}, "from 0 upward"), ({"degree": 0}, "from 1 upward"), ({"degree": 9}, "limit")]
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(InputError, match=words):
        LinearRegressor(**settings).fit(*make_regression(30, 20, random_state=0))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("model", [LinearRegressor(1.0), LinearClassifier()])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: X[:4]], ids=["tall", "sparse", "wide"])
def test_a_cell_whose_square_overflows_is_refused(model, form):
    X = np.random.default_rng(0).normal(size=(40, 6))
    X[1, 2] = 1e300
    X = form(X)
    with pytest.raises(InputError, match="squares overflow"):
        model.fit(X, np.arange(X.shape[0]) % 2)


@pytest.mark.parametrize("rows", [3, 50])
@pytest.mark.parametrize(("cell", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_gap_is_named_and_not_taken_for_an_overflow(rows, cell, word):
    X = np.random.default_rng(0).normal(size=(rows, 4))
    X[1, 2] = cell
    with pytest.raises(InputError, match=word):
        LinearRegressor().fit(X, np.arange(rows))
