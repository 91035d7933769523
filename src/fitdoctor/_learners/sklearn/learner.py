"""The learner for scikit-learn-compatible estimators: a base model and a few changes."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

from msgspec import structs
from sklearn import config_context
from sklearn.base import TransformerMixin
from sklearn.pipeline import Pipeline, make_pipeline

from fitdoctor._core.measurements import Failure
from fitdoctor._core.results import Remedy
from fitdoctor._core.types import Array, Estimator, TableLike
from fitdoctor._data.image_copies import Copies
from fitdoctor._data.table import Table
from fitdoctor._learners.protocol import Cost, Direction, Learner, Preparation, Problem, Scope, Sharing, Trained, Traits
from fitdoctor._learners.sklearn import candidates, costs, fitting, inspection, limits
from fitdoctor._learners.sklearn.base_model import BaseModel
from fitdoctor._learners.sklearn.changes import Wrapper, code_to_insert_steps, describe_step, insert_steps
from fitdoctor._learners.sklearn.class_weights import rebalancing
from fitdoctor._learners.sklearn.families import family_of
from fitdoctor._learners.sklearn.hyperparameters import Family
from fitdoctor._learners.sklearn.pretrained import UNREAD_IMAGES, CopyEncoding, Offer
from fitdoctor._learners.sklearn.stopping import needs_held_out_rows
from fitdoctor._learners.source import import_lines, imported, in_brief, keywords
from fitdoctor._parallel.resources import Resources
from fitdoctor.embeddings import DEFAULTS
from fitdoctor.features import Addition
from fitdoctor.models import kernel
from fitdoctor.models.augmentation import Augmented, copies_of
from fitdoctor.models.blend import BlendClassifier, BlendRegressor
from fitdoctor.models.calibration import Calibrated
from fitdoctor.models.composition import copy_with, full_name, split_pipeline
from fitdoctor.models.early_stopping import with_early_stopping
from fitdoctor.models.embed import leading_embed
from fitdoctor.models.folds import Folds
from fitdoctor.models.linear import LinearModel, LinearRegressor, is_plain_linear
from fitdoctor.models.routing import takes_weights
from fitdoctor.models.several_labels import EachLabel
from fitdoctor.models.steps import DropColumns
from fitdoctor.models.with_features import WithFeatures


@dataclass(frozen=True, eq=False)
class SklearnLearner(Learner):
    base: BaseModel
    changed_params: Mapping[str, object] = field(default_factory=dict)  # by their full names
    steps: tuple[TransformerMixin, ...] = ()  # put just before the final estimator
    addition: Addition | None = None  # new features, which go inside the wrappers
    wrappers: tuple[Wrapper, ...] = ()
    variant: Hashable = None  # tells apart values of the user's that may print alike

    @property
    def name(self) -> str:
        return self.base.name

    @property
    def key(self) -> Hashable:
        return self.code, self.variant

    @property
    def identity(self) -> object:
        return self.key, self.model, self.base.config, self.base.form, self.base.global_seed

    @property
    def notes(self) -> Sequence[str]:
        ignored = (
            f"{self.name} ignores {alias}, since it always has a {name} too. Set {name} instead."
            for name, aliases in self.family.ignored_aliases.items()
            for alias in aliases.split()
            if self.base.final.prefix + alias in self.base.params
        )
        stopping = [f"{self.name} stops early on an eighth of each fit's training rows, which it is not trained on."]
        stopping *= bool(self._for_stopping) and self.family.name == "boosting"
        return [*self.base.notes, *[UNREAD_IMAGES] * self.base.unread_images, *ignored, *stopping]

    @property
    def params(self) -> dict[str, Any]:
        return {**self.base.params, **self.changed_params}

    @property
    def final_params(self) -> dict[str, Any]:
        prefix = self.base.final.prefix
        return {name.removeprefix(prefix): value for name, value in self.params.items() if name.startswith(prefix)}

    @property
    def settings(self) -> dict[str, object] | None:
        restructured = self.steps or self.addition or self.wrappers or self.base.swapped
        return None if restructured else dict(self.changed_params) or None

    @cached_property
    def unfamiliar_params(self) -> dict[str, object]:
        """The final estimator's, where the user or a library that we do not know chose their names."""
        final, family = self.base.final, self.family
        known_module = type(final.estimator).__module__.startswith(inspection.OWN_AND_SKLEARN)
        if known_module or not family.open_ended:
            return {}
        skipped = {*(each.name for each in family.hyperparameters), *inspection.WITHOUT_EFFECT}
        names = (final.prefix + name for name in final.estimator.get_params(deep=False) if name not in skipped)
        return {name: self.params[name] for name in names if name in self.params}

    @property
    def detail(self) -> str:
        params = [_in_words(name, value) for name, value in self.changed_params.items()]
        wrappers = [wrapper.summary for wrapper in self._wrappers]
        return ("; " if self.addition else ", ").join(
            filter(None, [*map(describe_step, self.steps), *wrappers, self.base.swapped, *params])
        )

    @cached_property
    def code(self) -> str:
        imports: set[str] = set()
        lines = self._statements(imports) + [wrapper.code(imports) for wrapper in self._for_user_data]
        return "\n".join([*import_lines(imports), "", *lines, ""])

    @property
    def estimator(self) -> Estimator:
        return self._build(*self._for_user_data)

    @cached_property
    def model(self) -> Estimator:
        """`estimator` for a table of features alone. Only its clones are fitted."""
        return self._build()

    @cached_property
    def family(self) -> Family:
        return family_of(self.base.final.estimator)

    @cached_property
    def resources(self) -> Resources:
        return inspection.resources_of(self.model)

    @cached_property
    def traits(self) -> Traits:
        final = self.base.final
        degree = self.params[f"{final.prefix}degree"] if isinstance(final.estimator, LinearModel) else 0
        solvable = isinstance(degree, Integral) and int(degree) >= 1
        return Traits(
            family=self.family.name,
            objective=self.base.objective,
            linear=self.family.linear,
            degree=int(degree) if solvable else 1,
            costly=self.family.costly,
            fast_solver=solvable,
            iterative=self.family.iterative,
            probabilities=inspection.gives_probabilities(self.base.estimator),
            takes_weights=takes_weights(self.base.estimator),
            takes_features=self._takes_features,
            rebalanced_by=", ".join(_in_words(name, self.params[name]) for name in rebalancing(self)),
            unread_images=self.base.unread_images,
            pairwise=self.base.form.pairwise,
            max_rows=kernel.MOST_ROWS if isinstance(final.estimator, kernel.KernelModel) else math.inf,
        )

    @cached_property
    def sharing(self) -> Sharing:
        """Our linear models solve a path of penalties at once, and ridge regression a whole learning curve."""
        prefix, last = self.base.final.prefix, split_pipeline(self.model)[1]
        earlier = {name: value for name, value in self.changed_params.items() if not name.startswith(prefix)}
        preprocessing = (self.base.expression, repr(earlier), repr(self.steps), repr((self.addition, self.wrappers)))
        solver = (preprocessing, type(last).__name__, repr(last.degree)) if is_plain_linear(last) else self.key
        return Sharing(preprocessing, solver, incremental=type(self.model) is LinearRegressor)

    @cached_property
    def copies(self) -> Copies | None:
        """Those of the images that it trains on too."""
        return next((copies_of(part) for _, part in inspection.parts_of(self.model) if type(part) is Augmented), None)

    @cached_property
    def preparation(self) -> Preparation | None:
        """None behind a step that changes the items. Then each fit looks its own up in the cache."""
        if not (encoding := self.base.encoding) or not leading_embed(self.model):
            return None
        return CopyEncoding(encoding, self.copies) if self.copies else encoding

    def embeddings(self, X: TableLike) -> Array | None:
        if not (encoding := self.base.encoding):
            return None
        frame = encoding.vectors_in_place(X)
        return frame[encoding.step.vector_columns(frame)].to_numpy()

    def untested_remedies(self, problem: Problem) -> Sequence[Remedy]:
        return [
            structs.replace(
                kind.untested(why), keeps_family=kind.keeps_family, code=each.code, estimator=each.estimator
            )
            for kind, each, why in candidates.left_out(self, problem)
        ]

    def pretrained(self, offer: Offer, problem: Problem) -> Self:
        base = replace(BaseModel.of_preset(offer.encoding.kind, problem.task), encoding=offer.encoding)
        base = replace(base, swapped=f"{DEFAULTS[offer.encoding.kind]} under a linear model")
        return type(self)(base.in_place_of(self.base, problem.seed))

    def environment(self) -> AbstractContextManager[object]:
        fitting.load_compiled_code(self.model)
        return config_context(**self.base.config)

    def fit_predict(self, train: Table, predict: Sequence[Table], *, whole_model: bool = False) -> Trained | Failure:
        return next(self.fit_predict_together([self], train, predict, whole_model=whole_model))

    def fit_predict_together(
        self, learners: Sequence[Self], train: Table, predict: Sequence[Table], *, whole_model: bool
    ) -> Iterator[Trained | Failure]:
        models = [(each.key if whole_model else each.sharing.solver, each.model) for each in learners]
        return fitting.fit_predict(self.base, models, train, predict, whole_model)

    def fit_predict_growing(
        self, train: Table, sizes: Sequence[int], predict: Callable[[int], Sequence[Table]]
    ) -> Iterator[Trained]:
        assert isinstance(self.model, LinearRegressor)
        return fitting.fit_predict_growing(self.model, train, sizes, predict)

    def fit(self, train: Table) -> Estimator:
        return fitting.fit_whole(self.base, self.model, train)

    def candidates(self, problem: Problem, scope: Scope = "family") -> Sequence[Direction]:
        if self.traits.pairwise and scope != "family":  # the others take X for a table of features
            return []
        return list(candidates.BY_SCOPE[scope](self, problem))

    def full_name(self, setting: str) -> str:
        return full_name(self.base.estimator, setting)

    def unvaried(self, varied: set[str]) -> Sequence[str]:
        numbers = (name for name, value in self.unfamiliar_params.items() if isinstance(value, Real))
        return [name.removeprefix(self.base.final.prefix) for name in numbers if name not in varied]

    def cost(self, problem: Problem, rows: int) -> Cost:
        return costs.cost_of(self, problem, rows)

    def refusal(self, table: Table, rows: int) -> Failure | None:
        return limits.refusal(self.model, table, rows)

    def with_params(self, params: Mapping[str, object]) -> Self:
        merged, given = {**self.changed_params, **params}, self.base.params
        changed = (name for name in sorted(merged) if repr(merged[name]) != repr(given.get(name)))
        return replace(self, changed_params={name: merged[name] for name in changed})

    def with_each(self, hyperparameter: str, values: Sequence[object]) -> Sequence[Self]:
        name = self.full_name(hyperparameter)
        variants = []
        for k, value in enumerate(values):
            # Learners with one expression share their preprocessing, which they cannot where that is what varies.
            expression = self.base.expression + ("" if name.startswith(self.base.final.prefix) else f"  # {k}")
            estimator = copy_with(self.model, {name: value})
            base = replace(self.base, estimator=estimator, expression=expression, seeds={})
            if repr(leading_embed(estimator)) != repr(leading_embed(self.model)):
                base = replace(base, encoding=None)  # the encoder is what varies
            variants.append(type(self)(base, variant=k))
        return variants

    def reseeded(self) -> Self:
        seeds = {name: (seed + 1) % 2**32 for name, seed in self.base.seeds.items()}
        return replace(self, base=replace(self.base, seeds=seeds))

    def with_final_params(self, **params: object) -> Self:
        return self.with_params({self.base.final.prefix + name: value for name, value in params.items()})

    def with_step(self, step: TransformerMixin) -> Self:
        """A step replaces any of its own class that was added before."""
        return replace(self, steps=(*(other for other in self.steps if type(other) is not type(step)), step))

    def with_addition(self, addition: Addition) -> Self:
        if not self._takes_features:
            return self
        return replace(self, addition=self.addition + addition if self.addition else addition)

    def calibrated(self) -> Self | None:
        if not self.traits.probabilities or self.base.several_labels or self.traits.pairwise or self.copies:
            return None
        in_order = self.base.dependent_rows is not None and self.base.dependent_rows.in_order
        return self.wrapped(Wrapper(Calibrated, "calibrated", params={"cv": Folds(3, True)} if in_order else {}))

    def blended(self, members: Sequence[Self], weights: Sequence[float], power: float) -> Self | None:
        if self.base.several_labels or self.traits.pairwise or self.base.form.column_target:
            return None
        blend, imports, lines = (
            BlendClassifier if self.traits.probabilities else BlendRegressor,
            set[str](),
            list[str](),
        )
        for member in sorted(members, key=lambda each: each.base.is_preset):  # the user's `model` is read first
            lines += [*member._statements(imports), "members.append(model)" if lines else "members = [model]", ""]
        pairs = sorted(zip(members, weights, strict=True), key=lambda pair: pair[0].base.is_preset)
        params = {"weights": [weight for _, weight in pairs]} | ({} if power == 1 else {"power": power})
        base = BaseModel(
            "a blend",
            blend([member.model for member, _ in pairs], [weight for _, weight in pairs], power),
            f"{imported(blend, imports)}(members, {keywords(params, imports)})",
            frozenset(imports),
            preamble=tuple(lines),
        )
        return type(self)(replace(base, hidden_columns=self.base.hidden_columns, global_seed=self.base.global_seed))

    def wrapped(self, wrapper: Wrapper) -> Self:
        return self if wrapper in self.wrappers else replace(self, wrappers=(*self.wrappers, wrapper))

    @property
    def _takes_features(self) -> bool:
        """A step that comes after the features would drop them or fail on them, so the last must be the model."""
        base, last = self.base, split_pipeline(self.base.estimator)[1]
        reached = not isinstance(base.final.parent, Pipeline) or last is base.final.estimator
        plain = not (base.several_labels or base.encoding or base.form.pairwise)
        return plain and reached and "add" in inspection.column_changes(base.final.estimator)

    @property
    def _wrappers(self) -> list[Wrapper]:
        """From the inside out."""
        added = [Wrapper(WithFeatures, str(self.addition), params=self.addition.arguments)] if self.addition else []
        return [*self._for_stopping, *added, *self.wrappers]

    def _statements(self, imports: set[str]) -> list[str]:
        """Python that makes `model`. Adds the imports that it needs."""
        imports |= self.base.imports
        lines = [*self.base.preamble, f"model = {self.base.expression}"]
        if params := {**self.changed_params, **self.base.seeds}:
            lines.append(f"model.set_params({keywords(params, imports)})")
        if self.steps:
            lines += code_to_insert_steps(self.base.estimator, self.steps, imports)
        return lines + [wrapper.code(imports) for wrapper in self._wrappers]

    @cached_property
    def _for_stopping(self) -> list[Wrapper]:
        base, rows = self.base, self.base.dependent_rows
        our_choice = base.is_preset or f"{base.final.prefix}early_stopping" in self.changed_params
        needed = needs_held_out_rows(base.final.estimator, self.final_params, rows, our_choice)
        return [Wrapper(with_early_stopping, params={"in_order": True} if rows and rows.in_order else {})] * needed

    @property
    def _for_user_data(self) -> list[Wrapper]:
        hidden = list(self.base.hidden_columns)
        each_label = [Wrapper(EachLabel)] * (self.base.several_labels and not self.base.form.labels_together)
        return each_label + [Wrapper(make_pipeline, before=DropColumns(hidden))] * bool(hidden)

    def _build(self, *outermost: Wrapper) -> Estimator:
        model = copy_with(self.base.estimator, {**self.changed_params, **self.base.seeds})
        if self.steps:
            model = insert_steps(model, self.steps)
        for wrapper in (*self._wrappers, *outermost):
            model = wrapper.around(model)
        return model


def _in_words(name: str, value: object) -> str:
    return f"{name.rpartition('__')[2]}={in_brief(value)}"
