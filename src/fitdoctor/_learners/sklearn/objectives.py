"""Reads what a regressor is trained to estimate off its hyperparameters."""

import re
from numbers import Real

from sklearn.compose import TransformedTargetRegressor

from fitdoctor._core.objectives import ABSOLUTE, GAMMA, OTHER, POISSON, SQUARED, Objective, deviance, pinball
from fitdoctor._core.types import Estimator
from fitdoctor._learners.sklearn.families import class_names
from fitdoctor._learners.sklearn.hyperparameters import Params
from fitdoctor._learners.sklearn.inspection import parts_of, tags_of
from fitdoctor.models.composition import final_estimator_of

LOSS_BY_CLASS = {
    "sklearn.QuantileRegressor": "quantile",
    "sklearn.PoissonRegressor": "poisson",
    "sklearn.GammaRegressor": "gamma",
    "sklearn.TweedieRegressor": "tweedie",
}
LOSS_PARAMS = ("loss_function", "objective", "loss", "criterion")  # the first that is set names the loss
# As scikit-learn, LightGBM, XGBoost and CatBoost spell them, in lower case and without XGBoost's prefix.
PLAIN_LOSSES = {
    **dict.fromkeys(("absolute_error", "absoluteerror", "mean_absolute_error", "mae", "l1", "regression_l1"), ABSOLUTE),
    **dict.fromkeys(("mape", "mean_absolute_percentage_error", "squaredlogerror", "expectile"), OTHER),
    "poisson": POISSON,
    "gamma": GAMMA,
}
QUANTILE_PARAMS, POWER_PARAMS = ("quantile", "quantile_alpha", "alpha"), ("power", "tweedie_variance_power")
USUAL_POWER = 1.5  # of LightGBM and XGBoost, where it is unset


def objective_of(model: Estimator) -> Objective:
    """Robust losses such as Huber's count as squared error, since they aim at the mean too."""
    final = final_estimator_of(model).estimator
    if tags_of(final).estimator_type == "classifier" or hasattr(final, "predict_proba"):
        return SQUARED
    params, classes = final.get_params(deep=False), class_names(final)
    by_class = (LOSS_BY_CLASS[name] for name in classes if name in LOSS_BY_CLASS)
    loss = next(by_class, None) or next((params[name] for name in LOSS_PARAMS if params.get(name) is not None), "")
    if not isinstance(loss, str):
        return OTHER if {"lightgbm.LGBMModel", "xgboost.XGBModel", "catboost.CatBoost"} & set(classes) else SQUARED
    objective = _named(loss.lower(), params, usual_quantile=0.9 if "lightgbm.LGBMModel" in classes else 0.5)
    # A quantile survives a change of the target's scale, and a deviance does not.
    rescaled = any(isinstance(part, TransformedTargetRegressor) for _, part in parts_of(model))
    return SQUARED if rescaled and objective.kind == "deviance" else objective


def boosting_loss(objective: Objective) -> dict[str, object]:
    """The hyperparameters with which scikit-learn's histogram boosting estimates the same."""
    if objective.kind == "pinball":
        return {"loss": "quantile", "quantile": objective.quantile}
    if objective.kind == "deviance":
        return {"loss": "gamma" if objective.power >= 2 else "poisson"}
    return {"loss": "absolute_error"} if objective == ABSOLUTE else {}


def _named(loss: str, params: Params, usual_quantile: float) -> Objective:
    name, _, options = re.sub("^(reg|count):", "", loss).partition(":")
    if written := re.search(r"(alpha|power)=([\d.e-]+)", options):  # as in CatBoost's "Quantile:alpha=0.9"
        params = {written[1]: float(written[2])}

    def first_set(names: tuple[str, ...], default: float) -> object:
        return next((params[each] for each in names if params.get(each) is not None), default)

    if name in ("quantile", "quantileerror"):
        quantile = first_set(QUANTILE_PARAMS, usual_quantile)
        return pinball(float(quantile)) if isinstance(quantile, Real) and 0 < float(quantile) < 1 else OTHER
    if name == "tweedie":
        return deviance(float(power)) if isinstance(power := first_set(POWER_PARAMS, USUAL_POWER), Real) else OTHER
    return PLAIN_LOSSES.get(name, SQUARED)
