import msgspec
import numpy as np
import pytest

from fitdoctor import InputError, extrapolate
from fitdoctor.forecast.extrapolation import forecast_from
from fitdoctor.forecast.result import Forecast

SIZES = np.array([30, 60, 120, 240, 480, 960])


def power_law(repeats=5, seed=0):
    """Dev error 0.1 + 2/√n, with 2% noise."""
    noise = np.random.default_rng(seed).normal(1, 0.02, (2, len(SIZES), repeats))
    return (0.1 - 0.5 / np.sqrt(SIZES))[:, None] * noise[0], (0.1 + 2 / np.sqrt(SIZES))[:, None] * noise[1]


def least_squares(terms, rows, seed):
    """The forecast from five folds of a linear problem whose noise has variance 1."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows * 5 // 4, terms))
    y = X @ rng.normal(0, 5, terms) + rng.normal(size=len(X))
    sizes = np.geomspace(max(20, rows / 32), rows, 6).round().astype(int)
    fold = np.arange(len(X)) % 5
    train, dev, last = np.zeros((6, 5)), np.zeros((6, 5)), np.zeros(len(X))
    for k in range(5):
        order = rng.permutation(np.flatnonzero(fold != k))
        for i, size in enumerate(sizes):
            loss = (y - X @ np.linalg.lstsq(X[order[:size]], y[order[:size]])[0]) ** 2
            train[i, k], dev[i, k], last[fold == k] = loss[order[:size]].mean(), loss[fold == k].mean(), loss[fold == k]
    standard_error = last.std() / np.sqrt(len(X))
    return forecast_from(sizes, train, dev, dev_standard_error=standard_error, baseline=y.var(), metric="mse")


@pytest.mark.parametrize(("terms", "rows"), [(5, 500), (30, 300), (100, 320), (60, 128)])
def test_forecasts_agree_with_least_squares_theory(terms, rows):
    forecasts = [least_squares(terms, rows, seed) for seed in range(5)]
    theory = 1 + terms / (6 * rows - terms - 1)
    # The prior knows no formula for least squares, and promises about 17% too much just after the peak.
    assert np.mean([forecast.at(6 * rows).value for forecast in forecasts]) == pytest.approx(theory, rel=0.25)
    assert all(forecast.rows_needed(0.1) is None for forecast in forecasts)


def test_a_double_descent_peak_is_not_steady():
    dev = np.array([3, 9, 400, 4, 2, 1.5])[:, None] * np.random.default_rng(0).lognormal(0, 0.3, (6, 5))
    assert not forecast_from(SIZES, 0 * dev, dev).steady
    assert least_squares(5, 500, seed=0).steady


def test_a_fall_after_a_plateau_is_not_steady():
    dev = np.array([0.5, 0.5, 0.5, 0.5, 0.35, 0.2])[:, None] + np.random.default_rng(0).normal(0, 0.002, (6, 5))
    assert not forecast_from(SIZES, dev, dev).steady


def test_noise_on_a_flat_curve_is_steady():
    curves = np.random.default_rng(0).normal(0.3, 0.01, (40, 6, 5))
    assert np.mean([forecast_from(SIZES, dev, dev).steady for dev in curves]) >= 0.9


def test_a_power_law_is_continued():
    said, truth = extrapolate(SIZES, *power_law(), at=4000), 0.1 + 2 / np.sqrt(4000)
    assert said.low < truth < said.high
    assert said.value == pytest.approx(truth, rel=0.1)


def test_a_flat_curve_with_no_gap_stays_flat():
    flat = np.random.default_rng(0).normal(0.3, 0.002, (2, 6, 5))
    assert extrapolate(SIZES, *flat, at=4000).value == pytest.approx(0.3, rel=0.03)


def test_the_forecast_starts_at_the_measured_error_is_smooth_and_widens():
    train, dev = power_law()
    forecast = forecast_from(SIZES, train, dev)
    value, low, high = np.array([msgspec.structs.astuple(forecast.at(n)) for n in np.geomspace(960, 96_000, 200)]).T
    assert value[0] == pytest.approx(dev[-1].mean())
    assert (np.diff(value) < 0).all()
    assert np.abs(np.diff(np.log(value), 2)).max() < 1e-3
    assert (np.diff(high - low) > 0).all()
    assert forecast.calibrated_rows == 16 * 960


@pytest.mark.parametrize("unit", [1e-20, 100, 1e20])
def test_the_unit_of_the_loss_does_not_matter(unit):
    train, dev = power_law()
    plain, scaled = (extrapolate(SIZES, k * train, k * dev, at=5000) for k in (1, unit))
    assert np.array(msgspec.structs.astuple(scaled)) / unit == pytest.approx(msgspec.structs.astuple(plain))


def test_lists_single_repeats_and_any_order_are_accepted():
    train, dev = power_law(repeats=1)
    backwards = extrapolate(SIZES[::-1].tolist(), train[::-1, 0].tolist(), dev[::-1, 0].tolist(), at=5000)
    assert backwards == extrapolate(SIZES, train, dev, at=5000)


def test_one_point_gives_a_wider_interval_than_six():
    train, dev = power_law()
    one, six = (forecast_from(SIZES[-k:], train[-k:], dev[-k:]).at(4000) for k in (1, 6))
    assert one.high - one.low > six.high - six.low


def test_a_failed_repeat_is_passed_over():
    train, dev = power_law()
    whole = forecast_from(SIZES, train, dev).at(4000)
    dev[0], dev[3, 1] = np.inf, np.nan
    assert forecast_from(SIZES, train, dev).at(4000).value == pytest.approx(whole.value, rel=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(100))
def test_any_curve_gives_a_finite_ordered_forecast_that_survives_json(seed):
    rng = np.random.default_rng(seed)
    points, repeats = rng.integers(1, 9), rng.integers(1, 6)
    errors = rng.lognormal(0, rng.choice([0, 0.1, 3, 80]), (2, points, repeats))
    errors *= rng.random(errors.shape) >= rng.choice([0, 0, 0.5, 1])
    context = {"dev_standard_error": rng.choice([None, 0, 0.1, np.nan]), "baseline": rng.choice([None, 0, 1])}
    forecast = forecast_from(rng.integers(1, 5000, points), *errors, **context, metric=rng.choice(["mse", "f1"]))
    assert msgspec.json.decode(msgspec.json.encode(forecast), type=Forecast) == forecast
    for n in (1, 70, 5000, 1e6, 1e30):
        said = forecast.at(n)
        assert 0 <= said.low <= said.value <= said.high < np.inf


@pytest.mark.parametrize(
    ("sizes", "train", "dev", "cause"),
    [
        ([10, 20], [1, 1], [2, 2], "too few points"),
        ([10, 10, 10], [1, 1, 1], [2, 2, 2], "too few points"),
        ([], [], [], "too few points"),
        ([10, 20, 40], [1, 1, 1], [2, np.nan, 2], "dev holds NaN"),
        ([10, 20, 40], [1, 1], [2, 2, 2], "train has shape"),
        ([10, 20, 40], np.ones((3, 2)), np.ones((3, 4)), "same repeats"),
        ([10, 20, 40], [-1, -1, -1], [2, 2, 2], "negative"),
        ([0.1, 0.5, 1], [1, 1, 1], [2, 2, 2], "not fractions"),
        ([[10, 20, 40]], [1, 1, 1], [2, 2, 2], "flat list"),
        ([10, 20, 40], [1, 1, 1], [[2], [2, 2], [2]], "equal length"),
    ],
)
def test_bad_curves_name_their_cause(sizes, train, dev, cause):
    with pytest.raises(InputError, match=cause):
        extrapolate(sizes, train, dev, at=100)
