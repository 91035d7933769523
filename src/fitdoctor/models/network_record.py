"""A fit's record, kept as plain arrays so that any serialiser can save it, and the views of that record."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fitdoctor import optim
from fitdoctor._core.training import DivergedError, TrainingTrace, thinned
from fitdoctor.models._engine.architecture import Array
from fitdoctor.models._engine.plan import Plan

if TYPE_CHECKING:
    from fitdoctor.models._engine.epochs import Run

Record = dict[str, Array]

OVERFLOW = 1e300  # stands for a figure that overflowed, since JSON has no infinity


def record_of(run: "Run", constant_loss: float, loss_unit: float) -> Record:
    """`loss_unit` takes losses on the normalised target back to the target's own units."""
    losses = {
        "train_loss": run.train_loss,
        "held_out_loss": run.held_out_loss,
        "initial_loss": run.initial_loss,
        "constant_loss": constant_loss,
    }
    others = {
        "learning_rate": run.learning_rate,
        "gradient_norms": run.gradient_norms,
        "first_gradient_norms": run.first_gradient_norms,
        "last_gradient_norms": run.last_gradient_norms,
        "dead_shares": run.dead_shares,
        "stopped_early": run.stopped_early,
        "diverged": run.diverged,
    }
    figures = {name: loss_unit * np.array(values, ndmin=1) for name, values in losses.items()}
    figures |= {name: np.array(values, ndmin=1) for name, values in others.items()}
    return {name: np.nan_to_num(values, nan=OVERFLOW, posinf=OVERFLOW) for name, values in figures.items()}


def history_of(record: Record) -> pd.DataFrame:
    columns = {name: record[name] for name in ("train_loss", "held_out_loss", "learning_rate") if len(record[name])}
    columns |= {f"gradient_norm_{layer}": norms for layer, norms in enumerate(record["gradient_norms"].T)}
    return pd.DataFrame(columns, index=pd.RangeIndex(1, len(record["train_loss"]) + 1, name="epoch"))


def trace_of(record: Record) -> TrainingTrace:
    kept = thinned(len(record["train_loss"]))
    return TrainingTrace(
        epochs=tuple(position + 1 for position in kept),
        train_loss=tuple(record["train_loss"][kept].tolist()),
        held_out_loss=tuple(record["held_out_loss"][kept].tolist()) if len(record["held_out_loss"]) else (),
        first_gradient_norms=tuple(record["first_gradient_norms"].tolist()),
        last_gradient_norms=tuple(record["last_gradient_norms"].tolist()),
        dead_shares=tuple(record["dead_shares"].tolist()),
        stopped_early=bool(record["stopped_early"].item()),
        diverged=bool(record["diverged"].item()),
        initial_loss=record["initial_loss"].item(),
        constant_loss=record["constant_loss"].item(),
    )


def divergence(record: Record, plan: Plan) -> DivergedError:
    """The error for a run that diverged, with the fixes that its settings leave open."""
    fixes = [f"a learning_rate under {plan.learning_rate:g}"]
    if not plan.normalize:
        fixes.insert(0, "normalize=True")
    if not isinstance(plan.init, str):
        fixes.insert(0, "init='he'")
    if not isinstance(plan.optimizer, optim.Adam):
        fixes.append("optimizer='adam'")
    epoch = min(len(record["train_loss"]) + 1, plan.epochs)
    message = f"Training diverged in epoch {epoch}: the loss grew out of bounds. Try {', or '.join(fixes)}."
    return DivergedError(message, trace_of(record))
