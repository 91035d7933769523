"""Pipeline steps and wrappers that appear in the code of remedies."""

from fitdoctor.models.adaptation import MuteColumns, Reweighted
from fitdoctor.models.augmentation import Augmented, with_augmentation
from fitdoctor.models.composition import unfitted_copy
from fitdoctor.models.embed import Embed
from fitdoctor.models.several_labels import EachLabel
from fitdoctor.models.steps import AddTerms, ClipToRange, DropColumns, KeepBest

__all__ = [
    "AddTerms",
    "Augmented",
    "ClipToRange",
    "DropColumns",
    "EachLabel",
    "Embed",
    "KeepBest",
    "MuteColumns",
    "Reweighted",
    "unfitted_copy",
    "with_augmentation",
]
