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
from fitdoctor.core.measurements import Inputs
from fitdoctor.measure.inspection import inputs_of
from fitdoctor.remedies.directions import Problem, other_families, within_family
from fitdoctor.remedies.families import family_of
from fitdoctor.remedies.origins import NamedModel, start_from
from fitdoctor.remedies.recipe import Recipe

pytestmark = pytest.mark.filterwarnings("ignore")
PROBLEM = Problem("regression", 300, 7, Inputs(7, most_spread=50), 0, target_scale=50, unconverged=True, seed=0)


def recipe_of(model, hidden=()):
    return Recipe(start_from(model).origin("regression", 0, hidden))


def kinds(model):
    return {direction.topic.kind for direction in within_family(recipe_of(model), PROBLEM)}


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
def test_each_knob_turns_the_way_that_it_claims(model, friedman):
    X, y = friedman(300)

    def train_error(recipe):
        return np.mean((recipe.estimator.fit(X, y).predict(X) - y) ** 2)

    knobs = [d for d in within_family(recipe_of(model), PROBLEM) if d.knob and d.topic.kind != "more_trees"]
    assert "variance" in {direction.topic.cures for direction in knobs}
    own = train_error(recipe_of(model))
    for direction in knobs:
        changed = train_error(direction.recipes[min(1, len(direction.recipes) - 1)])
        richer = direction.topic.cures == "bias"
        assert changed < 1.05 * own if richer else changed > 0.95 * own, direction.topic.title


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
    recipe = recipe_of(model, hidden=("clinic",))
    before = repr(model)
    for direction in [*within_family(recipe, PROBLEM), next(other_families(recipe, PROBLEM))]:
        changed = direction.recipes[0]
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
    turned = {direction.knob for direction in within_family(recipe_of(LGBMRegressor(min_data_in_leaf=60)), PROBLEM)}
    assert "min_data_in_leaf" in turned
    assert "min_child_samples" not in turned


def test_a_kernel_widens_from_the_gamma_that_scale_stands_for(friedman):
    X = 100 * friedman(300)[0].to_numpy()
    directions = within_family(recipe_of(svm.SVR()), replace(PROBLEM, inputs=inputs_of(X)))
    wider = next(direction for direction in directions if direction.topic.title == "Widen the kernel")
    assert wider.recipes[0].setting("gamma") == pytest.approx(1 / (7 * X.var()) / 3, rel=0.05)


@pytest.mark.parametrize("settings", [{}, {"C": 0.5}])
def test_logistic_regression_has_one_penalty_whatever_this_version_calls_it(settings, friedman):
    X, y = friedman(100)
    model = linear_model.LogisticRegression(**settings)
    penalties = [each for each in within_family(recipe_of(model), PROBLEM) if each.is_penalty]
    sizes = {each.topic.kind: np.abs(each.recipes[0].estimator.fit(X, y > 14).coef_).sum() for each in penalties}
    assert len(penalties) == 2
    assert sizes["more_regularization"] < np.abs(model.fit(X, y > 14).coef_).sum() < sizes["less_regularization"]


def test_no_knob_of_a_default_estimator_is_deprecated_without_an_heir():
    for _, kind in all_estimators(["classifier", "regressor"]):
        with suppress(TypeError):  # it needs another estimator
            settings, knobs = kind().get_params(), family_of(kind()).knobs
            gone = [knob.to_simpler for knob in knobs if settings.get(knob.name) == "deprecated"]
            live = [knob.to_simpler for knob in knobs if settings.get(knob.name, "deprecated") != "deprecated"]
            assert set(gone) <= set(live), kind
