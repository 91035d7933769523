"""What a run of training leaves behind for a health check."""

from msgspec import Struct

REBOUND = 10  # noisy batches lift a loss to a few times its low; divergence lifts it further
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
    """A network's loss grew out of bounds. `trace` covers the epochs before that.

    Examples
    --------
    >>> network = fitdoctor.NeuralRegressor(optimizer="sgd", learning_rate=1e6, random_state=0)
    >>> try:
    ...     network.fit([[0.0], [1.0], [2.0]], [0.0, 1.0, 4.0])
    ... except fitdoctor.DivergedError as error:
    ...     print(error.trace.diverged)
    True
    """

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
