"""What LightGBM, XGBoost, CatBoost and skorch need beyond scikit-learn's conventions."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from fitdoctor._core.types import Estimator
from fitdoctor._learners.sklearn.families import class_names
from fitdoctor._learners.sklearn.inspection import parts_of
from fitdoctor.models.composition import unfitted_copy

THREAD_PARAMS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads", "thread_count")
# Where it is unset, these use every core.
THREADED_BY_DEFAULT = {
    "lightgbm.LGBMModel": "n_jobs",
    "xgboost.XGBModel": "n_jobs",
    "catboost.CatBoost": "thread_count",
}


def on_one_thread(model: Estimator) -> Estimator:
    """A copy that starts no workers of its own, and writes no files that another fit would write too."""
    model = unfitted_copy(model)
    for _, part in parts_of(model):
        classes, params = class_names(part), part.get_params(deep=False)
        changes: dict[str, object] = {name: 1 for name in THREAD_PARAMS if params.get(name) not in (1, None)}
        changes |= {THREADED_BY_DEFAULT[name]: 1 for name in classes if name in THREADED_BY_DEFAULT}
        if "catboost.CatBoost" in classes and not params.keys() & {"allow_writing_files", "train_dir", "save_snapshot"}:
            changes["allow_writing_files"] = False
        if changes:
            part.set_params(**changes)
    return model


def prediction_options(model: Estimator) -> dict[str, object]:
    """CatBoost predicts on every core, whatever it was trained on."""
    return {"thread_count": 1} if type(model).__module__.startswith("catboost.") else {}


def needs_every_class(model: Estimator) -> bool:
    """XGBoost refuses labels that are not 0, 1, 2 and so on without a gap."""
    return any("xgboost.XGBClassifier" in class_names(part) for _, part in parts_of(model))


def name_classes(model: Estimator, count: int) -> None:
    """A skorch network has an output for every class, but would name only those that it was trained on."""
    for _, part in parts_of(model):
        if "skorch.NeuralNetClassifier" in class_names(part) and part.get_params(deep=False).get("classes") is None:
            part.set_params(classes=list(range(count)))


@contextmanager
def global_generators_seeded(seed: int | None) -> Iterator[None]:
    """For what has no seed to set, such as a PyTorch module or a shuffling splitter. Their states are put back."""
    if seed is None:
        yield
        return
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if generator := getattr(sys.modules.get("torch"), "default_generator", None):
            stack.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seed)
        yield
