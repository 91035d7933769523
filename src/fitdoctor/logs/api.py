"""Advice from a curve that was measured elsewhere."""

from collections.abc import Sequence

from fitdoctor._core.exceptions import InputError
from fitdoctor.logs.epoch_curve import judge_epochs
from fitdoctor.logs.result import EpochAdvice, SizeAdvice
from fitdoctor.logs.series import EpochLog, SizeLog
from fitdoctor.logs.size_curve import judge_sizes


def judge_log(log: EpochLog | SizeLog, at: Sequence[int] = ()) -> SizeAdvice | EpochAdvice:
    """`at` lists further numbers of training rows to forecast."""
    if isinstance(log, SizeLog):
        return judge_sizes(log, at)
    if at:
        raise InputError(f"--at forecasts a curve by training size, and this one runs by {log.unit}. Leave it out.")
    return judge_epochs(log)
