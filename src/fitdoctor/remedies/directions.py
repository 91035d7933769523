"""The directions in which a model can be changed, each a line of ever larger changes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fitdoctor.core.measurements import UNLIKE_SCALES, Inputs, Topic
from fitdoctor.core.results import Task
from fitdoctor.models.anatomy import parts_of, searched_settings
from fitdoctor.models.presets import PRESETS
from fitdoctor.models.steps import AddTerms, ClipToRange, KeepBest
from fitdoctor.remedies.families import family_of
from fitdoctor.remedies.knobs import FEWER_FEATURES, MORE_TERMS, NORMALIZE, Family, Knob, Shape, Steps
from fitdoctor.remedies.origins import Start
from fitdoctor.remedies.recipe import SCALED_TARGET, Recipe, Wrap

COLUMN_SHARES = (0.75, 0.5, 0.25, 0.1, 0.03)
KNOTS = 5
MOST_CUBED_COLUMNS = 10
FEW_COLUMNS = 6  # models that bend by themselves get only the products of the best few
MOST_ROWS_FOR_SLOW_FAMILIES = 70_000  # a forest or neighbours on more would take longer than the rest of the diagnosis
CLIP = Wrap(make_pipeline, "outliers clipped", before=ClipToRange())
CLIP_OUTLIERS = Topic("clip_outliers", "Clip outlying inputs", "variance")
# A model that bends by itself could fit these anyway. They save it work as much as they add shapes, so name no fault.
PRODUCTS = Topic("polynomial_features", "Add products of the best columns")
MANY_ROWS = 5000  # from here a lighter forest is about as good, and three times as quick
OTHER_FAMILIES = ("boosting", "linear", "forest", "knn")


@dataclass(frozen=True)
class Problem:
    """What decides which directions make sense."""

    task: Task
    rows: int
    columns: int  # of the user's table
    inputs: Inputs
    classes: int
    target_scale: float  # the root mean square of a regression target
    unconverged: bool
    seed: int
    plain_columns: bool = False  # the user's table is dense, with rows and columns


@dataclass(frozen=True, eq=False)
class Direction:
    topic: Topic
    start: Recipe
    recipes: tuple[Recipe, ...]
    patient: bool = False  # it is walked until error rises, and not just while error falls
    costly: bool = False
    knob: str | None = None  # the full name of the one setting that it turns
    position: float | None = None  # where that setting starts, as a number; None is no limit
    is_penalty: bool = False
    most_rows: float = math.inf


def within_family(recipe: Recipe, problem: Problem) -> list[Direction]:
    """Changes of settings and features, those that are most often worth it first."""
    family = family_of(recipe.origin.core.estimator)
    directions = [*_settings(recipe, problem), *_scaling(recipe, family, problem), *_features(recipe, family, problem)]
    costly = family.costly or (family.linear and problem.classes > 2)
    if any(isinstance(step, AddTerms) for step in recipe.steps):  # terms of terms would be far too many
        directions = [direction for direction in directions if direction.topic != MORE_TERMS]
    changing = (
        replace(d, costly=costly, recipes=tuple(r for r in d.recipes if r.code != d.start.code)) for d in directions
    )
    return [direction for direction in changing if direction.recipes]


def other_families(recipe: Recipe, problem: Problem) -> Iterator[Direction]:
    """Presets on the raw columns. The best of them bounds the reference error."""
    own = family_of(recipe.origin.core.estimator).name
    for name in OTHER_FAMILIES:
        slow = name in ("forest", "knn")
        if name == own or (slow and problem.inputs.sparse and problem.columns > 1000):
            continue
        other = Recipe(Start(name).origin(problem.task, problem.seed, recipe.origin.hidden_columns))
        recipes = [other]
        if name == "linear":
            curved = other.with_step(AddTerms(problem.task, 2, KNOTS, 2 * FEW_COLUMNS))
            recipes.append(curved.with_settings({"model__l2": 10.0}))
        if name == "forest" and problem.rows > MANY_ROWS:
            recipes = [other.with_settings({"model__n_estimators": 50, "model__min_samples_leaf": 3})]
        if name == "knn":
            recipes = [other.with_settings({"model__n_neighbors": max(1, min(10, problem.rows // 4))})]
        topic = Topic("other_family", f"Switch to {PRESETS[name].description}", keeps_family=False)
        for each in recipes:
            yield Direction(
                topic, recipe, (each,), costly=True, most_rows=MOST_ROWS_FOR_SLOW_FAMILIES if slow else math.inf
            )


def clipped(recipe: Recipe, problem: Problem) -> Iterator[Direction]:
    """Only a linear model extrapolates without bound."""
    if family_of(recipe.origin.core.estimator).linear and problem.plain_columns and CLIP not in recipe.wraps:
        yield Direction(CLIP_OUTLIERS, recipe, (recipe.wrapped(CLIP),))


def finer_penalties(direction: Direction) -> Direction:
    """Half a step, for when the best penalty is already near."""
    assert direction.knob is not None
    here, there = (recipe.setting(direction.knob) for recipe in (direction.start, direction.recipes[0]))
    if not isinstance(here, Real) or not 0 < float(here) < math.inf:
        return direction
    between = float(f"{math.sqrt(here * there):.1g}")
    return replace(direction, recipes=(direction.start.with_settings({direction.knob: between}),))


def _settings(recipe: Recipe, problem: Problem) -> Iterator[Direction]:
    core = recipe.origin.core
    if form := family_of(core.estimator).penalised_form:
        recipe = replace(recipe, origin=recipe.origin.with_core(form(core.estimator)))
    searched = searched_settings(recipe.origin.estimator)
    for prefix, part in sorted(parts_of(recipe.origin.estimator), key=lambda pair: pair[0] != core.prefix):
        family = family_of(part)
        is_core = prefix == core.prefix
        if not is_core and hasattr(part, "predict"):
            continue  # a helper's settings, such as a selector's, do not set the model's capacity
        current = {name: recipe.setting(prefix + name) for name in part.get_params(deep=False)}
        standardised = any(isinstance(step, StandardScaler) for step in recipe.steps)
        variance = 1.0 if standardised else problem.inputs.variance
        shape = Shape(problem.rows, problem.inputs.width if is_core else problem.columns, variance)
        for knob in (_as_the_user_names_it(knob, family, current) for knob in family.knobs):
            idle = knob.to_richer and knob.to_richer.kind == "train_longer" and not problem.unconverged
            if knob.name in current and knob.applies(current) and not idle and prefix + knob.name not in searched:
                yield from _turn(recipe, prefix, knob, knob.read(current[knob.name], shape), shape)
        for option in family.options:
            choices = [{prefix + name: value for name, value in each.items()} for each in option.choices(current)]
            recipes = tuple(map(recipe.with_settings, choices))
            for line in [(each,) for each in recipes] if option.unordered else [recipes]:
                yield Direction(option.topic, recipe, line)


def _as_the_user_names_it(knob: Knob, family: Family, settings: dict[str, Any]) -> Knob:
    used = (alias for alias in family.aliases.get(knob.name, "").split() if settings.get(alias) is not None)
    return replace(knob, name=next(used, knob.name))


def _turn(recipe: Recipe, prefix: str, knob: Knob, value: Any, shape: Shape) -> Iterator[Direction]:
    if not isinstance(value, Real) and not (value is None and isinstance(knob.ladder, Steps)):
        return
    name = prefix + knob.name
    for topic, sign in ((knob.to_simpler, -knob.richer), (knob.to_richer, knob.richer)):
        if topic is not None:
            values = [each for each in knob.ladder.beyond(value, sign) if knob.allowed(each, shape)]
            recipes = tuple(recipe.with_settings({name: each}) for each in values)
            patient = knob.patient and sign != knob.richer
            yield Direction(
                topic,
                recipe,
                recipes,
                patient,
                knob=name,
                position=None if value is None else float(value),
                is_penalty=knob.is_penalty,
            )


def _scaling(recipe: Recipe, family: Family, problem: Problem) -> Iterator[Direction]:
    scaled = recipe
    if family.needs_scaling and problem.inputs.unscaled:
        scaled = scaled.with_step(StandardScaler())
    if family.needs_scaled_target and not 1 / UNLIKE_SCALES < problem.target_scale < UNLIKE_SCALES:
        scaled = scaled.wrapped(SCALED_TARGET)
    yield Direction(NORMALIZE, recipe, (scaled,))


def _features(recipe: Recipe, family: Family, problem: Problem) -> Iterator[Direction]:
    task, width = problem.task, problem.inputs.width
    has_terms = any(
        family_of(part).name in ("terms", "linear") and getattr(part, "degree", 1) != 1
        for _, part in parts_of(recipe.entry.estimator)
    )
    if not has_terms and not recipe.steps:
        if family.linear or family.name == "unknown":
            terms = [AddTerms(task, 2), AddTerms(task, knots=KNOTS), AddTerms(task, 2, KNOTS)]
            if family.linear and width <= MOST_CUBED_COLUMNS:
                terms.append(AddTerms(task, 3))
            elif family.linear and problem.classes <= 2:  # with more classes, so many terms are slow to fit
                terms.append(AddTerms(task, 3, columns=FEW_COLUMNS))
            yield from (Direction(MORE_TERMS, recipe, (recipe.with_step(step),)) for step in terms)
        else:
            yield Direction(PRODUCTS, recipe, (recipe.with_step(AddTerms(task, 2, columns=FEW_COLUMNS)),))
    # Shares that keep the same number of columns are one model.
    shares = {math.floor(share * width): share for share in COLUMN_SHARES if share * width >= 1}
    recipes = tuple(recipe.with_step(KeepBest(task, share)) for share in shares.values())
    yield Direction(FEWER_FEATURES, recipe, recipes, patient=not family.costly)
