"""The compiled passes and updates, against the method's formulas in plain numpy."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax

from fitdoctor import optim
from fitdoctor.models._engine import network as network_module
from fitdoctor.models._engine import threads as threads_module
from fitdoctor.models._engine.architecture import Activation, Architecture, Loss
from fitdoctor.models._engine.network import Network
from fitdoctor.models._engine.rows import TrainingRows
from fitdoctor.models._engine.scaling import Scale

FUNCTIONS = {
    Activation.RELU: lambda z: np.maximum(z, 0),
    Activation.LEAKY_RELU: lambda z: np.maximum(z, 0.01 * z),
    Activation.TANH: np.tanh,
    Activation.SIGMOID: expit,
}


def problem(activation=Activation.TANH, loss=Loss.SQUARED, count=30):
    rng = np.random.default_rng(0)
    outputs = 3 if loss == Loss.SOFTMAX else 1
    shape = Architecture((4, 6, 5, outputs), activation, loss)
    y = rng.normal(size=count) if loss == Loss.SQUARED else rng.integers(max(outputs, 2), size=count)
    rows = TrainingRows.of(rng.normal(size=(count, 4)), y, rng.uniform(0.5, 2, count), Scale.identity(4), np.float64)
    return shape, rng.normal(0, 0.7, shape.size), rows


def objective(shape, theta, rows, penalty=0.0):
    weights, intercepts = shape.unpack(theta)
    a = rows.X
    for W, b in zip(weights, intercepts, strict=True):
        z = a @ W + b
        a = FUNCTIONS[shape.activation](z)
    if shape.loss == Loss.SQUARED:
        losses = (z[:, 0] - rows.y) ** 2 / 2
    elif shape.loss == Loss.LOGISTIC:
        losses = np.logaddexp(0, z[:, 0]) - rows.y * z[:, 0]
    else:
        losses = -log_softmax(z, axis=1)[np.arange(len(z)), rows.y.astype(int)]
    return np.average(losses, weights=rows.weights) + penalty / 2 * sum(np.sum(W**2) for W in weights)


def slopes(function, theta):
    return np.array([function(theta + step) - function(theta - step) for step in 1e-6 * np.eye(len(theta))]) / 2e-6


@pytest.mark.parametrize("loss", Loss)
@pytest.mark.parametrize("activation", Activation)
def test_loss_and_gradient_match_numpy(activation, loss):
    shape, theta, rows = problem(activation, loss)
    network = Network(shape, theta, penalty=0.3)
    assert network.loss(rows) == pytest.approx(objective(shape, theta, rows), rel=1e-12)
    expected = slopes(lambda point: objective(shape, point, rows, 0.3), theta)
    np.testing.assert_allclose(network.gradient(rows), expected, atol=1e-7)


def test_gradient_norms_leave_out_the_penalty_and_the_intercepts():
    shape, theta, rows = problem()
    network = Network(shape, theta, penalty=5.0)
    network.gradient(rows)
    by_weight, _ = shape.unpack(slopes(lambda point: objective(shape, point, rows), theta))
    np.testing.assert_allclose(network.gradient_norms(), [np.linalg.norm(g) for g in by_weight], rtol=1e-6)


@pytest.mark.parametrize("activation", Activation)
def test_dropouts_gradient_is_that_of_the_thinned_network(activation):
    shape, theta, rows = problem(activation)

    def one_step(point):
        """The seed fixes the masks. A step of SGD at rate 1 subtracts the gradient."""
        moved = point.copy()
        loss = Network(shape, moved, dropout=(0.5, 0.2), seed=7).train_epoch(rows, None, len(rows), 1.0)
        return loss, point - moved

    np.testing.assert_allclose(one_step(theta)[1], slopes(lambda point: one_step(point)[0], theta), atol=1e-7)


def test_dropout_drops_its_share_rescales_the_rest_and_draws_afresh():
    shape, _, rows = problem(Activation.SIGMOID, count=500)
    network = Network(shape, np.zeros(shape.size), dropout=(0.6, 0.2))  # every unit gives 1/2
    network.train_epoch(rows, None, 500, 0.0)
    earlier = [units.copy() for units in network.units(500)]
    for units, rate in zip(earlier, (0.6, 0.2), strict=False):
        assert np.mean(units == 0) == pytest.approx(rate, abs=0.03)
        np.testing.assert_allclose(units[units != 0], 0.5 / (1 - rate))
    network.train_epoch(rows, None, 500, 0.0)
    assert np.mean((network.units(500)[0] == 0) & (earlier[0] == 0)) == pytest.approx(0.36, abs=0.03)


@pytest.mark.parametrize(
    ("optimizer", "direction"),
    [
        (optim.SGD(), lambda g, v, s, t: g),
        (optim.Momentum(0.8), lambda g, v, s, t: v),
        (optim.Momentum(0.8, bias_correction=True), lambda g, v, s, t: v / (1 - 0.8**t)),
        (optim.RMSprop(0.7, 1e-3), lambda g, v, s, t: g / (s**0.5 + 1e-3)),
        (optim.RMSprop(0.7, 1e-3, True), lambda g, v, s, t: g / ((s / (1 - 0.7**t)) ** 0.5 + 1e-3)),
        (optim.Adam(0.8, 0.7, 1e-3), lambda g, v, s, t: v / (1 - 0.8**t) / ((s / (1 - 0.7**t)) ** 0.5 + 1e-3)),
        (optim.Adam(0.8, 0.7, 1e-3, False), lambda g, v, s, t: v / (s**0.5 + 1e-3)),
    ],
)
def test_steps_follow_the_formulas(optimizer, direction):
    shape, theta, rows = problem()
    network = Network(shape, theta.copy(), penalty=0.1, optimizer=optimizer)
    v = s = 0
    for t in range(1, 71):
        g = Network(shape, theta, penalty=0.1).gradient(rows)
        v, s = 0.8 * v + 0.2 * g, 0.7 * s + 0.3 * g**2
        theta = theta - 0.003 * direction(g, v, s, t)
        network.train_epoch(rows, None, len(rows), 0.003)
    np.testing.assert_allclose(network.theta, theta, atol=1e-8)


@pytest.mark.parametrize(("block", "cells"), [(512, 2**18), (5, 2**18), (5, 40), (1, 4)])
def test_batches_are_the_same_however_the_rows_are_cut(monkeypatch, block, cells):
    monkeypatch.setattr(network_module, "BLOCK_ROWS", block)
    monkeypatch.setattr(network_module, "CHUNK_CELLS", cells)
    shape, theta, rows = problem()
    rows = TrainingRows(rows.X, rows.y, np.ones(30), None)
    order = np.random.default_rng(1).permutation(30)
    network = Network(shape, theta.copy(), penalty=0.2)
    network.train_epoch(rows, order, 13, 0.1)
    for batch in map(rows.subset, (order[:13], order[13:26], order[26:])):
        theta = theta - 0.1 * slopes(lambda point, batch=batch: objective(shape, point, batch, 0.2), theta)
    np.testing.assert_allclose(network.theta, theta, atol=1e-7)


def test_threads_change_nothing(monkeypatch):
    shape, theta, rows = problem()

    def trained(threads, dropout):
        monkeypatch.setattr(network_module, "allowed_threads", lambda: threads)
        network = Network(shape, theta.copy(), penalty=0.2, optimizer=optim.Adam(), dropout=dropout)
        losses = [network.train_epoch(rows, np.arange(30)[::-1], 19, 0.01) for _ in range(3)]
        return np.concatenate([losses, network.gradient_norms(), network.theta])

    unsliced = trained(1, ())
    monkeypatch.setattr(threads_module, "SLICE_ROWS", 4)
    monkeypatch.setattr(threads_module, "SLICE_WORK", 1)
    np.testing.assert_allclose(trained(3, ()), unsliced, rtol=1e-10)
    np.testing.assert_array_equal(trained(3, (0.5, 0.2)), trained(1, (0.5, 0.2)))


@pytest.mark.parametrize("activation", [Activation.RELU, Activation.TANH, Activation.SIGMOID])
def test_planted_dead_units_are_counted(activation):
    shape, theta, rows = problem(activation, count=600)
    _, intercepts = shape.unpack(theta)
    theta *= 0.1
    intercepts[0][:], intercepts[1][:] = [-50, -50, -50, 1, 1, 1], [-50, 1, 1, 1, 1]
    np.testing.assert_allclose(Network(shape, theta).dead_shares(rows), [1 / 2, 1 / 5])
