"""From columns of text to numbers, dates and labels."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from fitdoctor._core.exceptions import listed
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading import labels
from fitdoctor._io.reading.cells import GAPS, MISSING, BadValue, Cells, Column, Words, is_gap, words_of
from fitdoctor._io.reading.conventions import Conventions, Kind
from fitdoctor._io.reading.dates import Dates, moment_in
from fitdoctor._io.reading.numbers import Amounts, amount_in
from fitdoctor._io.reading.strays import MOST_LEVELS, Mixture, may_hold

BOOLEANS = {"true": "1", "false": "0"}
KINDS: dict[str, Kind] = {"i": "number", "u": "number", "f": "number", "b": "number", "m": "number", "M": "date"}

T = TypeVar("T")


@dataclass
class Draft:
    """A column whose values have been examined, though what is ambiguous in them is not yet settled."""

    name: str
    column: Column
    found: Amounts | Dates | None = None
    strays: list[str] = field(default_factory=list)
    kind: Kind | None = None  # the training file's


class Tidier:
    """What one column proves, such as a decimal comma, settles what is ambiguous in the others."""

    def __init__(self, cells: Cells, options: FileOptions, like: Conventions) -> None:
        self.options, self.like, self.separator = options, like, cells.separator
        self.marks: set[str] = set(cells.marks)
        self.orders: set[bool] = set()
        self.missing = MISSING | set(options.na)
        self.missing_numbers = [float(text) for text in options.na if amount_in(text) and _is_float(text)]
        self.comma_columns: set[str] = set()
        self.labels: dict[str, list[str]] = {}
        self._said: dict[str, list[str]] = {}

    def examine(self, name: str, column: Column, labelled: bool) -> Draft:
        kind = self.like.kinds.get(name) or ("text" if labelled else None)
        if not isinstance(column, Words) and kind in (None, KINDS[column.dtype.kind]):
            return Draft(name, column)
        words = words_of(column)
        missing = self.missing.difference(self.like.labels.get(name, ()))  # a model from Python may know "NA"
        if not missing.isdisjoint(words.values):
            words = words.renamed(["" if value in missing else value for value in words.values])
        if kind == "number":
            words = words.renamed([BOOLEANS.get(value.lower(), value) for value in words.values])
        draft = Draft(name, words, kind=kind)
        if kind == "number" or (kind is None and may_hold(words, amount_in)):
            self._examine_numbers(draft, words)
        if kind == "date" or (kind is None and not draft.found and may_hold(words, moment_in)):
            self._examine_dates(draft, words)
        return draft

    def _examine_numbers(self, draft: Draft, words: Words) -> None:
        amounts = Amounts.among(words.values)
        mixture = Mixture(words, amounts.by_text)
        # "1 star" and "2 stars" are labels, and "12.5 kg" is an amount.
        are_levels = amounts.has_words and not amounts.has_fractions and mixture.distinct <= MOST_LEVELS
        if draft.kind is None and (amounts.are_codes or are_levels):
            return
        if draft.kind or mixture.is_meant_as_values(amounts.has_fractions):
            draft.found, draft.strays = amounts, mixture.strays
            if not draft.strays:
                self.marks |= {amounts.proven_mark or ""} - {""}
        elif mixture.share > 0.5:
            self._say(f"Read {{}} as text: most values are numbers, but not {_plain(mixture.strays[0])}.", draft)

    def _examine_dates(self, draft: Draft, words: Words) -> None:
        dates = Dates.among(words.values)
        mixture = Mixture(words, dates.by_text)
        if draft.kind or mixture.is_meant_as_values(measured=True):
            draft.found, draft.strays = dates, mixture.strays
            if (order := dates.proven_day_first) is not None:
                self.orders.add(order)
        elif mixture.share > 0.5:
            self._say(f"Read {{}} as text: most values are dates, but not {_plain(mixture.strays[0])}.", draft)

    def finish(self, draft: Draft) -> Column:
        if not isinstance(words := draft.column, Words):
            return self._without_sentinels(words)
        if draft.found is None:
            return self.as_labels(draft) if any(words.values) or draft.kind else np.full(len(words), np.nan)
        if draft.strays:
            raise _stray(draft)
        if gaps := [value for value in words.values if value.lower() in GAPS]:
            self._say(f"Read {_plain(gaps[0])} as missing in {{}}.", draft)
        if isinstance(draft.found, Dates):
            if draft.found.has_offsets:
                self._say("Moved the times of {} to UTC.", draft)
            return draft.found.dates(words.values, self._day_first(draft, draft.found))[words.codes]
        mark = "." if words.has_fractions else self._mark(draft, draft.found)
        if (numbers := draft.found.numbers(words.values, mark)) is None:
            if draft.kind:
                return np.array([np.nan if is_gap(value) else value for value in words.values], float)[words.codes]
            self._say("Kept {} as text, since a number would lose some of the digits.", draft)
            return words
        if mark == ",":
            self.comma_columns.add(draft.name)
        if draft.found.unit == "%":
            self._say("Read the percentages of {} as fractions, so that 5% is 0.05.", draft)
        elif draft.found.has_words:
            self._say(f"Read {{}} as numbers of {_plain(draft.found.unit)}.", draft)
        return self._without_sentinels(numbers[words.codes])

    def as_labels(self, draft: Draft) -> Words:
        words = words_of(draft.column)
        if not all(map(str.isascii, words.values)):
            words = words.renamed([unicodedata.normalize("NFC", value).replace("\xa0", " ") for value in words.values])
        if (known := self.like.labels.get(draft.name)) is not None:
            changes = labels.matches(words.values, known)
        else:
            changes = labels.slips(words) if labels.holds_labels(words) else {}
        if changes:
            old, new = map(_plain, next(iter(changes.items())))
            more = f", and merged {len(changes) - 1:,} more spellings" if len(changes) > 1 else ""
            self._say(f"Read {old} as {new} in {{}}{more}. --text COL keeps spellings apart.", draft)
            words = words.renamed([changes.get(value, value) for value in words.values])
        if labels.holds_labels(words):
            self.labels[draft.name] = [value for value in words.values if value]
        return words

    def _without_sentinels(self, values: Any) -> Any:
        """--na -1 also covers -1.0."""
        if (
            self.missing_numbers
            and values.dtype.kind in "iuf"
            and (gaps := np.isin(values, self.missing_numbers)).any()
        ):
            return np.where(gaps, np.nan, values)
        return values

    @property
    def decimal(self) -> str | None:
        return self.options.decimal or _only(self.marks)

    @property
    def day_first(self) -> bool | None:
        return _first_known(self.options.day_first, _only(self.orders))

    def _mark(self, draft: Draft, amounts: Amounts) -> str:
        if (doubtful := amounts.ambiguous) is None:
            return amounts.proven_mark or "."
        if mark := self.options.decimal or amounts.proven_mark:
            return mark
        mark = _only(self.marks) if self.marks else self.like.decimal
        has_commas = any("," in amount.digits for amount in amounts.by_text.values())
        if not has_commas and mark != ",":
            unremarkable = self.separator in (",", None) or (not self.marks and self.separator != ";")
            if mark or unremarkable:
                return "."
        if mark is None:
            either = " or ".join(amounts.by_text[doubtful].plain(mark) for mark in ".,")
            raise BadValue(doubtful, f"which could mean {either}. Name the decimal mark: --decimal . or --decimal ,")
        self._say(f"Took {mark!r} for the decimal mark of {{}}, as elsewhere. --decimal sets it.", draft)
        return mark

    def _day_first(self, draft: Draft, dates: Dates) -> bool:
        order = _first_known(self.options.day_first, dates.proven_day_first)
        if order is not None or (doubtful := dates.ambiguous) is None:
            return bool(order)
        dotted = True if "." in doubtful[:3] else None  # no country writes month.day.year
        if (order := _first_known(_only(self.orders), dotted, None if self.orders else self.like.day_first)) is None:
            raise BadValue(doubtful, "in which the day or the month could be first. Add --day-first or --month-first.")
        first, other = ("day", "month") if order else ("month", "day")
        self._say(f"Read the dates of {{}} with the {first} first. --{other}-first changes that.", draft)
        return order

    def _say(self, sentence: str, draft: Draft) -> None:
        self._said.setdefault(sentence, []).append(draft.name)

    def notes(self, about: set[str]) -> Iterator[str]:
        for sentence, names in self._said.items():
            if named := [name for name in names if name in about]:
                yield sentence.format(listed(named))


def kind_held(column: Column) -> Kind | None:
    if isinstance(column, Words):
        return "text"
    return None if pd.isna(column[0]) and pd.isna(column).all() else KINDS[column.dtype.kind]


def _stray(draft: Draft) -> BadValue:
    what = "date" if isinstance(draft.found, Dates) else "number"
    others = f" It also has {listed(stray[:40] for stray in draft.strays[1:])}." if draft.strays[1:] else ""
    fix = f"Correct it, or mark it as missing with --na {draft.strays[0][:40]!r}"
    if draft.kind:
        return BadValue(draft.strays[0], f"but held {what}s in training.{others} {fix}.")
    return BadValue(draft.strays[0], f"which is no {what}.{others} {fix}, or keep the column as text with --text COL.")


def _plain(value: str) -> str:
    """Quoted, and safe inside a sentence that is still to be filled in."""
    return repr(value[:40]).replace("{", "{{").replace("}", "}}")


def _is_float(text: str) -> bool:
    return not np.isnan(pd.to_numeric(text, errors="coerce"))


def _only(values: set[T]) -> T | None:
    return next(iter(values)) if len(values) == 1 else None


def _first_known(*values: bool | None) -> bool | None:
    return next((value for value in values if value is not None), None)
