"""Finds new features among those that can be made from the columns at hand. Its modules are internal."""

from fitdoctor.features.additions import Addition
from fitdoctor.features.past import Past
from fitdoctor.features.search import Residuals, find_features

__all__ = ["Addition", "Past", "Residuals", "find_features"]
