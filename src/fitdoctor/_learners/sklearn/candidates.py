"""The directions in which an estimator can be changed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING

from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fitdoctor._core import remedies
from fitdoctor._core.exceptions import listed
from fitdoctor._core.measurements import UNLIKE_SCALES
from fitdoctor._learners import usual_settings
from fitdoctor._learners.protocol import Direction, Learner, Problem, Scope
from fitdoctor._learners.sklearn.augmentation import augmentations
from fitdoctor._learners.sklearn.base_model import BaseModel
from fitdoctor._learners.sklearn.changes import Wrapper
from fitdoctor._learners.sklearn.class_weights import unweighted
from fitdoctor._learners.sklearn.families import family_of
from fitdoctor._learners.sklearn.hyperparameters import Hyperparameter, Shape, Values
from fitdoctor._learners.sklearn.inspection import column_changes, parts_of, searched_params
from fitdoctor._learners.sklearn.objectives import boosting_loss
from fitdoctor.models import kernel
from fitdoctor.models.adaptation import MuteColumns, Reweighted
from fitdoctor.models.linear import LinearModel
from fitdoctor.models.log_target import LogTarget
from fitdoctor.models.steps import AddTerms, ClipToRange, KeepBest

if TYPE_CHECKING:
    from fitdoctor._learners.sklearn.learner import SklearnLearner

COLUMN_SHARES = (0.75, 0.5, 0.25, 0.1, 0.03)
KNOTS = 5
MOST_CUBED_COLUMNS = 10
FEW_COLUMNS = 6  # models that bend by themselves get only the products of the best few
MOST_ROWS_FOR_SLOW_FAMILIES = 70_000  # a forest or neighbours on more would take longer than the rest of the diagnosis
MANY_ROWS = 5000  # from here a lighter forest is about as good, and five times as quick
FEW_ROWS = 2000  # up to here lighter boosting is as good or better, in two fifths of the time
LIGHT_BOOSTING = {"max_iter": 60, "learning_rate": 0.15, "max_leaf_nodes": 15}
OTHER_FAMILIES = ("boosting", "linear", "forest", "knn")
MOST_MIXED_COLUMNS = 150  # a kernel that mixes more has too many weights to learn from small batches
MOST_KERNEL_COLUMNS = 500
OUTGROWN = 2  # times the rows that a kernel machine can take
MOST_BOOSTED_CLASSES = 10  # of texts or images: each round grows a tree for every class, on hundreds of columns
SHIFTED_COUNTS = (1, 2, 4, 8)  # of the most shifted columns
CLIP = Wrapper(make_pipeline, "outliers clipped", before=ClipToRange())
SCALED_TARGET = Wrapper(TransformedTargetRegressor, "scaled target", params={"transformer": StandardScaler()})
# A model that bends by itself could fit these anyway. They save it work as much as they add shapes, so name no fault.
PRODUCTS = replace(remedies.MORE_TERMS, title="Add products of the best columns", cures=None)


def within_family(learner: SklearnLearner, problem: Problem) -> Iterator[Direction]:
    costly = learner.family.costly or (learner.family.linear and max(problem.classes, problem.labels) > 2)
    has_terms = any(isinstance(step, AddTerms) for step in learner.steps)  # terms of terms would be far too many
    known = (each for each in _hyperparameters(learner, problem) if each.hyperparameter not in problem.search)
    searched = searched_params(learner.base.estimator)
    unfamiliar = {name: value for name, value in learner.unfamiliar_params.items() if name not in searched}
    by_name = usual_settings.directions(learner, unfamiliar, problem.search)
    augmented = (direction for direction, obstacle in augmentations(learner, problem) if not obstacle)
    rescaled = (_scaling(learner, problem), *_log_target(learner, problem))
    for direction in (*augmented, *unweighted(learner), *known, *by_name, *rescaled, *_features(learner, problem)):
        changed = tuple(each for each in direction.candidates if each.key != direction.start.key)
        if changed and not (has_terms and direction.kind == remedies.MORE_TERMS):
            yield replace(direction, costly=costly, candidates=changed)


def clipped_outliers(learner: SklearnLearner, problem: Problem) -> Iterator[Direction]:
    """Only a linear model extrapolates without bound, and an encoder's vectors have no outliers."""
    if learner.family.linear and problem.dense_table and CLIP not in learner.wrappers and not learner.base.encoding:
        yield Direction(remedies.CLIP_OUTLIERS, learner, (learner.wrapped(CLIP),))


