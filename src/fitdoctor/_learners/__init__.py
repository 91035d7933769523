"""Internal. What the method needs of a model, and how each kind of model provides it.

Other packages use only the names below, so that none of them looks inside an estimator.
"""

from fitdoctor._learners.failures import attempt, cannot_fit
from fitdoctor._learners.function.model import holds_function
from fitdoctor._learners.function.spec import FunctionSpec, function_spec
from fitdoctor._learners.importing import NamedFunction, NamedModel
from fitdoctor._learners.model_warnings import recorded_warnings, warning_notes, warning_texts
from fitdoctor._learners.protocol import Cost, Direction, Learner, Preparation, Problem, Scope, Trained, Traits
from fitdoctor._learners.sklearn.final_model import ignoring_columns, labels_of, with_labels, with_threshold
from fitdoctor._learners.sklearn.model_spec import (
    DEFAULT_MODEL,
    Model,
    ModelSpec,
    constant_learners,
    model_spec,
)
from fitdoctor._learners.sklearn.portfolio import BOOSTING, ISOTROPIC, KERNEL, NETWORK, portfolio, suited_to
from fitdoctor.models.blend import blend_of, sharpened
from fitdoctor.models.network_code import Compilation

__all__ = [
    "BOOSTING",
    "DEFAULT_MODEL",
    "ISOTROPIC",
    "KERNEL",
    "NETWORK",
    "Compilation",
    "Cost",
    "Direction",
    "FunctionSpec",
    "Learner",
    "Model",
    "ModelSpec",
    "NamedFunction",
    "NamedModel",
    "Preparation",
    "Problem",
    "Scope",
    "Trained",
    "Traits",
    "attempt",
    "blend_of",
    "cannot_fit",
    "constant_learners",
    "function_spec",
    "holds_function",
    "ignoring_columns",
    "labels_of",
    "model_spec",
    "portfolio",
    "recorded_warnings",
    "sharpened",
    "suited_to",
    "warning_notes",
    "warning_texts",
    "with_labels",
    "with_threshold",
]
