"""How a training file was read, so that dev, test and new rows are read alike. A saved model stores this."""

from typing import Literal

from msgspec import Struct

Kind = Literal["number", "date", "text"]


class Conventions(Struct, frozen=True, kw_only=True):
    kinds: dict[str, Kind | None] = {}  # of every column, in order; None where it was empty
    labels: dict[str, list[str]] = {}  # as spelt, for the columns that hold labels
    as_written: tuple[str, ...] = ()  # the columns named with --text
    target: str | None = None  # new rows may lack it
    more_targets: tuple[str, ...] = ()  # and these, where a row may have several labels
    na: tuple[str, ...] = ()
    decimal: str | None = None  # where the file or the user settled it
    day_first: bool | None = None
    units: dict[str, str] = {}  # "%", a currency or a word, for the numbers that were written with one
    in_utc: tuple[str, ...] = ()  # the columns whose times named their zone, and were moved to UTC
    images: tuple[str, ...] = ()  # the columns whose paths led to image files
    by_position: bool = False  # the model takes an array, so the names in a file do not count
