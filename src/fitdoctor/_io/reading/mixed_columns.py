"""Decide whether a column that mixes numbers or dates with words is meant to hold numbers or dates."""

import re
from collections.abc import Callable, Collection

from fitdoctor._io.reading.cells import TextColumn, is_missing

SAMPLE_VALUES = 100  # enough distinct values to rule a column out
MAX_PLACEHOLDERS = 5  # up to this many distinct words are placeholders, such as "unknown" and "tbd"
MAX_LEVELS = 10  # up to this many whole numbers may be levels of a category, as in 0, 1, 2 and 3+
RARE_SHARE = 0.01  # of the cells; a word this rare is a mistake even among levels
MIN_CONTINUOUS_SHARE = 0.9  # of the cells; with fewer fractions or dates among many words, the column is text
CODE = re.compile(r"(?=.*\d)(?=.*[A-Z/]).*")


def may_parse(column: TextColumn, parse: Callable[[str], object]) -> bool:
    """Try `parse` on a sample, so that columns of plain words are not parsed in full."""
    sample = column.values[:: 1 + len(column.values) // SAMPLE_VALUES]
    return sum(bool(parse(value)) for value in sample) > (0 if len(column.values) <= SAMPLE_VALUES else len(sample) / 4)


class MixedColumn:
    def __init__(self, column: TextColumn, parsed: Collection[str]) -> None:
        counts = dict(zip(column.values, column.counts().tolist(), strict=True))
        self.unparsed = [value for value in column.values if value not in parsed and not is_missing(value)]
        self.distinct = len(parsed)
        self.unparsed_cells = sum(counts[value] for value in self.unparsed)
        parsed_cells = sum(counts[value] for value in parsed)
        self.share = parsed_cells / max(1, parsed_cells + self.unparsed_cells)

    def should_convert(self, continuous: bool) -> bool:
        """Whether to convert the column. `continuous` is for fractions and dates, which are seldom levels or codes."""
        if not self.unparsed:
            return self.distinct > 0
        if sum(bool(CODE.fullmatch(value)) for value in self.unparsed) > max(1, len(self.unparsed) / 2):
            return False  # as in tickets: 113803, PC 17599, A/5 21171
        if len(self.unparsed) > MAX_PLACEHOLDERS:
            return self.share >= (MIN_CONTINUOUS_SHARE if continuous else 1 - RARE_SHARE)
        if self.distinct > MAX_LEVELS or (continuous and self.distinct > len(self.unparsed) and self.share >= 0.5):
            return True
        return self.share > 0.5 and (self.unparsed_cells == 1 or self.share >= 1 - RARE_SHARE)
