"""What a function's model returns is read rightly, or refused with its cause."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

import fitdoctor

CODES = np.arange(300) % 3
NAMES = np.array(["cat", "ant", "bee"])[CODES]
LOGITS = 2.0 * np.eye(3)[CODES]


def diagnosed(predict, y=CODES, **arguments):
    return fitdoctor.diagnose(np.arange(300), y, lambda X, y: predict, max_fits=1, **arguments)


def test_probabilities_are_in_sorted_class_order():
    found = diagnosed(lambda X: np.array([[0.1, 0.1, 0.8], [0.8, 0.1, 0.1], [0.1, 0.8, 0.1]])[X % 3], NAMES)
    assert (found.metric, found.dev.value) == ("brier", pytest.approx(0.2**2 + 2 * 0.1**2))


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_one_probability_is_that_of_the_second_class(shape):
    found = diagnosed(lambda X: np.where(X % 3, 0.1, 0.9).reshape(shape), np.where(CODES, "no", "yes"))
    assert found.dev.value == pytest.approx(0.1**2)


@pytest.mark.parametrize("labels", [NAMES, np.array([2, 0, 1])[CODES]], ids=["names", "positions"])
def test_classes_alone_are_judged_by_the_error_rate_without_a_wasted_fit(labels):
    found = diagnosed(lambda X: labels[X].tolist(), NAMES)
    assert (found.metric, found.dev.value, found.baseline.value) == ("error", 0, pytest.approx(2 / 3))
    assert any("gives no probabilities" in note for note in found.notes)


def test_a_metric_that_needs_probabilities_says_so():
    with pytest.raises(fitdoctor.InputError, match="classes and not probabilities"):
        diagnosed(lambda X: CODES[X], metric="log_loss")


def test_many_numbered_classes_are_classes():
    assert diagnosed(lambda X: np.eye(50)[X % 50], np.arange(300) % 50).task == "classification"


def test_a_fitted_estimator_may_be_returned():
    found = fitdoctor.diagnose(
        LOGITS, NAMES, lambda X, y: LogisticRegression().fit(X, y), max_fits=1, metric="f1_macro"
    )
    assert found.dev.value == 0


def test_a_tensor_that_tracks_gradients_is_read():
    torch = pytest.importorskip("torch")
    proba = torch.tensor(LOGITS, requires_grad=True).softmax(1).to(torch.bfloat16)
    assert diagnosed(lambda X: proba[X], metric="error").dev.value == 0


@pytest.mark.parametrize(
    ("predict", "cause"),
    [
        (lambda X: LOGITS[X], "logits and not probabilities. Apply softmax"),
        (lambda X: log_softmax(LOGITS[X], 1), "logarithms of probabilities"),
        (lambda X: softmax(LOGITS[X], 0), r"sums to 0\.01\d+ and not to 1"),
        (lambda X: softmax(LOGITS[X], 1).T, r"the shape \(3, 180\)"),
        (lambda X: softmax(LOGITS[X, :2], 1), "but there are 3 classes"),
        (lambda X: CODES[X][:128], r"the shape \(128,\).* each of the 180 rows"),
        (lambda X: np.array_split(CODES[X], 7), "such as batches"),
        (lambda X: (CODES[X], LOGITS[X]), "returned a tuple"),
        (lambda X: {"logits": LOGITS[X]}, "returned a dict"),
        (lambda X: CODES[X] + 0.25, "none of the classes .* set the task to regression"),
        (None, "it returned nothing"),
        (SimpleNamespace(loss=0.1), "an object with predict"),
    ],
)
def test_a_broken_contract_is_named(predict, cause):
    with pytest.raises(fitdoctor.InputError, match=cause):
        diagnosed(predict)


def test_one_logit_and_columns_of_amounts_are_named():
    with pytest.raises(fitdoctor.InputError, match="Apply a sigmoid"):
        diagnosed(lambda X: X - 100.0, CODES > 0)
    with pytest.raises(fitdoctor.InputError, match="have 3 columns, but the target was taken as amounts"):
        diagnosed(lambda X: LOGITS[X], CODES + 0.5)


@pytest.mark.parametrize(
    ("train", "cause"),
    [(lambda X: X, "must take the rows and their target first"), (lambda X, y, lr: X, "needs a value for 'lr'")],
)
def test_a_wrong_signature_is_named(train, cause):
    with pytest.raises(fitdoctor.InputError, match=cause):
        fitdoctor.diagnose(LOGITS, CODES, train)


def test_a_module_in_place_of_a_function_is_named():
    torch = pytest.importorskip("torch")
    with pytest.raises(fitdoctor.InputError, match="Pass a function that builds and trains it"):
        fitdoctor.diagnose(LOGITS, CODES, torch.nn.Linear(3, 3))


@pytest.mark.parametrize("classes", [(-1.0, 1.0), (1.0, 2.0)])
def test_two_classes_may_be_predicted_as_floats(classes):
    y = np.where(CODES, *classes)
    assert diagnosed(lambda X: y[X], y).dev.value == 0
    assert diagnosed(lambda X: np.full(len(X), classes[0]), y).dev.value == pytest.approx(1 / 3)


def test_infinite_probabilities_are_divergence():
    assert "diverged" in [each.code for each in diagnosed(lambda X: np.full((len(X), 3), np.inf)).findings]


def test_a_module_that_is_returned_predicts_without_dropout():
    torch = pytest.importorskip("torch")
    y = torch.linspace(1, 2, 300)
    assert fitdoctor.diagnose(y[:, None], y, lambda X, y: torch.nn.Dropout(0.5), max_fits=1).dev.value == 0


def test_a_metric_of_two_arrays_is_told_to_become_a_scorer():
    with pytest.raises(fitdoctor.InputError, match="make_scorer"):
        diagnosed(lambda X: CODES[X], metric=lambda y_true, y_pred: 0.0)
