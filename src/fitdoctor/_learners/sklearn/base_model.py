"""The user's model or a preset: what every candidate is a change of."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from sklearn import get_config
from sklearn.base import clone

from fitdoctor._core.types import ColumnName, Estimator, Task
from fitdoctor._learners.sklearn.source import keywords, literal
from fitdoctor.models.composition import FinalEstimator, final_estimator_of
from fitdoctor.models.presets import PRESETS, preset


@dataclass(frozen=True, eq=False)
class BaseModel:
    name: str
    estimator: Estimator
    expression: str  # Python that makes a fresh copy
    imports: frozenset[str] = frozenset()
    seeds: Mapping[str, int] = field(default_factory=dict)
    hidden_columns: tuple[ColumnName, ...] = ()  # named for groups or weights: in the user's X, but not features
    swapped: str = ""  # the class that took the place of the user's final estimator
    config: Mapping[str, object] = field(default_factory=get_config)  # scikit-learn's, which workers do not inherit

    @classmethod
    def of_preset(cls, name: str, task: Task, **params: object) -> Self:
        imports = {"import fitdoctor"}
        estimator = preset(name, task, **params)
        arguments = ", ".join(filter(None, [repr(name), repr(task), keywords(params, imports)]))
        return cls(PRESETS[name].description, estimator, f"fitdoctor.preset({arguments})", frozenset(imports))

    @cached_property
    def final(self) -> FinalEstimator:
        return final_estimator_of(self.estimator)

    @cached_property
    def params(self) -> dict[str, Any]:
        return self.estimator.get_params()

    def seeded(self, seed: int, hidden_columns: tuple[ColumnName, ...] = ()) -> Self:
        """With a seed for every part that has none."""
        unset = (name for name, value in self.params.items() if value is None)
        seeds = {name: seed for name in unset if name.rpartition("__")[2] == "random_state"}
        return replace(self, seeds=seeds, hidden_columns=hidden_columns)

    def with_final(self, final: Estimator) -> Self:
        path, imports = "__".join(self.final.path), set(self.imports if self.final.path else ())
        if path:
            estimator = clone(self.estimator).set_params(**{path: final})
            expression = f"{self.expression}.set_params({keywords({path: final}, imports)})"
        else:
            estimator, expression = final, literal(final, imports)
        return replace(
            self, estimator=estimator, expression=expression, imports=frozenset(imports), swapped=type(final).__name__
        )
