"""Advice from error figures alone."""

from collections.abc import Callable

from msgspec.structs import asdict, replace

from fitdoctor._core.formatting import figure
from fitdoctor._core.results import Verdict
from fitdoctor.logs.ladder import Ladder, check_scales, checked_error, read_ladder, scale_doubts
from fitdoctor.logs.result import Triage

ONE_SOURCE = (
    "This assumes that train and dev rows come from one source. If not, the gap may be a mismatch: "
    "hold out some training rows, and give their error as train-dev."
)


def triage(*, train: float, dev: float, reference: float, train_dev: float | None = None) -> Triage:
    """Tell bias from variance and mismatch by a model's errors, all on one scale where lower is better.

    Parameters
    ----------
    train, dev : float
        The errors on the training rows and on the dev (validation) rows.
    reference : float
        The best possible error, such as an expert's; 0 where a perfect prediction is possible.
    train_dev : float, optional
        The error on rows held out from train, where dev comes from another source.

    Returns
    -------
    Triage
        With `verdict`, `reason`, `remedies`, `not_worth_it` and `notes`. Nothing is refitted, so remedies are untested.

    Examples
    --------
    >>> advice = fitdoctor.triage(train=0.01, dev=0.11, reference=0.005)
    >>> print(advice.verdict, advice.remedies[0].kind)
    high_variance more_regularization
    """
    return triage_shown_as(figure, train=train, dev=dev, reference=reference, train_dev=train_dev)


def triage_shown_as(
    show: Callable[[float], str], *, train: float, dev: float, reference: float, train_dev: float | None = None
) -> Triage:
    """`show` writes an error in the user's notation, such as percent."""
    train, dev = checked_error("train", train), checked_error("dev", dev)
    reference = checked_error("reference", reference)
    train_dev = None if train_dev is None else checked_error("train-dev", train_dev)
    ladder = Ladder(reference=reference, train=train, train_dev=train_dev, dev=dev, show=show)
    check_scales(ladder)
    advice = read_ladder(ladder)
    notes = (*scale_doubts(ladder), *advice.notes)
    if train_dev is None and advice.verdict in (Verdict.HIGH_VARIANCE, Verdict.HIGH_BIAS_AND_VARIANCE):
        notes += (ONE_SOURCE,)
    fields = asdict(replace(advice, notes=notes))
    return Triage(**fields, reference=reference, train=train, train_dev=train_dev, dev=dev)
