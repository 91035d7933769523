"""Dates as files spell them: 2024-03-31, 31/03/2024, 3/31/24 6:30 PM, 31 Mar 2024 or 2024年3月31日."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitdoctor._io.reading.cells import BadValue

LONGEST = 64  # characters
# Not the calendar module's, which follow the locale.
MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:cut]: number for number, name in enumerate(MONTH_NAMES.split(), 1) for cut in (3, 4, None)}
LAST_SHORT_YEAR = 68  # as POSIX has it, 68 is 2068 and 69 is 1969
WITH_TIME = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>.+?)"
    r"(?:(?:t|,? +)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)
YEAR = r"(?P<year>\d{4}|\d\d)"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
NAME = r"(?P<month>[a-z]{3,9})\.?"
ONE_READING = [
    re.compile(shape, re.ASCII)
    for shape in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일]",
        rf"(?P<year>\d{{4}})[-/ ]{NAME}[-/ ]{DAY}",
        rf"{DAY}\.?[-/ ]?{NAME},?[-/ ]?{YEAR}",
        rf"{NAME}[-/ ]+{DAY},?[-/ ]{YEAR}",
        rf"{NAME}[-/ ](?P<year>\d{{4}})",
    )
]
# With points and a short year, only the padded form counts, since 1.2.10 is a version.
TWO_READINGS = re.compile(rf"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(\d\d?)([-/.])(\d\d?)\2{YEAR}", re.ASCII)


class Moment(NamedTuple):
    day_first: str | None  # the ISO date under each reading, where there is one
    month_first: str | None
    time: str
    offset: str


def moment_in(text: str) -> Moment | None:
    parts = WITH_TIME.fullmatch(" ".join(text.lower().split())) if len(text) <= LONGEST else None
    if not parts or not any(readings := _readings(parts["day"])):
        return None
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    return Moment(*readings, f"T{hour:02}{(parts['rest'] or ':00').replace(',', '.')}", parts["offset"] or "")


@lru_cache(maxsize=2**14)
def _readings(text: str) -> tuple[str | None, str | None]:
    if parts := TWO_READINGS.fullmatch(text):
        return _iso(parts["year"], parts[3], parts[1]), _iso(parts["year"], parts[1], parts[3])
    for shape in ONE_READING:
        if parts := shape.fullmatch(text):
            return (iso := _iso(parts["year"], parts["month"], parts.groupdict().get("day", "1"))), iso
    return None, None


def _iso(year: str, month: str, day: str) -> str | None:
    century = 0 if len(year) == 4 else 2000 if int(year) <= LAST_SHORT_YEAR else 1900
    try:
        return date(century + int(year), MONTHS.get(month) or int(month), int(day)).isoformat()
    except ValueError:
        return None


@dataclass(frozen=True)
class Dates:
    """The distinct values of a column that are dates."""

    by_text: dict[str, Moment]

    @classmethod
    def among(cls, values: list[str]) -> Self:
        return cls({text: moment for text in values if (moment := moment_in(text))})

    @property
    def proven_day_first(self) -> bool | None:
        lead = sum((not one.month_first) - (not one.day_first) for one in self.by_text.values())
        return lead >= 0 if any(not (one.day_first and one.month_first) for one in self.by_text.values()) else None

    @property
    def ambiguous(self) -> str | None:
        both = ((text, one) for text, one in self.by_text.items() if one.day_first and one.month_first)
        return next((text for text, one in both if one.day_first != one.month_first), None)

    @property
    def has_offsets(self) -> bool:
        return any(moment.offset.strip("+-0:") for moment in self.by_text.values())

    def dates(self, values: list[str], day_first: bool) -> NDArray[Any]:
        """A date for each value, or NaT. Times with an offset are moved to UTC."""
        iso = {}
        for text, moment in self.by_text.items():
            if not (day := moment.day_first if day_first else moment.month_first):
                first = "day" if day_first else "month"
                raise BadValue(text, f"where other dates have the {first} first. Write them alike, as in 2024-03-31.")
            iso[text] = f"{day}{moment.time}{moment.offset or 'Z'}"
        read = pd.to_datetime([iso.get(text) for text in values], format="ISO8601", errors="coerce", utc=True)
        for index in np.flatnonzero(read.isna()):
            if values[index] in iso:
                raise BadValue(values[index], "which is no possible time. Correct it, or name it with --na.")
        return read.tz_localize(None).as_unit("us").to_numpy()
