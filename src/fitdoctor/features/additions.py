"""What can be added to a model from the columns at hand."""

from dataclasses import dataclass
from typing import Self

from fitdoctor._core.remedies import RemedyKind
from fitdoctor._core.types import ColumnName
from fitdoctor.models.features import Feature
from fitdoctor.models.past import PastMean


@dataclass(frozen=True)
class Addition:
    """The fields after `kind` are the arguments of `WithFeatures`."""

    kind: RemedyKind
    features: tuple[Feature, ...] = ()
    time: ColumnName | None = None
    horizon: int = 1
    relative_to: PastMean | None = None

    def __add__(self, other: Self) -> Self:
        features = tuple(dict.fromkeys((*self.features, *other.features)))
        time = other.time if self.time is None else self.time
        horizon = max(self.horizon, other.horizon)
        return type(self)(self.kind, features, time, horizon, self.relative_to or other.relative_to)

    @property
    def reads_targets(self) -> bool:
        return bool(self.relative_to) or any(each.reads in ("targets", "past") for each in self.features)

    @property
    def arguments(self) -> dict[str, object]:
        """Without those at their defaults."""
        arguments = {
            "time": self.time if self.reads_targets else None,
            "horizon": self.horizon if self.horizon > 1 else None,
            "relative_to": self.relative_to,
        }
        return {"features": list(self.features), **{name: each for name, each in arguments.items() if each is not None}}

    def __str__(self) -> str:
        relative = [f"the target relative to {self.relative_to}"] if self.relative_to else []
        return "; ".join([*map(str, self.features), *relative])
