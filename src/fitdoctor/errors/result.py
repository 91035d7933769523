"""The error analysis that users hold: the stored record, and what can be done with it."""

import os
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from msgspec.structs import replace

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted
from fitdoctor._io import json_results as stored
from fitdoctor._report import html, layout
from fitdoctor.errors import page as error_page
from fitdoctor.errors import summary as error_summary
from fitdoctor.errors.costs import as_pair, checked_costs, least_cost, unpacked
from fitdoctor.errors.records import ErrorRecord
from fitdoctor.errors.rows import ErrorRows, side_by_side
from fitdoctor.errors.stored_columns import restored_index
from fitdoctor.errors.tag_file import read_tags
from fitdoctor.errors.tags import weigh_tags
from fitdoctor.errors.threshold_records import Decision, Threshold
from fitdoctor.errors.thresholds import Goal, threshold_from

Analysis = TypeVar("Analysis", bound="ErrorAnalysis")


class ErrorAnalysis(ErrorRecord, frozen=True, kw_only=True, dict=True):
    """Until it is saved, it also holds all rows, outside its fields."""

    @property
    def per_class(self) -> pd.DataFrame | None:
        """Each class's rows, precision, recall and F1, with the ends of their 90% intervals."""
        if not self.classes:
            return None
        table: dict[str, Any] = {"rows": [each.rows for each in self.classes]}
        for name in ("precision", "recall", "f1"):
            for suffix, end in (("", "value"), ("_low", "low"), ("_high", "high")):
                table[name + suffix] = [getattr(getattr(each, name), end) for each in self.classes]
        return pd.DataFrame(table, pd.Index(self.labels, name="class"))

    @property
    def suspects(self) -> list[Any]:
        """The index labels of rows whose labels are likely wrong, likeliest first."""
        if (held := self._all_rows) and held.suspects is not None:
            return held.rows.index[held.suspects].tolist()
        return super().suspects

    def worst(self, k: int = 10) -> pd.DataFrame:
        """The k worst rows under their own index: the true and predicted values, then the columns of X."""
        if not isinstance(k, Integral) or k < 0:
            raise InputError(f"k must be a count of rows, not {k!r}.")
        if held := self._all_rows:
            return held.frame(held.order[:k])
        kept = self.worst_rows
        if min(k, self.rows) > len(kept.positions):
            raise InputError(
                f"A saved analysis holds only its worst {counted(len(kept.positions), 'row')}. "
                f"Ask for fewer, or analyse the predictions again with keep={k}."
            )
        outcome, features = (
            [(str(column.name), pd.Series(column.restored())) for column in part]
            for part in (kept.outcome, kept.features)
        )
        return side_by_side(outcome, features, restored_index(kept.index)).iloc[:k]

    def threshold(
        self, *, min_recall: float | None = None, min_precision: float | None = None, costs: Any = None
    ) -> Threshold | Decision:
        """The threshold for the best F1, or for a goal. Rows whose score is above its `value` are positive.

        min_recall, min_precision: held with a margin, so that new rows reach them too.
        costs: those of a false positive and a false negative, or a matrix with true classes as rows. With more than
            two classes a matrix gives a `Decision`, which has `predict(proba)` and `cost`.
        """
        if not self.classes:
            raise InputError("Regression has no threshold. For classes, set the task to classification.")
        if "p_true" not in (names := [column.name for column in self.worst_rows.outcome]) and "score" not in names:
            raise InputError("A threshold needs probabilities or scores. Give them with proba= or --proba.")
        costs = None if costs is None else checked_costs(costs, self.labels)
        if costs is not None and costs.ndim == 2 and len(self.classes) != 2:
            if min_recall is not None or min_precision is not None:
                raise InputError("A cost matrix cannot be combined with a required recall or precision. Choose one.")
            return self._least_cost(costs)
        if self.positive is None:
            raise InputError(
                f"A threshold parts one class from the rest, and the classes are {listed(self.labels)}. "
                "Name the positive class, or give a cost matrix."
            )
        pair = None if costs is None else as_pair(costs, self.labels.index(self.positive))
        return threshold_from(self.scores, Goal(min_recall, min_precision, pair))

    def with_threshold(
        self, *, min_recall: float | None = None, min_precision: float | None = None, costs: Any = None
    ) -> Self:
        """A copy whose summary and report show the threshold for this goal."""
        rule = self.threshold(min_recall=min_recall, min_precision=min_precision, costs=costs)
        return changed(self, **{"chosen" if isinstance(rule, Threshold) else "decision": rule})

    def with_tags(self, path: str | os.PathLike[str]) -> Self:
        """A copy with the tags that a report exported, each with its share and ceiling."""
        given, worst = read_tags(path, self.key), self.worst_rows
        if held := self._all_rows:
            wanted = np.isin(held.rows.positions[held.order], np.r_[worst.positions, given.read])
            worst = held.worst(held.order[wanted])
        if len(stray := np.setdiff1d(given.read, np.compress(np.array(worst.ceilings) > 0, worst.positions))):
            raise InputError(f"'{path}' has the rows {listed(stray)}, which are not among these errors. Remove them.")
        tags = weigh_tags(given, worst, self.error.value)
        return changed(self, worst_rows=worst, read=tuple(sorted(given.read.tolist())), tags=tags)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.json` file that `load_errors` opens, or a `.html` report."""
        stored.save(path, self, error_page.page)

    def __repr__(self) -> str:
        return layout.plain(error_summary.summary(self))

    def _repr_html_(self) -> str:
        return html.framed(error_page.page(self), "Error analysis")

    @property
    def _all_rows(self) -> ErrorRows | None:
        return vars(self).get("all_rows")

    def _least_cost(self, costs: Any) -> Decision:
        if (held := self._all_rows) and held.rows.proba is not None:
            return least_cost(held.rows.true, held.rows.proba, self.labels, costs, held.sampling)
        if self.probabilities is None:
            raise InputError(
                f"A cost matrix needs the probabilities of all {len(self.classes)} classes, which this analysis "
                "does not hold. Analyse the predictions again, with a column for each class."
            )
        true, proba, sampling = unpacked(self.probabilities)
        decision = least_cost(true, proba, self.labels, costs, sampling)
        sampled = [f"Measured on the {len(true):,} of {self.rows:,} rows that were saved."] * (len(true) < self.rows)
        return replace(decision, notes=(*decision.notes, *sampled))


def changed(found: Analysis, **fields: Any) -> Analysis:
    """A copy that still holds all rows."""
    copy = replace(found, **fields)
    vars(copy).update(vars(found))
    return copy


def load_errors(path: str | os.PathLike[str]) -> ErrorAnalysis:
    """Open an error analysis that was saved as JSON, alone or within a diagnosis."""
    return stored.from_json(path, ErrorAnalysis, errors_only=True)
