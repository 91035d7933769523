"""Parse numbers such as 1,234.5 or 1.234,5, also with a currency, a percent sign, a unit or parentheses for minus."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from fitdoctor._io.reading.cells import LARGEST_EXACT, BadValue, Numbers

MAX_LENGTH = 400  # characters; the largest float has 309 digits
PARTS = re.compile(r"([^\d.,]{0,8})([.,]?\d(?:[\d.,' ]*[\d.,])?)([eE][+-]?\d+)?(\D{0,12}|\s?[a-z]+[23])", re.ASCII)
# How the digits must look for each mark to be the decimal one. India groups lakhs and crores in twos.
DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ])\d{3}(\2\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ])\d{3}(\2\d{3})*)(,\d+)?"),
}
TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
TYPOGRAPHY = str.maketrans("−–’", "--'")
INFINITY = re.compile(r"([+-]?)(?:inf|infinity|∞)", re.IGNORECASE)
CURRENCY = re.compile(r"[A-Z]{0,2}[$¢£¥\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN|kr|zł|元")
POINT_CURRENCIES = ("$", "£", "¥", "₹")  # where these are spent, 1,234 is a thousand
UNIT = re.compile(r"°?[^\W\d_]+(/[^\W\d_]+)?[23]?|°")
DASH_AND_UNIT = re.compile(r"([^\s\d–—−-]{1,3})\s*[–—−-]{1,2}|[–—−-]{1,2}\s*([^\s\d–—−-]{1,3})")
CODE = re.compile(r"\d+(\.\d+)?")
FEW_CODES = 12  # so few may share one form by chance
SIGNS = {"": False, "+": False, "-": True, "()": True}  # and whether each is negative


class ParsedNumber(NamedTuple):
    negative: bool
    digits: str
    exponent: str
    unit: str  # "%", a currency, or a word
    marks: str  # the decimal marks under which the digits make sense

    @property
    def is_ambiguous(self) -> bool:
        return len(self.marks) == 2 and ("." in self.digits or "," in self.digits)

    @property
    def has_unit_word(self) -> bool:
        return self.unit not in ("", "%") and not CURRENCY.fullmatch(self.unit)

    def plain(self, mark: str) -> str:
        return "-" * self.negative + self.digits.translate(TO_PLAIN[mark]) + self.exponent


def parse_number(text: str) -> ParsedNumber | None:
    if len(text) > MAX_LENGTH:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY)
    if not (parts := PARTS.fullmatch(text)):
        if currency := accounting_zero(text):
            return ParsedNumber(False, "0", "", currency, ".,")
        infinite = INFINITY.fullmatch(text)
        return infinite and ParsedNumber(infinite[1] == "-", "inf", "", "", ".,")
    before, digits, exponent, after = parts.groups("")
    marks = ".," if digits.isdigit() else "".join(mark for mark, pattern in DIGITS.items() if pattern.fullmatch(digits))
    if not marks or not (sign_and_unit := _sign_and_unit(before, after)):
        return None
    negative, unit = sign_and_unit
    if len(marks) == 2 and not digits.isdigit():
        if exponent:
            marks = "," if "," in digits else "."
        elif "," in digits and unit in POINT_CURRENCIES:
            marks = "."
    return ParsedNumber(negative, digits, exponent, unit, marks)


def accounting_zero(text: str) -> str | None:
    """Return the currency of "$ -", which is how a spreadsheet's accounting format shows 0."""
    parts = DASH_AND_UNIT.fullmatch(text)
    return currency if parts and CURRENCY.fullmatch(currency := parts[1] or parts[2]) else None


@lru_cache(maxsize=256)
def _sign_and_unit(before: str, after: str) -> tuple[bool, str] | None:
    sign = re.sub(r"[^-+()]", "", before + after)
    first, last = before.strip("-+() "), after.strip("-() ")
    if sign not in SIGNS or (first and last):
        return None
    unit = first or last
    if unit in ("", "%") or CURRENCY.fullmatch(unit) or (last and not after.startswith("-") and UNIT.fullmatch(last)):
        return SIGNS[sign], unit
    return None


