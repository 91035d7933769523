"""Which columns of a log hold what, by their usual names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fitdoctor._core.exceptions import InputError, listed, suggestion

SIDES = {
    **dict.fromkeys(("train", "training", "trn", "tr"), "train"),
    **dict.fromkeys(("dev", "val", "valid", "validation", "eval", "cv", "holdout"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
EPOCH_UNITS = ("epoch", "iteration", "iter", "round", "step")  # the first that a log has is its axis
SIZE_WORDS = {"size", "n", "m", "row", "sample", "example", "anchor"}
SIZE_FILLERS = {"train", "training", "set", "num", "number", "of", "abs", "data", "dataset"}
REPEAT_WORDS = {"fold", "split", "seed", "run", "repeat", "rep", "trial"}
CURVE_WORDS = {"model", "learner", "estimator", "algorithm", "method", "dataset", "experiment", "config", "metric"}
FILLERS = {"mean", "avg", "average", "epoch", "step"}
NO_ERRORS = {"std", "sd", "stdev", "sem", "time", "runtime", "second", "lr", "learning", "size"}
DETECTION_TERMS = {"box loss", "cls loss"}  # beside these, the losses of a log are known to add up
SAME_WORDS = {"acc": "accuracy", "err": "error", "losses": "loss", "accuracies": "accuracy"}


@dataclass(frozen=True)
class CurveAxis:
    column: str | None  # None where the rows just follow one another
    unit: str | None  # None on a curve by training size


@dataclass(frozen=True)
class MetricColumns:
    """The columns of one metric. A side has several where each repeat has its own."""

    metric: str
    train: tuple[str, ...]
    dev: tuple[str, ...]
    summed: bool = False  # the columns are the terms of one loss


def words_of(name: str) -> list[str]:
    """'val/BinaryAccuracy_epoch' gives val, binary, accuracy, epoch."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    singular = (word if word.endswith("ss") or len(word) < 4 else word.removesuffix("s") for word in words)
    return [SAME_WORDS.get(word) or SAME_WORDS.get(one, one) for word, one in zip(words, singular, strict=True)]


def find_axis(varying: Sequence[str]) -> CurveAxis:
    sizes = [name for name in varying if (core := set(words_of(name)) - SIZE_FILLERS) and core <= SIZE_WORDS]
    counter = next(filter(None, (counter_of(varying, unit) for unit in EPOCH_UNITS)), None)
    if len(candidates := [*sizes, *filter(None, [counter])]) > 1:
        raise InputError(f"The curve could run along {listed(candidates)}. Name one with --size COL or --epoch COL.")
    if sizes:
        return CurveAxis(sizes[0], None)
    return CurveAxis(counter, unit_of(counter) if counter else "epoch")


def counter_of(names: Sequence[str], unit: str) -> str | None:
    fillers = {"global", "trainer", "train", "num", "n", "number"}
    return next((name for name in names if set(words_of(name)) - fillers == {unit}), None)


def is_counter(name: str) -> bool:
    return any(counter_of([name], unit) for unit in EPOCH_UNITS)


def unit_of(column: str) -> str:
    unit = next((unit for unit in EPOCH_UNITS if unit in words_of(column)), "epoch")
    return "iteration" if unit == "iter" else unit


def find_pairs(names: Sequence[str], *, per_step: bool, repeats: bool) -> dict[str, MetricColumns]:
    """Each metric that has a train column, with its dev column if any."""
    columns: dict[tuple[str, str | None], list[str]] = {}
    for name in names:
        if not NO_ERRORS & set(words_of(name)):
            columns.setdefault((metric_of(name, repeats=repeats), side_of(name)), []).append(name)
    pairs = {}
    for metric in dict.fromkeys(metric for metric, _ in columns):
        dev = columns.get((metric, "dev")) or columns.get((metric, "test"), [])
        # Keras gives the train column no prefix.
        bare = columns.get((metric, None), []) if metric and (dev or metric == "loss") else []
        if train := columns.get((metric, "train"), bare):
            pairs[metric] = MetricColumns(metric, _one_rate(train, per_step), _one_rate(dev, per_step=False))
    terms = [
        pair for metric, pair in pairs.items() if metric.endswith(" loss") and len(pair.train) == len(pair.dev) == 1
    ]
    if DETECTION_TERMS & {term.metric for term in terms} and len(terms) > 1 and not {"loss", "total loss"} & set(pairs):
        trained, held_out = zip(*(term.train + term.dev for term in terms), strict=True)
        pairs["loss"] = MetricColumns("loss", trained, held_out, summed=True)
    return pairs


def choose_pair(pairs: dict[str, MetricColumns], metric: str | None, names: Sequence[str]) -> MetricColumns:
    if not pairs and (held_out := held_out_columns(names)):
        raise InputError(
            f"The log has {listed(held_out)}, but no train column. Log one, name it with --train COL, "
            "or give its file too."
        )
    if not pairs:
        raise InputError(
            f"Found no train and dev columns among {listed(names)}. The first line must be the header, with names "
            "such as train_loss and val_loss. Or name them with --train COL and --dev COL."
        )
    if metric is not None:
        if metric_of(metric) not in pairs:
            raise InputError(f"The log has no metric {metric!r}. {suggestion(metric, pairs)}")
        return pairs[metric_of(metric)]
    whole = {name: pair for name, pair in pairs.items() if pair.dev} or pairs
    if len(whole) == 1:
        return next(iter(whole.values()))
    losses = [name for name in whole if "loss" in name.split()]
    for usual in ("loss", "error", "total loss", *losses * (len(losses) == 1)):
        if usual in whole:
            return whole[usual]
    raise InputError(f"The log has several metrics: {listed(whole)}. Choose one with --metric.")


def held_out_columns(names: Sequence[str]) -> list[str]:
    return [name for name in names if side_of(name) == "dev" and not NO_ERRORS & set(words_of(name))]


def metric_of(name: str, *, repeats: bool = False) -> str:
    words = [word for word in words_of(name) if _stem(word, repeats) not in SIDES and word not in FILLERS]
    return " ".join(word for word in words if not (repeats and _stem(word, repeats) in {"", *REPEAT_WORDS}))


def _stem(word: str, numbered: bool) -> str:
    return word.rstrip("0123456789") if numbered else word


def side_of(name: str) -> str | None:
    sides = {SIDES.get(_stem(word, True)) for word in words_of(name)} - {None}
    return sides.pop() if len(sides) == 1 else "several" if sides else None


def _one_rate(names: list[str], per_step: bool) -> tuple[str, ...]:
    """Lightning forks a metric into NAME_step and NAME_epoch. A column of means stands for those that it averages."""
    suited = [name for name in names if (words_of(name)[-1] == "step") == per_step] or names
    return tuple([name for name in suited if "mean" in words_of(name)] or suited)