def additions(learner: SklearnLearner, problem: Problem) -> Iterator[Direction]:
    for addition in problem.additions:
        if (changed := learner.with_addition(addition)).key != learner.key:
            yield Direction(addition.kind, learner, (changed,), costly=True)


def toward_dev(learner: SklearnLearner, problem: Problem) -> Iterator[Direction]:
    """Drop the most shifted columns, or weight the rows until those columns' means are the dev set's."""
    shifts = problem.shifted_columns if problem.dense_table else ()
    if encoding := learner.base.encoding:  # the fits see vectors in place of its columns, and the others named by text
        columns = encoding.columns
        shifts = tuple(each for each in shifts if columns and isinstance(each[0], str) and each[0] not in columns)
    leading = [shifts[:count] for count in sorted({min(count, len(shifts)) for count in SHIFTED_COUNTS}) if count]
    for some in [*leading, *([shift] for shift in shifts[1:3])]:
        if len(names := [name for name, _ in some]) < problem.columns:
            muted = learner.wrapped(Wrapper(make_pipeline, f"{listed(names)} left out", before=MuteColumns(names)))
            yield Direction(remedies.DROP_SHIFTED, learner, (muted,), costly=True)
    for some in leading if learner.traits.takes_weights else ():
        known = ((name, mean) for name, mean in some if mean is not None and mean != {})
        if means := {name: float(f"{mean:.6g}") if isinstance(mean, float) else mean for name, mean in known}:
            weighted = learner.wrapped(Wrapper(Reweighted, f"{listed(means)} matched", params={"means": means}))
            yield Direction(remedies.REWEIGHT, learner, (weighted,), costly=True)


