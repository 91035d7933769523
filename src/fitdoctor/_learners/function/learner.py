"""The learner for a training function: the function, and the settings that were changed."""

import gc
import math
import time
import traceback
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from fitdoctor._core.exceptions import InputError, cause_of
from fitdoctor._core.measurements import Failure, Inputs
from fitdoctor._core.remedies import IMAGES_LIKE_DEV
from fitdoctor._core.types import ColumnName, Estimator, Task, TrainingFunction
from fitdoctor._data.table import Table
from fitdoctor._learners import usual_settings
from fitdoctor._learners.failures import LONGEST_MESSAGE
from fitdoctor._learners.function.model import FunctionModel
from fitdoctor._learners.function.outputs import NotFiniteError, UnreadableOutputError
from fitdoctor._learners.function.signature import WEIGHTS_NAME, Signature
from fitdoctor._learners.model_warnings import recorded_warnings, warning_texts
from fitdoctor._learners.protocol import Cost, Direction, Learner, Problem, Scope, Trained, Traits
from fitdoctor._learners.source import imported, in_brief, keywords
from fitdoctor._parallel.fingerprint import is_library
from fitdoctor._parallel.resources import Resources
from fitdoctor.models.augmentation import with_augmentation

LEFT_ALONE = Resources(portable=False, one_thread=False, quiet=False, user_code=True)
SIGNS_OF_NO_MEMORY = ("MemoryError", "out of memory", "can't allocate memory", "OOM when allocating")


