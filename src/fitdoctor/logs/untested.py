"""The method's table of remedies, for models that cannot be refitted here. The cheapest to try come first."""

from collections.abc import Sequence

from fitdoctor._core.results import Fault, Remedy


def untested(kind: str, title: str, detail: str, cures: Fault | None = None) -> Remedy:
    return Remedy(kind=kind, status="untested", title=title, detail=detail, cures=cures)


TRAIN_LONGER = untested("train_longer", "Train longer", "A model that has not converged looks biased.", "bias")
MORE_DATA = untested("more_data", "Collect more rows", "A learning curve shows how many it would take.", "variance")
MORE_PENALTY = untested("more_regularization", "Raise the penalty", "Try steps of 3 to 10 times.", "variance")
EARLY_STOPPING = untested("early_stopping", "Stop early", "Keep the weights that are best on dev.", "variance")
NORMALIZE = untested("normalize_inputs", "Normalise the inputs", "Unlike scales hamper gradient descent.", "bias")
INITIALIZATION = untested(
    "initialization", "Use He initialisation", "It keeps a deep network's gradients sound.", "bias"
)
OPTIMIZER = untested("optimizer", "Use another optimiser", "Try Adam, or a decay of the learning rate.", "bias")

TABLE: dict[Fault, tuple[Remedy, ...]] = {
    "bias": (
        untested("richer_model", "Use a richer model", "A bigger network, deeper trees or more rounds.", "bias"),
        untested("less_regularization", "Lower the penalty", "Lower any dropout too.", "bias"),
        TRAIN_LONGER,
        untested("polynomial_features", "Add polynomial or spline terms", "They let a linear model bend.", "bias"),
        NORMALIZE,
        OPTIMIZER,
        untested("new_features", "Find new features", "Read the worst dev rows to see what is missing.", "bias"),
    ),
    "variance": (
        MORE_PENALTY,
        untested(
            "simpler_model", "Use a simpler model", "A smaller network, shallower trees or more neighbours.", "variance"
        ),
        EARLY_STOPPING,
        untested("dropout", "Use dropout", "In a network, it combines with the penalty.", "variance"),
        untested("fewer_features", "Use fewer features", "Drop those that tell least about the target.", "variance"),
        MORE_DATA,
    ),
    "mismatch": (
        untested(
            "reweight", "Upweight rows like the dev set's", "Compare train and dev rows to find them.", "mismatch"
        ),
        untested("dev_like_rows", "Add rows like the dev set's", "Only rows of that kind close this gap.", "mismatch"),
        untested("drop_shifted_columns", "Drop shifted columns", "Those that differ between the sources.", "mismatch"),
    ),
}
# What people most often spend months on in vain.
TEMPTING = ("more_data", "richer_model", "new_features", "more_regularization", "less_regularization", "fewer_features")


def remedies_for(faults: Sequence[Fault]) -> tuple[Remedy, ...]:
    """Structure is settled before the penalty, so under both faults nothing that undoes the other's cure is offered."""
    opposed = {"less_regularization", "simpler_model", "fewer_features"} if {"bias", "variance"} <= {*faults} else set()
    return tuple(remedy for fault in TABLE if fault in faults for remedy in TABLE[fault] if remedy.kind not in opposed)


def remedies_against(absent: Sequence[Fault]) -> tuple[Remedy, ...]:
    """The tempting cures for faults that the model does not have."""
    by_kind = {remedy.kind: remedy for fault in absent for remedy in TABLE[fault]}
    return tuple(by_kind[kind] for kind in TEMPTING if kind in by_kind)
