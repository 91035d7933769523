"""Pipeline steps that appear in the code of remedies."""

from fitdoctor.models.steps import AddTerms, DropColumns, KeepBest

__all__ = ["AddTerms", "DropColumns", "KeepBest"]
