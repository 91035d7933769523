"""Each model family's hyperparameters and their direction. A new family is one row of FAMILIES."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

from sklearn.linear_model import Ridge

from fitdoctor._core.remedies import (
    DISTANCE_WEIGHTS,
    EARLY_STOPPING,
    LEARNING_RATE,
    LESS_PENALTY,
    MORE_PENALTY,
    MORE_TREES,
    RICHER_MODEL,
    SIMPLER_MODEL,
    SMALLER_STEPS,
    SUBSAMPLING,
)
from fitdoctor._core.types import Estimator
from fitdoctor._learners.sklearn.hyperparameters import (
    HIGHER,
    LOWER,
    Factors,
    Family,
    Hyperparameter,
    Option,
    Params,
    Shape,
    Values,
    iterations,
    penalty,
    switch,
)
from fitdoctor._learners.sklearn.networks import MLP, NETWORK, SKORCH
from fitdoctor._learners.sklearn.transformers import DEGREE, TRANSFORMERS

simpler, richer = SIMPLER_MODEL.titled, RICHER_MODEL.titled
DEEPER = richer("Use deeper trees")
SHALLOW = 6
LEAST_RATE, MOST_ROUNDS = 0.01, 3000
LOW_RATE = 0.1  # on many rows, halving a rate this low gains as much as dividing it by three
SAMPLED_SHARE = 0.6  # of the rows, for each tree


def _share_of_columns(value: Any, shape: Shape) -> float:
    count = {"sqrt": math.sqrt(shape.width), "log2": math.log2(shape.width), None: shape.width}.get(value, value)
    return count if isinstance(value, float) else max(count, 1) / shape.width


def _leaf_rows(value: float, shape: Shape) -> float:
    return value * shape.rows if isinstance(value, float) else value


def _unlimited(value: int | None, shape: Shape) -> int | None:
    return None if value is None or value <= 0 else value


def _kernel_width(value: Any, shape: Shape) -> float:
    if value == "scale":
        return 1 / (shape.width * shape.variance)
    return 1 / shape.width if value in (None, "auto") else value


def _or_default(default: float) -> Callable[[float | None, Shape], float]:
    """For a hyperparameter whose None stands for the library's default."""
    return lambda value, shape: default if value is None else value


def _penalised(params: Params) -> bool:
    return params.get("penalty", "l2") is not None


def _grows_trees(params: Params) -> bool:
    return params.get("booster") != "gblinear"


def _has_catboost_rate(params: Params) -> bool:
    return any(params.get(name) is not None for name in ("learning_rate", "eta", "l2_leaf_reg", "reg_lambda"))


def _deeper_with_larger_leaves(params: Params) -> list[Params]:
    """Depth alone soon splits off single rows, which hides what it gains elsewhere."""
    if params["max_depth"] is None or params["max_depth"] > SHALLOW:
        return []
    depths = (params["max_depth"] + 2, params["max_depth"] + 4, None)
    return [{"max_depth": each, "min_samples_leaf": rows} for each in depths for rows in (5, 15, 40)]


def depth(*values: int | None, **more: Any) -> Hyperparameter:
    return Hyperparameter("max_depth", HIGHER, Values(*values), simpler("Use shallower trees"), DEEPER, **more)


def leaf_size(name: str, *values: float, **more: Any) -> Hyperparameter:
    return Hyperparameter(
        name,
        LOWER,
        Values(*values),
        simpler("Use larger leaves"),
        richer("Use smaller leaves"),
        allowed=lambda rows, shape: rows <= shape.rows / 4,
        **more,
    )


def leaf_count(name: str, *values: int | None, **more: Any) -> Hyperparameter:
    return Hyperparameter(name, HIGHER, Values(*values), simpler("Use fewer leaves"), richer("Use more leaves"), **more)


def column_share(name: str, *values: float, **more: Any) -> Hyperparameter:
    fewer, more_columns = simpler("Offer each split fewer columns"), richer("Offer each split more columns")
    return Hyperparameter(name, HIGHER, Values(*values), fewer, more_columns, patient=False, **more)


def rounds(name: str, **more: Any) -> Hyperparameter:
    values = Factors(2.5, 10, 3000, steps=4, whole=True)
    return Hyperparameter(
        name, HIGHER, values, simpler("Use fewer rounds"), richer("Use more rounds"), patient=False, **more
    )


def shrinkage(**more: Any) -> Hyperparameter:
    slower, faster = simpler("Lower the learning rate"), richer("Raise the learning rate")
    return Hyperparameter(
        "learning_rate", HIGHER, Factors(2.5, 0.01, 0.5, steps=5), slower, faster, patient=False, **more
    )


