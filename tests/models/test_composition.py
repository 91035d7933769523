import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_regression
from sklearn.ensemble import RandomTreesEmbedding
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBRegressor

from fitdoctor._learners.sklearn.inspection import on_one_thread
from fitdoctor.models.composition import fit_model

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


class OwnBooster(LGBMRegressor):
    pass


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        (LGBMRegressor(), "n_jobs"),
        (OwnBooster(), "n_jobs"),
        (LGBMRegressor(num_threads=4), "num_threads"),
        (XGBRegressor(), "n_jobs"),
        (XGBRegressor(nthread=4), "nthread"),
    ],
)
def test_boosters_keep_to_one_thread_under_any_name(model, setting):
    assert on_one_thread(make_pipeline(model))[-1].get_params()[setting] == 1
    assert model.get_params()[setting] != 1


def test_a_frozen_step_is_left_as_it_is():
    trees = RandomTreesEmbedding(2, n_jobs=2, random_state=0).fit(X)
    assert on_one_thread(make_pipeline(FrozenEstimator(trees), Ridge()))[0].estimator is trees
    assert trees.n_jobs == 2
