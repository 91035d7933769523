import numpy as np
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifierCV
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fitdoctor.models.routing import fit_model, takes_weights

X, y = make_regression(60, 3, noise=5, random_state=0)
WRAPS = {
    "bare": lambda model: model,
    "pipeline": lambda model: make_pipeline(FunctionTransformer(), model),
    "target": TransformedTargetRegressor,
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("wrap", WRAPS)
def test_weights_reach_the_model(wrap, routing):
    weights = np.arange(60.0)
    with config_context(enable_metadata_routing=routing):
        fitted = fit_model(WRAPS[wrap](Ridge()), X, y, weights)
    np.testing.assert_allclose(fitted.predict(X), Ridge().fit(X, y, weights).predict(X))


@pytest.mark.parametrize("wrap", WRAPS)
def test_groups_reach_a_search_that_splits_by_them(wrap):
    groups = np.arange(60) % 3
    search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 9]}, cv=LeaveOneGroupOut())
    predicted = fit_model(WRAPS[wrap](search), X, y, None, groups).predict(X)
    np.testing.assert_allclose(predicted, search.fit(X, y, groups=groups).predict(X))


Xc, yc = make_classification(90, 5, weights=[0.7], random_state=0)
WEIGHTS, GROUPS = np.where(Xc[:, 0] > 0, 20.0, 1.0), np.arange(90) % 9


def test_weights_pass_a_calibrator_and_its_pipeline(recwarn):
    piped = CalibratedClassifierCV(make_pipeline(FunctionTransformer(), LogisticRegression()))
    expected = CalibratedClassifierCV(LogisticRegression()).fit(Xc, yc, WEIGHTS)
    np.testing.assert_allclose(fit_model(piped, Xc, yc, WEIGHTS).predict_proba(Xc), expected.predict_proba(Xc))
    assert UserWarning not in [each.category for each in recwarn]


def test_weights_that_were_requested_are_routed():
    with config_context(enable_metadata_routing=True):
        model = OneVsRestClassifier(LogisticRegression().set_fit_request(sample_weight=True))
    assert takes_weights(model)
    assert not takes_weights(OneVsRestClassifier(LogisticRegression()))
    fitted = fit_model(model, Xc, yc, WEIGHTS).estimators_[0]
    np.testing.assert_allclose(fitted.coef_, LogisticRegression().fit(Xc, yc, WEIGHTS).coef_)


class Sampler(FunctionTransformer):
    """Like imbalanced-learn's: it drops the first ten rows, and makes up a row of class 1."""

    def fit_resample(self, X, y):
        stack = sparse.vstack if sparse.issparse(X) else np.vstack
        return stack([X[10:], (X[:1] + X[1:2]) / 2]), np.append(y[10:], 1)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_weights_follow_their_rows_through_a_sampler(form):
    model = make_pipeline(FunctionTransformer(), make_pipeline(Sampler(), LogisticRegression()))
    weights = np.append(WEIGHTS[10:], WEIGHTS[yc == 1].mean())
    expected = LogisticRegression().fit(*Sampler().fit_resample(Xc, yc), weights)
    np.testing.assert_allclose(fit_model(model, form(Xc), yc, WEIGHTS)[-1][-1].coef_, expected.coef_)
    assert not takes_weights(GridSearchCV(model, {"verbose": [False]}))


@pytest.mark.parametrize(
    "make",
    [
        lambda cv: RidgeClassifierCV(np.geomspace(1, 1000, 9), cv=cv),
        lambda cv: CalibratedClassifierCV(LogisticRegression(), cv=cv),
        lambda cv: StackingClassifier([("linear", LogisticRegression())], cv=cv),
        lambda cv: make_pipeline(RFECV(LogisticRegression(), cv=cv), LogisticRegression()),
        lambda cv: VotingClassifier([("a", CalibratedClassifierCV(LogisticRegression(), cv=cv))], voting="soft"),
    ],
)
def test_any_cross_validation_inside_a_model_gets_the_groups(make):
    folds = list(GroupKFold(3).split(Xc, yc, GROUPS))
    fitted, expected = fit_model(make(GroupKFold(3)), Xc, yc, None, GROUPS), make(folds).fit(Xc, yc)
    response = "predict_proba" if hasattr(fitted, "predict_proba") else "decision_function"
    np.testing.assert_allclose(getattr(fitted, response)(Xc), getattr(expected, response)(Xc))
    assert any(isinstance(value, GroupKFold) for value in fitted.get_params().values())


def test_groups_reach_a_splitter_inside_another():
    search = GridSearchCV(RidgeClassifierCV(cv=GroupKFold(2)), {"fit_intercept": [True, False]}, cv=GroupKFold(3))
    scores = fit_model(search, Xc, yc, None, GROUPS).cv_results_["mean_test_score"]
    with config_context(enable_metadata_routing=True):
        np.testing.assert_allclose(scores, search.fit(Xc, yc, groups=GROUPS).cv_results_["mean_test_score"])