def smaller_steps(rounds: str, usual_rate: float | None = None) -> Option:
    """As far as before, in more rounds. `usual_rate` is the library's, where an unset rate stands for it."""

    def choices(params: Params, many_rows: bool = False) -> list[Params]:
        if not (rate := params["learning_rate"] or usual_rate) or not _grows_trees(params):
            return []
        slowdown = 2 if many_rows and rate <= LOW_RATE else 3
        count = slowdown * (params[rounds] or (1000 if rounds == "iterations" else 100))
        affordable = rate / slowdown >= LEAST_RATE and count <= MOST_ROUNDS
        return [{"learning_rate": float(f"{rate / slowdown:.2g}"), rounds: count}] * affordable

    return Option(SMALLER_STEPS, choices, on_many_rows=partial(choices, many_rows=True))


def subsampling(**more: object) -> Option:
    def all_rows(params: Params) -> bool:
        idle = params["subsample"] in (None, 1) or params.get("subsample_freq") == 0
        return idle and _grows_trees(params) and "goss" not in params.values()

    return switch(SUBSAMPLING, all_rows, subsample=SAMPLED_SHARE, **more)


def leaf_penalty(name: str, **more: Any) -> Hyperparameter:
    return Hyperparameter(
        name, LOWER, Values(0.0, 10.0, 100.0, 1000.0), MORE_PENALTY, LESS_PENALTY, patient=False, **more
    )


LINEAR = Family("linear", linear=True, needs_scaling=True)
SPARSE_LINEAR = replace(LINEAR, hyperparameters=(penalty("alpha", low=1e-6), iterations("max_iter")), iterative=True)
LINEAR_BY_C = replace(
    LINEAR,
    hyperparameters=(
        penalty("C", HIGHER, 1e-5, 1e4, applies=_penalised),
        # From scikit-learn 1.10 logistic regression has alpha = 1 / C, and refuses to be given both.
        penalty("alpha", low=1e-4, high=1e5, applies=lambda params: not isinstance(params.get("C"), Real)),
        iterations("max_iter"),
    ),
    iterative=True,
)
SGD = replace(
    SPARSE_LINEAR,
    hyperparameters=(penalty("alpha", low=1e-7, high=100, applies=_penalised), iterations("max_iter")),
    options=(
        switch(EARLY_STOPPING, early_stopping=True),
        switch(LEARNING_RATE.titled("Adapt the learning rate"), learning_rate="adaptive", eta0=1e-3),
    ),
)
GAMMA = Hyperparameter(
    "gamma",
    HIGHER,
    Factors(3, 1e-7, 1e3, steps=8),
    simpler("Widen the kernel"),
    richer("Narrow the kernel"),
    read=_kernel_width,
    applies=lambda params: params.get("kernel") in ("rbf", "poly", "polynomial", "sigmoid", "laplacian", "chi2", None),
)
CURVED_KERNEL = switch(richer("Use a curved kernel"), lambda params: params["kernel"] == "linear", kernel="rbf")
KERNEL = Family("kernel", options=(CURVED_KERNEL,), costly=True, needs_scaling=True, needs_scaled_target=True)
TREE = Family(
    "tree",
    (
        leaf_size("min_samples_leaf", 1, 3, 5, 10, 20, 40, 80, 160, 400, 1000, read=_leaf_rows),
        depth(1, 2, 3, 4, 5, 7, 9, 12, 16, None),
        replace(leaf_count("max_leaf_nodes", 4, 8, 16, 32, 64, 256, None), to_simpler=None),
        replace(penalty("ccp_alpha", low=1e-6), to_simpler=None, is_penalty=False),
    ),
    (Option(DEEPER, _deeper_with_larger_leaves, unordered=True),),
)
TREE_COUNT = Hyperparameter("n_estimators", LOWER, Values(30, 100), MORE_TREES, None)  # more only average away noise
FOREST = Family(
    "forest",
    (
        leaf_size("min_samples_leaf", 1, 3, 10, 30, 100, read=_leaf_rows),
        column_share("max_features", 0.05, 0.15, 0.33, 0.6, 1.0, read=_share_of_columns),
        depth(3, 6, 10, None, patient=False),
        replace(leaf_count("max_leaf_nodes", 16, 64, 256, None), to_simpler=None),
        TREE_COUNT,
    ),
    costly=True,
)
BOOSTING = Family("boosting", costly=True)
XGBOOST = replace(BOOSTING, aliases={"learning_rate": "eta", "reg_lambda": "lambda"})
XGBOOST_DEPTH = depth(
    1,
    2,
    4,
    6,
    9,
    12,
    read=lambda value, shape: 6 if value is None else value or None,
    patient=False,
    applies=_grows_trees,
)
XGBOOST_LEAF_SIZE = leaf_size(
    "min_child_weight", 0.2, 1, 5, 25, 100, read=_or_default(1), patient=False, applies=_grows_trees
)

