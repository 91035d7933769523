"""From the user's `model` argument to a learner."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor

from fitdoctor._core.exceptions import InputError, suggestion
from fitdoctor._core.objectives import Objective
from fitdoctor._core.types import Estimator, Label, Task
from fitdoctor._data.dataset import UserData
from fitdoctor._data.several_labels import has_several
from fitdoctor._learners.importing import NamedModel, imported_object
from fitdoctor._learners.protocol import Learner
from fitdoctor._learners.sklearn.base_model import BaseModel
from fitdoctor._learners.sklearn.data_form import DataForm
from fitdoctor._learners.sklearn.inspection import parts_of, tags_of
from fitdoctor._learners.sklearn.learner import SklearnLearner
from fitdoctor._learners.sklearn.pretrained import encode_ahead, items_held, offer_for, unread_images
from fitdoctor._learners.sklearn.stopping import DependentRows
from fitdoctor._learners.sklearn.suitability import check_predicts, check_suits, fitted_parts
from fitdoctor._learners.source import imported, keywords
from fitdoctor.embeddings import UnavailableError, item_frame
from fitdoctor.models.composition import final_estimator_of, full_name, unfitted_copy, with_settings
from fitdoctor.models.embed import Embed, leading_embed
from fitdoctor.models.presets import PRESETS

TASKS: dict[str | None, Task] = {"classifier": "classification", "regressor": "regression"}


class _Unnamed(str):
    """Equal to the released default of `diagnose`, but told apart from a user's own "linear"."""


DEFAULT_MODEL = _Unnamed("linear")
Model = str | NamedModel | Estimator | None  # the `model` argument


@dataclass(frozen=True)
class ModelSpec:
    """The model before the task is known. A preset has no estimator until then."""

    name: str
    given: BaseModel | None = None
    params: Mapping[str, object] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def task(self) -> Task | None:
        """Where the estimator declares one."""
        if self.given is None:
            return None
        estimator = self.given.final.estimator
        kind = tags_of(estimator).estimator_type or getattr(estimator, "_estimator_type", None)  # the older way
        return TASKS.get(kind, "classification" if hasattr(estimator, "predict_proba") else None)

    def learner(self, task: Task, seed: int, data: UserData | None = None) -> Learner:
        """`data` has passed its own checks."""
        if data is None:
            return SklearnLearner(self._base(task).seeded(seed))
        if self.name is DEFAULT_MODEL and (held := items_held(data)) and held[0] == "image":
            return self._for_images(task, seed, data)
        base = replace(self._base(task), several_labels=has_several(data.y), dependent_rows=DependentRows.of(data))
        if self.given is not None:
            check_suits(base.estimator, data)
            base = replace(base, form=DataForm.of(base.estimator, data.y, task == "classification"))
        if step := leading_embed(base.estimator):
            encoding, notes = encode_ahead(step, data)
            base = replace(base, encoding=encoding, notes=(*base.notes, *notes))
        elif not any(isinstance(part, Embed) for _, part in parts_of(base.estimator)):
            base = replace(base, offer=offer_for(data), unread_images=unread_images(base.estimator, data))
        return SklearnLearner(replace(base, notes=(*base.notes, *self.notes)).seeded(seed, tuple(data.roles.hidden)))

    def _for_images(self, task: Task, seed: int, data: UserData) -> Learner:
        try:
            return replace(self, name="image").learner(task, seed, data)
        except UnavailableError as error:
            frame = item_frame(data.X)
            only_files = frame.shape[1] == 1 and not isinstance(frame.iloc[0, 0], np.ndarray)
            if only_files or "encoder" in self.params:  # pixels and other columns serve a linear model too
                raise
            note = f"No encoder was used for the images, so expect errors to be higher. {error}"
            return replace(self, name="linear", notes=(note,)).learner(task, seed, data)

    def _base(self, task: Task) -> BaseModel:
        if self.given is None:
            return BaseModel.of_preset(self.name, task, **self.params)
        estimator = with_settings(self.given.estimator, self.params)
        expression, imports = self.given.expression, set(self.given.imports)
        if params := {full_name(estimator, name): value for name, value in self.params.items()}:
            expression += f".set_params({keywords(params, imports)})"
        return replace(self.given, estimator=estimator, expression=expression, imports=frozenset(imports))


def model_spec(model: Model) -> ModelSpec:
    model = DEFAULT_MODEL if model is None else model
    named = NamedModel(model) if isinstance(model, str) else model
    if not isinstance(named, NamedModel):
        return _of_estimator(named, "{copy}(model)", frozenset(), {})
    if named.name in PRESETS:
        return ModelSpec(named.name, params=named.params)
    if isinstance(model, str) or ":" not in named.name:
        raise InputError(f"There is no preset {named.name!r}. {suggestion(named.name, PRESETS)}")
    module, _, attribute = named.name.partition(":")
    found, imports = imported_object(named.name, "sklearn.svm:SVC"), frozenset({f"from {module} import {attribute}"})
    if hasattr(found, "fit") and not isinstance(found, type):
        return _of_estimator(found, f"{{copy}}({attribute})", imports, named.params)
    try:
        estimator = found()
    except Exception as error:
        raise InputError(f"Cannot make a model from {named.name}: {error}. Name an estimator, or its class.") from error
    return _of_estimator(estimator, f"{attribute}()", imports, named.params)


def constant_learners(task: Task, objective: Objective, classes: Iterable[Label]) -> list[Learner]:
    """The mean or a quantile, or the classes' shares and then each of `classes` for every row."""
    constants = [DummyClassifier(), *(DummyClassifier(strategy="constant", constant=[label]) for label in classes)]
    if task == "regression":
        strategy = "quantile" if objective.estimates_quantile else "mean"
        constants = [DummyRegressor(strategy=strategy, quantile=objective.quantile)]
    return [SklearnLearner(BaseModel("the constant", each, f"constant_{k}")) for k, each in enumerate(constants)]


def _of_estimator(
    model: Estimator, expression: str, imports: frozenset[str], params: Mapping[str, object]
) -> ModelSpec:
    """In `expression`, "{copy}" stands for a function that copies the model."""
    if isinstance(model, type):
        raise InputError(f"model is the class {model.__name__}. Pass an instance: {model.__name__}().")
    try:
        copier = _copier(model)
        copy = copier(model)
    except Exception as error:
        raise InputError(
            f"The model ({type(model).__name__}) cannot be cloned: {str(error).rstrip('.')}. "
            "Pass a scikit-learn estimator, or the name of a preset."
        ) from error
    name = type(final_estimator_of(copy).estimator).__name__
    check_predicts(copy)
    needed = set(imports)
    if "{copy}" in expression:
        expression = expression.format(copy=imported(copier, needed))
    notes = tuple(
        f"{part} was fitted beforehand, and keeps what it learnt in every fit. If it saw the dev or test rows, their "
        "errors are too low. Pass it unfitted, unless it was fitted on other rows."
        for part in fitted_parts(model)
    )
    return ModelSpec(name, BaseModel(name, model, expression, frozenset(needed), notes=notes), params)


def _copier(model: Estimator) -> Callable[[Estimator], Estimator]:
    """A remedy's code uses scikit-learn's own function wherever that works."""
    try:
        clone(model)
    except RuntimeError:
        return unfitted_copy
    return clone
