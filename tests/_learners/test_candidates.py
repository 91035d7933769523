from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer, StandardScaler
from sklearn.utils import all_estimators
from xgboost import XGBRegressor

from fitdoctor import LinearRegressor, NeuralRegressor
from fitdoctor._core.measurements import Inputs
from fitdoctor._data.dataset import UserData
from fitdoctor._data.table import Roles
from fitdoctor._learners import NamedModel, Problem, model_spec
from fitdoctor._learners.sklearn.families import family_of
from fitdoctor._learners.sklearn.inspection import inputs_of

pytestmark = pytest.mark.filterwarnings("ignore")
PROBLEM = Problem(
    task="regression", rows=300, columns=7, inputs=Inputs(7, max_std=50), target_scale=50, unconverged=True
)


def learner_of(model, hidden=()):
    return model_spec(model).learner("regression", 0, UserData(np.eye(2), [0, 1], Roles(*hidden)))


def kinds(model):
    return {direction.kind.name for direction in learner_of(model).candidates(PROBLEM)}


@pytest.mark.parametrize(
    "model",
    [
        LinearRegressor(10, 2),
        linear_model.LinearRegression(),
        linear_model.Ridge(),
        linear_model.Lasso(0.05),
        svm.SVR(),
        svm.LinearSVR(),
        KernelRidge(kernel="rbf"),
        neighbors.KNeighborsRegressor(),
        tree.DecisionTreeRegressor(max_depth=4, min_samples_leaf=5),
        ensemble.RandomForestRegressor(10, max_depth=6, min_samples_leaf=3, max_features="sqrt"),
        ensemble.GradientBoostingRegressor(n_estimators=30),
        ensemble.HistGradientBoostingRegressor(max_iter=30, min_samples_leaf=10),
        LGBMRegressor(n_estimators=30, min_child_samples=10, verbose=-1, n_jobs=1),
        XGBRegressor(n_estimators=30, n_jobs=1),
        make_pipeline(
            make_pipeline(PCA(3), SplineTransformer()), make_pipeline(StandardScaler(), linear_model.Ridge())
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_each_hyperparameter_works_in_the_direction_that_it_claims(model, friedman):
    X, y = friedman(300)

    def train_error(learner):
        return np.mean((learner.estimator.fit(X, y).predict(X) - y) ** 2)

    hyperparameters = [
        d for d in learner_of(model).candidates(PROBLEM) if d.hyperparameter and d.kind.name != "more_trees"
    ]
    assert "variance" in {direction.kind.cures for direction in hyperparameters}
    own = train_error(learner_of(model))
    for direction in hyperparameters:
        changed = train_error(direction.candidates[min(1, len(direction.candidates) - 1)])
        richer = direction.kind.cures == "bias"
        assert changed < 1.05 * own if richer else changed > 0.95 * own, direction.kind.title


@pytest.mark.parametrize(
    "model",
    [
        "linear",
        NamedModel("knn", {"n_neighbors": 3}),
        NamedModel("sklearn.tree:DecisionTreeRegressor", {"max_depth": 3}),
        linear_model.LinearRegression(),
        svm.SVR(),
        NeuralRegressor((4,), epochs=3, dropout=(0.1,)),
        TransformedTargetRegressor(linear_model.Ridge()),
        TransformedTargetRegressor(make_pipeline(StandardScaler(), linear_model.LinearRegression())),
        Pipeline(
            [
                (
                    'it\'s "odd"\n',
                    make_column_transformer((PolynomialFeatures(1), ["a", "b"]), remainder="passthrough"),
                ),
                ("in ner", Pipeline([("keepbest", StandardScaler()), ("last)", tree.DecisionTreeRegressor())])),
            ]
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_pasted_code_makes_the_remedys_estimator(model, friedman):
    X, y = friedman(60)
    X["clinic"] = "north"
    learner = learner_of(model, hidden=("clinic",))
    before = repr(model)
    for direction in [*learner.candidates(PROBLEM), learner.candidates(PROBLEM, "other_families")[0]]:
        changed = direction.candidates[0]
        names = {} if isinstance(model, str | NamedModel) else {"model": model}
        exec(changed.code, names)
        pasted, given = (clone(each).fit(X, y).predict(X) for each in (names["model"], changed.estimator))
        np.testing.assert_array_equal(pasted, given)
    assert repr(model) == before


def test_an_unknown_estimator_still_gets_the_feature_remedies():
    assert kinds(GaussianProcessRegressor()) == {"polynomial_features", "fewer_features"}


def test_networks_get_every_remedy_of_the_method():
    shared = {"wider_network", "deeper_network", "smaller_network", "activation", "more_regularization"}
    shared |= {
        "early_stopping",
        "train_longer",
        "normalize_inputs",
        "optimizer",
        "learning_rate",
        "decay",
        "training_bundle",
    }
    assert kinds(neural_network.MLPRegressor(solver="sgd")) >= shared
    ours = NeuralRegressor(init="xavier", early_stopping=False, normalize=False)
    assert kinds(ours) >= shared | {"dropout", "initialization"}


def test_a_setting_is_turned_under_the_alias_that_the_user_chose():
    turned = {
        direction.hyperparameter for direction in learner_of(LGBMRegressor(min_data_in_leaf=60)).candidates(PROBLEM)
    }
    assert "min_data_in_leaf" in turned
    assert "min_child_samples" not in turned


def test_a_kernel_widens_from_the_gamma_that_scale_stands_for(friedman):
    X = 100 * friedman(300)[0].to_numpy()
    directions = learner_of(svm.SVR()).candidates(replace(PROBLEM, inputs=inputs_of(X)))
    wider = next(direction for direction in directions if direction.kind.title == "Widen the kernel")
    assert wider.candidates[0].params["gamma"] == pytest.approx(1 / (7 * X.var()) / 3, rel=0.05)


@pytest.mark.parametrize("settings", [{}, {"C": 0.5}])
def test_logistic_regression_has_one_penalty_whatever_this_version_calls_it(settings, friedman):
    X, y = friedman(100)
    model = linear_model.LogisticRegression(**settings)
    penalties = [each for each in learner_of(model).candidates(PROBLEM) if each.is_penalty]
    sizes = {each.kind.name: np.abs(each.candidates[0].estimator.fit(X, y > 14).coef_).sum() for each in penalties}
    assert len(penalties) == 2
    assert sizes["more_regularization"] < np.abs(model.fit(X, y > 14).coef_).sum() < sizes["less_regularization"]


def test_no_hyperparameter_of_a_default_estimator_is_deprecated_without_an_heir():
    for _, kind in all_estimators(["classifier", "regressor"]):
        with suppress(TypeError):  # it needs another estimator
            settings, hyperparameters = kind().get_params(), family_of(kind()).hyperparameters
            gone = [
                hyperparameter.to_simpler
                for hyperparameter in hyperparameters
                if settings.get(hyperparameter.name) == "deprecated"
            ]
            live = [
                hyperparameter.to_simpler
                for hyperparameter in hyperparameters
                if settings.get(hyperparameter.name, "deprecated") != "deprecated"
            ]
            assert set(gone) <= set(live), kind
