"""Files and data frames spell one category in several ways: 1, 1.0, 001 and True."""

import re
from collections import Counter
from collections.abc import Iterable

TRUTH = {"true": "1", "false": "0"}
NUMBER = re.compile(r"([-+]?)0*(\d{1,20})(?:\.(\d{0,40}))?", re.ASCII)


def plain_number(text: str) -> str | None:
    """The shortest spelling of a number or a truth value. None for any other text."""
    if not (parts := NUMBER.fullmatch(text)):
        return TRUTH.get(text.casefold())
    sign, whole, fraction = parts.groups("")
    digits = f"{whole}.{fraction.rstrip('0')}".removesuffix(".")
    return f"-{digits}" if sign == "-" and digits != "0" else digits


def heading_spellings(name: str) -> set[str]:
    """A column named 400.0 is headed 400 in a workbook, and 400,0 in a file with decimal commas."""
    return {name, name.removesuffix(".0"), name.replace(".", ",")} if NUMBER.fullmatch(name) else {name}


def same_numbers(unknown: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Map each unknown text to the known text that spells the same number, if there is exactly one.

    A fraction that has kept its padding is a code, so version 3.10 is not taken for 3.1.
    """
    wanted = {text: plain for text in unknown if (plain := plain_number(text)) and (plain == text or "." not in plain)}
    if not wanted:
        return {}
    numbers = {text: plain_number(text.strip()) for text in known}
    counts = Counter(numbers.values())
    spellings = {plain: text for text, plain in numbers.items() if counts[plain] == 1}
    return {text: spellings[plain] for text, plain in wanted.items() if plain in spellings}
