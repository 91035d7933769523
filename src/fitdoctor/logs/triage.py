"""Advice from error figures alone."""

from collections.abc import Callable

from msgspec.structs import asdict, replace

from fitdoctor._core.formatting import figure
from fitdoctor._core.results import Verdict
from fitdoctor._report import layout
from fitdoctor.logs import summary as advice
from fitdoctor.logs.ladder import Ladder, read_ladder
from fitdoctor.logs.ladder_checks import check_scales, checked_error, scale_doubts
from fitdoctor.logs.result import TriageRecord

ONE_SOURCE = (
    "This assumes that train and dev rows come from one source. If not, the gap may be a mismatch: "
    "hold out some training rows, and give their error as train-dev."
)


class Triage(TriageRecord, frozen=True, kw_only=True):
    def __repr__(self) -> str:
        return layout.plain(advice.triage_summary(self))


def triage(*, train: float, dev: float, reference: float, train_dev: float | None = None) -> Triage:
    """Tell bias from variance and mismatch by a model's errors, all on one scale where lower is better.

    reference: the best possible error, such as an expert's; 0 where a perfect prediction is possible.
    train_dev: the error on rows held out from train, where dev comes from another source.
    """
    return triage_shown_as(figure, train=train, dev=dev, reference=reference, train_dev=train_dev)


def triage_shown_as(
    show: Callable[[float], str], *, train: float, dev: float, reference: float, train_dev: float | None = None
) -> Triage:
    ladder = Ladder(
        train=checked_error("train", train),
        dev=checked_error("dev", dev),
        reference=checked_error("reference", reference),
        train_dev=None if train_dev is None else checked_error("train-dev", train_dev),
        show=show,
    )
    check_scales(ladder)
    found = read_ladder(ladder)
    notes = [*scale_doubts(ladder), *found.notes]
    if train_dev is None and found.verdict in (Verdict.HIGH_VARIANCE, Verdict.HIGH_BIAS_AND_VARIANCE):
        notes.append(ONE_SOURCE)
    return Triage(
        **asdict(replace(found, notes=tuple(notes))),
        reference=ladder.reference,
        train=ladder.train,
        train_dev=ladder.train_dev,
        dev=ladder.dev,
    )
