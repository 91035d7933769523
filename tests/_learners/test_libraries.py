"""Other libraries' models. CatBoost and skorch have stand-ins, which keep their names and their habits."""

from copy import deepcopy

import numpy as np
import pytest
from lightgbm import LGBMRanker, LGBMRegressor
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import make_blobs, make_regression
from sklearn.ensemble import RandomTreesEmbedding
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier, XGBRanker, XGBRegressor, XGBRFRegressor

import fitdoctor
from fitdoctor._core.measurements import Inputs
from fitdoctor._data.table import Table
from fitdoctor._learners import Problem, model_spec
from fitdoctor._learners.sklearn.libraries import on_one_thread

X, y = make_regression(200, 6, noise=5, random_state=0)
PROBLEM = Problem(task="regression", rows=200, columns=6, inputs=Inputs(6))


def learner_of(model):
    return model_spec(model).learner("regression", 0)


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


# From LightGBM's list of parameters, by the name in its scikit-learn class, with a value to set.
LIGHTGBM_ALIASES = {
    ("n_estimators", 4): "num_iterations num_iteration n_iter num_tree num_trees num_round num_rounds nrounds "
    "num_boost_round max_iter",
    ("num_leaves", 20): "num_leaf max_leaves max_leaf max_leaf_nodes",
    ("min_child_samples", 10): "min_data_in_leaf min_data_per_leaf min_data min_samples_leaf",
    ("learning_rate", 0.2): "shrinkage_rate eta",
    ("reg_lambda", 1.0): "lambda_l2 lambda l2_regularization",
    ("colsample_bytree", 0.9): "feature_fraction sub_feature",
}


@pytest.mark.parametrize(
    ("name", "alias", "value"),
    [(name, alias, value) for (name, value), aliases in LIGHTGBM_ALIASES.items() for alias in aliases.split()],
)
def test_the_name_that_is_varied_is_the_one_that_lightgbm_obeys(name, alias, value):
    learner = learner_of(LGBMRegressor(n_estimators=3, verbose=-1, **{alias: value}))
    directions = [each for each in learner.candidates(PROBLEM) if each.hyperparameter in (name, alias)]
    before, after = (each.fit(Table(X, y)).predict(X) for each in (learner, directions[0].candidates[-1]))
    assert not np.allclose(before, after)
    other = LGBMRegressor(
        n_estimators=3,
        verbose=-1,
        random_state=0,
        **{alias: directions[0].candidates[-1].params[directions[0].hyperparameter]},
    )
    assert bool(learner.notes) == np.allclose(other.fit(X, y).predict(X), before)


@pytest.mark.parametrize(
    "model",
    [
        XGBRegressor(n_estimators=3, eta=0.1, **{"lambda": 5}),
        XGBRegressor(n_estimators=3, booster="gblinear"),
        XGBRFRegressor(n_estimators=3),
    ],
)
def test_every_hyperparameter_that_is_varied_changes_an_xgboost_model(model):
    learner = learner_of(model)
    changed = {each.hyperparameter: each.candidates[-1] for each in reversed(learner.candidates(PROBLEM))}
    before = learner.fit(Table(X, y)).predict(X)
    idle = [name for name, each in changed.items() if name and np.allclose(each.fit(Table(X, y)).predict(X), before)]
    assert len(changed) > 1
    assert idle == []
    assert "learning_rate" not in changed


@pytest.mark.parametrize("model", [LGBMRegressor(seed=5), LGBMRegressor(random_seed=5), XGBRegressor(seed=5)])
def test_a_seed_under_another_name_is_kept(model):
    assert learner_of(model).estimator.random_state is None


@pytest.mark.parametrize("absent", [0, 1, 2])
def test_xgboost_copes_with_training_rows_that_lack_a_class(absent):
    X, y = make_blobs(90, centers=[[0], [10], [20]], random_state=0)
    order = np.argsort(y == absent, kind="stable")
    curve = fitdoctor.learning_curve(
        X[order],
        y[order],
        XGBClassifier(n_estimators=5),
        dev=(X, y),
        sizes=[60],
        shuffle=False,
        metric="error",
        n_jobs=1,
    )
    assert (curve.train[0], curve.dev[0]) == (0, pytest.approx(1 / 3))


@pytest.mark.parametrize("ranker", [LGBMRanker(), make_pipeline(FunctionTransformer(), XGBRanker())])
def test_a_ranker_is_refused_as_one(ranker):
    with pytest.raises(fitdoctor.InputError, match="Ranker is a ranker"):
        fitdoctor.diagnose(X, y > 0, ranker, groups=np.arange(200) // 10)


class CatBoost:
    __module__ = "catboost.core"
    _estimator_type = "regressor"

    def __init__(self, **params):
        self._params = params

    def get_params(self, deep=True):
        return deepcopy(self._params)

    def set_params(self, **params):
        self._params |= params
        return self

    def fit(self, X, y):
        assert (self._params["thread_count"], self._params["allow_writing_files"]) == (1, False)
        self.mean_ = y.mean()
        return self

    def predict(self, X, thread_count=-1):
        assert thread_count == 1
        return np.full(len(X), self.mean_)


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: make_pipeline(FunctionTransformer(), model)])
def test_catboost_is_copied_with_its_lists_and_kept_to_one_thread(wrap):
    model = wrap(CatBoost(cat_features=[0], depth=4, class_weights={0: 1, 1: 2}))
    curve = fitdoctor.learning_curve(X, y, model, dev=(X, y), sizes=[200], n_jobs=1)
    assert curve.dev[0] == pytest.approx(y.var())


def test_catboost_remedies_use_its_names_keep_its_columns_and_run():
    names = {"model": CatBoost(cat_features=[0], depth=4, n_estimators=50)}
    directions = learner_of(names["model"]).candidates(PROBLEM)
    assert {each.hyperparameter for each in directions} == {"depth", "n_estimators"}
    assert "fewer_features" not in {each.kind.name for each in directions}
    exec(directions[0].candidates[0].code, names)
    assert clone(names["model"]).get_params() == {
        "cat_features": (0,),
        "depth": 4,
        "n_estimators": 20,
        "random_state": 0,
    }


def test_a_constructor_that_changes_its_argument_is_still_refused():
    class Doubling(Ridge):
        def __init__(self, alpha=1.0):
            super().__init__(2 * alpha)

    with pytest.raises(fitdoctor.InputError, match="cannot be cloned"):
        fitdoctor.diagnose(X, y, Doubling())


class NeuralNetClassifier(ClassifierMixin, BaseEstimator):
    __module__ = "skorch.classifier"

    def __init__(self, classes=None):
        self.classes = classes

    def fit(self, X, y):
        self.classes_ = np.unique(y) if self.classes is None else np.asarray(self.classes)
        return self

    def predict_proba(self, X):
        return np.eye(3)[X[:, 0]]

    def predict(self, X):
        return X[:, 0]


def test_a_skorch_networks_outputs_keep_their_classes_where_training_lacks_one():
    y = np.repeat([1, 2, 0], 10)
    X = y[:, None]
    curve = fitdoctor.learning_curve(X, y, NeuralNetClassifier(), dev=(X, y), sizes=[20], shuffle=False, n_jobs=1)
    assert curve.dev[0] == 0
