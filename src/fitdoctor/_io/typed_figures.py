"""Numbers as people type them: 0.15, 15%, 0,15 or 1,234.5."""

import re

from fitdoctor._core.exceptions import InputError

GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
GROUPED_BY_POINTS = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+,\d+")


def is_percentage(typed: str) -> bool:
    return typed.rstrip().endswith("%")


def read_figure(typed: str, where: str, *, whole: bool = False) -> float:
    """A percentage becomes a fraction. `whole` is for counts, in which a comma can only group thousands."""
    digits = "".join(typed.split()).removesuffix("%").replace("−", "-")
    if GROUPED.fullmatch(digits):
        if not whole and digits.count(",") == 1 and "." not in digits:
            either = f"{digits.replace(',', '')} or {digits.replace(',', '.')}"
            raise InputError(f"{where} is {typed!r}, which could mean {either}. Write the one that you mean.")
        digits = digits.replace(",", "")
    elif GROUPED_BY_POINTS.fullmatch(digits):
        digits = digits.replace(".", "")
    try:
        value = float(digits.replace(",", "."))
    except ValueError:
        example = "5000" if whole else "0.15 or 15%"
        raise InputError(f"{where} is {typed!r}, which is not a number. Write it as in {example}.") from None
    # Rounded, so that 14.9% is the same float as 0.149.
    return float(f"{value / 100:.15g}") if is_percentage(typed) else value
