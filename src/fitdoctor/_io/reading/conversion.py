"""Convert columns of text to numbers, dates and labels."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitdoctor._core.exceptions import listed
from fitdoctor._core.image_files import is_image_name
from fitdoctor._core.spellings import TRUTH
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.formula_guard import unguarded
from fitdoctor._io.reading import labels
from fitdoctor._io.reading.cells import (
    MISSING,
    PLACEHOLDERS,
    BadValue,
    Column,
    RawTable,
    TextColumn,
    as_text_column,
    is_missing,
)
from fitdoctor._io.reading.conventions import Conventions, Kind
from fitdoctor._io.reading.dates import DateValues, from_milliseconds, parse_date
from fitdoctor._io.reading.mixed_columns import MAX_LEVELS, MixedColumn, may_parse
from fitdoctor._io.reading.numbers import NumberValues, accounting_zero, parse_number

KINDS: dict[str, Kind] = {"i": "number", "u": "number", "f": "number", "b": "number", "m": "number", "M": "date"}

T = TypeVar("T")


@dataclass
class ExaminedColumn:
    """A column whose values have been parsed, but whose decimal mark or order of day and month may still be open."""

    name: str
    column: Column
    parsed: NumberValues | DateValues | None = None
    unparsed: list[str] = field(default_factory=list)  # the words among its numbers or dates
    kind: Kind | None = None  # the column's kind in the training file


class ColumnConverter:
    """Call `examine` on every column before `finish` on any, since one column may prove the decimal mark of another."""

    def __init__(self, table: RawTable, options: FileOptions, training: Conventions) -> None:
        self.options, self.training, self.separator = options, training, table.separator
        self.marks: set[str] = set(table.decimal_marks)
        self.day_first_proofs: set[bool] = set()
        self.missing = MISSING | set(options.na)
        self.missing_numbers = [float(text) for text in options.na if parse_number(text) and _is_float(text)]
        self.comma_columns: set[str] = set()
        self.labels: dict[str, list[str]] = {}
        self.units: dict[str, str] = {}
        self.in_utc: set[str] = set()
        self._columns_by_note: dict[str, list[str]] = {}

    def examine(self, name: str, column: Column, is_label: bool) -> ExaminedColumn:
        kind = self.training.kinds.get(name) or ("text" if is_label else None)
        if not isinstance(column, TextColumn) and kind in (None, KINDS[column.dtype.kind]):
            return ExaminedColumn(name, column)
        texts = as_text_column(column)
        # A model from Python may know "NA", or " ?".
        missing = self.missing.difference(label.strip() for label in self.training.labels.get(name, ()))
        if not missing.isdisjoint(texts.values):
            texts = texts.with_values(["" if value in missing else value for value in texts.values])
        if kind == "number":
            texts = texts.with_values([TRUTH.get(value.lower(), value) for value in texts.values])
        examined = ExaminedColumn(name, texts, kind=kind)
        if kind == "date" and (dates := from_milliseconds(texts.values)):
            self._note("Read the numbers of {} as milliseconds since 1970, as pandas writes dates in JSON.", examined)
            examined.column = texts = texts.with_values(dates)
        if kind == "number" or (kind is None and may_parse(texts, parse_number)):
            self._examine_numbers(examined, texts)
        if kind == "date" or (kind is None and not examined.parsed and may_parse(texts, parse_date)):
            self._examine_dates(examined, texts)
        return examined

    def _examine_numbers(self, examined: ExaminedColumn, texts: TextColumn) -> None:
        numbers = NumberValues.parse(texts.values)
        # "1 star" and "2 stars" are labels, and "12.5 kg" is an amount.
        are_levels = numbers.has_unit_words and not numbers.has_fractions and len(numbers.by_text) <= MAX_LEVELS
        are_codes = numbers.are_codes and not (numbers.has_fractions and (self.options.decimal or texts.has_fractions))
        if examined.kind or not (are_codes or are_levels):
            self._accept(examined, texts, numbers)
        elif numbers.look_measured:
            self._accept(examined, texts, numbers)
            if examined.parsed:
                self._note("Read {} as numbers, despite leading zeros. --text COL keeps codes as they are.", examined)
        elif are_codes and numbers.has_fractions:
            self._note("Kept {} as text, since its leading zeros suggest codes. --decimal . reads numbers.", examined)
        if examined.parsed and not examined.unparsed and (mark := numbers.proven_decimal_mark):
            self.marks.add(mark)

    def _examine_dates(self, examined: ExaminedColumn, texts: TextColumn) -> None:
        self._accept(examined, texts, dates := DateValues.parse(texts.values))
        if examined.parsed and (order := dates.proven_day_first) is not None:
            self.day_first_proofs.add(order)

    def _accept(self, examined: ExaminedColumn, texts: TextColumn, parsed: NumberValues | DateValues) -> None:
        """Keep the parsed values, unless the words among them show that the column is text."""
        mixed = MixedColumn(texts, parsed.by_text)
        if examined.kind or mixed.should_convert(continuous=isinstance(parsed, DateValues) or parsed.has_fractions):
            examined.parsed, examined.unparsed = parsed, mixed.unparsed
        elif mixed.share > 0.5:
            word = _quoted(mixed.unparsed[0])
            self._note(f"Read {{}} as text: most values are {_noun(parsed)}s, but not {word}.", examined)

    def finish(self, examined: ExaminedColumn) -> Column:
        if not isinstance(texts := examined.column, TextColumn):
            return self._mask_missing_numbers(texts)
        if examined.parsed is None:
            return self.as_labels(examined) if any(texts.values) or examined.kind else np.full(len(texts), np.nan)
        if examined.unparsed:
            raise _unparsed_error(examined)
        if placeholders := [value for value in texts.values if value.lower() in PLACEHOLDERS]:
            self._note(f"Read {_quoted(placeholders[0])} as missing in {{}}.", examined)
        if isinstance(examined.parsed, DateValues):
            if examined.parsed.has_zones:
                self.in_utc.add(examined.name)
            if examined.parsed.has_offsets and not examined.kind:
                self._note("Moved the times of {} to UTC.", examined)
            return examined.parsed.to_array(texts.values, self._day_first(examined, examined.parsed))[texts.codes]
        mark = "." if texts.has_fractions else self._decimal_mark(examined, examined.parsed)
        if (numbers := examined.parsed.to_array(texts.values, mark)) is None:
            if examined.kind:
                return np.array([np.nan if is_missing(value) else value for value in texts.values], float)[texts.codes]
            self._note("Kept {} as text, since a number would lose some of the digits.", examined)
            return texts
        if mark == ",":
            self.comma_columns.add(examined.name)
        self._record_unit(examined, examined.parsed)
        return self._mask_missing_numbers(numbers[texts.codes])

    def _record_unit(self, examined: ExaminedColumn, numbers: NumberValues) -> None:
        if not numbers.unit:
            return
        self.units[examined.name] = numbers.unit
        if numbers.unit == "%":
            self._note("Read the percentages of {} as fractions, so that 5% is 0.05.", examined)
        elif numbers.has_unit_words:
            self._note(f"Read {{}} as numbers of {_quoted(numbers.unit)}.", examined)
        elif dash := next((text for text in numbers.by_text if accounting_zero(text)), None):
            self._note(f"Read {_quoted(dash)} as 0 in {{}}, as accountants write it. --na makes it missing.", examined)

    def as_labels(self, examined: ExaminedColumn) -> TextColumn:
        texts = as_text_column(examined.column)
        if not all(map(str.isascii, texts.values)):
            texts = texts.with_values([_composed(value) for value in texts.values])
        known = self.training.labels.get(examined.name)
        quoted = [value for value in texts.values if "'" in value]
        if guarded := {value for value in quoted if unguarded(value) != value}.difference(known or ()):
            self._note(
                f"Removed the apostrophe before text such as {_quoted(unguarded(min(guarded)))} in {{}}.", examined
            )
            texts = texts.with_values([unguarded(value) if value in guarded else value for value in texts.values])
        if known is not None:
            changes = labels.known_labels(texts.values, known)
        else:
            changes = labels.spelling_corrections(texts) if labels.holds_labels(texts) else {}
        if changes := {old: new for old, new in changes.items() if not is_image_name(old)}:
            old, new = map(_quoted, next(iter(changes.items())))
            more = f", and merged {len(changes) - 1:,} more spellings" if len(changes) > 1 else ""
            self._note(f"Read {old} as {new} in {{}}{more}. --text COL keeps spellings apart.", examined)
            texts = texts.with_values([changes.get(value, value) for value in texts.values])
        if labels.holds_labels(texts):
            self.labels[examined.name] = [value for value in texts.values if value]
        return texts

    def _mask_missing_numbers(self, values: NDArray[np.generic]) -> NDArray[np.generic]:
        """Compare numbers with --na by value, so that -1 also covers -1.0."""
        if not self.missing_numbers or values.dtype.kind not in "iuf":
            return values
        missing = np.isin(values, self.missing_numbers)
        return np.where(missing, np.nan, values) if missing.any() else values

    @property
    def decimal(self) -> str | None:
        return self.options.decimal or _only(self.marks)

    @property
    def day_first(self) -> bool | None:
        return _first_known(self.options.day_first, _only(self.day_first_proofs))

    def _decimal_mark(self, examined: ExaminedColumn, numbers: NumberValues) -> str:
        if (example := numbers.first_ambiguous) is None:
            return numbers.proven_decimal_mark or "."
        if mark := self.options.decimal or numbers.proven_decimal_mark:
            return mark
        mark = _only(self.marks) if self.marks else self.training.decimal
        has_commas = any("," in number.digits for number in numbers.by_text.values())
        if not has_commas and mark != ",":
            point_is_usual = self.separator in (",", None) or (not self.marks and self.separator != ";")
            if mark or point_is_usual:
                return "."
        if mark is None:
            either = " or ".join(numbers.by_text[example].plain(mark) for mark in ".,")
            raise BadValue(example, f"which could mean {either}. Name the decimal mark: --decimal . or --decimal ,")
        self._note(f"Took {mark!r} for the decimal mark of {{}}, as elsewhere. --decimal sets it.", examined)
        return mark

    def _day_first(self, examined: ExaminedColumn, dates: DateValues) -> bool:
        order = _first_known(self.options.day_first, dates.proven_day_first)
        if order is not None or (example := dates.first_ambiguous) is None:
            return bool(order)
        dotted = True if "." in example[:3] else None  # no country writes month.day.year
        in_training = None if self.day_first_proofs else self.training.day_first
        if (order := _first_known(_only(self.day_first_proofs), dotted, in_training)) is None:
            raise BadValue(example, "in which the day or the month could be first. Add --day-first or --month-first.")
        first, other = ("day", "month") if order else ("month", "day")
        self._note(f"Read the dates of {{}} with the {first} first. --{other}-first changes that.", examined)
        return order

    def _note(self, sentence: str, examined: ExaminedColumn) -> None:
        self._columns_by_note.setdefault(sentence, []).append(examined.name)

    def notes(self, about: set[str]) -> Iterator[str]:
        for sentence, names in self._columns_by_note.items():
            if named := [name for name in names if name in about]:
                yield sentence.format(listed(named))


def column_kind(column: Column) -> Kind | None:
    if isinstance(column, TextColumn):
        return "text"
    return None if pd.isna(column[0]) and pd.isna(column).all() else KINDS[column.dtype.kind]


def _noun(parsed: NumberValues | DateValues | None) -> str:
    return "date" if isinstance(parsed, DateValues) else "number"


def _unparsed_error(examined: ExaminedColumn) -> BadValue:
    what, (first, *rest) = _noun(examined.parsed), examined.unparsed
    others = f" It also has {listed(value[:40] for value in rest)}." if rest else ""
    fix = f"Correct it, or mark it as missing with --na {first[:40]!r}"
    if examined.kind:
        return BadValue(first, f"but held {what}s in training.{others} {fix}.")
    return BadValue(first, f"which is no {what}.{others} {fix}, or keep the column as text with --text COL.")


def _quoted(value: str) -> str:
    """Quote a value, and escape its braces for `str.format`."""
    return repr(value[:40]).replace("{", "{{").replace("}", "}}")


def _is_float(text: str) -> bool:
    return not np.isnan(pd.to_numeric(text, errors="coerce"))


def _only(values: set[T]) -> T | None:
    return next(iter(values)) if len(values) == 1 else None


def _first_known(*values: bool | None) -> bool | None:
    return next((value for value in values if value is not None), None)


def _composed(text: str) -> str:
    """The path of an image stays as it is, since another spelling may be another file."""
    composed = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return text if composed != text and is_image_name(text) else composed
