"""Jobs cut into parts: to leave out what the cache holds, or to find the fit that kills a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

from fitdoctor.measure.fitting import Job


@dataclass(frozen=True, eq=False)
class Piece:
    job: Job
    slots: tuple[int, ...]  # where its outcomes belong among those of all the jobs
    retried: bool = False  # after its worker died
    sent_with: tuple[str, ...] = ()  # modules that a worker lacked

    def units(self) -> list[Self]:
        """The smallest parts that give the same digits alone as together: a fit, a path of penalties, or a curve."""
        entries = self.job.entries
        paths = groupby(range(len(entries)), lambda k: entries[k].path)
        return [self._part(list(positions), range(len(self.job.sizes))) for _, positions in paths]

    def singles(self) -> list[Self]:
        return [self._part([k], [step]) for step in range(len(self.job.sizes)) for k in range(len(self.job.entries))]

    def without(self, slots: set[int]) -> Self:
        """The slots must be those of whole units."""
        kept = [k for k in range(len(self.job.entries)) if self.slots[k] not in slots]
        return self._part(kept, range(len(self.job.sizes)))

    def _part(self, positions: Sequence[int], steps: Sequence[int]) -> Self:
        job = self.job
        slots = tuple(self.slots[step * len(job.entries) + k] for step in steps for k in positions)
        part = replace(
            job,
            entries=tuple(job.entries[k] for k in positions),
            sizes=tuple(job.sizes[step] for step in steps),
            expected_seconds=job.expected_seconds * len(slots) / len(self.slots),
        )
        return replace(self, job=part, slots=slots)


def whole_pieces(jobs: Sequence[Job]) -> list[Piece]:
    pieces, first = [], 0
    for job in jobs:
        count = len(job.entries) * len(job.sizes)
        pieces.append(Piece(job, tuple(range(first, first + count))))
        first += count
    return pieces
