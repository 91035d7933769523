"""The user's model or a preset: what every candidate is a change of."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from sklearn import get_config
from sklearn.pipeline import make_pipeline

from fitdoctor._core.objectives import Objective
from fitdoctor._core.types import ColumnName, Estimator, Task
from fitdoctor._learners.sklearn.data_form import DataForm
from fitdoctor._learners.sklearn.families import family_of
from fitdoctor._learners.sklearn.inspection import OWN_AND_SKLEARN, parts_of
from fitdoctor._learners.sklearn.objectives import objective_of
from fitdoctor._learners.sklearn.pretrained import Encoding, Offer
from fitdoctor._learners.sklearn.stopping import DependentRows
from fitdoctor._learners.source import imported, keywords, literal
from fitdoctor.models.composition import FinalEstimator, copy_with, final_estimator_of
from fitdoctor.models.presets import PRESETS, preset

SEED_ALIASES = ("seed", "random_seed")  # the boosting libraries' other names for random_state


@dataclass(frozen=True, eq=False)
class BaseModel:
    name: str
    estimator: Estimator
    expression: str  # Python that makes a fresh copy
    imports: frozenset[str] = frozenset()
    preamble: tuple[str, ...] = ()  # statements that the expression needs
    seeds: Mapping[str, int] = field(default_factory=dict)
    global_seed: int | None = None  # where some part may draw from a global generator
    form: DataForm = field(default_factory=DataForm)
    notes: tuple[str, ...] = ()
    hidden_columns: tuple[ColumnName, ...] = ()  # named for groups or weights: in the user's X, but not features
    several_labels: bool = False
    dependent_rows: DependentRows | None = None
    is_preset: bool = False
    swapped: str = ""  # the class that took the place of the user's final estimator
    encoding: Encoding | None = None  # of its first step, where that is a frozen encoder
    offer: Offer | None = None
    unread_images: bool = False  # as in `Traits`
    config: Mapping[str, object] = field(default_factory=get_config)  # scikit-learn's, which workers do not inherit

    @classmethod
    def of_preset(cls, name: str, task: Task, **params: object) -> Self:
        imports = {"import fitdoctor"}
        estimator = preset(name, task, **params)
        arguments = ", ".join(filter(None, [repr(name), repr(task), keywords(params, imports)]))
        expression = f"fitdoctor.preset({arguments})"
        return cls(PRESETS[name].description, estimator, expression, frozenset(imports), is_preset=True)

    @cached_property
    def final(self) -> FinalEstimator:
        return final_estimator_of(self.estimator)

    @cached_property
    def objective(self) -> Objective:
        return objective_of(self.estimator)

    @cached_property
    def params(self) -> dict[str, Any]:
        """Those that a library leaves out while they are unset are None."""
        unlisted = (prefix + name for prefix, part in parts_of(self.estimator) for name in family_of(part).unlisted)
        return dict.fromkeys(unlisted) | self.estimator.get_params()

    def seeded(self, seed: int, hidden_columns: tuple[ColumnName, ...] = ()) -> Self:
        """With a seed for every part that has none."""
        unset = (name.rpartition("__") for name, value in self.params.items() if value is None)
        prefixes = [holder + separator for holder, separator, name in unset if name == "random_state"]
        seeds = {
            f"{prefix}random_state": seed
            for prefix in prefixes
            if all(self.params.get(prefix + alias) is None for alias in SEED_ALIASES)
        }
        global_seed = seed if _may_draw_globally(self.estimator) else None
        return replace(self, seeds=seeds, global_seed=global_seed, hidden_columns=hidden_columns)

    def in_place_of(self, other: Self, seed: int) -> Self:
        """Seeded, and for the same X and y."""
        seeded = self.seeded(seed, other.hidden_columns)
        return replace(seeded, several_labels=other.several_labels, dependent_rows=other.dependent_rows)

    def behind(self, encoding: Encoding | None) -> Self:
        """On the vectors of the texts or images."""
        if encoding is None:
            return self
        imports = set(self.imports)
        expression = f"{imported(make_pipeline, imports)}({literal(encoding.step, imports)}, {self.expression})"
        estimator = make_pipeline(encoding.step, self.estimator)
        return replace(self, estimator=estimator, expression=expression, imports=frozenset(imports), encoding=encoding)

    def with_final(self, final: Estimator) -> Self:
        path, imports = "__".join(self.final.path), set(self.imports if self.final.path else ())
        if path:
            estimator = copy_with(self.estimator, {path: final})
            expression = f"{self.expression}.set_params({keywords({path: final}, imports)})"
        else:
            estimator, expression = final, literal(final, imports)
        return replace(
            self, estimator=estimator, expression=expression, imports=frozenset(imports), swapped=type(final).__name__
        )


def _may_draw_globally(model: Estimator) -> bool:
    """scikit-learn's estimators have a `random_state` to set, but its splitters and other people's code may not."""
    values = [model, *model.get_params().values()]
    code = (each for each in values if callable(each) or hasattr(each, "fit"))
    foreign = any(not str(getattr(each, "__module__", "")).startswith(OWN_AND_SKLEARN) for each in code)
    return foreign or any(hasattr(each, "get_n_splits") for each in values)
