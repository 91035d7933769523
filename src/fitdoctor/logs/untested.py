"""Which remedies to suggest for each fault, where the model cannot be refitted."""

from collections.abc import Sequence

from fitdoctor._core import remedies as kinds
from fitdoctor._core.results import Fault, Remedy

# The cheapest to try come first.
CURES: dict[Fault, tuple[kinds.RemedyKind, ...]] = {
    "bias": (
        kinds.RICHER_MODEL,
        kinds.LESS_PENALTY,
        kinds.TRAIN_LONGER,
        kinds.MORE_TERMS,
        kinds.NORMALIZE,
        kinds.OPTIMIZER,
        kinds.NEW_FEATURES,
    ),
    "variance": (
        kinds.MORE_PENALTY,
        kinds.SIMPLER_MODEL,
        kinds.EARLY_STOPPING,
        kinds.DROPOUT,
        kinds.FEWER_FEATURES,
        kinds.MORE_DATA,
    ),
    "mismatch": (
        kinds.REWEIGHT.titled("Upweight rows like the dev set's"),
        kinds.DEV_LIKE_ROWS.titled("Add rows like the dev set's"),
        kinds.DROP_SHIFTED,
    ),
}
# What people most often spend months on in vain.
TEMPTING = (
    kinds.MORE_DATA,
    kinds.RICHER_MODEL,
    kinds.NEW_FEATURES,
    kinds.MORE_PENALTY,
    kinds.LESS_PENALTY,
    kinds.FEWER_FEATURES,
)


def remedies_for(faults: Sequence[Fault]) -> tuple[Remedy, ...]:
    """Structure is settled before the penalty, so under both faults nothing that undoes the other's cure is offered."""
    both = {"bias", "variance"} <= {*faults}
    opposed = (kinds.LESS_PENALTY, kinds.SIMPLER_MODEL, kinds.FEWER_FEATURES) if both else ()
    return tuple(kind.untested() for fault in CURES if fault in faults for kind in CURES[fault] if kind not in opposed)


def remedies_against(absent: Sequence[Fault]) -> tuple[Remedy, ...]:
    """The tempting cures for faults that the model does not have."""
    return tuple(kind.untested() for kind in TEMPTING if kind.cures in absent)