@dataclass(frozen=True, eq=False, kw_only=True)
class FunctionLearner(Learner):
    train: TrainingFunction
    signature: Signature
    task: Task
    seed: int
    classes: tuple[object, ...] = ()
    hidden_columns: tuple[ColumnName, ...] = ()
    imported_from: str | None = None  # "module:name", where the command line named it
    preset_settings: Mapping[str, object] = field(default_factory=dict)  # by --set, and so part of `train`
    changed: Mapping[str, object] = field(default_factory=dict)
    augmentation: tuple[str, Mapping[str, Any]] | None = None  # in words, and the arguments
    repeat: int = 0  # how often it was reseeded

    @property
    def name(self) -> str:
        return self.signature.name

    @property
    def key(self) -> Hashable:
        return repr(self.changed), repr(self.augmentation), self.repeat

    @property
    def identity(self) -> object:
        return self.train, self.changed, self.augmentation, self.seed, self.repeat

    @property
    def params(self) -> dict[str, object]:
        return {**self.signature.settings, **self.changed}

    @property
    def settings(self) -> dict[str, object] | None:
        return None if self.augmentation else dict(self.changed) or None

    @property
    def detail(self) -> str:
        settings = [f"{name}={in_brief(value)}" for name, value in self.changed.items()]
        return ", ".join([self.augmentation[0], *settings] if self.augmentation else settings)

    @cached_property
    def code(self) -> str:
        imports: set[str] = set()
        function = "model"
        if self.imported_from:
            module, _, function = self.imported_from.partition(":")
            imports.add(f"from {module} import {function}")
        if self.augmentation:
            function = f"{imported(with_augmentation, imports)}({function}, {keywords(self.augmentation[1], imports)})"
        if (settings := keywords({**self.preset_settings, **self.changed}, imports)) or not self.augmentation:
            imports.add("from functools import partial")
            function = f"partial({', '.join(filter(None, [function, settings]))})"
        return "\n".join([*sorted(imports), "", f"model = {function}", ""])

    @property
    def estimator(self) -> Estimator:
        return self._model(self.hidden_columns)

    @property
    def resources(self) -> Resources:
        return LEFT_ALONE

    @property
    def traits(self) -> Traits:
        return Traits(iterative=True, probabilities=True, takes_weights=self.signature.takes_weights, function=True)

    def fit_predict(self, train: Table, predict: Sequence[Table], *, whole_model: bool = False) -> Trained | Failure:
        gc.collect()  # the last fit's model may sit in a cycle of references, and hold a GPU's memory
        started = time.perf_counter()
        try:
            with recorded_warnings() as caught:
                model = self._fitted(train)
                trained = time.perf_counter()
                predictions = [model.predictions(table.as_given()[0]) for table in predict]
        except NotFiniteError:
            return Failure("Training diverged: its predictions are not finite numbers.", diverged=True)
        except UnreadableOutputError as error:
            return Failure(str(error), unreadable=True)
        except Exception as error:
            # Only the user's own model keeps its exception, whose frames hold the memory of a failed fit.
            return Failure(_message(error), error=None if self.changed or self.repeat else error)
        if whole_model:
            for each, table in zip(predictions, predict, strict=True):
                each.source = model, table.as_given()[0]
        predicting_seconds = time.perf_counter() - trained
        return Trained(predictions, Inputs(1), trained - started, predicting_seconds, warnings=warning_texts(caught))

    def fit(self, train: Table) -> Estimator:
        gc.collect()
        return self._fitted(train)

    def refusal_after(self, failure: Failure) -> Exception:
        if failure.unreadable:
            return InputError(f"The result of {self.name} cannot be read: {failure.message}.")
        if failure.error is None:
            return InputError(f"The first fit of {self.name} failed: {failure.message}.")
        if self.imported_from is None:
            return failure.error
        frames = "".join(traceback.format_list(_own_frames(failure.error)))
        cause = "".join(traceback.format_exception_only(failure.error))
        return InputError(f"The first fit of {self.name} raised an error.", details=f"{frames}{cause}".rstrip())

    def candidates(self, problem: Problem, scope: Scope = "family") -> Sequence[Direction]:
        if scope != "family":
            return []
        directions = list(usual_settings.directions(self, self.params, problem.search))
        if (images := problem.images) and images.like_dev and not self.augmentation:
            augmented = replace(self, augmentation=(images.like_dev.summary, images.arguments(images.like_dev)))
            directions.insert(0, Direction(IMAGES_LIKE_DEV, self, (augmented,), costly=True))
        return directions

    def unvaried(self, varied: set[str]) -> Sequence[str]:
        return [name for name in self.signature.settings if name not in varied]

    def cost(self, problem: Problem, rows: int) -> Cost:
        rows *= 2 if self.augmentation else 1
        # Only where the user's model has a figure too, or the two costs would be on different scales.
        given = self.signature.settings
        comparable = {name: self.params[name] for name in given if usual_settings.usual_setting(name, given[name])}
        return Cost(rows / 1000 * math.prod(usual_settings.cost_factors(comparable)), 1, self.name)

    def full_name(self, setting: str) -> str:
        self.signature.check_has(setting)
        return setting

    def with_params(self, params: Mapping[str, object]) -> Self:
        given, merged = self.signature.settings, {**self.changed, **params}
        changed = (name for name in sorted(merged) if name not in given or not _same(merged[name], given[name]))
        return replace(self, changed={name: merged[name] for name in changed})

    def with_each(self, hyperparameter: str, values: Sequence[object]) -> Sequence[Self]:
        return [self.with_params({self.full_name(hyperparameter): value}) for value in values]

    def reseeded(self) -> Self:
        return replace(self, repeat=self.repeat + 1)

    def _model(self, drop: Sequence[ColumnName] = ()) -> FunctionModel:
        seed = {name: (self.seed + self.repeat) % 2**32} if (name := self.signature.seed_name) else {}
        train = with_augmentation(self.train, **self.augmentation[1]) if self.augmentation else self.train
        return FunctionModel(partial(train, **self.changed, **seed), self.task, self.classes, drop)

    def _fitted(self, train: Table) -> FunctionModel:
        weighted = self.signature.takes_weights and train.weights is not None
        X, y = train.as_given()
        return self._model().fit(X, y, **({WEIGHTS_NAME: train.weights} if weighted else {}))


def _same(one: object, other: object) -> bool:
    plain = isinstance(one, int | float) and isinstance(other, int | float)
    return one == other if plain else repr(one) == repr(other)


def _own_frames(error: Exception) -> list[traceback.FrameSummary]:
    """From the user's function down."""
    package = str(Path(__file__).parents[2])
    return [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(package)]


def _message(error: Exception) -> str:
    if any(sign in f"{type(error).__name__}: {error}" for sign in SIGNS_OF_NO_MEMORY):
        return "it ran out of memory"
    walked = traceback.walk_tb(error.__traceback__)
    users = [(frame, line) for frame, line in walked if not is_library(str(frame.f_globals.get("__name__")))]
    where = f" in {Path(users[-1][0].f_code.co_filename).name}, line {users[-1][1]}" if users else ""
    return f"{type(error).__name__}{where}: {cause_of(error)}"[:LONGEST_MESSAGE]
