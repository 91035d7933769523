"""Pipeline steps and wrappers that appear in the code of remedies."""

from fitdoctor.models.adaptation import MuteColumns, Reweighted
from fitdoctor.models.steps import AddTerms, DropColumns, KeepBest

__all__ = ["AddTerms", "DropColumns", "KeepBest", "MuteColumns", "Reweighted"]
