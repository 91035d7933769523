import numpy as np
import pytest

from fitdoctor._search.blend_weights import best_mix

ROWS = 20_000


def independent(*spreads):
    return np.random.default_rng(0).normal(size=(len(spreads), ROWS, 1)) * np.array(spreads)[:, None, None]


def test_independent_errors_are_weighted_by_their_precision():
    mix = best_mix(independent(1, 2, 1e6), np.ones(ROWS), None, lambda members: -1)
    assert mix.members.tolist() == [0, 1]
    assert mix.weights == pytest.approx([0.8, 0.2], abs=0.01)


def test_a_flawless_model_stands_alone():
    assert best_mix(independent(1, 0, 0), np.ones(ROWS), None, lambda members: -1).weights.tolist() == [1]


def test_absolute_error_forgives_rare_large_errors():
    residuals = independent(0.1, 1)
    residuals[0, :100] = 100
    squared, absolute = (best_mix(residuals, np.ones(ROWS), each, lambda members: -1) for each in (None, 0.5))
    assert squared.members[squared.weights.argmax()] == 1
    assert absolute.members[absolute.weights.argmax()] == 0


def test_a_slow_member_goes_only_where_it_adds_little():
    def overtime(members):
        return 1 if 1 in members else -1

    twins = independent(1, 0.05, 0.05)
    twins[1:] += twins[0]
    assert best_mix(twins[1:], np.ones(ROWS), None, overtime).members.tolist() == [0]
    assert best_mix(independent(1, 1), np.ones(ROWS), None, overtime).members.tolist() == [0, 1]


def test_a_quantile_is_blended_toward_its_own_level():
    noise = independent(1)[0]
    residuals = np.stack([0 - noise, 3 - noise])  # constant predictions of 0 and 3; the 0.9 quantile is 1.28
    assert 3 * best_mix(residuals, np.ones(ROWS), 0.9, lambda members: -1).weights[1] == pytest.approx(1.28, abs=0.2)
