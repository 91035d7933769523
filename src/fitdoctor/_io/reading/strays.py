"""Whether a column that mixes numbers or dates with words is meant as numbers or dates."""

import re
from collections.abc import Callable, Collection

from fitdoctor._io.reading.cells import Words, is_gap

PROBE = 100  # distinct values enough to rule a column out
FEW_WORDS = 5  # so few distinct words are placeholders, such as "unknown" and "tbd"
MOST_LEVELS = 10  # so few whole numbers may be levels of a category, as in 0, 1, 2 and 3+
RARE = 0.01  # of the cells: so rare a word is a slip even among levels
MOSTLY = 0.9
CODE = re.compile(r"(?=.*\d)(?=.*[A-Z/]).*")


def may_hold(words: Words, reads: Callable[[str], object]) -> bool:
    """A quick look that spares columns of plain words the full one."""
    probe = words.values[:: 1 + len(words.values) // PROBE]
    return sum(bool(reads(value)) for value in probe) > (0 if len(words.values) <= PROBE else len(probe) / 4)


class Mixture:
    def __init__(self, words: Words, read: Collection[str]) -> None:
        counts = dict(zip(words.values, words.counts().tolist(), strict=True))
        self.strays = [value for value in words.values if value not in read and not is_gap(value)]
        self.distinct = len(read)
        self.read_cells, self.stray_cells = (
            sum(map(counts.__getitem__, read)),
            sum(map(counts.__getitem__, self.strays)),
        )
        self.share = self.read_cells / max(1, self.read_cells + self.stray_cells)

    def is_meant_as_values(self, measured: bool) -> bool:
        """`measured` is for fractions and dates, which are seldom levels or codes."""
        if not self.strays:
            return self.distinct > 0
        if sum(bool(CODE.fullmatch(stray)) for stray in self.strays) > max(1, len(self.strays) / 2):
            return False  # as in tickets: 113803, PC 17599, A/5 21171
        if len(self.strays) > FEW_WORDS:
            return self.share >= (MOSTLY if measured else 1 - RARE)
        if self.distinct > MOST_LEVELS or (measured and self.distinct > len(self.strays) and self.share >= 0.5):
            return True
        return self.share > 0.5 and (self.stray_cells == 1 or self.share >= 1 - RARE)
