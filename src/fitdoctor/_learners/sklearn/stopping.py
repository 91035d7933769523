"""Which models stop early on rows that must be chosen for them."""

from typing import NamedTuple, Self

from sklearn.utils.validation import has_fit_parameter

from fitdoctor._core.types import Estimator
from fitdoctor._data.dataset import UserData
from fitdoctor._data.given_rows import count_rows
from fitdoctor._learners.sklearn.families import class_names
from fitdoctor._learners.sklearn.hyperparameters import Params
from fitdoctor.models.network import NeuralNetwork

BOOSTING_LIBRARIES = {"lightgbm.LGBMModel", "xgboost.XGBModel", "catboost.CatBoost"}
# Any of these makes one of them want an evaluation set.
NEED_ROWS = (
    *("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change"),
    *("od_wait", "od_pval", "use_best_model"),
)
AUTOMATIC_FROM = 10_000  # rows; on more, histogram boosting stops early by default


class DependentRows(NamedTuple):
    """The rows have groups or times, so a random share of them is no fair test."""

    in_order: bool
    size: int

    @classmethod
    def of(cls, data: UserData) -> Self | None:
        timed = data.roles.time is not None
        return cls(timed, count_rows(data.y, "y")) if timed or data.roles.groups is not None else None


def needs_held_out_rows(final: Estimator, params: Params, rows: DependentRows | None, our_choice: bool) -> bool:
    """`params` are the final estimator's. With `our_choice`, it is not the user who made it stop early."""
    if BOOSTING_LIBRARIES.intersection(class_names(final)):
        callbacks = (type(each).__name__ for each in params.get("callbacks") or ())
        return any((params.get(name) or 0) > 0 for name in NEED_ROWS) or "EarlyStopping" in callbacks
    if rows is None or not (isinstance(final, NeuralNetwork) or (our_choice and has_fit_parameter(final, "X_val"))):
        return False
    stops = params.get("early_stopping")
    return stops is True or (stops == "auto" and rows.size > AUTOMATIC_FROM)
