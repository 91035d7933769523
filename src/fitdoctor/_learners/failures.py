"""A fit that raises becomes a value, so that the run goes on."""

import warnings
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from fitdoctor._core.measurements import Failure
from fitdoctor._core.training import DivergedError

T = TypeVar("T")
LONGEST_MESSAGE = 300
# scikit-learn's MLP and SGD raise plain ValueErrors with these words when their weights blow up.
SIGNS_OF_DIVERGENCE = ("non-finite parameter weights", "Floating-point under-/overflow")


def attempt(work: Callable[[], T]) -> T | Failure:
    try:
        # Dozens of fits would repeat each warning dozens of times. Those that matter become findings.
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return work()
    except DivergedError as error:
        return Failure(str(error), diverged=True, trace=error.trace)
    except Exception as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        message = " ".join(lines[:2] if lines and lines[0].endswith(":") else lines[:1]) or type(error).__name__
        if isinstance(error, KeyError):  # its message is only the key
            message = f"KeyError: {message}"
        diverged = any(sign in message for sign in SIGNS_OF_DIVERGENCE)
        return Failure(message[:LONGEST_MESSAGE].rstrip("."), diverged)


def cannot_fit(name: str, failure: Failure) -> str:
    cause = f"{name} cannot be fitted on these rows: {failure.message}."
    if "the limit is" in failure.message:  # it names its own fix
        return cause
    if any(sign in failure.message for sign in ("could not convert", "contains NaN", "dtype", "DType", "Timestamp")):
        return f"{cause} Put it in a pipeline that encodes and imputes the columns, or use a preset such as 'linear'."
    return f"{cause} Correct that, or try another model."
