"""The catalogue of remedies, for those that are tested by refitting and those that are only suggested."""

from dataclasses import dataclass, field, replace
from typing import Self

from fitdoctor._core.results import Fault, Remedy


@dataclass(frozen=True)
class RemedyKind:
    """A direction of change, such as a larger penalty. `name` is stored as `Remedy.kind`."""

    name: str
    title: str
    cures: Fault | None = None
    hint: str = field(default="", compare=False)  # how to try it by hand, where the model cannot be refitted
    keeps_family: bool = True

    def titled(self, title: str) -> Self:
        """The same kind in the words of one model family. Each title is a remedy of its own in a diagnosis."""
        return replace(self, title=title)

    def untested(self, hint: str | None = None) -> Remedy:
        return Remedy(kind=self.name, status="untested", title=self.title, detail=hint or self.hint, cures=self.cures)


RICHER_MODEL = RemedyKind(
    "richer_model", "Use a richer model", "bias", "A bigger network, deeper trees or more rounds."
)
LESS_PENALTY = RemedyKind("less_regularization", "Lower the penalty", "bias", "Lower any dropout too.")
MORE_TERMS = RemedyKind(
    "polynomial_features", "Add polynomial or spline terms", "bias", "They let a linear model bend."
)
MORE_FEATURES = RemedyKind("more_features", "Keep more columns or components", "bias")
NEW_FEATURES = RemedyKind(
    "new_features", "Find new features", "bias", "Read the worst dev rows to see what is missing."
)
WIDER_NETWORK = RemedyKind("wider_network", "Use a wider network", "bias")
DEEPER_NETWORK = RemedyKind("deeper_network", "Use a deeper network", "bias")
ACTIVATION = RemedyKind("activation", "Use another activation", "bias")
DECAY = RemedyKind("decay", "Decay the learning rate", "bias")

TRAIN_LONGER = RemedyKind("train_longer", "Train longer", "bias", "A model that has not converged looks biased.")
NORMALIZE = RemedyKind("normalize_inputs", "Normalise the inputs", "bias", "Unlike scales hamper gradient descent.")
LEARNING_RATE = RemedyKind("learning_rate", "Change the learning rate", "bias", "Try ten times it, and a tenth.")
LOWER_RATE = RemedyKind("learning_rate", "Lower the learning rate", "bias", "Try a tenth of it.")
HIGHER_RATE = RemedyKind("learning_rate", "Raise the learning rate", "bias")
SMALLER_BATCHES = RemedyKind("batch_size", "Use smaller batches", "bias")
OPTIMIZER = RemedyKind("optimizer", "Use another optimiser", "bias", "Try Adam, or a decay of the learning rate.")
INITIALIZATION = RemedyKind(
    "initialization", "Use He initialisation", "bias", "It keeps a deep network's gradients sound."
)
TRAINING_BUNDLE = RemedyKind("training_bundle", "Change the training settings together", "bias")

SIMPLER_MODEL = RemedyKind(
    "simpler_model", "Use a simpler model", "variance", "A smaller network, shallower trees or more neighbours."
)
MORE_PENALTY = RemedyKind("more_regularization", "Raise the penalty", "variance", "Try steps of 3 to 10 times.")
DROPOUT = RemedyKind("dropout", "Use dropout", "variance", "In a network, it combines with the penalty.")
EARLY_STOPPING = RemedyKind("early_stopping", "Stop early", "variance", "Keep the weights that are best on dev.")
TRAIN_SHORTER = RemedyKind("early_stopping", "Stop training sooner", "variance")
SLOWER_RATE = RemedyKind("learning_rate", LOWER_RATE.title, "variance")  # for a model that trains soundly
LARGER_BATCHES = RemedyKind("batch_size", "Use larger batches", "variance")
AUGMENTATION = RemedyKind("augmentation", "Augment the training images", "variance")
SMALLER_STEPS = RemedyKind("learning_rate", "Lower the learning rate, and use more rounds", "variance")
SUBSAMPLING = RemedyKind("subsampling", "Grow each tree on a sample of the rows", "variance")
FEWER_FEATURES = RemedyKind(
    "fewer_features", "Use fewer features", "variance", "Drop those that tell least about the target."
)
SMALLER_NETWORK = RemedyKind("smaller_network", "Use a smaller network", "variance")
MORE_TREES = RemedyKind("more_trees", "Use more trees", "variance")
CLIP_OUTLIERS = RemedyKind("clip_outliers", "Clip outlying inputs", "variance")
MORE_DATA = RemedyKind("more_data", "Collect more rows", "variance", "A learning curve shows how many it would take.")

REWEIGHT = RemedyKind(
    "reweight", "Weight the training rows toward the dev set", "mismatch", "Compare train and dev rows to find them."
)
DROP_SHIFTED = RemedyKind(
    "drop_shifted_columns", "Drop shifted columns", "mismatch", "Those that differ between the sources."
)
IMAGES_LIKE_DEV = RemedyKind("augmentation", "Augment the training images to look like dev's", "mismatch")
DEV_LIKE_ROWS = RemedyKind(
    "dev_like_rows",
    "Add training rows like the dev set's",
    "mismatch",
    "Only rows of that kind close this gap.",
    keeps_family=False,
)

DISTANCE_WEIGHTS = RemedyKind("weighting", "Weight neighbours by distance")
OTHER_VALUE = RemedyKind("other_value", "Change a setting")
OTHER_FAMILY = RemedyKind("other_family", "Switch to another model family", keeps_family=False)
PRETRAINED = RemedyKind("pretrained", "Use a pretrained encoder", keeps_family=False)
BLEND = RemedyKind("blend", "Blend models")  # a step of tuning
ENSEMBLE = RemedyKind("ensemble", "Blend it with other models", keeps_family=False)
TOGETHER = RemedyKind("combination", "Make the best changes together")
LOG_TARGET = RemedyKind("transformed_target", "Train on the logarithm of the target")
RELATIVE_TARGET = LOG_TARGET.titled("Predict the target relative to its recent level")
ADD_FEATURES = NEW_FEATURES.titled("Add new features")
ADD_PAST = NEW_FEATURES.titled("Add the target's own past as features")
CALIBRATION = RemedyKind("calibration", "Calibrate the probabilities")
NO_CLASS_WEIGHTS = CALIBRATION.titled("Stop rebalancing the classes")

# By name, since a stored remedy has only that.
BETTER_TRAINING = frozenset(
    kind.name for kind in (TRAIN_LONGER, NORMALIZE, LEARNING_RATE, OPTIMIZER, INITIALIZATION, TRAINING_BUNDLE)
)
PENALTIES = frozenset(kind.name for kind in (MORE_PENALTY, LESS_PENALTY, DROPOUT))


def switch_to(family: str) -> RemedyKind:
    return OTHER_FAMILY.titled(f"Switch to {family}")
