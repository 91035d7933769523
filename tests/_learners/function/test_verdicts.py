"""With few fits, a verdict needs evidence both ways, and a gain must be more than a seed's luck."""

import re
from functools import partial

import numpy as np
import pytest
from msgspec import structs

import fitdoctor


def helping(found):
    return [remedy for remedy in found.remedies if remedy.status == "helps"]


def test_a_sound_model_is_a_good_fit_once_both_ways_were_tried(line, ridge):
    tried = set()

    def train(X, y, *, weight_decay=1.0, device="cpu"):
        tried.add(weight_decay)
        return ridge(X, y, weight_decay=weight_decay)

    found = fitdoctor.diagnose(*line, train)
    assert found.verdict == "good_fit"
    assert min(tried) < 1 < max(tried)
    assert any(note.startswith("Not varied: device.") for note in found.notes)


def test_too_few_fits_to_look_both_ways_give_no_good_fit(line, ridge):
    found = fitdoctor.diagnose(
        *line, lambda X, y, weight_decay=1.0: ridge(X, y, weight_decay=weight_decay), max_fits=1.5
    )
    assert found.verdict == "inconclusive"
    assert "raise max_fits" in found.reason


@pytest.mark.parametrize("grip", [0, 7])
def test_nothing_is_said_of_settings_that_could_not_be_varied(line, ridge, grip):
    found = fitdoctor.diagnose(*line, lambda X, y, grip=grip: ridge(X, y, weight_decay=10.0**grip))
    assert found.verdict == "inconclusive"


@pytest.mark.parametrize("values", [[7, 5, 3, 1], [6, 4, 2, 0], ["7", "3", "0"]])
def test_declared_values_are_searched(line, ridge, values):
    def train(X, y, grip=5):
        return ridge(X, y, weight_decay=10.0 ** int(grip))

    found = fitdoctor.diagnose(*line, train, search={"grip": values})
    assert found.verdict == "high_bias"
    assert int(helping(found)[0].settings["grip"]) <= 1


@pytest.mark.parametrize(
    ("search", "cause"), [({"decay": [1]}, "no setting 'decay'"), ({"weight_decay": 1}, "a list of")]
)
def test_a_wrong_search_is_refused(line, ridge, search, cause):
    with pytest.raises(fitdoctor.InputError, match=cause):
        fitdoctor.diagnose(*line, ridge, search=search)


def test_too_little_penalty_is_high_variance(line, ridge):
    X = np.c_[line[0], np.random.default_rng(1).normal(size=(600, 330))]
    found = fitdoctor.diagnose(
        X,
        line[1] / 4 + X[:, 4:].std(0).mean() * np.sin(np.arange(600)),
        lambda X, y, l2=0.0: ridge(X, y, weight_decay=l2),
    )
    assert found.verdict == "high_variance"
    assert helping(found)[0].settings["l2"] >= 10


def with_luck(ridge, run, spread):
    def train(X, y, *, width=32, dropout=0.1, lr=0.01, seed=0):
        luck = np.random.default_rng([run, seed, width, int(dropout * 1e3), int(lr * 1e7)]).normal(0, spread)
        predict = ridge(X, y, weight_decay=1)
        return lambda X: predict(X) + luck

    return train


def test_the_luck_of_seeds_seldom_passes_for_a_gain(line, ridge):
    runs = [fitdoctor.diagnose(*line, with_luck(ridge, run, 0.6)) for run in range(20)]
    assert sum(bool(helping(found)) for found in runs) <= 1


def test_the_interval_of_dev_error_grows_with_the_spread_between_seeds(line, ridge):
    def share(found):
        return (found.dev.high - found.dev.low) / found.dev.value

    steady, unsteady = (fitdoctor.diagnose(*line, with_luck(ridge, 0, spread)) for spread in (0, 1.5))
    assert share(unsteady) > 2 * share(steady)
    assert unsteady.verdict == "inconclusive"
    assert any("Another seed moves dev error" in note for note in unsteady.notes)


def test_a_part_of_the_advice_is_not_listed_to_skip(line, ridge):
    found = fitdoctor.diagnose(*line, partial(ridge, weight_decay=1e6), max_fits=4)
    best = structs.replace(found.remedies[0], kind="several_settings", title="Train longer and lower the penalty")
    parts = [
        structs.replace(best, kind="other", title=title, detail="l2=9", status="no_effect")
        for title in ("Lower the penalty", "Raise the penalty")
    ]
    (skip,) = re.findall("Skip.*", str(structs.replace(found, remedies=(best, *parts, *found.remedies[1:]))))
    assert "raise the penalty" in skip.lower()
    assert "lower the penalty" not in skip.lower()


def test_a_large_gain_that_one_repeat_cannot_confirm_is_no_good_fit(ridge):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4))

    def train(X, y, *, epochs=3, seed=0):
        predict = ridge(X, y, weight_decay=0)
        return lambda X: predict(X) * (0.1 if epochs <= 3 else 1) + 0.45 * seed

    found = fitdoctor.diagnose(X, X @ [3.0, -2.0, 1.0, 0.0] + rng.normal(size=2000), train, max_fits=4)
    assert found.reference.value < found.dev.value / 5
    assert found.verdict in ("high_bias", "inconclusive")


def settings_tried(line, ridge, error_of, **start):
    """`error_of` gives the size of a constant that the settings add to every prediction."""
    tried = []

    def train(X, y, **settings):
        tried.append(settings)
        predict = ridge(X, y, weight_decay=1)
        return lambda X: predict(X) + error_of(**settings)

    return tried, fitdoctor.diagnose(*line, partial(train, **start))


def test_a_lower_rate_for_more_epochs_is_found(line, ridge):
    def error_of(lr, epochs):
        return 100 * lr + 10 * abs(np.log(lr * epochs / 0.3))

    _, found = settings_tried(line, ridge, error_of, lr=0.03, epochs=10)
    best = helping(found)[0].settings
    assert best["lr"] < 0.03
    assert best["epochs"] > 10


def test_no_fit_costs_over_fifty_times_the_first(line, ridge):
    tried, found = settings_tried(line, ridge, lambda epochs, depth: 50 / (epochs * depth) ** 0.5, epochs=1, depth=1)
    assert 20 <= max(each["epochs"] * each["depth"] for each in tried) <= 50
    assert found.remedies[0].status == "helps"


def test_a_network_that_too_high_a_rate_left_stuck_is_freed_early(line, ridge):
    rates = []

    def train(X, y, *, lr=0.1, epochs=10, dropout=0.0):
        rates.append(lr)
        return ridge(X, y, weight_decay=1 if lr < 0.02 else 1e12)

    found = fitdoctor.diagnose(*line, train)
    assert helping(found)[0].settings["lr"] < 0.02
    assert [lr for lr in rates if lr != 0.1][:2] == [0.3, 0.01]
