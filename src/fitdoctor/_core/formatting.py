"""Numbers as people read them."""

import math

from fitdoctor._core.estimate import Estimate

DIGITS = 3


def figure(value: float) -> str:
    """Three significant digits, with an exponent only where the zeros would be hard to count."""
    rounded = float(f"{value:.{DIGITS}g}")
    if rounded == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(rounded)))
    if -4 <= magnitude < 7:
        return f"{rounded:,.{max(0, DIGITS - 1 - magnitude)}f}"
    return f"{rounded / 10.0**magnitude:.{DIGITS - 1}f}e{magnitude}"


def with_interval(estimate: Estimate) -> str:
    if estimate.low == estimate.high:
        return figure(estimate.value)
    return f"{figure(estimate.value)} ({figure(estimate.low)} to {figure(estimate.high)})"


def percent(part: float, whole: float) -> str:
    share = 100 * part / whole if whole else 0.0
    return f"{round(share):,}%" if abs(share) < 1e6 else f"{figure(share)}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share_with_interval(part: Estimate, whole: float) -> str:
    return f"{percent(part.value, whole)} ({percent(part.low, whole)} to {percent(part.high, whole)})"


def amount(money: float) -> str:
    return f"{money:,.0f}" if money >= 100 else f"{money:.2f}"
