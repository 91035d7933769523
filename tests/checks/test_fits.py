import pytest
from sklearn.linear_model import ElasticNet, LogisticRegression, SGDRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor

import fitdoctor
from fitdoctor import NeuralRegressor


def network(**settings):
    return NeuralRegressor(**{"optimizer": "sgd", "epochs": 30, "early_stopping": False, "l2": 0} | settings)


def cures(found):
    return {remedy.kind for remedy in found.remedies if remedy.status == "helps" and remedy.keeps_family}


@pytest.mark.parametrize(
    ("model", "code"),
    [
        (network(hidden=(8,) * 10, activation="sigmoid"), "vanishing_gradients"),
        (network(hidden=(16,) * 4, init=4.0), "exploding_gradients"),
        (network(hidden=(8,), learning_rate=50), "diverged"),
        (network(hidden=(8,), learning_rate=1e-3), "not_converged"),
        (MLPRegressor(hidden_layer_sizes=(8,), max_iter=10), "not_converged"),
    ],
)
def test_a_training_fault_is_named_before_the_verdict_and_cured(friedman, model, code):
    found = fitdoctor.diagnose(*friedman(300), model, dev=friedman(200, seed=1), n_jobs=1)
    assert code in {finding.code for finding in found.findings}
    assert cures(found)
    assert repr(found).startswith("Fix first")
    assert "\nTraining is at fault" in repr(found)
    assert "Do this     Switch" not in repr(found)
    assert "Loss by epoch" in found._repr_html_() or not found.training.epochs


@pytest.mark.parametrize(
    ("model", "codes"),
    [
        (KNeighborsRegressor(), set()),
        (SGDRegressor(), {"diverged"}),
        (LogisticRegression(max_iter=10), {"not_converged"}),
    ],
)
def test_unscaled_features_are_named_and_cured(friedman, model, codes):
    X, y = friedman(300)
    found = fitdoctor.diagnose(
        X.assign(g=X.g * 1e4), y > 14 if isinstance(model, LogisticRegression) else y, model, n_jobs=1
    )
    flagged = {finding.code: finding.columns for finding in found.findings}
    assert codes <= set(flagged)
    assert flagged["unscaled_features"][0] == "g"
    assert "normalize_inputs" in cures(found)


def test_a_diverged_model_is_compared_with_the_constant(friedman):
    found = fitdoctor.diagnose(*friedman(100), network(hidden=(4,), learning_rate=100), n_jobs=1)
    assert found.dev == found.baseline
    assert "constant prediction stands in" in found.notes[0]


def test_training_is_not_blamed_where_more_of_it_does_not_help(friedman):
    X, y = friedman(400)
    found = fitdoctor.diagnose((X - 0.5) / 0.29, y, ElasticNet(1e-3, max_iter=2, tol=0), n_jobs=1)
    (finding,) = found.findings
    assert (finding.code, finding.undermines) == ("not_converged", False)
    assert "did not help" in finding.message
    assert repr(found).startswith("High bias")
