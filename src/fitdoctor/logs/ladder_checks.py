"""Slips in figures that people bring: scores for errors, and scales that differ."""

import math
from collections.abc import Iterator
from decimal import Decimal
from numbers import Real

from fitdoctor._core.exceptions import InputError
from fitdoctor.logs.ladder import Ladder

ANOTHER_SCALE = 3  # no model beats a true reference, or its own train error, this many times over
PERFECT_SCORES = (1, 100)
USUAL_SCORE = 0.5  # of a perfect one: accuracies lie above this, and error rates under it
HIGH_SCORE = 0.8  # a loss seldom lands between this and a perfect score on both train and dev
ROUNDING = 0.02  # a smaller relative difference does not show which of two figures is the better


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
    check_reference(ladder)
    for name, held_out in (("train-dev", ladder.train_dev), ("dev", dev if ladder.train_dev is None else None)):
        if held_out and train > ANOTHER_SCALE * held_out:
            raise InputError(
                f"The train error, {show(train)}, is far above the {name} error, {show(held_out)}. "
                "Check that they are not swapped, and that both are errors on one scale."
            )


def check_reference(ladder: Ladder) -> None:
    if ladder.dev > 0 and ladder.reference > ANOTHER_SCALE * ladder.dev:
        raise InputError(
            f"The reference, {ladder.show(ladder.reference)}, is far above the dev {ladder.metric}, "
            f"{ladder.show(ladder.dev)}, so it seems to be on another scale. Give the lowest error possible in the "
            "same unit: not an accuracy, and not percent beside fractions."
        )


def scale_doubts(ladder: Ladder) -> Iterator[str]:
    """Slips that are likely, where the figures could also be right."""
    if 1 < ladder.dev <= 100 and 0 < 100 * ladder.reference <= ladder.dev:
        yield (
            f"The reference, {ladder.reference:g}, is under a hundredth of dev {ladder.metric}. "
            f"If the other figures are in percent and it is a fraction, give {100 * ladder.reference:g}."
        )


def _perfect_score(ladder: Ladder) -> int | None:
    """1 or 100, where the figures fall as scores do: from the reference to train to dev."""
    train, dev, reference = ladder.train, ladder.dev, ladder.reference
    for perfect in PERFECT_SCORES:
        if max(train, dev, reference) > perfect:
            continue
        lowest = min(train, dev) / perfect
        all_scores = lowest >= USUAL_SCORE and reference > dev and train >= (1 - ROUNDING) * dev
        # The reference alone may have been given as an error, most often as 0.
        two_scores = lowest >= HIGH_SCORE and train > (1 + ROUNDING) * dev and reference < (1 - HIGH_SCORE) * perfect
        if all_scores or two_scores:
            return perfect
    return None
