"""Why training fails, read from its trace. Each check returns a message, or None where it sees nothing wrong."""

from itertools import pairwise
from statistics import median

from fitdoctor._core.formatting import counted
from fitdoctor._core.results import Code
from fitdoctor._core.training import REBOUND, TrainingTrace

STUCK_LOSS = 0.8  # a loss above this share of a constant prediction's means that little was learned
EXPLODED_NORM = 100  # on normalised data, He initialisation starts every layer's gradient norm near 1 to 10
FADED_RATIO = 0.025  # the first layer's gradient norm over the largest; a healthy network's layers are of one order
VANISHED_NORM = 1e-4  # a norm this small moves no weight, even where every layer shares it
MOSTLY_DEAD = 0.75  # a penalty zeroes many spare units of a healthy layer, so a lower share means little
LATE_LOSS_FALL = 0.02  # a smaller relative fall between the last two quarters of training is not worth more epochs
SLIGHT_FALL = 0.005  # nor is a fall under this share of a constant prediction's loss
SLOW_DESCENT = 0.1  # a steady descent makes a quarter of its whole fall in each quarter; a finished one makes none
QUARTERS = 4  # the loss is judged by quarters, so it needs this many points
FITTED_LOSS = 0.01  # under this share of its scale, a loss that still falls has little left to gain


def training_faults(trace: TrainingTrace) -> dict[Code, str]:
    """Each fault's finding code and message. Only `epochs` and `train_loss` need be known."""
    faults = {code: message for code, check in TRACE_CHECKS.items() if (message := check(trace))}
    if Code.DIVERGED in faults:  # these two then follow from it, and their advice would mislead
        for code in (Code.NOT_CONVERGED, Code.VANISHING_GRADIENTS):
            faults.pop(code, None)
    return faults


def diverged(trace: TrainingTrace) -> str | None:
    fix = "Lower the learning rate, normalise the inputs, or use He initialisation and Adam."
    if trace.diverged:
        when = f"after epoch {trace.epochs[-1]}" if trace.epochs else "in the first epoch"
        return f"Training diverged: the loss grew out of bounds {when}. {fix}"
    if not trace.train_loss:
        return None
    start = trace.train_loss[0] if trace.initial_loss is None else trace.initial_loss
    low, last = min(start, *trace.train_loss), _final_loss(trace)
    if last > REBOUND * low and last > max(start, trace.constant_loss or 0):
        return f"Training diverged: the loss rose from {low:.3g} to {last:.3g}. {fix}"
    return None


def exploding_gradients(trace: TrainingTrace) -> str | None:
    first, last = max(trace.first_gradient_norms, default=0), max(trace.last_gradient_norms, default=0)
    # Adam can recover from a steep start, and then there is nothing to fix.
    if max(first, last) < EXPLODED_NORM or not (trace.diverged or _stuck(trace)):
        return None
    norm, when = (first, "at the start") if first >= EXPLODED_NORM else (last, "by the end")
    return (
        f"Gradients explode: a layer's gradient norm is {norm:.3g} {when}, where about 1 is healthy. "
        "Use He initialisation and normalised inputs, with Adam or a lower learning rate."
    )


def vanishing_gradients(trace: TrainingTrace) -> str | None:
    first, last = trace.first_gradient_norms, trace.last_gradient_norms
    if len(first) < 2 or not _stuck(trace):
        return None
    fix = "Use ReLU, He initialisation and Adam together, or fewer layers."
    if first[0] < FADED_RATIO * max(first):
        return (
            f"Gradients vanish: their norm starts at {max(first):.3g} near the output but {first[0]:.3g} in the "
            f"first layer, which barely learns. {fix}"
        )
    if first[0] < VANISHED_NORM and (not last or last[0] < VANISHED_NORM) and trace.constant_loss != 0:
        return f"Gradients vanish: the first layer's norm is {first[0]:.3g}, where about 1 is healthy. {fix}"
    return None


def dead_units(trace: TrainingTrace) -> str | None:
    share = max(trace.dead_shares, default=0)
    if share < MOSTLY_DEAD or trace.constant_loss == 0 or not (_stuck(trace) or _died_abruptly(trace)):
        return None
    return (
        f"{share:.0%} of the units in hidden layer {trace.dead_shares.index(share) + 1} are dead: they pass no "
        "gradient on any row. Lower the learning rate or the penalty, normalise the inputs, or use leaky ReLU."
    )


def not_converged(trace: TrainingTrace) -> str | None:
    losses = trace.train_loss
    if trace.stopped_early or not losses or losses[-1] <= FITTED_LOSS * (trace.constant_loss or losses[0]):
        return None
    ended = f"Training ended after {counted(trace.epochs[-1], 'epoch')}"
    fix = "Train for more epochs, raise the learning rate, or use Adam."
    if len(losses) < QUARTERS:
        return f"{ended}, too few for the loss ({losses[-1]:.3g}) to level off. {fix}"
    before, after = _last_quarters(losses)
    fall = before - after
    steps = [later - earlier for earlier, later in pairwise(losses[len(losses) // 2 - 1 :])]  # of the second half
    steady, jitter = all(step < 0 for step in steps), 2 * median(map(abs, steps))
    large = fall > max(LATE_LOSS_FALL * before, SLIGHT_FALL * (trace.constant_loss or 0))
    falling = large and (steady or fall > jitter)
    descending = steady and fall > SLOW_DESCENT * abs(losses[0] - losses[-1])
    if not (falling or descending):
        return None
    if len(trace.held_out_loss) >= QUARTERS:
        held_before, held_after = _last_quarters(trace.held_out_loss)
        if held_after >= held_before:  # more epochs would only overfit
            return None
    return f"{ended} with the loss still falling: from {before:.4g} to {after:.4g} in the last quarter. {fix}"


TRACE_CHECKS = {
    Code.DIVERGED: diverged,
    Code.EXPLODING_GRADIENTS: exploding_gradients,
    Code.VANISHING_GRADIENTS: vanishing_gradients,
    Code.DEAD_UNITS: dead_units,
    Code.NOT_CONVERGED: not_converged,
}


def _final_loss(trace: TrainingTrace) -> float:
    """The train loss of the weights that were kept: with early stopping, those best on the held-out rows."""
    if trace.held_out_loss:
        return min(zip(trace.held_out_loss, trace.train_loss, strict=False))[1]
    return trace.train_loss[-1]


def _stuck(trace: TrainingTrace) -> bool:
    if not trace.train_loss:
        return True
    scale = trace.train_loss[0] if trace.constant_loss is None else trace.constant_loss
    return _final_loss(trace) > STUCK_LOSS * scale


def _died_abruptly(trace: TrainingTrace) -> bool:
    """Steps that are too long kill units and lift the loss above its start. A penalty does only the first."""
    return trace.initial_loss is not None and max(trace.train_loss) > REBOUND * trace.initial_loss


def _last_quarters(losses: tuple[float, ...]) -> tuple[float, float]:
    quarter = len(losses) // QUARTERS
    return median(losses[-2 * quarter : -quarter]), median(losses[-quarter:])