FAMILIES: dict[str, Family] = {
    "fitdoctor.LinearModel": Family("linear", (penalty("l2"), DEGREE), linear=True),
    "fitdoctor.NeuralRegressor fitdoctor.NeuralClassifier": NETWORK,
    "fitdoctor.KernelModel": Family(  # it learns its own scales and penalty
        "kernel",
        options=(
            switch(simpler("Use a smoother kernel"), smooth=True),
            switch(richer("Use a rougher kernel"), smooth=False),
            switch(richer("Let the kernel mix the columns"), mixed=True),
            switch(simpler("Keep the kernel from mixing the columns"), mixed=False),
        ),
        costly=True,
    ),
    "sklearn.MLPRegressor sklearn.MLPClassifier": MLP,
    "sklearn.LinearRegression": replace(
        LINEAR,
        needs_scaling=False,
        penalised_form=lambda plain: Ridge(0.0, fit_intercept=plain.fit_intercept, positive=plain.positive),
    ),
    "sklearn.RidgeCV sklearn.RidgeClassifierCV sklearn.BayesianRidge sklearn.ARDRegression"
    " sklearn.LassoCV sklearn.ElasticNetCV sklearn.LogisticRegressionCV sklearn.LinearDiscriminantAnalysis": replace(
        LINEAR, needs_scaling=False
    ),
    "sklearn.Ridge sklearn.RidgeClassifier": replace(LINEAR, hyperparameters=(penalty("alpha"),)),
    "sklearn.ElasticNet sklearn.LassoLars sklearn.HuberRegressor sklearn.QuantileRegressor sklearn.PoissonRegressor"
    " sklearn.GammaRegressor sklearn.TweedieRegressor": SPARSE_LINEAR,
    "sklearn.LogisticRegression sklearn.LinearSVC sklearn.LinearSVR sklearn.PassiveAggressiveClassifier"
    " sklearn.PassiveAggressiveRegressor": LINEAR_BY_C,
    "sklearn.SGDRegressor sklearn.SGDClassifier sklearn.Perceptron": SGD,
    "sklearn.SVC sklearn.SVR sklearn.NuSVR": replace(KERNEL, hyperparameters=(penalty("C", HIGHER, 1e-3, 1e4), GAMMA)),
    "sklearn.NuSVC": replace(
        KERNEL,
        hyperparameters=(Hyperparameter("nu", LOWER, Values(0.03, 0.1, 0.25, 0.5), MORE_PENALTY, LESS_PENALTY), GAMMA),
    ),
    "sklearn.KernelRidge": replace(KERNEL, hyperparameters=(penalty("alpha", low=1e-5), GAMMA)),
    "sklearn.KNeighborsRegressor sklearn.KNeighborsClassifier": Family(
        "knn",
        (
            Hyperparameter(
                "n_neighbors",
                LOWER,
                Values(1, 2, 3, 5, 8, 12, 20, 35, 60, 100, 200),
                simpler("Use more neighbours"),
                richer("Use fewer neighbours"),
                allowed=lambda neighbours, shape: neighbours <= shape.rows / 2,
            ),
        ),
        (switch(DISTANCE_WEIGHTS, weights="distance"),),
        needs_scaling=True,
    ),
    "sklearn.DecisionTreeRegressor sklearn.DecisionTreeClassifier": TREE,
    "sklearn.RandomForestRegressor sklearn.RandomForestClassifier sklearn.ExtraTreesRegressor"
    " sklearn.ExtraTreesClassifier": FOREST,
    "sklearn.HistGradientBoostingRegressor sklearn.HistGradientBoostingClassifier": replace(
        BOOSTING,
        hyperparameters=(
            rounds("max_iter"),
            leaf_count("max_leaf_nodes", 4, 10, 31, 90, 255, patient=False),
            leaf_size("min_samples_leaf", 5, 20, 60, 200, patient=False),
            shrinkage(),
            leaf_penalty("l2_regularization"),
            replace(depth(2, 4, 8, None), to_simpler=None),
            column_share("max_features", 0.1, 0.3, 1.0),
        ),
        options=(switch(EARLY_STOPPING, early_stopping=True), smaller_steps("max_iter")),
    ),
    "sklearn.GradientBoostingRegressor sklearn.GradientBoostingClassifier": replace(
        BOOSTING,
        hyperparameters=(
            rounds("n_estimators"),
            depth(1, 2, 3, 5, 8, patient=False),
            leaf_size("min_samples_leaf", 1, 10, 40, read=_leaf_rows, patient=False),
            shrinkage(),
            column_share("max_features", 0.1, 0.3, 1.0, read=_share_of_columns),
        ),
        options=(
            switch(EARLY_STOPPING, lambda params: not params["n_iter_no_change"], n_iter_no_change=10),
            smaller_steps("n_estimators"),
            subsampling(),
        ),
    ),
    "sklearn.AdaBoostRegressor sklearn.AdaBoostClassifier": replace(
        BOOSTING, hyperparameters=(rounds("n_estimators"), shrinkage())
    ),
    "lightgbm.LGBMModel": replace(
        BOOSTING,
        hyperparameters=(
            rounds("n_estimators"),
            leaf_count("num_leaves", 4, 10, 31, 90, 255, patient=False),
            leaf_size("min_child_samples", 5, 20, 60, 200, patient=False),
            shrinkage(),
            leaf_penalty("reg_lambda"),
            replace(depth(2, 4, 8, 16, read=_unlimited), to_simpler=None),
            column_share("colsample_bytree", 0.25, 0.5, 1.0),
        ),
        options=(smaller_steps("n_estimators"), subsampling(subsample_freq=1)),
        # LightGBM prefers its main name, then the shortest. Its scikit-learn class always sets the usual name.
        aliases={
            "n_estimators": "num_iterations n_iter nrounds max_iter num_tree num_round num_trees num_rounds "
            "num_iteration num_boost_round",
            "min_child_samples": "min_data_in_leaf min_data min_samples_leaf",
            "reg_lambda": "lambda_l2 lambda",
            "colsample_bytree": "feature_fraction sub_feature",
            "subsample": "bagging_fraction sub_row bagging",
            "subsample_freq": "bagging_freq",
        },
        ignored_aliases={
            "num_leaves": "num_leaf max_leaf max_leaves max_leaf_nodes",
            "min_child_samples": "min_data_per_leaf",
            "learning_rate": "eta shrinkage_rate",
            "reg_lambda": "l2_regularization",
        },
    ),
    "xgboost.XGBModel": replace(
        XGBOOST,
        hyperparameters=(
            rounds("n_estimators", read=_or_default(100)),
            XGBOOST_DEPTH,
            XGBOOST_LEAF_SIZE,
            shrinkage(read=_or_default(0.3), applies=_grows_trees),
            leaf_penalty("reg_lambda", read=_or_default(1), applies=_grows_trees),
            column_share("colsample_bytree", 0.25, 0.5, 1.0, read=_or_default(1.0), applies=_grows_trees),
        ),
        options=(smaller_steps("n_estimators", 0.3), subsampling()),
    ),
    # These have one round, so their trees are averaged and their learning rate has to stay at 1.
    "xgboost.XGBRFRegressor xgboost.XGBRFClassifier": replace(
        XGBOOST,
        name="forest",
        hyperparameters=(
            XGBOOST_DEPTH,
            XGBOOST_LEAF_SIZE,
            column_share("colsample_bynode", 0.15, 0.33, 0.6, 1.0),
            replace(TREE_COUNT, read=_or_default(100)),
        ),
    ),
    "catboost.CatBoost": replace(
        BOOSTING,
        hyperparameters=(
            rounds("iterations", read=_or_default(1000)),
            depth(2, 4, 6, 8, read=_or_default(6), patient=False),
            shrinkage(),  # where it is unset, CatBoost chooses it from the rows and the rounds
            # Setting this one ends that choice, so that two things would change.
            leaf_penalty("l2_leaf_reg", read=_or_default(3), applies=_has_catboost_rate),
        ),
        options=(smaller_steps("iterations"),),
        aliases={
            "iterations": "n_estimators num_boost_round num_trees",
            "max_depth": "depth",
            "learning_rate": "eta",
            "l2_leaf_reg": "reg_lambda",
        },
        unlisted=("iterations", "max_depth", "l2_leaf_reg", "random_state"),
    ),
    "skorch.NeuralNet": SKORCH,
    **TRANSFORMERS,
}
UNKNOWN = Family("unknown", costly=True, open_ended=True)
_BY_CLASS = {name: family for names, family in FAMILIES.items() for name in names.split()}


def class_names(estimator: object) -> list[str]:
    """Its class and their parents, as in "sklearn.Ridge". They are known by name, so that no library is imported."""
    return [f"{cls.__module__.partition('.')[0]}.{cls.__name__}" for cls in type(estimator).__mro__]


def family_of(estimator: Estimator) -> Family:
    """A subclass takes its parent's family."""
    return next((_BY_CLASS[name] for name in class_names(estimator) if name in _BY_CLASS), UNKNOWN)
