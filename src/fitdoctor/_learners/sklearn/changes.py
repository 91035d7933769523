"""Changes to a model's structure. Each is applied and written as code side by side, so that the two cannot drift."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from sklearn.base import TransformerMixin, clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from fitdoctor._core.types import Estimator
from fitdoctor._learners.source import imported, keywords, literal
from fitdoctor.models.composition import final_estimator_of


@dataclass(frozen=True)
class Wrapper:
    """Something put around the whole model: `make(before, model)` or `make(model, **params)`."""

    make: Callable[..., Estimator]
    summary: str = ""
    before: TransformerMixin | None = None
    params: Mapping[str, object] = field(default_factory=dict)

    def around(self, model: Estimator) -> Estimator:
        return self.make(model, **self.params) if self.before is None else self.make(clone(self.before), model)

    def code(self, imports: set[str]) -> str:
        first = "" if self.before is None else literal(self.before, imports)
        arguments = ", ".join(filter(None, [first, "model", keywords(self.params, imports)]))
        return f"model = {imported(self.make, imports)}({arguments})"


def insert_steps(model: Estimator, steps: Sequence[TransformerMixin]) -> Estimator:
    """Just before the final estimator. It may change `model` in place."""
    final, steps = final_estimator_of(model), [clone(step) for step in steps]
    if final.parent is None:
        return make_pipeline(*steps, model)
    if isinstance(final.parent, Pipeline):
        *earlier, last = final.parent.steps
        final.parent.steps = [*earlier, *zip(_step_names(final.parent, steps), steps, strict=True), last]
    else:
        setattr(final.parent, final.path[-1], make_pipeline(*steps, final.estimator))
    return model


def code_to_insert_steps(model: Estimator, steps: Sequence[TransformerMixin], imports: set[str]) -> list[str]:
    final, literals = final_estimator_of(model), [literal(step, imports) for step in steps]
    holder, outer = "model", model
    for name in final.path[:-1]:
        if isinstance(outer, Pipeline):
            holder, outer = f"{holder}[-1]", outer[-1]
        else:
            holder, outer = f"{holder}.{name}", getattr(outer, name)
    if isinstance(final.parent, Pipeline):
        named = zip(_step_names(final.parent, steps), literals, strict=True)
        return [f"{holder}.steps.insert(-1, ({name!r}, {step}))" for name, step in named]
    target = ".".join([holder, *final.path[-1:]])
    return [f"{target} = {imported(make_pipeline, imports)}({', '.join(literals)}, {target})"]


def describe_step(step: TransformerMixin) -> str:
    return "standardised columns" if isinstance(step, StandardScaler) else step._summary()


def _step_names(pipeline: Pipeline, steps: Sequence[TransformerMixin]) -> list[str]:
    names = []
    for step in steps:
        name = type(step).__name__.lower()
        while name in pipeline.named_steps:
            name = f"more_{name}"
        names.append(name)
    return names
