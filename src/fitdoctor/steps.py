"""Pipeline steps, wrappers and features that appear in the code of remedies."""

from fitdoctor.models.adaptation import MuteColumns, Reweighted
from fitdoctor.models.augmentation import Augmented, with_augmentation
from fitdoctor.models.blend import BlendClassifier, BlendRegressor
from fitdoctor.models.calibration import Calibrated
from fitdoctor.models.composition import unfitted_copy
from fitdoctor.models.early_stopping import with_early_stopping
from fitdoctor.models.embed import Embed
from fitdoctor.models.features import (
    Count,
    Difference,
    GroupMean,
    GroupRank,
    Product,
    Ratio,
    Rotation,
    TargetMean,
)
from fitdoctor.models.folds import Folds
from fitdoctor.models.log_target import LogTarget
from fitdoctor.models.neighbourhoods import NeighbourMean
from fitdoctor.models.past import PastMean
from fitdoctor.models.several_labels import EachLabel
from fitdoctor.models.steps import AddTerms, ClipToRange, DropColumns, KeepBest
from fitdoctor.models.with_features import WithFeatures

__all__ = [
    "AddTerms",
    "Augmented",
    "BlendClassifier",
    "BlendRegressor",
    "Calibrated",
    "ClipToRange",
    "Count",
    "Difference",
    "DropColumns",
    "EachLabel",
    "Embed",
    "Folds",
    "GroupMean",
    "GroupRank",
    "KeepBest",
    "LogTarget",
    "MuteColumns",
    "NeighbourMean",
    "PastMean",
    "Product",
    "Ratio",
    "Reweighted",
    "Rotation",
    "TargetMean",
    "WithFeatures",
    "unfitted_copy",
    "with_augmentation",
    "with_early_stopping",
]
