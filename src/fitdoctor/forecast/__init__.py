"""What more training rows would buy. Its modules are internal: import `extrapolate` from `fitdoctor`."""

from fitdoctor.forecast.cost import LabelCost, label_cost
from fitdoctor.forecast.curve import check_curve
from fitdoctor.forecast.extrapolation import forecast_from
from fitdoctor.forecast.remedy import added_rows, gain_between, is_too_wide, more_data
from fitdoctor.forecast.result import Forecast

__all__ = [
    "Forecast",
    "LabelCost",
    "added_rows",
    "check_curve",
    "forecast_from",
    "gain_between",
    "is_too_wide",
    "label_cost",
    "more_data",
]
