import numpy as np
import pytest

from fitdoctor import InputError
from fitdoctor.logs.epoch_curve import judge_epochs
from fitdoctor.logs.series import EpochErrors, EpochLog


def judged(train, dev=(), reference=None):
    train, dev = (EpochErrors(np.arange(len(each), dtype=float), np.array(each, dtype=float)) for each in (train, dev))
    return judge_epochs(EpochLog(metric="loss", reference=reference, notes=(), unit="epoch", train=train, dev=dev))


def settling(epochs, floor=0.3):
    return floor + np.exp(-14 * np.linspace(0, 1, epochs))


def overfitting(epochs):
    t = np.linspace(0, 1, epochs)
    return 0.05 + np.exp(-5 * t), 0.3 + np.exp(-10 * t) + 0.3 * t**2


def shaken(errors, noise, rng):
    return errors * np.exp(noise * rng.normal(size=len(errors)))


@pytest.mark.parametrize("scale", [1e-5, 1, 1e7])
@pytest.mark.parametrize("epochs", [6, 10, 40, 3000])
def test_overfitting_is_dated_from_the_lowest_dev_loss(epochs, scale):
    train, dev = overfitting(epochs)
    found = judged(scale * train, scale * dev)
    assert (found.course, found.verdict, found.turning_point) == ("overfitting", "high_variance", dev.argmin())
    assert found.remedies[0].kind == "early_stopping"


def test_overfitting_from_the_first_epoch():
    assert judged(np.linspace(0.5, 0.1, 20), np.linspace(0.5, 0.9, 20)).turning_point == 0


@pytest.mark.parametrize("noise", [0.02, 0.15])
@pytest.mark.parametrize("epochs", [10, 25, 100])
def test_noise_is_not_overfitting_or_divergence(epochs, noise):
    rng = np.random.default_rng(0)
    runs = [(shaken(settling(epochs), noise / 2, rng), shaken(settling(epochs, 0.35), noise, rng)) for _ in range(30)]
    assert {judged(*run).course for run in runs} <= {"healthy", "still_falling"}


def test_a_short_noisy_run_that_drifts_up_overfits():
    epochs = np.arange(20)
    dev = 0.3 + np.exp(-1.5 * epochs) + 0.006 * epochs + 0.02 * (-1) ** epochs
    assert judged(settling(20, 0.02), dev).course == "overfitting"
    assert judged(settling(20, 0.02), dev - 0.006 * epochs).course == "healthy"


def test_overfitting_shows_through_noise():
    rng = np.random.default_rng(0)
    assert {judged(*(shaken(e, 0.05, rng) for e in overfitting(40))).course for _ in range(30)} == {"overfitting"}


@pytest.mark.parametrize("at", [15, 29])
def test_one_spike_is_no_alarm(at):
    dev = settling(30, 0.35)
    dev[at] *= 4
    assert judged(settling(30), dev).course == "healthy"


@pytest.mark.parametrize("with_dev", [True, False])
def test_still_falling(with_dev):
    train = 0.1 + np.exp(-np.linspace(0, 1.5, 20))
    found = judged(train, train + 0.05 if with_dev else ())
    assert (found.course, found.findings[0].code, found.remedies[0].kind) == (
        "still_falling",
        "not_converged",
        "train_longer",
    )


@pytest.mark.parametrize(
    ("train", "epoch"),
    [([np.nan], 0), ([1, 0.8, np.inf, np.nan], 2), ([1, 0.6, 0.5, 40, 9e9], 3), ([1, 0.5, 0.4, 0.3, 0.3, 0.3, 7e4], 6)],
)
def test_divergence_is_dated(train, epoch):
    found = judged(train, train)
    assert (found.course, found.turning_point) == ("diverged", epoch)


def test_a_nan_that_training_survives_is_only_noted():
    train = settling(30)
    train[10] = np.nan
    found = judged(train, settling(30, 0.35))
    assert found.course == "healthy"
    assert "first at epoch 10" in found.notes[0]


def test_a_rise_in_both_is_not_overfitting():
    train = settling(40) + np.linspace(-0.2, 0.2, 40).clip(0)
    assert judged(train, train + 0.05).course == "unstable"


def test_a_loss_that_never_moves_is_not_healthy():
    assert judged([0.693] * 12, [0.694] * 12).course == "flat"


def test_dev_under_train_is_explained():
    found = judged(settling(30, 0.4), settling(30, 0.3))
    assert (found.course, found.findings) == ("healthy", ())
    assert "Dropout" in found.notes[0]


def test_negative_losses_keep_their_shape():
    assert judged(*(errors - 5 for errors in overfitting(30))).course == "overfitting"
    assert judged(settling(30) - 5, settling(30) - 4.9).course == "healthy"


@pytest.mark.parametrize(("reference", "verdict"), [(None, None), (0.05, "high_bias"), (0.305, "good_fit")])
def test_a_reference_judges_a_settled_run(reference, verdict):
    assert judged(settling(30), settling(30, 0.31), reference).verdict == verdict


def test_too_few_epochs():
    with pytest.raises(InputError, match="too few points: dev loss for 3 epochs"):
        judged([1, 0.7, 0.6], [1, 0.8, 0.7])
