"""The verdict. The ladder proposes, and refits decide."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.formatting import figure, percent
from fitdoctor._core.margins import MATTERS, SECOND_FAULT
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.remedies import ENSEMBLE, NEW_FEATURES, RemedyKind
from fitdoctor._core.results import Fault, Verdict
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.gains import corrected_gain, relative_gain
from fitdoctor._search.trials import LEAST_BLOCKS, BestTrial, Trial

MISMATCH_ERRORS = 2.6  # standard errors; this verdict overrules all others, so chance may give it 1 time in 200
STEEP = 0.25  # of dev error, from four times the rows
WIDE_GAP = 0.5  # train error as a share of dev error
ROUNDING = 1e-12  # of the constant's error
LEAST_SIGNAL = 0.01  # of the constant's error
FEW_DEV_ROWS = 300  # with more, a wide interval comes of a few wild rows, and waiting for rows would not narrow it
FEW_RARE_ROWS = 100  # among dev rows; under it, failing to beat a constant shows little
TOO_FEW_DEV_ROWS = 30  # a bootstrap over fewer cannot show that nothing helps
OPEN_QUESTION = 0.15  # a gain this large must be ruled out before a model is called good
LONGEST_DETAIL = 80  # characters, of a change that is named beside the reference
UNSURE_BUT_LARGE = 0.3  # a model is not called good beside such a gain, even if seeds might explain it


@dataclass(frozen=True)
class Evidence:
    metric: str
    user_model: Evaluation
    baseline: Evaluation
    lowest: Estimate  # the best dev error reached
    reference: Estimate
    reference_stated: bool  # by the user
    trials: Sequence[Trial]
    best_trials: Sequence[BestTrial]
    dev_rows: int
    rows: int
    outside_commonest: float  # the share of dev rows outside the commonest class; 1 in regression
    cut_short: bool
    rows_gain: float  # the share of dev error that four times the rows are forecast to remove
    sides_untried: Sequence[Fault] = ()
    few_fits: bool = False
    seed_spread: float = 0.0  # as a share of dev error
    beaten_by_naive: bool = False
    rebalanced_by: str = ""  # class weights that spoil its probabilities; all else here is of the model without them
    unread_images: bool = False  # the model takes the names of image files for categories

    @property
    def cures(self) -> list[BestTrial]:
        """The changes that help by a margin that matters, best first."""
        return [c for c in self.best_trials if c.status == "helps" and shows_a_fault(c.trial.kind, c.share)]


def shows_a_fault(kind: RemedyKind, gain: Estimate) -> bool:
    """A blend beats nearly any single model by a few percent, so its gain must be sure or large to count."""
    if kind == ENSEMBLE:
        return gain.low >= MATTERS or gain.value >= SECOND_FAULT
    return gain.value >= MATTERS


def lowest_error(
    user_model: Evaluation, others: Mapping[str, Evaluation], best_trials: Sequence[BestTrial]
) -> tuple[Estimate, str]:
    """The lowest dev error reached on all the dev rows, and by what. `others` are the baselines, by name."""
    reached = [(user_model, "your model"), *((result, name) for name, result in others.items())]
    reached += [
        (each.trial.changed, _name(each.trial))
        for each in best_trials
        if each.status != "hurts" and each.trial.ratio < 1 and len(each.trial.changed.fits) >= len(user_model.fits)
    ]
    result, name = min(reached, key=lambda pair: pair[0].error)
    return result.dev.estimate, name


def decide(evidence: Evidence) -> tuple[Verdict, str]:
    """The verdict, and the reason for it."""
    steps = (_unmeasurable, _flawless, _mismatch, _without_signal, _at_fault, _unsettled)
    verdict, reason = next(filter(None, (step(evidence) for step in steps)), None) or _good(evidence)
    if evidence.unread_images and verdict in (Verdict.NO_SIGNAL, Verdict.GOOD_FIT):
        return Verdict.INCONCLUSIVE, "The model cannot see the images. Try the preset 'image', which can."
    if not (weights := evidence.rebalanced_by):
        return verdict, reason
    if verdict == Verdict.GOOD_FIT:
        return Verdict.HIGH_BIAS, f"Its probabilities are biased by {weights}. Without that, no other change matters."
    return verdict, f"Without {weights}: {reason[0].lower()}{reason[1:]}"


def is_flawless(user_model: Evaluation, baseline: Evaluation) -> bool:
    """What is left of the error is rounding, and changes to it mean nothing."""
    return user_model.error <= ROUNDING * baseline.error


def mismatch_is_real(user_model: Evaluation) -> bool:
    """Whether error rises from train-dev to dev by more than the noise of both."""
    if user_model.train_dev is None:
        return False
    rise = user_model.error - user_model.train_dev.value
    noise = math.hypot(user_model.dev.standard_error, user_model.train_dev.standard_error)
    return rise > max(MISMATCH_ERRORS * noise, SECOND_FAULT * user_model.error)


def needs_new_features(evidence: Evidence) -> bool:
    """Whether no model tried comes near a stated reference, and neither time, rows nor mismatch explains that."""
    if not evidence.reference_stated or evidence.cut_short or mismatch_is_real(evidence.user_model):
        return False
    lowest = evidence.lowest
    hoped = min(lowest.value, (1 - evidence.rows_gain) * evidence.user_model.error)
    return lowest.low > evidence.reference.value and hoped - evidence.reference.value > SECOND_FAULT * hoped


def _unmeasurable(evidence: Evidence) -> tuple[Verdict, str] | None:
    if (count := len(evidence.user_model.dev.sums)) >= LEAST_BLOCKS:
        return None
    return Verdict.INCONCLUSIVE, (
        f"Dev has only {count} independent rows or groups, too few to compare models. "
        f"About {2 * TOO_FEW_DEV_ROWS} would settle it."
    )


def _flawless(evidence: Evidence) -> tuple[Verdict, str] | None:
    if not is_flawless(evidence.user_model, evidence.baseline) or evidence.dev_rows < TOO_FEW_DEV_ROWS:
        return None
    return Verdict.GOOD_FIT, "The model makes no error on dev. Check that no column gives the target away."


def _mismatch(evidence: Evidence) -> tuple[Verdict, str] | None:
    user_model, reference = evidence.user_model, evidence.reference.value
    if user_model.train_dev is None or not mismatch_is_real(user_model):
        return None
    train, train_dev, dev = user_model.train.value, user_model.train_dev.value, user_model.error
    # Train error under the reference is memory, not skill, so variance starts from the higher of the two.
    if dev - train_dev < max(train - reference, train_dev - max(train, min(reference, train_dev))):
        return None
    return Verdict.DATA_MISMATCH, (
        f"On unseen rows from the training set {metric_label(evidence.metric)} is {figure(train_dev)}, "
        f"but on the dev set it is {figure(dev)}."
    )


def _without_signal(evidence: Evidence) -> tuple[Verdict, str] | None:
    user_model, baseline = evidence.user_model, evidence.baseline
    tried = [
        user_model,
        *(
            t.changed
            for t in evidence.trials
            if len(t.changed.fits) == len(user_model.fits) and t.changed.dev.same_rows(user_model.dev)
        ),
    ]
    best = min(tried, key=lambda result: result.error)
    signal = corrected_gain(best, tried, baseline)
    # A remedy may have helped on the only folds that there was time for.
    helping = [each.trial.changed for each in evidence.best_trials if each.status == "helps"]
    on_same_folds = [(each, baseline.on_first(len(each.fits))) for each in helping]
    partial = [relative_gain(*pair) for pair in on_same_folds if len(pair[0].fits) < len(baseline.fits)]
    if any(gain.value >= LEAST_SIGNAL and gain.low > 0 for gain in (signal, *partial)):
        return None
    constant = f"the constant prediction's dev {metric_label(evidence.metric)} of {figure(baseline.error)}"
    constant += ", though some changes bring yours nearer to it" * bool(helping and user_model.error > baseline.error)
    if evidence.cut_short:
        return Verdict.INCONCLUSIVE, f"The budget ran out before any model surely beat {constant}. Give it more time."
    if "bias" in evidence.sides_untried:
        return Verdict.INCONCLUSIVE, f"The model does not surely beat {constant}. {_one_sided(evidence)}"
    if evidence.seed_spread > OPEN_QUESTION:
        return Verdict.INCONCLUSIVE, f"No model surely beats {constant}. {_unsteady(evidence)}"
    if evidence.dev_rows < FEW_DEV_ROWS and signal.high > OPEN_QUESTION:
        return Verdict.INCONCLUSIVE, f"No model surely beats {constant}. {_rows_to_settle(evidence, signal)}"
    rare = round(evidence.outside_commonest * evidence.dev_rows)
    if rare < min(FEW_RARE_ROWS, evidence.dev_rows / 10) and signal.high > MATTERS:
        return Verdict.INCONCLUSIVE, (
            f"No model surely beats {constant}, but only {rare} dev rows lie outside the commonest class. "
            f"About {2 * FEW_RARE_ROWS} would settle it."
        )
    return Verdict.NO_SIGNAL, f"None of the {len(tried)} models tried beats {constant}."


def _at_fault(evidence: Evidence) -> tuple[Verdict, str] | None:
    signs = {fault: sign for fault in ("bias", "variance") if (sign := _by_refit(evidence, fault))}
    for fault, sign in _by_ladder(evidence).items():
        # A richer model that helps explains a gap between train and dev, unless more rows would close it too.
        explained = fault == "variance" and "bias" in signs and evidence.rows_gain < STEEP
        if fault not in signs and not explained:
            signs[fault] = sign
    if not signs:
        return None
    (first, (_, reason)), *others = sorted(signs.items(), key=lambda pair: -pair[1][0])
    if others and others[0][1][0] >= SECOND_FAULT:
        return Verdict.HIGH_BIAS_AND_VARIANCE, f"{reason} {others[0][1][1]}"
    return Verdict.HIGH_BIAS if first == "bias" else Verdict.HIGH_VARIANCE, reason


def _by_refit(evidence: Evidence, fault: Fault) -> tuple[float, str] | None:
    """The share of dev error that the best cure for this fault removes, and that in words."""
    best = next((c for c in evidence.cures if _fault_cured(c.trial) == fault), None)
    if best is None:
        return None
    kind = "richer or better trained" if fault == "bias" else "simpler or more regularised"
    gain = f"lowers dev {metric_label(evidence.metric)} by {percent(best.share.value, 1)}"
    if fault == "variance" and (evidence.few_fits or best.trial.kind.cures != fault):
        # The fault was read from the errors, and the change itself may well be a lower penalty.
        return best.share.value, f"A version of it that generalises better {gain}."
    return best.share.value, f"A {kind} version of it {gain}."


def _fault_cured(trial: Trial) -> Fault | None:
    """A cure for bias lowers train error. Where a mix of changes raises it instead, it was variance that fell."""
    if trial.kind.name == NEW_FEATURES.name:  # they tell what the table lacked, and the ladder what the model does
        return None
    if trial.kind.cures == "bias" and trial.changed.train.value > trial.user_model.train.value:
        return "variance"
    return trial.kind.cures


def _by_ladder(evidence: Evidence) -> dict[Fault, tuple[float, str]]:
    """Splits the distance from dev error down to the reference at the train error."""
    train, dev, reference = evidence.user_model.train.value, evidence.user_model.dev.estimate, evidence.reference.value
    real = dev.low > reference if evidence.reference_stated else bool(evidence.cures) or evidence.beaten_by_naive
    if not real or dev.value - reference < MATTERS * dev.value:
        return {}
    label = metric_label(evidence.metric)
    best = (
        f"your reference, {figure(reference)}"
        if evidence.reference_stated
        else f"the best reached, {figure(reference)}"
    )
    bias = (min(train, dev.value) - reference) / dev.value
    variance = (dev.value - max(train, reference)) / dev.value
    signs: dict[Fault, tuple[float, str]] = {}
    if bias >= min(variance, SECOND_FAULT):
        signs["bias"] = bias, f"Train {label} is {figure(train)}, well above {best}."
    if variance >= min(bias, SECOND_FAULT) and variance > 0:
        signs["variance"] = variance, f"Train {label} is {figure(train)}, but dev is {figure(dev.value)}, above {best}."
    return signs


def _unsettled(evidence: Evidence) -> tuple[Verdict, str] | None:
    if evidence.cut_short:
        return Verdict.INCONCLUSIVE, "The budget ran out before every remedy was tried. Give it more time."
    hope = max((c.share for c in evidence.best_trials), key=lambda share: share.high, default=Estimate(0, 0, 0))
    if evidence.seed_spread > OPEN_QUESTION:
        return Verdict.INCONCLUSIVE, f"No change surely helps. {_unsteady(evidence)}"
    if (evidence.sides_untried or (evidence.few_fits and hope.high > MATTERS)) and (gap := _closing_gap(evidence)):
        return gap
    if evidence.sides_untried or not evidence.trials:
        return Verdict.INCONCLUSIVE, "No change that was tried surely helps. " * bool(evidence.trials) + _one_sided(
            evidence
        )
    if evidence.dev_rows < TOO_FEW_DEV_ROWS or (evidence.dev_rows < FEW_DEV_ROWS and hope.high > OPEN_QUESTION):
        doubt = f"On {evidence.dev_rows} dev rows no change surely helps, and a large gain is not ruled out."
        return Verdict.INCONCLUSIVE, f"{doubt} {_rows_to_settle(evidence, hope)}"
    if evidence.few_fits and (seen := max((c.share.value for c in evidence.best_trials), default=0)) > UNSURE_BUT_LARGE:
        gain = f"A change lowered dev {metric_label(evidence.metric)} by {percent(seen, 1)}"
        return Verdict.INCONCLUSIVE, f"{gain}, but too few fits were repeated to rule out luck. Raise max_fits."
    return None


def _closing_gap(evidence: Evidence) -> tuple[Verdict, str] | None:
    """Where the refits leave the question open, a wide gap that more rows are closing answers it."""
    train, dev = evidence.user_model.train, evidence.user_model.dev.estimate
    if train.high > dev.low or train.value > WIDE_GAP * dev.value or evidence.rows_gain < STEEP:
        return None
    return Verdict.HIGH_VARIANCE, (
        f"Train {metric_label(evidence.metric)} is {figure(train.value)}, but dev is {figure(dev.value)}, and it still "
        "falls with more rows. No change of the model surely helps."
    )


def _one_sided(evidence: Evidence) -> str:
    missing = " or ".join({"bias": "richer", "variance": "simpler"}[side] for side in evidence.sides_untried)
    fix = "raise max_fits" if evidence.few_fits else "compare it with a preset"
    return f"No {missing or 'other'} version of it could be tried. Name its settings in search, or {fix}."


def _unsteady(evidence: Evidence) -> str:
    return (
        f"Another seed moves dev error by about {percent(evidence.seed_spread, 1)}, which hides most gains. "
        "Steady the training first, as by a lower or decaying learning rate."
    )


def _good(evidence: Evidence) -> tuple[Verdict, str]:
    tried = f"None of the {len(evidence.trials)} changes tried"
    return Verdict.GOOD_FIT, f"{tried} surely lowers dev {metric_label(evidence.metric)} by {MATTERS:.0%} or more."


def _rows_to_settle(evidence: Evidence, gain: Estimate) -> str:
    """An interval narrows with the root of the rows, and must come to about half the open question."""
    for_interval = ((gain.high - gain.value) / (OPEN_QUESTION / 2)) ** 2
    factor = min(max(for_interval, 2, 2 * TOO_FEW_DEV_ROWS / evidence.dev_rows), 3 * FEW_DEV_ROWS / evidence.dev_rows)
    rows = factor * evidence.rows
    rounded = round(rows, 1 - math.floor(math.log10(rows)))
    return f"About {rounded:,.0f} rows in all would settle it."


def _name(trial: Trial) -> str:
    kind = trial.kind
    if kind.cures == "mismatch":
        return "your model, adapted to the dev set"
    if kind == ENSEMBLE or len(trial.detail) > LONGEST_DETAIL:
        return "a blend of models" if kind == ENSEMBLE else "the best remedy"
    return f"your model with {trial.detail}" if kind.keeps_family else kind.title.removeprefix("Switch to ")