def other_families(learner: SklearnLearner, problem: Problem) -> Iterator[Direction]:
    """Presets on the raw columns, or on the model's own encoder. The best of them bounds the reference error."""
    if (offer := learner.base.offer) and not offer.obstacle and learner.traits.objective.is_mean:
        yield Direction(remedies.PRETRAINED, learner, (learner.pretrained(offer, problem),), costly=True)
    objective = learner.traits.objective
    # Of the presets, only boosting can estimate what any objective does.
    for name in OTHER_FAMILIES if objective.is_mean else ["boosting"] * bool(boosting_loss(objective)):
        slow = name in ("forest", "knn")
        if name == learner.family.name or (slow and problem.inputs.sparse and problem.columns > 1000):
            continue
        if name == "boosting" and _too_slow_to_boost(learner, problem):
            continue
        variants = [other := _preset_in_place_of(learner, name, problem)]
        if name == "linear" and problem.text_columns < problem.columns:
            curved = other.with_step(AddTerms(problem.task, 2, KNOTS, 2 * FEW_COLUMNS))
            variants.append(curved.with_final_params(l2=10.0))
        if name == "forest":  # twice the trees would gain 1% or 2%
            trees, leaf = (30, 3) if problem.rows > MANY_ROWS else (50, 1)
            variants = [other.with_final_params(n_estimators=trees, min_samples_leaf=leaf)]
        if name == "knn":
            variants = [other.with_final_params(n_neighbors=max(1, min(10, problem.rows // 4)))]
        max_rows = MOST_ROWS_FOR_SLOW_FAMILIES if slow else math.inf
        for each in variants:
            yield Direction(remedies.switch_to(other.name), learner, (each,), costly=True, max_rows=max_rows)
    if objective.is_mean and _kernel_may_do_better(learner, problem):
        plain = _preset_in_place_of(learner, "kernel", problem)
        smooth = plain.with_final_params(smooth=True, mixed=problem.inputs.width <= MOST_MIXED_COLUMNS)
        for each in (smooth, plain):
            yield Direction(remedies.switch_to(plain.name), learner, (each,), costly=True)


def _kernel_may_do_better(learner: SklearnLearner, problem: Problem) -> bool:
    """It errs elsewhere than trees do, which is worth its time only beside a model that is good already."""
    table = problem.dense_table and not (problem.text_columns or problem.images or problem.labels)
    small = problem.rows <= OUTGROWN * kernel.MOST_ROWS and problem.inputs.width <= MOST_KERNEL_COLUMNS
    return learner.family.name in ("boosting", "forest") and table and small and not learner.base.encoding


def left_out(learner: SklearnLearner, problem: Problem) -> Iterator[tuple[remedies.RemedyKind, Learner, str]]:
    """The changes that would cost too much to try unasked, each with the reason and a way to try it."""
    for direction, obstacle in augmentations(learner, problem):
        if obstacle:
            yield direction.kind, direction.candidates[0], f"{obstacle} To try it, diagnose the model of this code."
    if (offer := learner.base.offer) and offer.obstacle and learner.traits.objective.is_mean:
        how = f'To try it, run again with --model {offer.encoding.kind} (model="{offer.encoding.kind}").'
        yield remedies.PRETRAINED, learner.pretrained(offer, problem), f"{offer.obstacle} {how}"
    if learner.family.name != "boosting" and _too_slow_to_boost(learner, problem):
        other = _preset_in_place_of(learner, "boosting", problem)
        why = f"With {problem.classes:,} classes, one fit would outlast all the others."
        yield remedies.switch_to(other.name), other, f"{why} To try it, diagnose the model of this code."


def _too_slow_to_boost(learner: SklearnLearner, problem: Problem) -> bool:
    if learner.base.encoding:  # its hundreds of dense columns suit a linear model, and cost boosting the most
        return problem.classes > 2
    return bool(learner.base.offer) and problem.classes > MOST_BOOSTED_CLASSES


def _preset_in_place_of(learner: SklearnLearner, name: str, problem: Problem) -> SklearnLearner:
    settings = dict(boosting_loss(learner.traits.objective)) if name == "boosting" else {}
    if name == "boosting" and problem.rows <= FEW_ROWS:
        settings |= {**LIGHT_BOOSTING, "l2_regularization": float(f"{problem.mean_weight:.1g}")}
    base = BaseModel.of_preset(name, problem.task, **settings).behind(learner.base.encoding)
    return type(learner)(base.in_place_of(learner.base, problem.seed))


BY_SCOPE: dict[Scope, Callable[[SklearnLearner, Problem], Iterable[Direction]]] = {
    "family": within_family,
    "outliers": clipped_outliers,
    "mismatch": toward_dev,
    "additions": additions,
    "other_families": other_families,
}


def _hyperparameters(learner: SklearnLearner, problem: Problem) -> Iterator[Direction]:
    final = learner.base.final
    # A subclass may do more than its parent, which another class would not.
    if (penalised_form := learner.family.penalised_form) and type(final.estimator).__module__.startswith("sklearn."):
        learner = replace(learner, base=learner.base.with_final(penalised_form(final.estimator)))
    searched, params = searched_params(learner.base.estimator), learner.params
    has_text = problem.text_columns > 0 and not (learner.base.encoding and learner.base.encoding.kind == "text")
    variance = 1.0 if any(isinstance(step, StandardScaler) for step in learner.steps) else problem.inputs.variance
    for prefix, part in sorted(parts_of(learner.base.estimator), key=lambda pair: pair[0] != final.prefix):
        family, is_final = family_of(part), prefix == final.prefix
        if not is_final and hasattr(part, "predict"):
            continue  # a helper's hyperparameters, such as a selector's, do not set the model's capacity
        current = {name: params[prefix + name] for name in (*part.get_params(deep=False), *family.unlisted)}
        width, encoded_width = problem.inputs.width if is_final else problem.columns, problem.inputs.width
        shape = Shape(problem.rows, width, variance, encoded_width * problem.inputs.sparse, has_text)
        for each in family.hyperparameters:
            name = family.name_in_use(each.name, current)
            idle = each.to_richer == remedies.TRAIN_LONGER and not problem.unconverged
            if name in current and each.applies(current) and not idle and prefix + name not in searched:
                yield from _both_ways(learner, replace(each, name=prefix + name), shape)
        in_use = {name: family.name_in_use(name, current) for name in (*current, *family.aliases)}
        for option in family.options:
            named = {name: current[alias] for name, alias in in_use.items() if alias in current}
            offered = option.open_to(named, problem.rows > MANY_ROWS)
            choices = [{prefix + in_use[name]: value for name, value in each.items()} for each in offered]
            changed = tuple(map(learner.with_params, choices))
            for line in [(each,) for each in changed] if option.unordered else [changed]:
                yield Direction(option.kind, learner, line)


def _both_ways(learner: SklearnLearner, hyperparameter: Hyperparameter, shape: Shape) -> Iterator[Direction]:
    name, richer = hyperparameter.name, hyperparameter.richer
    value = hyperparameter.read(learner.params[name], shape)
    if not isinstance(value, Real) and not (value is None and isinstance(hyperparameter.values, Values)):
        return
    start = None if value is None else float(value)
    for kind, sign in ((hyperparameter.to_simpler, -richer), (hyperparameter.to_richer, richer)):
        if kind is not None:
            values = [each for each in hyperparameter.values.beyond(start, sign) if hyperparameter.allowed(each, shape)]
            yield Direction(
                kind,
                learner,
                tuple(learner.with_params({name: each}) for each in values),
                patient=hyperparameter.patient and sign != richer,
                hyperparameter=name,
                start_value=start,
                is_penalty=hyperparameter.is_penalty,
                shares_solver=hyperparameter.is_penalty and isinstance(learner.base.final.estimator, LinearModel),
            )


def _scaling(learner: SklearnLearner, problem: Problem) -> Direction:
    scaled = learner
    if (
        learner.family.needs_scaling
        and problem.inputs.unscaled
        and "scale" in column_changes(learner.base.final.estimator)
    ):
        scaled = scaled.with_step(StandardScaler())
    if learner.family.needs_scaled_target and not 1 / UNLIKE_SCALES < problem.target_scale < UNLIKE_SCALES:
        scaled = scaled.wrapped(SCALED_TARGET)
    return Direction(remedies.NORMALIZE, learner, (scaled,))


def _log_target(learner: SklearnLearner, problem: Problem) -> Iterator[Direction]:
    objective = learner.traits.objective
    rescaled = any(isinstance(part, TransformedTargetRegressor | LogTarget) for _, part in parts_of(learner.model))
    # A deviance has a logarithm of its own, and a network from elsewhere may insist on the target's type.
    suits = (objective.is_mean or objective.estimates_quantile) and not learner.family.fixed_columns
    if problem.skewed and suits and not rescaled:
        wrapper = Wrapper(LogTarget, "log target", params={} if objective.is_mean else {"keep_mean": False})
        yield Direction(remedies.LOG_TARGET, learner, (learner.wrapped(wrapper),))


def _features(learner: SklearnLearner, problem: Problem) -> Iterator[Direction]:
    family, task, width = learner.family, problem.task, problem.inputs.width
    has_terms = any(
        family_of(part).name in ("terms", "linear") and getattr(part, "degree", 1) != 1
        for _, part in parts_of(learner.model)
    )
    allowed = column_changes(learner.base.final.estimator)
    only_ngrams = problem.inputs.sparse and problem.text_columns == problem.columns  # their products are nearly all 0
    if not has_terms and not learner.steps and "add" in allowed and not only_ngrams:
        if family.linear or family.name == "unknown":
            terms = [AddTerms(task, 2), AddTerms(task, knots=KNOTS), AddTerms(task, 2, KNOTS)]
            if family.linear and width <= MOST_CUBED_COLUMNS:
                terms.append(AddTerms(task, 3))
            elif family.linear and problem.classes <= 2:  # with more classes, so many terms are slow to fit
                terms.append(AddTerms(task, 3, columns=FEW_COLUMNS))
            yield from (Direction(remedies.MORE_TERMS, learner, (learner.with_step(step),)) for step in terms)
        elif family.name != "boosting":  # the search for new features finds it the few products that count
            yield Direction(PRODUCTS, learner, (learner.with_step(AddTerms(task, 2, columns=FEW_COLUMNS)),))
    # Shares that keep the same number of columns are one model.
    shares = {math.floor(share * width): share for share in COLUMN_SHARES if share * width >= 1 and "drop" in allowed}
    fewer = tuple(learner.with_step(KeepBest(task, share)) for share in shares.values())
    yield Direction(remedies.FEWER_FEATURES, learner, fewer, patient=not family.costly)
