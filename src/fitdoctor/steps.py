"""Pipeline steps and wrappers that appear in the code of remedies."""

from fitdoctor.models.adaptation import MuteColumns, Reweighted
from fitdoctor.models.steps import AddTerms, ClipToRange, DropColumns, KeepBest

__all__ = ["AddTerms", "ClipToRange", "DropColumns", "KeepBest", "MuteColumns", "Reweighted"]
