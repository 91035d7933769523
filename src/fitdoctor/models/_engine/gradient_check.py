"""Compare a gradient, the user's or a network's, with central differences of its loss."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import ArrayLike

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.ranges import POSITIVE
from fitdoctor._core.types import Array
from fitdoctor.models._engine.architecture import Activation
from fitdoctor.models._engine.blas import one_blas_thread
from fitdoctor.models._engine.rows import TrainingRows

if TYPE_CHECKING:
    from fitdoctor.models._engine.network import Network

TOLERANCE = 1e-7  # a right gradient's relative difference stays under this in float64
ROUNDING = 4 * float(
    np.finfo(np.float64).eps
)  # the relative error of a computed loss: a few units in the last position
TRUNCATION = 10  # a central difference is off by ε²·f‴/6, and this allows third derivatives up to 60
MOST_SHOWN = 5
# In a network every entry costs two passes over the rows, and a few rows reveal a wrong formula as well as many.
MOST_ROWS = 64
MOST_PER_ARRAY = 2_048

# Both take theta in the form that the user gave it: an array, or a dict of arrays.
LossFunction = Callable[[Any], ArrayLike]
GradientFunction = Callable[[Any], ArrayLike | Mapping[str, ArrayLike]]


class GradientCheck(Struct, frozen=True):
    """The outcome of a gradient check. `print` it for a summary."""

    difference: float  # ‖approx − g‖ / (‖approx‖ + ‖g‖)
    passed: bool
    resolution: float  # the difference that rounding in the check can cause; it grows as the gradient nears 0
    worst: tuple[int, ...]  # flat indices of the entries that disagree, worst first
    names: tuple[str, ...]  # the same entries by name
    checked: int
    kinks: int = 0  # entries left out, because their step crosses a ReLU's kink

    def __str__(self) -> str:
        verdict = "agrees" if self.passed else "disagrees"
        text = f"The gradient {verdict} with central differences on {self.checked:,} entries"
        text += f": the relative difference is {self.difference:.1e}."
        if self.resolution > TOLERANCE:
            text += f" Rounding alone can cause {self.resolution:.1e} here; a point further from the minimum"
            text += " or another eps sharpens the check."
        if self.names:
            rest = f" and {len(self.names) - MOST_SHOWN:,} more" if len(self.names) > MOST_SHOWN else ""
            text += f" Worst first: {', '.join(self.names[:MOST_SHOWN])}{rest}."
        if self.kinks:
            text += f" Left out at a ReLU kink: {self.kinks:,}."
        return text


def check_gradient(
    loss: LossFunction, gradient: GradientFunction, theta: ArrayLike | Mapping[str, ArrayLike], *, eps: float = 1e-7
) -> GradientCheck:
    """Check `gradient(theta)` against (loss(θ + ε) − loss(θ − ε)) / 2ε, entry by entry.

    Parameters
    ----------
    loss, gradient : callable
        Both get `theta` in the form given, in float64. They must compute in float64, without randomness.
    theta : array, or dict of arrays
        The point to check. For a dict, `gradient` returns a dict with the same keys, or with "dW1" for "W1".
    eps : float
        The step ε.

    Returns
    -------
    GradientCheck
        `passed` is the verdict, and `names` lists the entries that disagree, worst first.

    Examples
    --------
    >>> check = fitdoctor.check_gradient(lambda w: sum(w**2), lambda w: 2 * w * [1, -1], [1.0, 2.0])
    >>> check.passed, check.names
    (False, ('theta[1]',))
    """
    if isinstance(theta, Mapping):
        return _check_dict(loss, gradient, theta, eps)
    eps = POSITIVE.check("eps", eps)
    point = _finite("theta", theta)
    analytic = _shaped_like(point, gradient(point.copy()), "The gradient", "theta")

    def loss_at(index: int, value: float) -> float:
        moved = point.copy()
        moved.flat[index] = value
        result = loss(moved)
        if (dtype := getattr(result, "dtype", None)) in (np.float32, np.float16):
            raise InputError(f"The loss is in {dtype}, too coarse for a step of {eps:g}. Compute it in float64.")
        number = _finite("The loss near theta", result)
        if number.size != 1:
            raise InputError(f"The loss must be one number, not an array of shape {number.shape}. Sum or average it.")
        return float(number.item())

    if loss_at(0, point.flat[0]) != loss_at(0, point.flat[0]):
        raise InputError("The loss differs between two calls at the same theta. Turn off dropout, or fix its seed.")
    above, below = point.ravel() + eps, point.ravel() - eps
    if (above == below).any():
        raise InputError(f"A step of {eps:g} is lost in rounding beside {np.abs(point).max():g}. Use a larger eps.")
    up, down = (np.array([loss_at(*entry) for entry in enumerate(side)]) for side in (above, below))
    noise = ROUNDING * np.maximum(np.abs(up), np.abs(down)) / eps + TRUNCATION * eps**2

    name = partial(_entry, "theta", point.shape)
    return _compare((up - down) / (above - below), analytic.ravel(), noise, np.arange(point.size), name)


def _check_dict(
    loss: LossFunction, gradient: GradientFunction, theta: Mapping[str, ArrayLike], eps: float
) -> GradientCheck:
    """The gradient of theta['W1'] may be under the key 'W1' or 'dW1'."""
    if not (parts := {key: _finite(f"theta[{key!r}]", values) for key, values in theta.items()}):
        raise InputError("theta is empty. Give it an array for each part.")
    starts = np.cumsum([0, *(part.size for part in parts.values())])

    def unflattened(flat: Array) -> dict[str, Array]:
        arrays = np.split(flat, starts[1:-1])
        return {key: array.reshape(part.shape) for (key, part), array in zip(parts.items(), arrays, strict=True)}

    def flat_gradient(flat: Array) -> Array:
        returned, arrays = gradient(unflattened(flat)), []
        for key, part in parts.items():
            if not isinstance(returned, Mapping) or (key not in returned and f"d{key}" not in returned):
                raise InputError(f"The gradient has nothing for {key!r}. Return a dict with the keys of theta.")
            given = returned[key] if key in returned else returned[f"d{key}"]
            arrays.append(_shaped_like(part, given, f"The gradient of {key}", str(key)).ravel())
        return np.concatenate(arrays)

    def name(index: int) -> str:
        position = int(np.searchsorted(starts, index, "right")) - 1
        key = list(parts)[position]
        return _entry(str(key), parts[key].shape, index - starts[position])

    flat = np.concatenate([part.ravel() for part in parts.values()])
    checked = check_gradient(lambda flat: loss(unflattened(flat)), flat_gradient, flat, eps=eps)
    return replace(checked, names=tuple(map(name, checked.worst)))


def check_network_gradient(network: "Network", rows: TrainingRows, eps: float) -> GradientCheck:
    """Check the compiled code that trains a network. `network` and `rows` are in float64."""
    rng = np.random.default_rng(0)
    architecture, theta, penalty = network.architecture, network.theta, network.penalty
    rows = rows.subset(_sample(np.arange(len(rows)), min(MOST_ROWS, network.block), rng))
    weights, intercepts = architecture.unpack(np.arange(theta.size))
    indices = np.sort(np.concatenate([_sample(part.ravel(), MOST_PER_ARRAY, rng) for part in weights + intercepts]))
    penalised = np.isin(indices, np.concatenate([part.ravel() for part in weights]))
    *hidden, outputs = network.units(len(rows))
    kinked = hidden if architecture.activation in (Activation.RELU, Activation.LEAKY_RELU) else []

    def losses_at(index: int, value: float) -> tuple[Array, list[bytes]]:
        """Each row's loss, and the side of its kink on which each unit lies."""
        original, theta[index] = theta[index], value
        losses = network.losses(rows)
        theta[index] = original
        return losses, [(units > 0).tobytes() for units in kinked]

    approx, smooth = np.empty(len(indices)), np.empty(len(indices), bool)
    with one_blas_thread():
        analytic = network.gradient(rows)[indices]
        # A loss near 0 is a difference of outputs and targets, and inherits their rounding.
        magnitude = network.loss(rows) + float(np.abs(outputs).mean())
        for position, index in enumerate(indices):
            above, below = theta[index] + eps, theta[index] - eps
            (up, sides_up), (down, sides_down) = losses_at(index, above), losses_at(index, below)
            # Subtracting before summing keeps the digits that the sums would round away.
            rise = (up - down).mean() + penalised[position] * penalty / 2 * (above - below) * (above + below)
            approx[position], smooth[position] = rise / (above - below), sides_up == sides_down
    noise = np.full(smooth.sum(), ROUNDING * magnitude / eps + TRUNCATION * eps**2)
    return _compare(
        approx[smooth], analytic[smooth], noise, indices[smooth], architecture.name, kinks=int((~smooth).sum())
    )


