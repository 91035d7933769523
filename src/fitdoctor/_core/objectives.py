"""What a model is trained to estimate: the mean, the median or another quantile, and by which loss."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import xlogy

from fitdoctor._core.types import FloatArray

LEAST_MEAN = 1e-100  # a deviance divides by the prediction


@dataclass(frozen=True)
class Objective:
    """A loss for each row. "other" is one that we cannot write down, such as a function of the user's."""

    kind: Literal["squared", "log", "absolute", "pinball", "deviance", "other"] = "squared"
    quantile: float = 0.5  # of "absolute" and "pinball"
    power: float = 0.0  # of a Tweedie deviance: 1 is Poisson's, and 2 is the gamma deviance

    @property
    def is_mean(self) -> bool:
        """Squared error or a classifier's loss, which any model serves as it comes."""
        return self.kind in ("squared", "log")

    @property
    def estimates_mean(self) -> bool:
        return self.is_mean or self.kind == "deviance"

    @property
    def estimates_quantile(self) -> bool:
        return self.kind in ("absolute", "pinball")

    @property
    def estimand(self) -> str:
        """For sentences, as in "it estimates the 0.9 quantile"."""
        if self.estimates_quantile:
            return "the median" if self.quantile == 0.5 else f"the {self.quantile:g} quantile"
        return "the mean" if self.estimates_mean else "what its objective defines"

    def loss(self, y: FloatArray, y_pred: FloatArray) -> FloatArray:
        """On scikit-learn's scales. Squared error stands in for "log" and "other"."""
        residuals, p = y - y_pred, self.power
        if self.kind == "absolute":
            return np.abs(residuals)
        if self.kind == "pinball":
            return residuals * (self.quantile - (residuals < 0))
        if self.kind != "deviance":
            return residuals**2
        y_pred = np.maximum(y_pred, LEAST_MEAN)
        if p == 1:
            half = xlogy(y, y / y_pred) - residuals
        elif p == 2:
            half = np.log(y_pred / y) + residuals / y_pred
        else:
            half = y ** (2 - p) / ((1 - p) * (2 - p)) - y * y_pred ** (1 - p) / (1 - p) + y_pred ** (2 - p) / (2 - p)
        return 2 * np.maximum(half, 0)

    def negative_gradient(self, y: FloatArray, y_pred: FloatArray) -> FloatArray:
        """The residual that a further model should explain, up to a constant factor.

        It is taken in the prediction, or for a deviance in its logarithm. For a classifier, give 0 or 1 and the
        probability.
        """
        residuals = y - y_pred
        if self.estimates_quantile:
            return np.where(residuals == 0, 0.0, self.quantile - (residuals < 0))
        if self.kind == "deviance":
            return residuals * np.maximum(y_pred, LEAST_MEAN) ** (1 - self.power)
        return residuals

    def allows(self, y: FloatArray) -> bool:
        """Whether the loss is defined for these targets."""
        return self.kind != "deviance" or bool(np.all(y >= 0 if self.power < 2 else y > 0))


SQUARED, LOG, ABSOLUTE, OTHER = Objective(), Objective("log"), Objective("absolute"), Objective("other")


def pinball(quantile: float) -> Objective:
    return Objective("pinball", quantile=float(quantile))


def deviance(power: float) -> Objective:
    """The power 0 is squared error. None is defined between 0 and 1."""
    return Objective("deviance", power=float(power)) if power >= 1 else SQUARED


POISSON, GAMMA = deviance(1), deviance(2)
