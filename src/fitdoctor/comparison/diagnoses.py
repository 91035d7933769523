"""Two diagnoses side by side: which rungs of the ladder moved, and whether the earlier advice came true.

The result is also its stored format: fields may be added with defaults, but not changed.
"""

from typing import Literal

from msgspec import Struct

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.provenance import versions
from fitdoctor._core.results import FORMAT_VERSION, Verdict
from fitdoctor._core.types import StrPath
from fitdoctor._io import json_results
from fitdoctor._report import layout
from fitdoctor._report.html import framed
from fitdoctor.comparison.progress_report import progress_page, progress_summary
from fitdoctor.comparison.verdict import Outcome, decide, unpaired_gain
from fitdoctor.diagnosis import Diagnosis, next_steps

MORE_ROWS = 1.02  # times the training rows; a smaller change comes of the split
RUNGS = {"Reference": "reference", "Train": "train", "Train-dev": "train_dev", "Dev": "dev"}
UNPAIRED = "A diagnosis keeps no predictions, so this is not paired. Comparing predictions gives a narrower interval."


class Rung(Struct, frozen=True):
    name: str
    before: Estimate
    after: Estimate
    gain: Estimate
    moved: Literal["down", "up", "no"]  # "no" where the change may be luck


class Promise(Struct, frozen=True):
    """What the earlier diagnosis said that dev error would be."""

    kind: str  # "more_data", or the kind of the remedy that it advised
    condition: str  # as in "with 800 training rows"
    dev: Estimate
    came_true: bool


class DiagnosisComparison(Struct, frozen=True, kw_only=True):
    """What `compare_diagnoses` returns. Print it for a summary.

    Attributes
    ----------
    verdict, before, after, gain
        Of dev error, as in a `Comparison`.
    rungs : tuple
        Each rung of the error ladder, with its `name`, `before`, `after`, `gain`, and whether it `moved`.
    promise : object or None
        The earlier forecast for the later number of rows, or else for the remedy that was advised, as `dev`, and
        whether it `came_true`.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(400, random_state=0)
    >>> diagnoses = [fitdoctor.diagnose(X[:rows], y[:rows], "knn") for rows in (200, 400)]
    >>> fitdoctor.compare_diagnoses(*diagnoses).promise.kind
    'more_data'
    """

    format_version: int = FORMAT_VERSION
    verdict: Outcome
    metric: str
    before: Estimate
    after: Estimate
    gain: Estimate
    verdicts: tuple[Verdict, Verdict]
    train_rows: tuple[int, int]
    rungs: tuple[Rung, ...]
    promise: Promise | None
    target: str
    notes: tuple[str, ...]
    call: str
    versions: dict[str, str]

    def save(self, path: StrPath) -> None:
        """Write a `.json` file that `load_comparison` opens, or a `.html` report."""
        json_results.save(path, self, progress_page)

    def __repr__(self) -> str:
        return layout.plain(progress_summary(self))

    def _repr_html_(self) -> str:
        return framed(progress_page(self), "Comparison")


def compare_diagnoses(before: Diagnosis, after: Diagnosis) -> DiagnosisComparison:
    """Tell which rungs of the error ladder moved between two diagnoses, and whether the first one's forecast held.

    Parameters
    ----------
    before, after : Diagnosis
        Of the same target, by the same metric. `load` opens saved ones.

    Returns
    -------
    DiagnosisComparison

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(200, random_state=0)
    >>> first = fitdoctor.diagnose(X, y)
    >>> fitdoctor.compare_diagnoses(first, fitdoctor.diagnose(X, y, first.remedies[0].estimator)).verdict
    'better'
    """
    if not (isinstance(before, Diagnosis) and isinstance(after, Diagnosis)):
        raise InputError("Give two diagnoses, as diagnose and load return them.")
    if before.metric != after.metric:
        raise InputError(f"The first diagnosis is by {before.metric} and the second by {after.metric}. Use one metric.")
    first, second, notes = before.run, after.run, [UNPAIRED]
    if first.target != second.target:
        notes.append(f"The targets are named {first.target!r} and {second.target!r}. Check that they are the same.")
    if (first.dev_rows, first.seed) != (second.dev_rows, second.seed):
        notes.append("Their dev rows differ, so this holds only if both are fair samples of the same data.")
    if first.model != second.model and second.train_rows >= MORE_ROWS * first.train_rows:
        notes.append(f"The forecast was for {first.model}, and the second diagnosis is of {second.model}.")
    if (promise := _promise(before, after)) and promise.kind != "more_data":
        notes.append("The forecast is for the remedy that was advised first. Ignore it if you made another change.")
    errors = {name: (getattr(before, field), getattr(after, field)) for name, field in RUNGS.items()}
    gain = unpaired_gain(before.dev, after.dev)
    return DiagnosisComparison(
        verdict="same" if before.dev == after.dev else decide(gain, before.dev.value),
        metric=before.metric,
        before=before.dev,
        after=after.dev,
        gain=gain,
        verdicts=(before.verdict, after.verdict),
        train_rows=(first.train_rows, second.train_rows),
        rungs=tuple(_rung(name, *pair) for name, pair in errors.items() if all(pair)),
        promise=promise,
        target=second.target,
        notes=tuple(notes),
        call="fitdoctor.compare_diagnoses(before, after)",
        versions=versions(),
    )


def _rung(name: str, before: Estimate, after: Estimate) -> Rung:
    gain = unpaired_gain(before, after)
    return Rung(name, before, after, gain, "down" if gain.low > 0 else "up" if gain.high < 0 else "no")


def _promise(before: Diagnosis, after: Diagnosis) -> Promise | None:
    rows, dev = after.run.train_rows, before.dev.value
    if rows >= MORE_ROWS * before.run.train_rows:
        kind, condition, promised = "more_data", f"with {rows:,} training rows", before.outlook.at(rows)
    elif before.dev != after.dev and (remedy := next((each for each in next_steps(before) if each.code), None)):
        if not (gain := remedy.gain):
            return None
        kind, condition = remedy.kind, f"after the remedy “{remedy.title}”"
        promised = Estimate(dev - gain.value, max(dev - gain.high, 0.0), dev - gain.low)
    else:
        return None
    return Promise(kind, condition, promised, promised.low <= after.dev.value <= promised.high)
