"""The settings of a model that we do not know, recognised by their usual names or declared by the user."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, takewhile
from numbers import Integral, Real
from typing import Any

from fitdoctor._core import remedies
from fitdoctor._core.remedies import RemedyKind
from fitdoctor._learners.protocol import Direction, Learner
from fitdoctor._learners.source import in_brief

LONGEST_LADDER = 8
HALF_DECADE = 3.2
Step = Callable[[Any], Any]  # to the next value, or to None at the end


def _scaled(factor: float, low: float, high: float) -> Step:
    """One significant digit, which keeps 1, 3, 10, 30 in that row."""

    def step(value: float) -> float | None:
        digit, exponent = f"{value * factor:.0e}".split("e")
        scaled = float(f"{10 if digit == '9' else digit}e{exponent}")
        return scaled if low <= scaled <= high else None

    return step


def _counted(up: bool) -> Step:
    scale = _scaled(HALF_DECADE if up else 1 / HALF_DECADE, 0, 1e9)
    return lambda count: max(1, round(scale(count) or count))


def _sized(up: bool, small: int = 32) -> Step:
    """Doubling keeps a width a multiple of the heads or groups. A small one takes larger steps."""

    def step(size: Any) -> Any:
        if isinstance(size, list | tuple):
            return type(size)(map(step, size))
        factor = 4 if isinstance(size, Integral) and (size < small if up else size <= small) else 2
        if isinstance(size, Integral):
            return int(size) * factor if up else max(1, int(size) // factor)
        return size * factor if up else size / factor

    return step


def _along(values: Sequence[float], up: bool) -> Step:
    """To the next of these values that makes a large step."""
    reach = min(b - a for a, b in pairwise(values)) / 2

    def step(value: float) -> float | None:
        if up:
            return next((each for each in values if each > value + reach), None)
        return next((each for each in values[::-1] if each < value - reach), values[0])

    return step


def _strength(up: bool, first: float, factor: float, high: float = 1e12) -> Step:
    """For a setting that 0 or False turns off. `first` is a usual value, and under it comes 0."""

    def step(value: Any) -> Any:
        if isinstance(value, bool):
            return up
        if up:
            return min(float(f"{value * factor:.3g}"), high) if value >= first / factor else first
        return float(f"{value / factor:.3g}") if value > first else 0.0

    return step


@dataclass(frozen=True)
class UsualSetting:
    names: str  # a pattern for the whole name, in lower case with underscores
    to_richer: RemedyKind
    richer: Step
    to_simpler: RemedyKind
    simpler: Step
    accepts: Callable[[Any], bool]
    cost: Callable[[float], float] = lambda value: 1.0  # a fit's time grows about as this does
    is_penalty: bool = False


def _cost_of_width(width: float) -> float:
    """Inner layers grow with its square, and the outer ones in line with it. A few units cost no less than 16."""
    return float(max(width, 16) if isinstance(width, Integral) else width) ** 1.5


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and _is_number(value) and int(value) > 0


def _is_size(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_is_count, value))
    return _is_number(value) and value > 0


def _is_share(value: Any) -> bool:
    return _is_number(value) and 0 <= value <= 1


def _is_strength(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < float("inf")


COUNT = r"(?:(?:n|num|nb|no|number_of|max|total)_?)?"
PART = r"(?:(?:hidden|mlp|fc|dense|conv|rnn|lstm|gru|head|encoder|decoder|model|net|network|base|layer|ff|ffn)_?)*"
DROPOUT_RATES = (0.0, 0.3, 0.5, 0.7)
KEPT_SHARES = (0.3, 0.5, 0.7, 1.0)
SMOOTHING = (0.0, 0.1, 0.2)

# The first row that matches a name and accepts its value is taken.
USUAL_SETTINGS = (
    UsualSetting(
        r"(?!min_|final_|end_|warmup_)(?:\w+_)?(?:lr|learn(?:ing)?_?rate)(?:_(?:init|max|head|backbone|base)|_?\d)?"
        r"|eta0?|step_?size",
        remedies.HIGHER_RATE,
        _scaled(HALF_DECADE, 0, 10),
        remedies.SLOWER_RATE,
        _scaled(1 / HALF_DECADE, 1e-12, float("inf")),
        lambda value: _is_number(value) and value > 0 and (value == 1 or not isinstance(value, Integral)),
    ),
    UsualSetting(
        COUNT + r"(?:(?:train|training|boost|boosting|grad|gradient)_?)?"
        r"(?:epochs?|steps|iter|iters|iterations|passes|updates|rounds?|estimators)",
        remedies.TRAIN_LONGER,
        _counted(up=True),
        remedies.TRAIN_SHORTER,
        _counted(up=False),
        _is_size,
        cost=float,
    ),
    UsualSetting(
        COUNT + PART + r"(?:width(?:_(?:mult|multiplier|factor))?|units|neurons|filters|channels|leaves|rank)_?\d?"
        r"|" + COUNT + r"(?:hidden|hid|emb|embed|embedding|latent|model|mlp|ff|ffn|intermediate)"
        r"(?:_?(?:layer_)?(?:dims?|sizes?|features))?_?\d?"
        r"|dim|d_(?:model|ff|hidden|embed)|n_embd|dim_feedforward|lora_r(?:ank)?",
        remedies.WIDER_NETWORK.titled("Use a wider model"),
        _sized(up=True),
        remedies.SMALLER_NETWORK.titled("Use a narrower model"),
        _sized(up=False),
        _is_size,
        cost=_cost_of_width,
    ),
    UsualSetting(
        COUNT + PART + r"(?:depth|layers?|blocks?)",
        remedies.DEEPER_NETWORK.titled("Use a deeper model"),
        _sized(up=True, small=0),
        remedies.SMALLER_NETWORK.titled("Use a shallower model"),
        _sized(up=False, small=0),
        _is_size,
        cost=float,
    ),
    UsualSetting(
        r"(?:\w+_)?(?:p_?)?drop(?:_?out|_?path|_?connect)?(?:_?(?:p|prob|probability|rate|ratio))?_?\d?",
        remedies.LESS_PENALTY.titled("Use less dropout"),
        _along(DROPOUT_RATES, up=False),
        remedies.DROPOUT.titled("Use more dropout"),
        _along(DROPOUT_RATES, up=True),
        _is_share,
    ),
    UsualSetting(
        r"keep_?(?:prob|probability|rate)",
        remedies.LESS_PENALTY.titled("Use less dropout"),
        _along(KEPT_SHARES, up=True),
        remedies.DROPOUT.titled("Use more dropout"),
        _along(KEPT_SHARES, up=False),
        _is_share,
    ),
    UsualSetting(
        r"(?:\w+_)?(?:weight_?decay|wd)(?:_rate)?|(?:(?:reg|lambda)_)?l[12](?:_?(?:reg|penalty|lambda|coef|weight))?"
        r"|reg(?:_(?:lambda|alpha|strength))?|(?:l[12]_)?regulari[sz]ation|penalty|ridge|lam|lamb|lambda_?|lmbda",
        remedies.LESS_PENALTY,
        _strength(False, 1e-3, 10),
        remedies.MORE_PENALTY,
        _strength(True, 1e-3, 10),
        lambda value: _is_number(value) and _is_strength(value),
        is_penalty=True,
    ),
    UsualSetting(
        r"(?:(?:use|do|data|with)_)?(?:aug|augment|augmented|augmentations?|rand_?aug(?:ment)?|mixup|cutmix|cutout)"
        r"(?:_(?:strength|prob|p|level|magnitude|alpha))?",
        remedies.LESS_PENALTY.titled("Use less augmentation"),
        _strength(False, 0.25, 2),
        remedies.AUGMENTATION.titled("Use more augmentation"),
        _strength(True, 0.25, 2),
        _is_strength,
    ),
    UsualSetting(
        r"(?:label_?)?smooth(?:ing)?(?:_(?:factor|eps))?",
        remedies.LESS_PENALTY.titled("Use less label smoothing"),
        _along(SMOOTHING, up=False),
        remedies.MORE_PENALTY.titled("Use more label smoothing"),
        _along(SMOOTHING, up=True),
        _is_share,
    ),
    UsualSetting(
        r"(?:per_device_)?(?:train_)?(?:mini_?)?(?:batch(?:_?size)?|bsz?)",
        remedies.SMALLER_BATCHES,
        lambda size: size // 4 if size >= 16 else None,
        remedies.LARGER_BATCHES,
        lambda size: size * 4 if size <= 1024 else None,
        _is_count,
        cost=lambda size: size**-0.5,
    ),
)


def usual_setting(name: str, value: object) -> UsualSetting | None:
    """`name` may be in camel case, or have a prefix as in "optimizer__lr"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.rpartition("__")[2]).lower()
    return next((row for row in USUAL_SETTINGS if re.fullmatch(row.names, words) and row.accepts(value)), None)


