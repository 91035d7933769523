"""Finds new features among those that can be made from the columns at hand. Its modules are internal."""

from fitdoctor.features.search import Residuals, find_features
from fitdoctor.models.features import Feature

__all__ = ["Feature", "Residuals", "find_features"]
