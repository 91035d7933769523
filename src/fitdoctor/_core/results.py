"""The parts that all results share. They are stored, so fields may be added with defaults, but not changed."""

import math
from enum import StrEnum
from typing import Any, Literal, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from fitdoctor._core.estimate import Estimate

FORMAT_VERSION = 1

Status = Literal["helps", "no_effect", "hurts", "forecast", "untested"]
Fault = Literal["bias", "variance", "mismatch"]


class Verdict(StrEnum):
    """What limits a model. Each member is equal to its name in lower case.

    Examples
    --------
    >>> fitdoctor.triage(train=0.01, dev=0.11, reference=0.005).verdict == "high_variance"
    True
    """

    HIGH_BIAS = "high_bias"
    HIGH_VARIANCE = "high_variance"
    HIGH_BIAS_AND_VARIANCE = "high_bias_and_variance"
    GOOD_FIT = "good_fit"
    DATA_MISMATCH = "data_mismatch"
    NO_SIGNAL = "no_signal"
    INCONCLUSIVE = "inconclusive"


class Code(StrEnum):
    """The stable name of a kind of finding. Findings are listed in this order, so the gravest come first."""

    TARGET_LEAK = "target_leak"
    GROUP_LEAK = "group_leak"
    TIME_LEAK = "time_leak"
    DUPLICATE_ROWS = "duplicate_rows"
    OVERSAMPLED_ROWS = "oversampled_rows"
    EXTREME_VALUE = "extreme_value"
    DIVERGED = "diverged"
    EXPLODING_GRADIENTS = "exploding_gradients"
    VANISHING_GRADIENTS = "vanishing_gradients"
    DEAD_UNITS = "dead_units"
    NOT_CONVERGED = "not_converged"
    UNSCALED_FEATURES = "unscaled_features"
    MISCALIBRATED = "miscalibrated"
    BEATEN_BY_NAIVE = "beaten_by_naive"
    UNDECLARED_SERIES = "undeclared_series"
    DEV_TEST_MISMATCH = "dev_test_mismatch"
    SHIFTED_COLUMN = "shifted_column"
    SENTINEL_VALUE = "sentinel_value"
    IMBALANCE = "imbalance"
    RARE_CLASS = "rare_class"
    SMALL_DEV_SET = "small_dev_set"
    ID_COLUMN = "id_column"
    CONSTANT_COLUMN = "constant_column"
    MISSING_TARGET = "missing_target"
    FAILED_FIT = "failed_fit"


# A model with one of these has not shown what it can do, so they come before the verdict.
TRAINING_FAULTS = frozenset(
    {Code.DIVERGED, Code.EXPLODING_GRADIENTS, Code.VANISHING_GRADIENTS, Code.DEAD_UNITS, Code.NOT_CONVERGED}
)


class Finding(Struct, frozen=True):
    """Something about the data or the training that you should know.

    Attributes
    ----------
    code : str
        A stable name, such as "target_leak", which `--fail-on` accepts.
    message : str
        What was seen, and what to do about it.
    columns : tuple of str
        The columns that it is about.
    undermines : bool
        Whether the verdict may be wrong because of it.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> finding = fitdoctor.diagnose(X.assign(bill=2 * y), y).findings[0]
    >>> finding.code, finding.columns
    ('target_leak', ('bill',))
    """

    code: str
    message: str
    columns: tuple[str, ...] = ()
    undermines: bool = False


class Remedy(Struct, frozen=True, kw_only=True):
    """A change, and what it does to dev error.

    Attributes
    ----------
    kind, title, detail : str
        A stable name such as "more_regularization", the same in words, and the hyperparameters that were changed.
    status : {"helps", "no_effect", "hurts", "forecast", "untested"}
        The first three come from refitting.
    gain : Estimate or None
        The fall in dev error. `caveat` says where it was measured on fewer rows or folds.
    estimator, code
        The changed model, unfitted, and Python that makes it. A saved diagnosis keeps only the code.
    settings : dict or None
        The changed settings by name, where the remedy changes nothing else.
    trade_off : str
        What it makes worse although it helps: "ranking" or "calibration". `caveat` has the figures.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(200, random_state=0)
    >>> best = fitdoctor.diagnose(X, y).remedies[0]
    >>> best.status
    'helps'
    >>> model = best.estimator.fit(X, y)
    """

    kind: str
    status: Status
    title: str
    detail: str = ""
    cures: Fault | None = None
    gain: Estimate | None = None
    keeps_family: bool = False
    caveat: str = ""
    code: str = ""
    estimator: Any = None  # never stored, and msgspec decodes no protocol
    settings: dict[str, Any] | None = None
    trade_off: str = ""

    def _storable(self) -> Self:
        """JSON holds no estimator, and of a setting that is no plain value only its text."""
        return replace(self, estimator=None, settings=storable(self.settings))

    def __str__(self) -> str:
        detail = self.detail + "." * bool(self.detail and self.caveat and not self.detail.endswith("."))
        return " ".join(filter(None, [f"{self.title} ({self.status.replace('_', ' ')}).", detail, self.caveat]))


def storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): storable(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [storable(each) for each in value]
    if isinstance(value, np.generic):
        return storable(value.item())
    plain = type(value) in (type(None), bool, int, str) or (type(value) is float and math.isfinite(value))
    return value if plain else repr(value)
