"""A model as a starting point and a few changes. One recipe gives both the estimator and the code that makes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from fitdoctor.measure.fitting import Entry
from fitdoctor.models.anatomy import Core, core_of
from fitdoctor.models.steps import DropColumns
from fitdoctor.remedies.source import imported, keywords, literal


@dataclass(frozen=True, eq=False)
class Origin:
    """The user's model or a preset."""

    name: str
    estimator: Any
    expression: str  # makes a fresh copy
    imports: frozenset[str]
    seeds: dict[str, int]
    hidden_columns: tuple[Any, ...] = ()  # named for groups or weights: in the user's X, but not features
    swapped: str = ""  # the class that took the place of the user's last step

    @cached_property
    def core(self) -> Core:
        return core_of(self.estimator)

    def with_core(self, core: Any) -> Self:
        place, imports = "__".join(self.core.path), set(self.imports if self.core.path else ())
        if place:
            estimator = clone(self.estimator).set_params(**{place: core})
            expression = f"{self.expression}.set_params({keywords({place: core}, imports)})"
        else:
            estimator, expression = core, literal(core, imports)
        return replace(
            self, estimator=estimator, expression=expression, imports=frozenset(imports), swapped=type(core).__name__
        )


@dataclass(frozen=True)
class Wrap:
    """Something put around the whole model: `make(before, model, **settings)`."""

    make: Callable[..., Any]
    summary: str = ""
    before: Any = None
    settings: dict[str, Any] = field(default_factory=dict)

    def around(self, model: Any) -> Any:
        return self.make(model, **self.settings) if self.before is None else self.make(clone(self.before), model)

    def code(self, imports: set[str]) -> str:
        first = "" if self.before is None else literal(self.before, imports)
        arguments = ", ".join(filter(None, [first, "model", keywords(self.settings, imports)]))
        return f"model = {imported(self.make, imports)}({arguments})"


SCALED_TARGET = Wrap(TransformedTargetRegressor, "scaled target", settings={"transformer": StandardScaler()})


@dataclass(frozen=True, eq=False)
class Recipe:
    origin: Origin
    settings: Mapping[str, Any] = field(default_factory=dict)  # by their full names
    steps: tuple[Any, ...] = ()  # put just before the estimator that predicts
    wraps: tuple[Wrap, ...] = ()

    def setting(self, name: str) -> Any:
        return self.settings[name] if name in self.settings else self._given[name]

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        merged = {**self.settings, **settings}
        return replace(self, settings={k: merged[k] for k in sorted(merged) if repr(merged[k]) != repr(self._given[k])})

    def with_step(self, step: Any) -> Self:
        """A step replaces any of its own class that was added before."""
        return replace(self, steps=(*(other for other in self.steps if type(other) is not type(step)), step))

    def wrapped(self, wrap: Wrap) -> Self:
        return self if wrap in self.wraps else replace(self, wraps=(*self.wraps, wrap))

    @cached_property
    def entry(self) -> Entry:
        prefix = self.origin.core.prefix
        earlier = {name: value for name, value in self.settings.items() if not name.startswith(prefix)}
        front = (self.origin.expression, repr(earlier), repr(self.steps), repr(self.wraps))
        return Entry(self.code, self._build(), front)

    @property
    def estimator(self) -> Any:
        """Unfitted, and takes the user's X as it was given."""
        return self._build(*self._hiding)

    @cached_property
    def code(self) -> str:
        origin, imports = self.origin, set(self.origin.imports)
        lines = [f"model = {origin.expression}"]
        if settings := {**self.settings, **origin.seeds}:
            lines.append(f"model.set_params({keywords(settings, imports)})")
        if self.steps:
            lines += self._code_for_steps(imports)
        lines += [wrap.code(imports) for wrap in (*self.wraps, *self._hiding)]
        return "\n".join([*sorted(imports, key=lambda line: (line.startswith("from"), line)), "", *lines, ""])

    @property
    def detail(self) -> str:
        """The changes, in a few words."""
        changed = [f"{name.rpartition('__')[2]}={value!r}" for name, value in self.settings.items()]
        parts = [*map(_describe, self.steps), *(wrap.summary for wrap in self.wraps), self.origin.swapped, *changed]
        return ", ".join(filter(None, parts))

    @cached_property
    def _given(self) -> dict[str, Any]:
        return self.origin.estimator.get_params()

    @property
    def _hiding(self) -> list[Wrap]:
        hidden = list(self.origin.hidden_columns)
        return [Wrap(make_pipeline, before=DropColumns(hidden))] if hidden else []

    def _build(self, *outermost: Wrap) -> Any:
        model = clone(self.origin.estimator).set_params(**self.settings, **self.origin.seeds)
        core, steps = core_of(model), [clone(step) for step in self.steps]
        if steps and isinstance(core.parent, Pipeline):
            core.parent.steps = [
                *core.parent.steps[:-1],
                *zip(self._step_names, steps, strict=True),
                core.parent.steps[-1],
            ]
        elif steps and core.parent is not None:
            setattr(core.parent, core.path[-1], make_pipeline(*steps, core.estimator))
        elif steps:
            model = make_pipeline(*steps, model)
        for wrap in (*self.wraps, *outermost):
            model = wrap.around(model)
        return model

    def _code_for_steps(self, imports: set[str]) -> list[str]:
        core, steps = self.origin.core, [literal(step, imports) for step in self.steps]
        holder, outer = "model", self.origin.estimator
        for name in core.path[:-1]:
            holder, outer = (
                (f"{holder}[-1]", outer[-1])
                if isinstance(outer, Pipeline)
                else (f"{holder}.{name}", getattr(outer, name))
            )
        if isinstance(core.parent, Pipeline):
            return [
                f"{holder}.steps.insert(-1, ({name!r}, {step}))"
                for name, step in zip(self._step_names, steps, strict=True)
            ]
        place = ".".join([holder, *core.path[-1:]])
        return [f"{place} = {imported(make_pipeline, imports)}({', '.join(steps)}, {place})"]

    @property
    def _step_names(self) -> list[str]:
        taken, names = dict(self.origin.core.parent.steps), []
        for step in self.steps:
            name = type(step).__name__.lower()
            while name in taken:
                name = f"more_{name}"
            names.append(name)
        return names


def _describe(step: Any) -> str:
    return "standardised columns" if isinstance(step, StandardScaler) else step._summary()