def in_plain_digits(text: str, mark: str | None) -> str:
    """Respell a number with a decimal point and no grouping, keeping its signs and unit. Other text is unchanged."""
    if not mark or not (number := parse_number(text)) or mark not in number.marks:
        return text
    return unicodedata.normalize("NFKC", text).replace(number.digits, number.digits.translate(TO_PLAIN[mark]))


def is_number(text: str) -> bool:
    number = parse_number(text)
    return number is not None and not number.has_unit_word


@dataclass(frozen=True)
class NumberValues:
    """The distinct values of a column that are numbers."""

    by_text: dict[str, ParsedNumber]

    @classmethod
    def parse(cls, values: list[str]) -> Self:
        parsed = {text: number for text in values if (number := parse_number(text))}
        units = {number.unit for number in parsed.values()}
        # A word is a unit only where every number has it. Otherwise it may be a scale, as in 5k, or part of a code.
        return cls({text: number for text, number in parsed.items() if len(units) == 1 or not number.has_unit_word})

    @property
    def unit(self) -> str:
        return next((number.unit for number in self.by_text.values() if number.unit), "")

    @property
    def has_unit_words(self) -> bool:
        return any(number.has_unit_word for number in islice(self.by_text.values(), 1))

    @property
    def has_fractions(self) -> bool:
        return any("." in number.digits or "," in number.digits for number in self.by_text.values())

    @property
    def are_codes(self) -> bool:
        """Whether these are codes such as 007 or 003.1, whose leading zeros a number would lose."""
        padded = any(text[0] == "0" and text[1:2].isdigit() and CODE.fullmatch(text) for text in self.by_text)
        # A sign, a unit or a comma among fractions shows that they are amounts, padded to one width.
        return padded and (not self.has_fractions or all(map(CODE.fullmatch, self.by_text)))

    @property
    def look_measured(self) -> bool:
        """Whether many values have fractions as amounts do: all of one length, or after whole parts of any length."""
        if not self.has_fractions or len(self.by_text) <= FEW_CODES:
            return False
        wholes, _, fractions = zip(*(text.partition(".") for text in self.by_text), strict=True)
        return len(set(map(len, fractions))) == 1 or len(set(map(len, wholes))) > 1

    @property
    def proven_decimal_mark(self) -> str | None:
        votes = Counter(number.marks for number in self.by_text.values() if len(number.marks) == 1)
        return max(votes, key=votes.__getitem__, default=None)

    @property
    def first_ambiguous(self) -> str | None:
        return next((text for text, number in self.by_text.items() if number.is_ambiguous), None)

    def to_array(self, values: list[str], mark: str) -> Numbers | None:
        """Return a number for each value, or NaN. Return None for whole numbers that no dtype can hold exactly."""
        self._check(mark)
        plain = [self.by_text[text].plain(mark) if text in self.by_text else "nan" for text in values]
        numbers = np.array(plain, dtype=float)
        if self.unit == "%":
            return np.array([float(f"{number / 100:.15g}") for number in numbers])  # so that 14.9% equals 0.149
        if not all(text.lstrip("-").isdigit() or text == "nan" for text in plain):
            return numbers
        largest = np.fmax.reduce(np.abs(numbers), initial=0)
        if "nan" not in plain and largest < 2**63:
            return np.array(list(map(int, plain)), dtype=np.int64)
        return numbers if largest < LARGEST_EXACT else None

    def _check(self, mark: str) -> None:
        unit, keep = self.unit, "Write them alike, or keep the column as text with --text COL."
        for text, number in self.by_text.items():
            if mark not in number.marks:
                raise BadValue(text, f"where other numbers have {mark!r} as their decimal mark. {keep}")
            # A bare amount among dollars is in dollars, but 12 among percentages could be 12% or 1200%.
            if number.unit != unit and (number.unit or (unit == "%" and number.digits.strip("0.,"))):
                raise BadValue(text, f"where other numbers are in {unit!r}. {keep}")
