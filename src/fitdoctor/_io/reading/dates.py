"""Parse dates such as 2024-03-31, 31/03/2024, 3/31/24 6:30 PM, 31 Mar 2024 or 2024年3月31日."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitdoctor._io.reading.cells import BadValue

MAX_LENGTH = 64  # characters
# The calendar module's names follow the locale, and these must not.
MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:cut]: number for number, name in enumerate(MONTH_NAMES.split(), 1) for cut in (3, 4, None)}
LAST_SHORT_YEAR = 68  # as POSIX has it, 68 is 2068 and 69 is 1969
DATE_AND_TIME = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>.+?)"
    r"(?:(?:t|,? +)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?P<utc>z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)
YEAR = r"(?P<year>\d{4}|\d\d)"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
MONTH_NAME = r"(?P<month>[a-z]{3,9})\.?"
UNAMBIGUOUS_PATTERNS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일]",
        rf"(?P<year>\d{{4}})[-/ ]{MONTH_NAME}[-/ ]{DAY}",
        rf"{DAY}\.?[-/ ]?{MONTH_NAME},?[-/ ]?{YEAR}",
        rf"{MONTH_NAME}[-/ ]+{DAY},?[-/ ]{YEAR}",
        rf"{MONTH_NAME}[-/ ](?P<year>\d{{4}})",
    )
]
# With points and a short year, only the padded form counts, since 1.2.10 is a version.
AMBIGUOUS_PATTERN = re.compile(rf"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(\d\d?)([-/.])(\d\d?)\2{YEAR}", re.ASCII)


class ParsedDate(NamedTuple):
    day_first: str | None  # the ISO date if the day is first, or None if that gives no valid date
    month_first: str | None
    time: str
    offset: str  # empty where the time names no zone


def parse_date(text: str) -> ParsedDate | None:
    parts = DATE_AND_TIME.fullmatch(" ".join(text.lower().split())) if len(text) <= MAX_LENGTH else None
    if not parts or not any(candidates := _iso_candidates(parts["day"])):
        return None
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    offset = parts["offset"] or ("+00" if parts["utc"] else "")
    return ParsedDate(*candidates, f"T{hour:02}{(parts['rest'] or ':00').replace(',', '.')}", offset)


def from_milliseconds(values: list[str]) -> list[str] | None:
    """Respell counts of milliseconds since 1970 as dates. With fewer digits they could be seconds."""
    if not any(values) or not all(re.fullmatch(r"(-?\d{11,13})?", value, re.ASCII) for value in values):
        return None
    return [value and f"{np.datetime64(int(value), 'ms')}Z" for value in values]


@lru_cache(maxsize=2**14)
def _iso_candidates(text: str) -> tuple[str | None, str | None]:
    if parts := AMBIGUOUS_PATTERN.fullmatch(text):
        return _iso(parts["year"], parts[3], parts[1]), _iso(parts["year"], parts[1], parts[3])
    for pattern in UNAMBIGUOUS_PATTERNS:
        if parts := pattern.fullmatch(text):
            return (iso := _iso(parts["year"], parts["month"], parts.groupdict().get("day", "1"))), iso
    return None, None


def _iso(year: str, month: str, day: str) -> str | None:
    century = 0 if len(year) == 4 else 2000 if int(year) <= LAST_SHORT_YEAR else 1900
    try:
        return date(century + int(year), MONTHS.get(month) or int(month), int(day)).isoformat()
    except ValueError:
        return None


@dataclass(frozen=True)
class DateValues:
    """The distinct values of a column that are dates."""

    by_text: dict[str, ParsedDate]

    @classmethod
    def parse(cls, values: list[str]) -> Self:
        return cls({text: parsed for text in values if (parsed := parse_date(text))})

    @property
    def proven_day_first(self) -> bool | None:
        """Whether the dates that allow only one order mostly have the day first. None if there are no such dates."""
        proofs = [bool(each.day_first) for each in self.by_text.values() if not (each.day_first and each.month_first)]
        return 2 * sum(proofs) >= len(proofs) if proofs else None

    @property
    def first_ambiguous(self) -> str | None:
        both = ((text, parsed) for text, parsed in self.by_text.items() if parsed.day_first and parsed.month_first)
        return next((text for text, parsed in both if parsed.day_first != parsed.month_first), None)

    @property
    def has_zones(self) -> bool:
        return any(parsed.offset for parsed in self.by_text.values())

    @property
    def has_offsets(self) -> bool:
        return any(parsed.offset.strip("+-0:") for parsed in self.by_text.values())

    def to_array(self, values: list[str], day_first: bool) -> NDArray[np.datetime64]:
        """Return a date for each value, or NaT. Times with an offset are moved to UTC."""
        iso = {}
        for text, parsed in self.by_text.items():
            if not (day := parsed.day_first if day_first else parsed.month_first):
                first = "day" if day_first else "month"
                raise BadValue(text, f"where other dates have the {first} first. Write them alike, as in 2024-03-31.")
            iso[text] = f"{day}{parsed.time}{parsed.offset or 'Z'}"
        timestamps = pd.to_datetime([iso.get(text) for text in values], format="ISO8601", errors="coerce", utc=True)
        for index in np.flatnonzero(timestamps.isna()):
            if values[index] in iso:
                raise BadValue(values[index], "which is no possible time. Correct it, or name it with --na.")
        return timestamps.tz_localize(None).as_unit("us").to_numpy()
