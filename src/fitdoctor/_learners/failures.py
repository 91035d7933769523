"""A fit that raises becomes a value, so that the run goes on."""

import re
import signal
import traceback
import warnings
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from fitdoctor._core.measurements import Failure
from fitdoctor._core.predictions import UnscorableError
from fitdoctor._core.training import DivergedError

T = TypeVar("T")
LONGEST_MESSAGE = 300
# scikit-learn's MLP and SGD raise plain ValueErrors with these words when their weights blow up.
SIGNS_OF_DIVERGENCE = ("non-finite parameter weights", "Floating-point under-/overflow")
# By words in the failure's message. The first that matches is used.
FIXES = {
    ("the limit is",): "",  # it names its own fix
    ("'groups' parameter should not be None",): "Its own cross-validation needs groups, so pass groups=.",
    ("must have the same dtype", "Found dtype", "expected scalar type"): (
        "PyTorch needs X and amounts as float32, and classes as int64. Convert them."
    ),
    ("could not convert", "contains NaN", "dtype", "DType", "Timestamp"): (
        "Put it in a pipeline that encodes and imputes the columns, or use a preset such as 'linear'."
    ),
}
ANY_FIX = "Correct that, or try another model."


def attempt(work: Callable[[], T]) -> T | Failure:
    try:
        # Dozens of fits would repeat each warning dozens of times. Those that matter are recorded further in.
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return work()
    except DivergedError as error:
        return Failure(str(error), diverged=True, trace=error.trace)
    except UnscorableError as error:
        return Failure(str(error), unscorable=True)
    except SystemExit as error:
        if _from_signal_handler(error):
            raise
        return Failure(f"it called sys.exit({'' if error.code is None else repr(error.code)})"[:LONGEST_MESSAGE])
    except Exception as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        if lines and lines[0].endswith("fits failed."):  # a search, whose cause is at the end of a traceback
            lines = [line.partition("Error: ")[2] for line in lines if re.match(r"[\w.]*Error: ", line)] or lines
        message = " ".join(lines[:2] if lines and lines[0].endswith(":") else lines[:1]) or type(error).__name__
        if isinstance(error, KeyError):  # its message is only the key
            message = f"KeyError: {message}"
        diverged = any(sign in message for sign in SIGNS_OF_DIVERGENCE)
        return Failure(message[:LONGEST_MESSAGE].rstrip("."), diverged)


def cannot_fit(name: str, failure: Failure) -> str:
    if failure.unscorable:
        return (
            f"{name} cannot be scored: {failure.message}. Choose another metric, or a model that stays in the "
            "target's range, such as a forest or one that is fitted to the target's logarithm."
        )
    fix = next((fix for signs, fix in FIXES.items() if any(sign in failure.message for sign in signs)), ANY_FIX)
    return f"{name} cannot be fitted on these rows: {failure.message}. {fix}".rstrip()


def _from_signal_handler(error: SystemExit) -> bool:
    """Then it is the program that was told to stop, and not the fit that gave up."""
    handlers = (signal.getsignal(number) for number in signal.valid_signals())
    codes = {getattr(handler, "__code__", None) for handler in handlers}
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))
