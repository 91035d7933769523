"""The error ladder of a user's own figures: its verdict, and checks for scores or scales given by mistake."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import figure, percent
from fitdoctor._core.margins import MATTERS, SECOND_FAULT
from fitdoctor._core.remedies import MORE_DATA
from fitdoctor._core.results import Fault, Verdict
from fitdoctor.logs.result import Advice
from fitdoctor.logs.untested import remedies_against, remedies_for

COMPARABLE_FAULT = 0.5  # of the first fault: a second one under this can wait until the first is cured
ANOTHER_SCALE = 3  # no model beats a true reference, or its own train error, this many times over
PERFECT_SCORES = (1, 100)
USUAL_SCORE = 0.5  # of a perfect one: accuracies lie above this, and error rates under it
HIGH_SCORE = 0.8  # a loss seldom lands between this and a perfect score on both train and dev
CLEAR_DIFFERENCE = 0.02  # a smaller relative difference does not show which of two figures is the better

VERDICTS: dict[frozenset[Fault], Verdict] = {
    frozenset({"bias"}): Verdict.HIGH_BIAS,
    frozenset({"variance"}): Verdict.HIGH_VARIANCE,
    frozenset({"bias", "variance"}): Verdict.HIGH_BIAS_AND_VARIANCE,
    frozenset({"mismatch"}): Verdict.DATA_MISMATCH,
}
DEV_UNDER_TRAIN = (
    "That is no fault. Dropout, augmentation or a penalty often counts in the train figure alone, "
    "and a train figure averaged over an epoch lags behind. Otherwise the dev rows are few, or easier."
)


@dataclass(frozen=True, kw_only=True)
class Ladder:
    reference: float
    train: float
    dev: float
    train_dev: float | None = None
    metric: str = "error"
    show: Callable[[float], str] = figure

    @property
    def rises(self) -> dict[Fault, float]:
        """The distance from the reference up to dev error, split at the errors that lie between them."""
        top = max(self.dev, self.reference)
        train = min(max(self.train, self.reference), top)
        train_dev = top if self.train_dev is None else min(max(self.train_dev, train), top)
        return {"bias": train - self.reference, "variance": train_dev - train, "mismatch": top - train_dev}


def read_ladder(ladder: Ladder) -> Advice:
    _check_reference(ladder)
    dev, reference = f"Dev {ladder.metric} is {ladder.show(ladder.dev)}", ladder.show(ladder.reference)
    notes = tuple(_out_of_order(ladder))
    if ladder.dev < (1 - MATTERS) * ladder.reference:
        reason = (
            f"{dev}, under your reference of {reference}, so that is not the best possible, and the figures "
            "cannot show what is left to gain. Give a lower reference, and check that no dev rows leak into train."
        )
        return Advice(verdict=Verdict.INCONCLUSIVE, reason=reason, notes=notes)
    if ladder.dev - ladder.reference <= MATTERS * abs(ladder.dev):
        reason = f"{dev}, within {MATTERS:.0%} of the reference, {reference}."
        useless = remedies_against(["bias", "variance"])
        return Advice(verdict=Verdict.GOOD_FIT, reason=reason, not_worth_it=useless, notes=notes)
    rises = ladder.rises
    first, *others = sorted(rises, key=lambda fault: (-rises[fault], fault != "mismatch"))
    large = [fault for fault in others if rises[fault] >= SECOND_FAULT * ladder.dev]
    comparable = [fault for fault in large if rises[fault] >= COMPARABLE_FAULT * rises[first]]
    named = [first, *(fault for fault in comparable if "mismatch" not in (first, fault))]
    useless = remedies_against([fault for fault in others if fault not in large])
    if first == "mismatch":
        like_train = MORE_DATA.titled(f"{MORE_DATA.title} like train's").untested()
        useless = tuple(like_train if remedy.kind == MORE_DATA.name else remedy for remedy in useless)
    return Advice(
        verdict=VERDICTS[frozenset(named)],
        reason=" ".join(_explained(ladder, fault) for fault in rises if fault in named),
        remedies=remedies_for(named),
        not_worth_it=useless,
        notes=(*(f"Next in line: {_explained(ladder, fault)}" for fault in large if fault not in named), *notes),
    )


def _explained(ladder: Ladder, fault: Fault) -> str:
    show, rise = ladder.show, ladder.rises[fault]
    middle = ("Dev", ladder.dev) if ladder.train_dev is None else ("Train-dev", ladder.train_dev)
    (name, upper), (below, lower), meaning = {
        "bias": (("Train", ladder.train), ("the reference", ladder.reference), "avoidable bias"),
        "variance": (middle, ("train", ladder.train), "variance"),
        "mismatch": (("Dev", ladder.dev), ("train-dev", middle[1]), "mismatch"),
    }[fault]
    clipped = f" Only the part between the reference and dev {ladder.metric} counts." * (rise < 0.999 * (upper - lower))
    return (
        f"{name} {ladder.metric} is {show(upper)}, against {show(lower)} for {below}: "
        f"{meaning} is {show(rise)}, or {percent(rise, ladder.dev)} of dev {ladder.metric}.{clipped}"
    )


def _out_of_order(ladder: Ladder) -> Iterator[str]:
    held_out, name = (ladder.dev, "Dev") if ladder.train_dev is None else (ladder.train_dev, "Train-dev")
    if held_out < (1 - MATTERS) * ladder.train:
        yield f"{name} {ladder.metric} is under train {ladder.metric}. {DEV_UNDER_TRAIN}"
    if ladder.train_dev is not None and ladder.dev < (1 - MATTERS) * ladder.train_dev:
        yield f"Dev {ladder.metric} is under train-dev {ladder.metric}: the dev rows are easier than the training rows."


def checked_error(name: str, given: object) -> float:
    if getattr(given, "ndim", None) == 0 and hasattr(given, "item"):  # a framework's scalar tensor
        given = given.item()
    if isinstance(given, bool) or not isinstance(given, Real | Decimal):
        raise InputError(f"The {name} error must be one number, such as 0.15, not {given!r}.")
    error = float(given)
    if not math.isfinite(error):
        fix = "Give 0 if you know none." if name == "reference" else "If training diverged, lower the learning rate."
        raise InputError(f"The {name} error is {error}, and must be a finite number. {fix}")
    if error < 0:
        raise InputError(
            f"The {name} error is negative ({error:g}). Give a loss from 0 upward: flip the sign of a neg_* score."
        )
    return error


def check_scales(ladder: Ladder) -> None:
    show, train, dev = ladder.show, ladder.train, ladder.dev
    if perfect := _perfect_score(ladder):
        raise InputError(
            f"Train {show(train)} and dev {show(dev)} look like accuracies, where higher is better. Give errors: "
            f"train {show(perfect - train)} and dev {show(perfect - dev)}, and the reference likewise. If they are "
            "errors, measure train without dropout or penalty, and give a reference under dev."
        )
    _check_reference(ladder)
    for name, held_out in (("train-dev", ladder.train_dev), ("dev", dev if ladder.train_dev is None else None)):
        if held_out and train > ANOTHER_SCALE * held_out:
            raise InputError(
                f"The train error, {show(train)}, is far above the {name} error, {show(held_out)}. "
                "Check that they are not swapped, and that both are errors on one scale."
            )


def _check_reference(ladder: Ladder) -> None:
    if ladder.dev > 0 and ladder.reference > ANOTHER_SCALE * ladder.dev:
        raise InputError(
            f"The reference, {ladder.show(ladder.reference)}, is far above the dev {ladder.metric}, "
            f"{ladder.show(ladder.dev)}, so it seems to be on another scale. Give the lowest error possible in the "
            "same unit: not an accuracy, and not percent beside fractions."
        )


def scale_doubts(ladder: Ladder) -> Iterator[str]:
    """Notes on mistakes that are likely, where the figures could also be right."""
    if 1 < ladder.dev <= 100 and 0 < 100 * ladder.reference <= ladder.dev:
        yield (
            f"The reference, {ladder.reference:g}, is under a hundredth of dev {ladder.metric}. "
            f"If the other figures are in percent and it is a fraction, give {100 * ladder.reference:g}."
        )


def _perfect_score(ladder: Ladder) -> int | None:
    """1 or 100, where the figures fall as scores do: from the reference to train to dev."""
    train, dev, reference = ladder.train, ladder.dev, ladder.reference
    for perfect in PERFECT_SCORES:
        lowest = min(train, dev) / perfect
        all_scores = lowest >= USUAL_SCORE and reference > dev and train >= (1 - CLEAR_DIFFERENCE) * dev
        # The reference alone may have been given as an error, most often as 0.
        high_scores = lowest >= HIGH_SCORE and train > (1 + CLEAR_DIFFERENCE) * dev
        two_scores = high_scores and reference < (1 - HIGH_SCORE) * perfect
        if max(train, dev, reference) <= perfect and (all_scores or two_scores):
            return perfect
    return None
