import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_classification, make_regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import fitdoctor
from fitdoctor import InputError


def diagnose(*arguments, **options):
    return fitdoctor.diagnose(*arguments, **{"n_jobs": 1} | options)


def helpful(found):
    return [remedy for remedy in found.remedies if remedy.status == "helps"]


def test_a_line_through_a_curve_is_biased_and_the_promised_gain_comes_true(biased, friedman):
    assert biased.verdict == "high_bias"
    assert biased.reference.value < biased.train.value < biased.dev.value < biased.baseline.value
    assert not biased.findings
    remedy = helpful(biased)[0]
    assert remedy.kind == "polynomial_features"
    X, y = friedman(4000, seed=1)
    error = np.mean((pickle.loads(pickle.dumps(remedy.estimator)).fit(*friedman(600)).predict(X) - y) ** 2)
    assert error == pytest.approx(biased.dev.value - remedy.gain.value, rel=0.25)
    assert biased.forecast(5000).value > 0.85 * biased.dev.value


def test_too_many_terms_is_variance_and_more_rows_would_help():
    X, y = make_regression(160, 10, noise=30, random_state=1)
    found = diagnose(X, y, make_pipeline(PolynomialFeatures(2), LinearRegression()))
    assert found.verdict == "high_variance"
    assert {"fewer_features", "more_regularization"} & {remedy.kind for remedy in helpful(found)}
    assert found.forecast(1600).value < 0.7 * found.dev.value


def test_noise_is_not_bias_unless_a_stated_reference_says_so():
    X, y = make_regression(800, 3, noise=100, random_state=0)
    found = diagnose(X, y)
    assert (found.verdict, helpful(found)) == ("good_fit", [])
    found = diagnose(X, y, reference=100)
    assert found.verdict == "high_bias"
    assert "new features are needed" in found.reason


def test_a_shuffled_target_has_no_signal(friedman):
    X, y = friedman(500)
    assert diagnose(X, np.random.default_rng(0).permutation(y), KNeighborsRegressor()).verdict == "no_signal"


def test_a_few_rows_are_inconclusive_and_more_are_asked_for():
    found = diagnose(*make_regression(25, 2, noise=20, random_state=0))
    assert found.verdict == "inconclusive"
    assert "would settle it" in found.reason


@pytest.mark.parametrize("metric", [None, "f1_macro"])
def test_several_classes_named_by_words(metric):
    X, y = load_iris(return_X_y=True)
    found = diagnose(X, np.array(["a", "b", "c"])[y], LogisticRegression(C=1e-4), metric=metric)
    assert (found.task, found.verdict) == ("classification", "high_bias")
    assert "less_regularization" in {remedy.kind for remedy in helpful(found)}


def test_a_model_without_probabilities_falls_back_to_the_error_rate_aloud():
    found = diagnose(*make_classification(100, 4, random_state=0), LinearSVC())
    assert found.metric == "error"
    assert "no probabilities" in found.notes[0]


def test_the_test_rows_decide_nothing(friedman):
    (X, y), (X_test, y_test) = friedman(80), friedman(40, seed=1)
    one, two = (diagnose(X, y, DecisionTreeRegressor(), test=(X_test, sign * y_test)) for sign in (1, -1))
    assert repr(one) == repr(two)


def test_sealed_rows_never_reach_a_model():
    seen = set()

    class Spy(DecisionTreeRegressor):
        def fit(self, X, y):
            seen.update(y)
            return super().fit(X, y)

    found = diagnose(np.arange(100.0)[:, None], np.arange(100.0), Spy())
    assert (len(seen), found.run.dev_rows, found.run.test_rows) == (80, 80, 20)


def test_cores_change_nothing_and_neither_model_nor_data_is_touched(friedman, tmp_path):
    X, y = friedman(150)
    values, model = X.to_numpy(copy=True), make_pipeline(StandardScaler(copy=False), DecisionTreeRegressor())
    for cores in (1, 2):
        diagnose(values, y, model, n_jobs=cores).save(tmp_path / f"{cores}.json")
    assert (tmp_path / "1.json").read_text() == (tmp_path / "2.json").read_text()
    np.testing.assert_array_equal(values, X)
    assert not hasattr(model[-1], "tree_")
    assert model[-1].random_state is None


def test_every_kind_of_table_gives_the_same_errors(friedman):
    X, y = friedman(60)
    forms = [X, X.to_numpy(), X.to_numpy().tolist(), pl.DataFrame(X.to_dict("list")), sparse.coo_array(X.to_numpy())]
    found = [diagnose(form, y.tolist(), Ridge(tol=1e-10)) for form in forms]
    assert [each.dev.value for each in found] == pytest.approx([found[0].dev.value] * len(forms))
    assert {finding.code for each in found for finding in each.findings} == {"small_dev_set"}


def test_raw_columns_and_missing_targets(raw_rows):
    X, y = raw_rows(300)
    found = diagnose(X, y.mask(y.index < 7))
    assert found.dev.value < 0.3 * found.baseline.value
    assert [(finding.code, "7 rows" in finding.message) for finding in found.findings] == [("missing_target", True)]


