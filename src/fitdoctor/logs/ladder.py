"""The verdict from the error ladder alone, where no refit can check it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from fitdoctor._core.formatting import figure, percent
from fitdoctor._core.results import Fault, Verdict
from fitdoctor.logs.result import Advice
from fitdoctor.logs.untested import MORE_DATA, remedies_against, remedies_for

MATTERS = 0.05  # of dev error: the method's margin, under which a distance is not worth closing
LARGE = 0.1  # of dev error: a second fault under this is not worth naming
COMPARABLE = 0.5  # of the first fault: a second one under this can wait until the first is cured

VERDICTS: dict[frozenset[Fault], Verdict] = {
    frozenset({"bias"}): Verdict.HIGH_BIAS,
    frozenset({"variance"}): Verdict.HIGH_VARIANCE,
    frozenset({"bias", "variance"}): Verdict.HIGH_BIAS_AND_VARIANCE,
    frozenset({"mismatch"}): Verdict.DATA_MISMATCH,
}
DEV_UNDER_TRAIN = (
    "That is no fault. Dropout, augmentation or a penalty often counts in the train figure alone, "
    "and a train figure averaged over an epoch lags behind. Otherwise the dev rows are few, or easier."
)


@dataclass(frozen=True, kw_only=True)
class Ladder:
    reference: float
    train: float
    dev: float
    train_dev: float | None = None
    metric: str = "error"
    show: Callable[[float], str] = figure

    @property
    def rises(self) -> dict[Fault, float]:
        """The distance from the reference up to dev error, split at the rungs that lie between them."""
        top = max(self.dev, self.reference)
        train = min(max(self.train, self.reference), top)
        train_dev = top if self.train_dev is None else min(max(self.train_dev, train), top)
        return {"bias": train - self.reference, "variance": train_dev - train, "mismatch": top - train_dev}


def read_ladder(ladder: Ladder) -> Advice:
    dev, reference = f"Dev {ladder.metric} is {ladder.show(ladder.dev)}", ladder.show(ladder.reference)
    notes = tuple(_out_of_order(ladder))
    if ladder.dev < (1 - MATTERS) * ladder.reference:
        reason = (
            f"{dev}, under your reference of {reference}, so that is not the best possible, and the figures "
            "cannot show what is left to gain. Give a lower reference, and check that no dev rows leak into train."
        )
        return Advice(verdict=Verdict.INCONCLUSIVE, reason=reason, remedies=(), notes=notes)
    if ladder.dev - ladder.reference <= MATTERS * abs(ladder.dev):
        reason = f"{dev}, within {MATTERS:.0%} of the reference, {reference}."
        useless = remedies_against(["bias", "variance"])
        return Advice(verdict=Verdict.GOOD_FIT, reason=reason, remedies=(), not_worth_it=useless, notes=notes)
    rises = ladder.rises
    first, *others = sorted(rises, key=lambda fault: (-rises[fault], fault != "mismatch"))
    large = [fault for fault in others if rises[fault] >= LARGE * ladder.dev]
    alongside = [f for f in large if "mismatch" not in (first, f) and rises[f] >= COMPARABLE * rises[first]]
    named = [first, *alongside]
    useless = remedies_against([fault for fault in others if fault not in large])
    if first == "mismatch":
        useless = tuple(replace(r, title=f"{r.title} like train's") if r is MORE_DATA else r for r in useless)
    return Advice(
        verdict=VERDICTS[frozenset(named)],
        reason=" ".join(_explained(ladder, fault) for fault in rises if fault in named),
        remedies=remedies_for(named),
        not_worth_it=useless,
        notes=(*(f"Next in line: {_explained(ladder, fault)}" for fault in large if fault not in named), *notes),
    )


def _explained(ladder: Ladder, fault: Fault) -> str:
    show, rise = ladder.show, ladder.rises[fault]
    middle = ("Dev", ladder.dev) if ladder.train_dev is None else ("Train-dev", ladder.train_dev)
    (name, upper), (below, lower), meaning = {
        "bias": (("Train", ladder.train), ("the reference", ladder.reference), "avoidable bias"),
        "variance": (middle, ("train", ladder.train), "variance"),
        "mismatch": (("Dev", ladder.dev), ("train-dev", middle[1]), "mismatch"),
    }[fault]
    clipped = f" Only the part between the reference and dev {ladder.metric} counts." * (rise < 0.999 * (upper - lower))
    return (
        f"{name} {ladder.metric} is {show(upper)}, against {show(lower)} for {below}: "
        f"{meaning} is {show(rise)}, or {percent(rise, ladder.dev)} of dev {ladder.metric}.{clipped}"
    )


def _out_of_order(ladder: Ladder) -> Iterator[str]:
    held_out, name = (ladder.dev, "Dev") if ladder.train_dev is None else (ladder.train_dev, "Train-dev")
    if held_out < (1 - MATTERS) * ladder.train:
        yield f"{name} {ladder.metric} is under train {ladder.metric}. {DEV_UNDER_TRAIN}"
    if ladder.train_dev is not None and ladder.dev < (1 - MATTERS) * ladder.train_dev:
        yield f"Dev {ladder.metric} is under train-dev {ladder.metric}: the dev rows are easier than the training rows."