def _sample(values: Array, most: int, rng: np.random.Generator) -> Array:
    return values if len(values) <= most else rng.choice(values, most, replace=False)


def _compare(
    approx: Array, analytic: Array, noise: Array, indices: Array, name: Callable[[int], str], kinks: int = 0
) -> GradientCheck:
    """Judge the entries at `indices`. `noise` bounds the error of each central difference."""
    not_finite = ~np.isfinite(analytic)
    analytic = np.where(not_finite, 0.0, analytic)
    gaps = np.where(not_finite, np.inf, np.abs(approx - analytic))
    size = float(np.linalg.norm(approx) + np.linalg.norm(analytic)) or 1.0
    difference = min(float(np.linalg.norm(gaps)) / size, 1.0)
    # The tolerance is shared out evenly, so a check that fails always has an entry to name.
    excess = np.maximum(gaps - noise, 0)
    passed = bool(np.linalg.norm(excess) < TOLERANCE * size)
    wrong = np.flatnonzero(excess >= TOLERANCE * size / np.sqrt(max(len(gaps), 1)))
    worst = () if passed else tuple(indices[wrong[np.argsort(-gaps[wrong], kind="stable")]].tolist())
    resolution = min(float(np.linalg.norm(noise)) / size, 1.0)
    return GradientCheck(difference, passed, resolution, worst, tuple(map(name, worst)), len(gaps), kinks)


def _entry(array: str, shape: tuple[int, ...], index: int) -> str:
    return f"{array}[{', '.join(map(str, np.unravel_index(index, shape or (1,))))}]"


def _shaped_like(point: Array, values: object, what: str, owner: str) -> Array:
    analytic = _numbers(what, values)
    if analytic.size != point.size or (analytic.ndim == point.ndim and analytic.shape != point.shape):
        raise InputError(f"{what} has shape {analytic.shape}, but {owner} has {point.shape}. They must match.")
    return analytic


def _numbers(what: str, values: object) -> Array:
    try:
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{what} must be numbers in one array. For several, make theta a dict of arrays, with no further nesting."
        ) from error


def _finite(what: str, values: object) -> Array:
    numbers = _numbers(what, values)
    if not numbers.size or not np.isfinite(numbers).all():
        raise InputError(f"{what} must be finite, but it is empty or holds NaN or infinity.")
    return numbers
