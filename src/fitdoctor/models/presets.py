"""Ready-made models that take raw columns."""

import os
from dataclasses import dataclass, field

from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline

from fitdoctor._core.exceptions import InputError, suggestion
from fitdoctor._core.types import Estimator, Task
from fitdoctor._data.target import checked_task
from fitdoctor.embeddings import ItemKind
from fitdoctor.models.composition import with_settings
from fitdoctor.models.embed import Embed
from fitdoctor.models.encoder import Encoder
from fitdoctor.models.kernel import KernelClassifier, KernelRegressor
from fitdoctor.models.linear import LinearClassifier, LinearRegressor
from fitdoctor.models.network import NeuralClassifier, NeuralRegressor
from fitdoctor.models.ranks import AddRanks


@dataclass(frozen=True)
class Preset:
    description: str
    regressor: Estimator
    classifier: Estimator
    encoding: dict[str, bool] = field(default_factory=dict)
    embeds: ItemKind | None = None
    ranks: bool = False


PRESETS = {
    # A category's one-hot columns sum to one, so a small penalty is needed to make the solution unique.
    # The encoder scales sparse columns, but not n-grams, where that would give the rarest the most weight.
    "linear": Preset(
        "a linear model",
        LinearRegressor(l2=1.0, scale_sparse=False),
        LinearClassifier(scale_sparse=False),
        {"sparse_text": True},
    ),
    "network": Preset("a neural network", NeuralRegressor(), NeuralClassifier()),
    "forest": Preset("a random forest", RandomForestRegressor(max_features=0.5), RandomForestClassifier()),
    "boosting": Preset(
        "gradient boosting",
        HistGradientBoostingRegressor(),
        HistGradientBoostingClassifier(),
        {"impute": False, "dense": True},
    ),
    "knn": Preset("nearest neighbours", KNeighborsRegressor(), KNeighborsClassifier(), {"scale": True}),
    "kernel": Preset("a kernel machine", KernelRegressor(), KernelClassifier(), {"dense": True}, ranks=True),
    # Hundreds of dense columns need more penalty than a table's few. docs/encoders.md has the figures.
    "text": Preset(
        "a linear model on a text encoder", LinearRegressor(l2=300.0), LinearClassifier(l2=10.0), {}, "text"
    ),
    "image": Preset(
        "a linear model on an image encoder", LinearRegressor(l2=300.0), LinearClassifier(l2=30.0), {}, "image"
    ),
}


def preset(name: str, task: Task, **settings: object) -> Pipeline:
    """The unfitted pipeline that a preset's name stands for.

    Parameters
    ----------
    name : {"linear", "network", "forest", "boosting", "knn", "kernel", "text", "image"}
        The last two put a frozen pretrained encoder under a linear model, and need `fitdoctor[encoders]`.
    task : {"regression", "classification"}
    **settings
        Hyperparameters of the `model` step. For "text" and "image", also `encoder`, as in `embed`.

    Returns
    -------
    Pipeline
        Its steps are `encode`, which takes raw columns, and `model`. In "text" and "image", `embed` comes first.
        In "kernel", `ranks` comes between them.

    Examples
    --------
    >>> pipeline = fitdoctor.preset("knn", "regression", n_neighbors=3)
    >>> pipeline["model"]
    KNeighborsRegressor(n_neighbors=3)
    """
    if name not in PRESETS:
        raise InputError(f"There is no preset {name!r}. {suggestion(name, PRESETS)}")
    chosen = PRESETS[name]
    model = chosen.regressor if checked_task(task) == "regression" else chosen.classifier
    first = []
    if chosen.embeds:
        encoder = settings.pop("encoder", None)
        if not isinstance(encoder, str | os.PathLike | None):
            raise InputError(f"encoder must be a name on the Hugging Face hub, or a folder, not {encoder!r}.")
        first = [("embed", Embed(chosen.embeds, None if encoder is None else os.fspath(encoder)))]
    encode = [("encode", Encoder(task, **chosen.encoding)), *[("ranks", AddRanks())] * chosen.ranks]
    return Pipeline([*first, *encode, ("model", with_settings(model, settings))])