def test_groups_stay_on_one_side_and_are_no_feature():
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(30), 6)
    X = pd.DataFrame({"age": rng.normal(size=30)[patient], "patient": [f"p{k}" for k in patient]})
    y = rng.normal(size=30)[patient]
    assert diagnose(X[["age"]], y, DecisionTreeRegressor()).dev.value < 0.1
    found = diagnose(X, y, DecisionTreeRegressor(), groups="patient")
    assert found.dev.value > 0.7
    assert len(next(r for r in found.remedies if r.keeps_family).estimator.fit(X, y).predict(X)) == len(y)


def test_the_future_is_not_trained_on():
    day = np.random.default_rng(0).permutation(200)
    X = pd.DataFrame({"day": day})
    dates = (pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")).strftime("%Y-%m-%d")
    found = diagnose(X, day * 1.0, DecisionTreeRegressor(), time=dates, metric="mae")
    assert found.dev.value == pytest.approx(20.5)  # days 120 to 159, all predicted as day 119
    assert found.curve.x[-1] == 120


def test_weights_count_in_training_and_in_errors():
    rng = np.random.default_rng(0)
    x, trusted = rng.normal(size=200), np.arange(200) % 2 == 0
    X = pd.DataFrame({"x": x, "weight": np.where(trusted, 1, 1e-6)})
    found = diagnose(X, np.where(trusted, x, -x), make_pipeline(LinearRegression()), sample_weight="weight")
    assert found.dev.value < 1e-3
    assert found.run.columns == 1


X = pd.DataFrame({"size": np.arange(40.0), "town": list("ab") * 20})
y = np.arange(40.0) / 3


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((X, y), {"groups": "twon"}, "Did you mean 'town'"),
        ((X[:5], y[:5]), {}, "Too few rows"),
        ((X, np.ones(40)), {}, "constant"),
        ((X, y[1:]), {}, "39 values, but X has 40 rows"),
        ((X, "size"), {}, "one value for each row"),
        ((X, y), {"metric": "log_loss"}, "is for classification"),
        ((X, y, Ridge()), {}, "cannot be fitted.*preset"),
        ((X, y, Ridge), {}, "Pass an instance"),
        ((X, y, StandardScaler()), {}, "cannot both fit and predict"),
        ((X, y, "boost"), {}, "Did you mean 'boosting'"),
        ((X, y, Ridge()), {"task": "classification"}, "is for regression"),
        ((X, y, LogisticRegression()), {}, "fractions"),
        ((X, X.town, Ridge()), {}, "needs finite numbers"),
        ((X, [*map(str, y[1:]), "unknown"]), {}, "numbers, but also 'unknown'"),
        ((X.assign(size=np.inf), y), {}, "'size' holds an infinite"),
        ((X, y), {"dev": (X[["size"]], y)}, "lacks the training columns 'town'"),
        ((X, y), {"dev": X}, "must be a pair"),
        ((X, y), {"groups": "town"}, "2 groups"),
        ((X, y), {"time": "town"}, "in order"),
        ((X, y), {"sample_weight": -y}, "from 0 upward"),
        ((X, y), {"reference": 95}, "worse than a constant"),
        ((X, y), {"reference": -1}, "from 0 upward"),
        ((X, y), {"budget": 0}, "seconds"),
        ((X, y), {"n_jobs": 0}, "cores"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, words):
    with pytest.raises(InputError, match=words):
        diagnose(*arguments, **options)


def test_a_perfect_fit_is_not_diagnosed_from_its_rounding():
    found = diagnose(*make_regression(100, 3, random_state=0), LinearRegression())
    assert (found.verdict, helpful(found)) == ("good_fit", [])
    assert "gives the target away" in repr(found)


def test_one_dev_row_proves_nothing(friedman):
    found = diagnose(*friedman(60), Ridge(), dev=friedman(1, seed=1))
    assert (found.verdict, helpful(found)) == ("inconclusive", [])


def test_a_search_around_a_pipeline_gets_terms_inside_it_and_keeps_its_grid():
    A = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), ["a", "b"])), Ridge())
    search = GridSearchCV(pipeline, {"ridge__alpha": [1]}, cv=2)
    found = diagnose(A.assign(tags=[["x"], ["y", "z"]] * 50), A.a * A.b, search)
    assert next(remedy for remedy in helpful(found) if remedy.keeps_family).kind == "polynomial_features"
    assert "more_regularization" not in {remedy.kind for remedy in found.remedies}


def test_a_search_with_folds_by_group_is_given_the_groups(friedman):
    search = GridSearchCV(Ridge(), {"alpha": [1]}, cv=GroupKFold(2))
    ours, plain = (
        fitdoctor.learning_curve(*friedman(60), m, groups=np.arange(60) // 3, n_jobs=1) for m in (search, Ridge())
    )
    np.testing.assert_allclose(ours.dev, plain.dev)
