"""Checks for data and training that would make a diagnosis wrong. Its modules are internal."""

from fitdoctor.checks.checked import Checked
from fitdoctor.checks.counts import missing_target
from fitdoctor.checks.data import check_data
from fitdoctor.checks.fits import check_failures, check_training, failed_fits, training_health
from fitdoctor.checks.shift import Shift, find_shifts, typical_rows

__all__ = [
    "Checked",
    "Shift",
    "check_data",
    "check_failures",
    "check_training",
    "failed_fits",
    "find_shifts",
    "missing_target",
    "training_health",
    "typical_rows",
]
