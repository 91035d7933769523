import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

from fitdoctor import InputError, check_gradient


def test_a_right_gradient_passes():
    check = check_gradient(rosen, rosen_der, np.linspace(-1, 2, 8))
    assert check.passed
    assert check.difference < 1e-7
    assert (check.worst, check.checked) == ((), 8)


def test_it_names_the_wrong_entries_and_no_others():
    theta = np.linspace(1, 2, 6).reshape(2, 3)
    slip = np.array([[0, 1e-4, 0], [0, 0, 1e-2]])
    check = check_gradient(lambda t: np.sum(t**2), lambda t: 2 * t + slip, theta)
    assert not check.passed
    assert check.worst == (5, 1)
    assert "theta[1, 2], theta[0, 1]" in str(check)
    size = np.linalg.norm(2 * theta) + np.linalg.norm(2 * theta + slip)
    assert check.difference == pytest.approx(np.linalg.norm(slip) / size, rel=1e-4)


@pytest.mark.parametrize("offset", [0, 5])
def test_rounding_does_not_fail_a_right_gradient_at_the_minimum(offset):
    assert check_gradient(
        lambda t: offset + np.sum((t - 1) ** 2), lambda t: 2 * (t - 1), 1 + np.arange(4) * 1e-9
    ).passed


def test_nan_in_the_gradient_is_the_worst_entry():
    assert check_gradient(np.sum, lambda t: [1, np.nan, 1], np.zeros(3)).worst == (1,)


@pytest.mark.parametrize(
    ("loss", "gradient", "theta", "cause"),
    [
        (np.sum, lambda t: [1], [1, 2], "shape"),
        (lambda t: t, np.ones_like, [1, 2], "one number"),
        (lambda t: np.float32(t.sum()), np.ones_like, [1, 2], "float64"),
        (lambda t, rng=np.random.default_rng(0): rng.random(), np.ones_like, [1, 2], "dropout"),  # noqa: B008
        (lambda t: np.inf, np.ones_like, [1, 2], "finite"),
        (np.sum, np.ones_like, [], "empty"),
        (np.sum, np.ones_like, [1e12], "larger eps"),
    ],
)
def test_bad_input_is_named(loss, gradient, theta, cause):
    with pytest.raises(InputError, match=cause):
        check_gradient(loss, gradient, theta)


@pytest.mark.parametrize("prefix", ["", "d"])
def test_a_dict_of_weights_has_its_fault_named_by_part(prefix):
    theta = {"W": np.arange(6.0).reshape(2, 3), "b": np.array([1.0, 2.0]), "c": 3.0}

    def checked(slip):
        def gradient(w):
            return {f"{prefix}c": 2 * w["c"], f"{prefix}b": 2 * w["b"] * [slip, 1], f"{prefix}W": 2 * w["W"]}

        return check_gradient(lambda w: sum(np.sum(part**2) for part in w.values()), gradient, theta)

    assert checked(1).passed
    assert (checked(0.5).names, checked(0.5).worst) == (("b[0]",), (6,))
    with pytest.raises(InputError, match="nothing for 'W'"):
        check_gradient(lambda w: 0.0, lambda w: {}, theta)
