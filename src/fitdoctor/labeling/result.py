"""The rows to label. This is also its stored format: fields may be added with defaults, but not changed."""

from msgspec import Struct

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.results import FORMAT_VERSION
from fitdoctor._core.types import StrPath
from fitdoctor._io import json_results
from fitdoctor._report.html import framed
from fitdoctor.labeling.report import batch_page, plain_batch


class LabelBatch(Struct, frozen=True, kw_only=True):
    """What `label_next` returns. Print it for a summary.

    Attributes
    ----------
    rows : list of int
        Positions in the pool, most valuable first.
    reasons : list of str
        Why each was chosen.
    dev, gain : Estimate or None
        The dev error now, and how far as many random labels should lower it. Chosen rows usually gain more.
        Both are None for plain probabilities without a diagnosis.
    warning : str
        Empty, unless labels are not what this model needs.
    notes : tuple of str
        Fallbacks and skipped steps.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> batch = fitdoctor.label_next(X[:200], y[:200], pool=X[200:], count=20)
    >>> batch.gain.value > 0, batch.warning
    (True, '')
    """

    format_version: int = FORMAT_VERSION
    rows: list[int]
    reasons: list[str]
    metric: str | None
    dev: Estimate | None
    gain: Estimate | None
    warning: str
    labelled_rows: int
    pool_rows: int
    notes: tuple[str, ...]
    call: str
    versions: dict[str, str]

    def save(self, path: StrPath) -> None:
        """Write a `.json` file, or a `.html` report."""
        json_results.save(path, self, batch_page)

    def __repr__(self) -> str:
        return plain_batch(self)

    def _repr_html_(self) -> str:
        return framed(batch_page(self), "Rows to label")
