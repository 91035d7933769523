"""What a run of training leaves behind for a health check."""

from msgspec import Struct

MOST_POINTS = 200  # more than a plot of the loss can show


class TrainingTrace(Struct, frozen=True):
    """The course of one fit, in plain finite numbers.

    Losses exclude the penalty. Figures per layer start at the input side.
    """

    epochs: tuple[int, ...]  # counted from 1, and thinned to at most MOST_POINTS
    train_loss: tuple[float, ...]
    held_out_loss: tuple[float, ...] = ()
    first_gradient_norms: tuple[float, ...] = ()  # of each layer's weights, before the first step
    last_gradient_norms: tuple[float, ...] = ()
    dead_shares: tuple[float, ...] = ()  # per hidden layer, the share of units that pass no gradient on any row
    stopped_early: bool = False
    diverged: bool = False
    initial_loss: float | None = None  # before the first step
    constant_loss: float | None = None  # of the best constant prediction, which gives the losses their scale


class DivergedError(ArithmeticError):
    """The loss grew out of bounds. `trace` covers the epochs before that."""

    def __init__(self, message: str, trace: TrainingTrace) -> None:
        super().__init__(message)
        self.trace = trace

    def __reduce__(self) -> tuple[type["DivergedError"], tuple[str, TrainingTrace]]:
        return type(self), (str(self), self.trace)


def thinned(count: int) -> list[int]:
    """At most MOST_POINTS evenly spaced positions below `count`, with the first and the last."""
    if count <= MOST_POINTS:
        return list(range(count))
    return [point * (count - 1) // (MOST_POINTS - 1) for point in range(MOST_POINTS)]