def directions(
    learner: Learner, params: Mapping[str, object], declared: Mapping[str, Sequence[object]]
) -> Iterator[Direction]:
    """Both ways for each declared setting, and for each other one of `params` that has a usual name."""
    for name, values in declared.items():
        yield from _declared(learner, name, values)
    known = {
        name: row for name, value in params.items() if name not in declared and (row := usual_setting(name, value))
    }
    for name, row in known.items():
        for kind, step in ((row.to_richer, row.richer), (row.to_simpler, row.simpler)):
            if values := _ladder(params[name], step):
                yield _direction(learner, kind, name, values, row.is_penalty)


def cost_factors(params: Mapping[str, Any]) -> Iterator[float]:
    for name, value in params.items():
        if row := usual_setting(name, value):
            yield row.cost(sum(value) if isinstance(value, list | tuple) else value)


def _ladder(start: Any, step: Step) -> list[object]:
    values = accumulate(range(LONGEST_LADDER), lambda value, _: None if value is None else step(value), initial=start)
    ladder: list[object] = []
    for value in takewhile(lambda each: each is not None, values):
        if value != start and value not in ladder:
            ladder.append(value)
    return ladder


def _declared(learner: Learner, name: str, values: Sequence[Any]) -> Iterator[Direction]:
    """`values` has the simplest first."""
    current: Any = learner.params.get(name)
    if (shown := repr(current)) in map(repr, values):
        first_richer = [*map(repr, values)].index(shown) + 1
        simpler, richer = values[: first_richer - 1], values[first_richer:]
    elif all(map(_is_number, [current, *values])) and sorted(values) in (list(values), list(values[::-1])):
        sign = 1 if values[-1] >= values[0] else -1
        simpler, richer = ([each for each in values if side * sign * (each - current) > 0] for side in (-1, 1))
    else:  # nothing says where it stands among them, so each value is a change of its own
        for value in values:
            title = f"Set {name.rpartition('__')[2]} to {in_brief(value)}"
            yield _direction(learner, remedies.OTHER_VALUE.titled(title), name, [value])
        return
    for kind, ladder in ((remedies.RICHER_MODEL, richer), (remedies.SIMPLER_MODEL, simpler[::-1])):
        if ladder:
            title = f"Use a {'richer' if kind == remedies.RICHER_MODEL else 'simpler'} {name.rpartition('__')[2]}"
            yield _direction(learner, kind.titled(title), name, ladder)


def _direction(
    learner: Learner, kind: RemedyKind, name: str, values: Sequence[object], is_penalty: bool = False
) -> Direction:
    start = learner.params.get(name)
    return Direction(
        kind,
        learner,
        tuple(learner.with_params({name: value}) for value in values),
        patient=is_penalty,
        costly=True,
        hyperparameter=name,
        start_value=float(start) if isinstance(start, Real) else None,
        is_penalty=is_penalty,
    )
