import copy
import pickle

import numpy as np
import pytest

from fitdoctor import InputError, NeuralRegressor, optim

OBJECTS = [
    optim.SGD(),
    optim.Momentum(np.float64(0.5), np.True_),
    optim.RMSprop(epsilon=1e-6),
    optim.Adam(beta2=0.99),
    optim.InverseTimeDecay(2),
    optim.ExponentialDecay(0.5),
    optim.InverseSqrtDecay(3),
    optim.StepDecay({np.int64(3): 0.1, 1: 0.5}),
]


@pytest.mark.parametrize("original", OBJECTS, ids=repr)
def test_it_is_a_frozen_value(original):
    kind = type(original)
    rebuilt = eval(repr(original), {kind.__name__: kind})
    assert {rebuilt, pickle.loads(pickle.dumps(original)), copy.deepcopy(original)} == {original}
    assert OBJECTS.count(original) == 1
    with pytest.raises(AttributeError):
        original.beta = 0


@pytest.mark.parametrize(
    ("decay", "factors"),
    [
        (None, [1, 1, 1, 1]),
        (optim.InverseTimeDecay(2), [1, 1 / 3, 1 / 5, 1 / 7]),
        (optim.ExponentialDecay(0.5), [1, 1 / 2, 1 / 4, 1 / 8]),
        (optim.InverseSqrtDecay(0.5), 0.5 / np.sqrt([1, 2, 3, 4])),
        (optim.StepDecay({3: 0.1, 1: 0.5}), [1, 0.5, 0.5, 0.1]),
    ],
)
def test_a_schedule_sets_each_epochs_step(decay, factors):
    # With no input, each step closes its rate's share of the gap between the intercept and the target.
    model = NeuralRegressor((), optimizer="sgd", learning_rate=0.5, decay=decay, epochs=4, normalize=False)
    model.fit(np.zeros((5, 1)), np.ones(5))
    rates = 0.5 * np.array(factors)
    np.testing.assert_allclose(model.history_["learning_rate"], rates)
    assert model.intercepts_[0][0] == pytest.approx(1 - np.prod(1 - rates))


@pytest.mark.parametrize(
    ("kind", "value", "allowed"),
    [
        (optim.Adam, 1, "beta1 must be a number of at least 0 and below 1"),
        (optim.Momentum, "high", "below 1"),
        (optim.ExponentialDecay, 1.5, "at most 1"),
        (optim.InverseTimeDecay, -1, "at least 0"),
        (optim.StepDecay, [3], "dict"),
        (optim.StepDecay, {1.5: 0.1}, "whole number"),
    ],
)
def test_a_bad_value_is_named(kind, value, allowed):
    with pytest.raises(InputError, match=allowed):
        kind(value)
