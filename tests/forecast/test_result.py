import math

import msgspec
import numpy as np
import pytest

from fitdoctor import InputError
from fitdoctor.forecast import forecast_from, label_cost
from fitdoctor.forecast.result import Forecast

# Past 400 rows this is 1 + 400 / n.
HYPERBOLA = Forecast(
    sizes=(100, 200, 400),
    errors=(8.0, 4.0, 2.0),
    margins=(0.3, 0.2, 0.1),
    exponents=(1.0,),
    weights=(0.5,),
    spread_below=0.2,
    spread_above=0.1,
    widening=0.5,
    offset=0.0,
    steady=True,
    calibrated_rows=6400,
)


def changed(**fields):
    return msgspec.structs.replace(HYPERBOLA, **fields)


@pytest.mark.parametrize("n", [400, 401, 800, np.int64(4000), 1e9, 10**400])
def test_past_the_curve_the_value_is_the_closed_form(n):
    assert HYPERBOLA.at(n).value == pytest.approx(1 + 400 / n)


@pytest.mark.parametrize("n", [100, 150, 200, 399])
def test_inside_the_curve_the_value_follows_the_measurements(n):
    assert HYPERBOLA.at(n).value == pytest.approx(800 / n)


def test_under_the_curve_the_interval_allows_a_far_larger_error():
    said = HYPERBOLA.at(25)
    assert said.low < said.value == 8
    assert said.high > 3 * said.value


def test_the_interval_joins_the_measured_margin_and_the_spread():
    said = HYPERBOLA.at(400 * math.e)
    assert said.low == pytest.approx(said.value / math.exp(math.hypot(0.1, 0.2)))
    assert said.high == pytest.approx(said.value * math.exp(math.hypot(0.1, 0.1)))


def test_an_error_of_zero_has_an_interval_above_it():
    forecast = changed(errors=(0.1, 0.0, 0.0), offset=0.01)
    assert forecast.at(math.sqrt(100 * 200)).value == pytest.approx(0.05)
    assert forecast.at(800).low == forecast.at(800).value == 0 < forecast.at(800).high
    assert forecast.rows_needed(0) == 200


@pytest.mark.parametrize(("error", "rows"), [(1.3, 1334), (1.011, 36364), (2, 400), (3, 267), (9, 100)])
def test_rows_needed_inverts_the_forecast(error, rows):
    assert HYPERBOLA.rows_needed(error) == rows


@pytest.mark.parametrize("error", [0, 0.9, 1, 1.0001])
def test_an_error_at_or_under_the_limit_is_out_of_reach(error):
    assert HYPERBOLA.rows_needed(error) is None


def test_rows_needed_passes_over_a_dip_before_a_peak():
    assert changed(errors=(1.0, 4.0, 2.0)).rows_needed(3) == 267


@pytest.mark.parametrize("bad", [-1, math.nan, math.inf, -math.inf, "many", None, True, [1, 2]])
def test_bad_arguments_are_named(bad):
    with pytest.raises(InputError, match="rows"):
        HYPERBOLA.at(bad)
    with pytest.raises(InputError, match="error"):
        HYPERBOLA.rows_needed(bad)


def test_a_forecast_needs_at_least_one_row():
    with pytest.raises(InputError, match="1 or more"):
        HYPERBOLA.at(0.5)


def test_the_cost_of_a_target_error_follows_the_forecast_and_its_interval():
    forecast = forecast_from([100, 200, 400, 800], [0.01, 0.02, 0.03, 0.04], [0.30, 0.22, 0.17, 0.14])
    cost = label_cost(forecast, "error", 800, 0.11, price=2)
    assert forecast.at(800 + cost.rows).value <= 0.11 < forecast.at(799 + cost.rows).value
    assert forecast.at(800 + cost.fewest).low <= 0.11 < forecast.at(799 + cost.fewest).low
    assert cost.cost == 2 * cost.rows
    assert f"{cost.rows:,} more rows (a cost of {cost.cost:,.0f})" in str(cost)
    assert "too wide to decide on" in str(label_cost(forecast, "error", 800, 0.08, None))
    assert "reached already" in str(label_cost(forecast, "error", 800, 0.2, None))
    assert "out of reach" in str(label_cost(forecast, "error", 800, 0.0, None))
