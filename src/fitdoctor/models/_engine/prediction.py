"""The forward pass of a fitted network. It is plain numpy, so that predicting never waits for the compiler."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from fitdoctor._core.types import Array, Matrix
from fitdoctor.models._engine.architecture import LEAK, Activation, Architecture
from fitdoctor.models._engine.blas import one_blas_thread
from fitdoctor.models._engine.scaling import Scale, spans

ACTIVATE: dict[Activation, Callable[[Array], Array]] = {
    Activation.RELU: lambda z: np.maximum(z, 0),
    Activation.LEAKY_RELU: lambda z: np.maximum(z, LEAK * z),
    Activation.TANH: np.tanh,
    Activation.SIGMOID: expit,
}


def outputs_of(architecture: Architecture, theta: Array, X: Matrix, scale: Scale) -> Array:
    """Predictions for regression, logits for classification."""
    (first, first_intercepts), *later = zip(*architecture.unpack(theta), strict=True)
    outputs = np.empty((X.shape[0], architecture.widths[-1]), theta.dtype)
    with one_blas_thread():
        for span in spans(X.shape[0], max(architecture.widths)):
            z = scale.apply(X[span], theta.dtype) @ first + first_intercepts
            for weights, intercepts in later:
                z = ACTIVATE[architecture.activation](z) @ weights + intercepts
            outputs[span] = z
    return outputs
