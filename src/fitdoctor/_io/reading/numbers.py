"""Numbers as files spell them: 1,234.5 or 1.234,5, with currency, percent, a unit, or an accountant's minus."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fitdoctor._io.reading.cells import LARGEST_EXACT, BadValue

LONGEST = 400  # characters; the largest float has 309 digits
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
SIGNS = {"": False, "+": False, "-": True, "()": True}  # and whether each is negative


class Amount(NamedTuple):
    negative: bool
    digits: str
    exponent: str
    unit: str  # "%", a currency, or a word
    marks: str  # the decimal marks under which the digits make sense

    @property
    def is_ambiguous(self) -> bool:
        return len(self.marks) == 2 and ("." in self.digits or "," in self.digits)

    @property
    def has_word(self) -> bool:
        return self.unit not in ("", "%") and not CURRENCY.fullmatch(self.unit)

    def plain(self, mark: str) -> str:
        return "-" * self.negative + self.digits.translate(TO_PLAIN[mark]) + self.exponent


def amount_in(text: str) -> Amount | None:
    if len(text) > LONGEST:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY)
    if not (parts := PARTS.fullmatch(text)):
        infinite = INFINITY.fullmatch(text)
        return infinite and Amount(infinite[1] == "-", "inf", "", "", ".,")
    before, digits, exponent, after = parts.groups("")
    marks = ".," if digits.isdigit() else "".join(mark for mark, shape in DIGITS.items() if shape.fullmatch(digits))
    if not marks or not (around := _sign_and_unit(before, after)):
        return None
    negative, unit = around
    if len(marks) == 2 and not digits.isdigit():
        if exponent:
            marks = "," if "," in digits else "."
        elif "," in digits and unit in POINT_CURRENCIES:
            marks = "."
    return Amount(negative, digits, exponent, unit, marks)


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
    """A number without grouping and with a decimal point, its signs and unit as they are. Other text is unchanged."""
    if not mark or not (amount := amount_in(text)) or mark not in amount.marks:
        return text
    return unicodedata.normalize("NFKC", text).replace(amount.digits, amount.digits.translate(TO_PLAIN[mark]))


def is_number(text: str) -> bool:
    amount = amount_in(text)
    return amount is not None and not amount.has_word


@dataclass(frozen=True)
class Amounts:
    """The distinct values of a column that are numbers."""

    by_text: dict[str, Amount]

    @classmethod
    def among(cls, values: list[str]) -> Self:
        found = {text: amount for text in values if (amount := amount_in(text))}
        units = Counter(amount.unit for amount in found.values())
        # A word is a unit only where every number has it. Otherwise it may be a scale, as in 5k, or part of a code.
        return cls(found if len(units) == 1 else {text: one for text, one in found.items() if not one.has_word})

    @property
    def unit(self) -> str:
        return next((amount.unit for amount in self.by_text.values() if amount.unit), "")

    @property
    def has_words(self) -> bool:
        return any(amount.has_word for amount in islice(self.by_text.values(), 1))

    @property
    def has_fractions(self) -> bool:
        return any("." in amount.digits or "," in amount.digits for amount in self.by_text.values())

    @property
    def are_codes(self) -> bool:
        """As 007 is, whose zeros a number would lose."""
        return not self.has_fractions and any(text[0] == "0" and text[1:].isdigit() for text in self.by_text)

    @property
    def proven_mark(self) -> str | None:
        votes = Counter(amount.marks for amount in self.by_text.values() if len(amount.marks) == 1)
        return max(votes, key=votes.__getitem__, default=None)

    @property
    def ambiguous(self) -> str | None:
        return next((text for text, amount in self.by_text.items() if amount.is_ambiguous), None)

    def numbers(self, values: list[str], mark: str) -> NDArray[Any] | None:
        """A number for each value, or NaN. None where they are whole numbers too long for any type to keep."""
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
        for text, amount in self.by_text.items():
            if mark not in amount.marks:
                raise BadValue(text, f"where other numbers have {mark!r} as their decimal mark. {keep}")
            # A bare amount among dollars is in dollars, but 12 among percentages could be 12% or 1200%.
            if amount.unit != unit and (amount.unit or (unit == "%" and amount.digits.strip("0.,"))):
                raise BadValue(text, f"where other numbers are in {unit!r}. {keep}")
