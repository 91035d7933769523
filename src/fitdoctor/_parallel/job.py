"""What the runner needs to know of a job."""

from collections.abc import Hashable, Sequence
from typing import Protocol, Self

from fitdoctor._core.measurements import Failure, Fit
from fitdoctor._core.types import Estimator
from fitdoctor._parallel.resources import Resources

Outcome = Fit | Failure | Estimator  # a final fit gives back its model


class Job(Protocol):
    """Fits that run together in one process, so that they can share work."""

    @property
    def keys(self) -> Sequence[Hashable]:
        """One for each fit, in the order of its outcomes. A part of the job keeps them."""

    @property
    def expected_seconds(self) -> float: ...

    @property
    def resources(self) -> Resources: ...

    @property
    def affinity(self) -> int:
        """Jobs with the same number gain from one worker, which remembers what they have in common."""

    @property
    def takes_threads(self) -> bool:
        """Whether it is long enough to be offered idle cores."""

    @property
    def threads(self) -> int: ...

    @property
    def small(self) -> bool:
        """Whether its table is small."""

    @property
    def light(self) -> bool:
        """Whether it needs so little memory that it cannot bring down the caller's process."""

    @property
    def cache_key(self) -> object:
        """All that decides its outcomes, or None where those cannot be cached."""

    def run(self) -> list[Outcome]:
        """Never raises: a fit that fails is an outcome."""

    def with_cores(self, cores: int) -> Self:
        """On that many threads, if it takes any."""

    def units(self) -> list[Self]:
        """The smallest parts that give the same digits alone as together."""

    def only(self, keys: Sequence[Hashable]) -> Self:
        """The part with these fits. The caller must name whole units, or a single fit."""
