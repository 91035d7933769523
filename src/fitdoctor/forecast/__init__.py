"""What more training rows would buy. Its modules are internal: import `extrapolate` from `fitdoctor`."""

from fitdoctor.forecast.curve import check_curve
from fitdoctor.forecast.extrapolation import forecast_from
from fitdoctor.forecast.remedy import added_rows, more_data
from fitdoctor.forecast.result import Forecast

__all__ = ["Forecast", "added_rows", "check_curve", "forecast_from", "more_data"]
