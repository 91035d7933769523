"""What a comparison holds. This is also its stored format: fields may be added with defaults, but not changed."""

from msgspec import Struct

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.results import FORMAT_VERSION
from fitdoctor._core.types import StrPath, Task
from fitdoctor._io import json_results
from fitdoctor._report import layout
from fitdoctor._report.html import framed
from fitdoctor.comparison.report import comparison_page, summary
from fitdoctor.comparison.slices import ChangedSlice
from fitdoctor.comparison.verdict import Outcome


class ChangedRow(Struct, frozen=True):
    """A row as the page shows it."""

    name: str
    true: str
    before: str
    after: str
    features: str


class Comparison(Struct, frozen=True, kw_only=True):
    """What `compare` returns. Print it for a summary. In a notebook it shows itself as the report.

    Attributes
    ----------
    verdict : {"better", "worse", "same", "inconclusive"}
        "same" means that a difference of 3% of the error is ruled out.
    before, after, gain : Estimate
        The two errors, and the fall from the first to the second. Its interval is paired.
    rows_needed : int or None
        Where the verdict is inconclusive, the rows in all that should settle it.
    worse, better : tuple
        Confirmed slices, each with its `rule`, `rows`, `before`, `after` and `gain`.
    fixed, broken : list of int
        Positions of the rows that went from wrong to right, and the other way, the largest change first. An amount
        counts where its loss moved by more than the first model's mean loss.
    notes : tuple of str
        Fallbacks and rows that were left out.

    Examples
    --------
    >>> found = fitdoctor.compare(["a", "b", "b", "a"], ["a", "a", "b", "a"], ["a", "b", "b", "b"])
    >>> found.verdict, found.fixed, found.broken
    ('inconclusive', [1], [3])
    """

    format_version: int = FORMAT_VERSION
    verdict: Outcome
    task: Task
    metric: str
    before: Estimate
    after: Estimate
    gain: Estimate
    rows: int
    rows_needed: int | None
    worse: tuple[ChangedSlice, ...]
    better: tuple[ChangedSlice, ...]
    slice_metric: str  # where `metric` is no mean over rows, slices use one that is
    slice_search: str
    fixed: list[int]
    broken: list[int]
    fixed_examples: tuple[ChangedRow, ...]
    broken_examples: tuple[ChangedRow, ...]
    target: str
    notes: tuple[str, ...]
    call: str
    versions: dict[str, str]

    def save(self, path: StrPath) -> None:
        """Write a `.json` file that `load_comparison` opens, or a `.html` report."""
        json_results.save(path, self, comparison_page)

    def __repr__(self) -> str:
        return layout.plain(summary(self))

    def _repr_html_(self) -> str:
        return framed(comparison_page(self), "Comparison")
