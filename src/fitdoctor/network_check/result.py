"""What `check_network` returns. It does not need torch."""

from enum import StrEnum

from msgspec import Struct

from fitdoctor._core.formatting import counted
from fitdoctor._core.results import Finding
from fitdoctor._report import layout


class NetworkCode(StrEnum):
    """The findings that only a PyTorch module can have. The others are members of `Code`."""

    SHAPE_MISMATCH = "shape_mismatch"
    DOUBLE_SOFTMAX = "double_softmax"
    NO_GRADIENT = "no_gradient"
    ROWS_MIXED = "rows_mixed"
    INITIAL_LOSS = "initial_loss"
    CANNOT_OVERFIT = "cannot_overfit"


class NotChecked(Exception):
    """A check could not be made. The message is the reason, as part of a sentence."""


class Layer(Struct, frozen=True):
    """A layer with trainable parameters, on the first batch. A figure that could not be measured is None."""

    name: str
    activation_std: float | None
    gradient_norm: float | None


class NetworkCheck(Struct, frozen=True, kw_only=True):
    """What `check_network` found in a PyTorch module. It prints as a summary.

    Attributes
    ----------
    findings : tuple of Finding
        Each names the layer and the fix. Causes come before their effects, so start with the first.
    passed : tuple of str
        The codes of the checks that ran and found nothing.
    notes : tuple of str
        The checks that could not be made and why, and what was converted or left out.
    rows : int
        The size of the batch.
    initial_loss : float or None
        The loss on that batch, before any step.
    layers : tuple
        The `name`, `activation_std` and `gradient_norm` of each trainable layer, in the order in which they run.

    Examples
    --------
    >>> import torch
    >>> X, y = torch.randn(100, 8), torch.randn(100)
    >>> check = fitdoctor.check_network(torch.nn.Linear(8, 1), X, y, torch.nn.MSELoss())
    >>> [finding.code for finding in check.findings]
    ['shape_mismatch']
    """

    findings: tuple[Finding, ...]
    passed: tuple[str, ...]
    notes: tuple[str, ...]
    rows: int
    initial_loss: float | None
    layers: tuple[Layer, ...]

    def __repr__(self) -> str:
        faults = counted(len(self.findings), "fault") if self.findings else "No fault"
        made = counted(len(self.findings) + len(self.passed), "check")
        rows = list(layout.finding_rows(self.findings))
        if self.initial_loss is not None:
            rows.append(("Loss", layout.text(f"{self.initial_loss:.3g} before any step")))
        if norms := [layer.gradient_norm for layer in self.layers if layer.gradient_norm is not None]:
            ends = f"norm {norms[0]:.3g} in the first layer, {norms[-1]:.3g} in the last of {len(norms):,}"
            rows.append(("Gradient", layout.text(ends if len(norms) > 1 else f"norm {norms[0]:.3g}")))
        if self.passed:
            rows.append(("Passed", layout.text(", ".join(self.passed))))
        headline = layout.headline(f"{faults} found by {made} on a batch of {self.rows} rows.", good=not self.findings)
        return layout.plain(layout.paragraphs(headline, layout.labelled([*rows, *layout.note_rows(self.notes)])))
