"""The history of a fit. An estimator stores it as a record of plain arrays, which any serialiser can save."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fitdoctor import optim
from fitdoctor._core.training import DivergedError, TrainingTrace, thinned
from fitdoctor._core.types import Array
from fitdoctor.models._engine.settings import TrainingSettings

Record = dict[str, Array]

OVERFLOW = 1e300  # stands for a figure that overflowed, since JSON has no infinity


@dataclass
class TrainingHistory:
    """The lists have one entry per finished epoch. Saved models hold these fields by name, in their record."""

    constant_loss: float
    initial_loss: float
    first_gradient_norms: Array
    last_gradient_norms: Array = field(default_factory=lambda: np.empty(0))
    dead_shares: Array = field(default_factory=lambda: np.empty(0))
    train_loss: list[float] = field(default_factory=list)
    held_out_loss: list[float] = field(default_factory=list)
    learning_rate: list[float] = field(default_factory=list)
    gradient_norms: list[Array] = field(default_factory=list)
    stopped_early: bool = False
    diverged: bool = False

    def as_record(self, loss_unit: float) -> Record:
        """`loss_unit` converts losses on the normalised target to the target's units."""
        arrays = {name: np.array(values, ndmin=1) for name, values in vars(self).items()}
        arrays |= {name: loss_unit * values for name, values in arrays.items() if name.endswith("_loss")}
        return {name: np.nan_to_num(values, nan=OVERFLOW, posinf=OVERFLOW) for name, values in arrays.items()}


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


def divergence_error(record: Record, settings: TrainingSettings) -> DivergedError:
    """The error for a run that diverged, with the fixes that it does not use yet."""
    fixes = [f"a learning_rate under {settings.learning_rate:g}"]
    if not settings.normalize:
        fixes.insert(0, "normalize=True")
    if not isinstance(settings.init, str):
        fixes.insert(0, "init='he'")
    if not isinstance(settings.optimizer, optim.Adam):
        fixes.append("optimizer='adam'")
    epoch = min(len(record["train_loss"]) + 1, settings.epochs)
    message = f"Training diverged in epoch {epoch}: the loss grew out of bounds. Try {', or '.join(fixes)}."
    return DivergedError(message, trace_of(record))
